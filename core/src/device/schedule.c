#include "device/schedule.h"

#include "base/status.h"
#include "device/operations.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_SCHEDULES = 32, ALIGNMENT = 256 };

typedef struct {
    sf_card_tensor result; /* without its values, which move when the lane's memory grows */
    size_t offset;         /* in SF_CARD_LAYERS */
    sf_conv_plan *plan;
    sf_fold fold;
    bool shows_gutters; /* to a layer that pads */
} stage;

struct sf_schedule {
    sf_schedule *next;
    atomic_int users; /* lanes that are running it */
    size_t layer_bytes, workspace_bytes;
    stage stages[];
};

typedef struct {
    const sf_card_model *model;
    sf_lane *lane;
    const sf_batch *batch;
    sf_schedule *schedule;
} batch_pass;

static sf_card_tensor result_of(const batch_pass *pass, int index) {
    const stage *own = &pass->schedule->stages[index];
    sf_card_tensor tensor = own->result;
    tensor.values = (sf_channel_group *)((char *)pass->lane->memory[SF_CARD_LAYERS] + own->offset);
    return tensor;
}

static sf_launch launch_for(const batch_pass *pass, sf_kernel kernel, int index) {
    const sf_layer *layer = &pass->model->graph->layers[index];
    const sf_channel_group *parameters = pass->model->parameters;
    const sf_parameter_places *places = &pass->model->places[index];
    const stage *own = &pass->schedule->stages[index];
    const sf_batch *batch = pass->batch;
    sf_launch launch = {.kernel = kernel,
                        .layer = *layer,
                        .output = result_of(pass, index),
                        .weights = parameters +
                                   (own->fold.given > 1 ? places->folded_weights : places->weights),
                        .bias = parameters + places->bias,
                        .fold = own->fold,
                        .upload = pass->lane->memory[SF_CARD_UPLOAD],
                        .floats = pass->lane->memory[SF_CARD_DOWNLOAD],
                        .workspace = pass->lane->memory[SF_CARD_WORKSPACE]};
    for (int i = 0; i < layer->input_count; i++)
        launch.inputs[i] = result_of(pass, layer->inputs[i]);
    if (index > 0 && layer->addend != SF_NO_LAYER)
        launch.addend = result_of(pass, layer->addend).values;
    if (batch->cell && (index == 0 || own->shows_gutters)) {
        launch.owners = (const int *)(launch.upload + batch->owners_offset);
        for (int i = 0; i < 2; i++)
            launch.cell[i] = batch->cell * launch.output.size[1 + i] / batch->shape.size[1 + i];
    }
    return launch;
}

/* ---- Making a schedule ---- */

/* False if a tensor has more values than cuDNN and our kernels can count. */
static bool set_sizes(const batch_pass *pass, sf_tensor *sizes) {
    const sf_graph *graph = pass->model->graph;
    const sf_card_tensor *shape = &pass->batch->shape;
    sizes[0] = (sf_tensor){shape->size[0], shape->size[1], shape->size[2],
                           graph->layers[0].channels, NULL};
    bool fits = sf_graph_sizes(graph, sizes, NULL) == SLICEFILL_OK;
    for (int i = 0; fits && i < graph->count; i++) {
        sf_card_tensor *result = &pass->schedule->stages[i].result;
        *result = (sf_card_tensor){shape->count,
                                   {sizes[i].depth, sizes[i].height, sizes[i].width},
                                   sizes[i].channels,
                                   sf_groups_for(sizes[i].channels),
                                   NULL};
        fits = sf_card_pixels(result) * (size_t)result->groups <= INT_MAX / SF_GROUP;
    }
    return fits;
}

/* Layers with the same home share its memory. The input has a home of its own, before theirs. */
static void set_offsets(const batch_pass *pass) {
    const int count = pass->model->graph->count;
    sf_schedule *schedule = pass->schedule;
    for (int home = -1; home < count; home++) {
        size_t groups = 0;
        for (int i = 0; i < count; i++) {
            if ((i ? pass->model->homes[i] : -1) != home)
                continue;
            const sf_card_tensor *result = &schedule->stages[i].result;
            const size_t own = sf_card_pixels(result) * (size_t)result->groups;
            groups = own > groups ? own : groups;
            schedule->stages[i].offset = schedule->layer_bytes;
        }
        schedule->layer_bytes +=
            (groups * sizeof(sf_channel_group) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
}

static slicefill_status make_schedule(const batch_pass *pass, slicefill_error *error) {
    const sf_graph *graph = pass->model->graph;
    sf_schedule *schedule = pass->schedule;
    sf_tensor *sizes = calloc((size_t)graph->count, sizeof *sizes);
    const bool fits = sizes && set_sizes(pass, sizes);
    free(sizes);
    if (!fits)
        return SF_NO_MEMORY(error);
    set_offsets(pass);
    schedule->workspace_bytes = ALIGNMENT; /* so that it has an address */
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        stage *own = &schedule->stages[i], *before = &schedule->stages[layer->inputs[0]];
        const sf_fold fold = pass->model->places[i].fold;
        own->fold = before->result.size[2] % (fold.given * layer->stride[2]) ? SF_UNFOLDED : fold;
        before->shows_gutters |= layer->padding[1] || layer->padding[2];
        const sf_launch sized = {
            .layer = *layer, .output = own->result, .inputs = {before->result}, .fold = own->fold};
        size_t bytes = 0;
        SF_TRY(sf_operation_plan(pass->lane, &sized, &own->plan, &bytes, error));
        if (bytes > schedule->workspace_bytes)
            schedule->workspace_bytes = bytes;
    }
    return SLICEFILL_OK;
}

static void free_schedule(const sf_card_model *model, sf_schedule *schedule) {
    for (int i = 0; i < model->graph->count; i++)
        if (schedule->stages[i].plan)
            model->driver->plan_free(schedule->stages[i].plan);
    free(schedule);
}

void sf_schedules_free(sf_card_model *model) {
    for (sf_schedule **link = &model->schedules; *link;) {
        sf_schedule *schedule = *link;
        if (schedule->users) {
            link = &schedule->next;
        } else {
            *link = schedule->next;
            free_schedule(model, schedule);
        }
    }
}

static bool has_shape(const sf_schedule *schedule, const sf_card_tensor *shape) {
    const sf_card_tensor *input = &schedule->stages[0].result;
    return input->count == shape->count && !memcmp(input->size, shape->size, sizeof shape->size);
}

static slicefill_status find_or_make_schedule(sf_card_model *model, batch_pass *pass,
                                              slicefill_error *error) {
    int passed = 0;
    for (pass->schedule = model->schedules; pass->schedule;
         pass->schedule = pass->schedule->next, passed++)
        if (has_shape(pass->schedule, &pass->batch->shape))
            return SLICEFILL_OK;
    if (passed >= KEPT_SCHEDULES)
        sf_schedules_free(model);
    pass->schedule = calloc(1, sizeof(sf_schedule) + (size_t)model->graph->count * sizeof(stage));
    if (!pass->schedule)
        return SF_NO_MEMORY(error);
    const slicefill_status status = make_schedule(pass, error);
    if (status == SLICEFILL_OK) {
        pass->schedule->next = model->schedules;
        model->schedules = pass->schedule;
    } else {
        free_schedule(model, pass->schedule);
        pass->schedule = NULL;
    }
    return status;
}

static slicefill_status take_schedule(sf_card_model *model, batch_pass *pass,
                                      slicefill_error *error) {
    pthread_mutex_lock(&model->schedules_lock);
    const slicefill_status status = find_or_make_schedule(model, pass, error);
    if (status == SLICEFILL_OK)
        pass->schedule->users++;
    pthread_mutex_unlock(&model->schedules_lock);
    return status;
}

/* ---- Running it ---- */

static slicefill_status start_layers(const batch_pass *pass, slicefill_error *error) {
    for (int i = 1; i < pass->model->graph->count; i++) {
        const sf_launch layer = launch_for(pass, SF_KERNEL_LAYER, i);
        SF_TRY(sf_operation_start(pass->lane, pass->schedule->stages[i].plan, &layer, error));
    }
    return SLICEFILL_OK;
}

static slicefill_status start_batch(sf_card_model *model, batch_pass *pass,
                                    slicefill_error *error) {
    sf_lane *lane = pass->lane;
    SF_TRY(sf_lane_start(lane, error));
    SF_TRY(take_schedule(model, pass, error));
    const int last = model->graph->count - 1;
    const sf_card_tensor *output = &pass->schedule->stages[last].result;
    const size_t up = pass->batch->upload_bytes;
    const size_t down = sf_card_pixels(output) * (size_t)output->channels * sizeof(float);
    const size_t needs[SF_STORE_COUNT] = {[SF_PINNED_UPLOAD] = up,
                                          [SF_PINNED_DOWNLOAD] = down,
                                          [SF_CARD_UPLOAD] = up,
                                          [SF_CARD_DOWNLOAD] = down,
                                          [SF_CARD_LAYERS] = pass->schedule->layer_bytes,
                                          [SF_CARD_WORKSPACE] = pass->schedule->workspace_bytes};
    for (sf_store store = 0; store < SF_STORE_COUNT; store++)
        SF_TRY(sf_lane_reserve(lane, store, needs[store], error));

    const sf_driver *driver = lane->driver;
    void *const *memory = lane->memory;
    const bool has_values = pass->batch->requests[0]->kind == SF_FROM_VALUES;
    const sf_launch make_input =
        launch_for(pass, has_values ? SF_KERNEL_INPUT : SF_KERNEL_FEATURES, 0);
    const sf_launch take_output = launch_for(pass, SF_KERNEL_OUTPUT, last);
    sf_batch_write_upload(pass->batch, memory[SF_PINNED_UPLOAD]);
    SF_TRY(driver->copy(lane->stream, SF_ON_CARD, memory[SF_CARD_UPLOAD], memory[SF_PINNED_UPLOAD],
                        up, error));
    SF_TRY(driver->launch(lane->stream, &make_input, error));
    SF_TRY(start_layers(pass, error));
    SF_TRY(driver->launch(lane->stream, &take_output, error));
    return driver->copy(lane->stream, SF_PINNED, memory[SF_PINNED_DOWNLOAD],
                        memory[SF_CARD_DOWNLOAD], down, error);
}

slicefill_status sf_batch_run(sf_card_model *model, sf_lane *lane, const sf_batch *batch,
                              slicefill_error *error) {
    batch_pass pass = {model, lane, batch, NULL};
    const slicefill_status started = start_batch(model, &pass, error);
    slicefill_status status = sf_lane_finish(lane, started, error);
    if (started == SLICEFILL_OK && status == SLICEFILL_OK &&
        !sf_batch_read_output(batch, &pass.schedule->stages[model->graph->count - 1].result,
                              lane->memory[SF_PINNED_DOWNLOAD]))
        status = SF_FAIL(error, SLICEFILL_FAILED, "the network's values overflow half precision");
    if (pass.schedule)
        pass.schedule->users--;
    return status;
}

slicefill_status sf_batch_repeat_layers(sf_card_model *model, sf_lane *lane, const sf_batch *batch,
                                        slicefill_error *error) {
    batch_pass pass = {model, lane, batch, NULL};
    SF_TRY(take_schedule(model, &pass, error));
    const slicefill_status status = start_layers(&pass, error);
    pass.schedule->users--;
    return status;
}

#include "ducts/denser.h"

#include "base/status.h"
#include "base/volume.h"
#include "device/planes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define METHOD "ducts"
enum { FEATURES = 1 };

static const struct {
    const char *graph;
    int channels; /* of its output */
    sf_precision precision;
} PARTS[SF_PART_COUNT] = {{"interpolate", 1, SF_FLOATING_POINT},
                          {"segment_real", 3, SF_FLOATING_POINT},
                          {"segment_generated", 3, SF_FLOATING_POINT},
                          {"find_liver", 1, SF_EIGHT_BITS}};

/* A worker on the CPU holds up to 1 kB for each pixel of its tile, so this bounds their number. */
enum { MOST_PIXELS_AT_ONCE = 16 * 512 * 512 };

static slicefill_status read_options(const slicefill_denser_options *given,
                                     slicefill_denser_options *options, slicefill_error *error) {
    if (given && given->struct_size != sizeof *given)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the options do not start from SLICEFILL_DENSER_OPTIONS_INIT");
    *options = given ? *given : (slicefill_denser_options)SLICEFILL_DENSER_OPTIONS_INIT;
    for (int axis = 0; axis < 3; axis++)
        if (!(options->spacing[axis] >= 1e-6 && options->spacing[axis] <= 1e6))
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "the spacing must be from 1e-6 to 1e6 mm, not %g",
                           options->spacing[axis]);
    if (options->axis < SLICEFILL_FIND_AXIS || options->axis > 2)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "there is no axis %d", options->axis);
    if (options->factor != 1 && options->factor != 2 && options->factor != 4)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the factor must be 1, 2 or 4, not %d",
                       options->factor);
    return SLICEFILL_OK;
}

static int coarsest_axis(const double spacing[3]) {
    const double clearly = 1.2;
    for (int axis = 0; axis < 2; axis++)
        if (spacing[axis] > clearly * fmax(spacing[1 - axis], spacing[2]))
            return axis;
    return 2;
}

slicefill_status slicefill_denser_grid(const slicefill_volume *scan,
                                       const slicefill_denser_options *given, slicefill_grid *grid,
                                       slicefill_error *error) {
    slicefill_denser_options options;
    SF_TRY(read_options(given, &options, error));
    SF_TRY(sf_volume_check(scan, "the scan", NULL, SLICEFILL_BAD_IMAGE, error));
    const int axis = grid->axis =
        options.axis == SLICEFILL_FIND_AXIS ? coarsest_axis(options.spacing) : options.axis;
    memcpy(grid->size, scan->size, sizeof grid->size);
    memcpy(grid->spacing, options.spacing, sizeof grid->spacing);
    grid->size[axis] = options.factor * (scan->size[axis] - 1) + 1;
    grid->spacing[axis] /= options.factor;
    const int64_t width = scan->size[sf_u_axis(axis)], height = scan->size[sf_v_axis(axis)];
    if (width * height > SLICEFILL_MAX_SLICE_PIXELS)
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "a slice of %" PRId64 " x %" PRId64 " pixels has more than %d", width,
                       height, SLICEFILL_MAX_SLICE_PIXELS);
    if (grid->size[axis] > SLICEFILL_MAX_SIZE)
        return SF_FAIL(error, SLICEFILL_BAD_IMAGE,
                       "the result would have %" PRId64 " slices; it may have %d", grid->size[axis],
                       SLICEFILL_MAX_SIZE);
    return SLICEFILL_OK;
}

slicefill_status sf_denser_check(const slicefill_volume *volume, const char *name,
                                 const int64_t size[3], slicefill_status status,
                                 slicefill_error *error) {
    SF_TRY(sf_volume_check(volume, name, NULL, status, error));
    const int64_t *own = volume->size;
    if (memcmp(own, size, sizeof volume->size) != 0)
        return SF_FAIL(error, status,
                       "%s is %" PRId64 " x %" PRId64 " x %" PRId64 " voxels, but must be %" PRId64
                       " x %" PRId64 " x %" PRId64,
                       name, own[0], own[1], own[2], size[0], size[1], size[2]);
    return SLICEFILL_OK;
}

slicefill_status sf_denser_begin(sf_denser *call, slicefill_context *context,
                                 const slicefill_volume *scan, const slicefill_volume *output,
                                 const slicefill_denser_options *options,
                                 const slicefill_summary *summary, slicefill_error *error) {
    *call = (sf_denser){context, sf_context_team(context), .summary = SLICEFILL_SUMMARY_INIT};
    SF_TRY(read_options(options, &call->options, error));
    if (summary && (summary->struct_size < offsetof(slicefill_summary, report) ||
                    summary->struct_size > sizeof *summary))
        return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                       "the summary does not start from SLICEFILL_SUMMARY_INIT");
    SF_TRY(slicefill_denser_grid(scan, options, &call->grid, error));
    SF_TRY(sf_denser_check(output, "the output", call->grid.size, SLICEFILL_BAD_OPTION, error));
    call->output = sf_volume_across(output, call->grid.axis);
    call->progress.callback = call->options.progress;
    call->progress.user = call->options.progress_user;
    return SLICEFILL_OK;
}

slicefill_status sf_denser_prepare(sf_denser *call, const slicefill_volume *scan, int parts,
                                   double passes, slicefill_error *error) {
    const slicefill_denser_options *options = &call->options;
    SF_TRY(sf_progress_stage(&call->progress, 0.01, 1, error));
    SF_TRY(sf_scan_open(call->team, scan, options->spacing, call->grid.axis, &call->scan, error));
    for (int part = 0; part < parts; part++)
        SF_TRY(sf_context_graph(call->context, METHOD, FEATURES, PARTS[part].graph,
                                PARTS[part].precision, options->model, &call->networks[part],
                                error));
    return sf_gpu_choose(sf_context_gpu(call->context), options->device,
                         passes * sf_volume_voxels(scan), &call->gpu, error);
}

slicefill_status sf_denser_load_liver_finder(sf_denser *call, slicefill_error *error) {
    const sf_part part = SF_FIND_LIVER;
    const char *model = call->options.model;
    bool is_lacking = false;
    if (model)
        SF_TRY(sf_model_lacks_graph(model, PARTS[part].graph, &is_lacking, error));
    return sf_context_graph(call->context, METHOD, FEATURES, PARTS[part].graph,
                            PARTS[part].precision, is_lacking ? NULL : model, &call->networks[part],
                            error);
}

void sf_denser_note(sf_denser *call, const char *format, ...) {
    char *notes = call->summary.notes;
    const size_t used = strlen(notes), room = sizeof call->summary.notes - used - 1;
    if (!room)
        return;
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized)
    vsnprintf(notes + used, room, format, arguments);
    va_end(arguments);
    notes[strlen(notes)] = '\n'; /* the rest is still zeros */
}

slicefill_status sf_denser_end(sf_denser *call, slicefill_summary *summary,
                               slicefill_error *error) {
    if (call->scan.size[2] == 1 && call->options.factor > 1)
        sf_denser_note(call, "the scan has a single slice, so none was generated");
    slicefill_error gpu_note;
    sf_gpu_note(&call->gpu, &gpu_note);
    if (gpu_note.message[0])
        sf_denser_note(call, "%s", gpu_note.message);
    SF_TRY(sf_progress_end(&call->progress, error));
    if (summary) {
        call->summary.struct_size = summary->struct_size;
        memcpy(summary, &call->summary, summary->struct_size);
    }
    return SLICEFILL_OK;
}

typedef struct {
    sf_denser *call;
    const sf_pass *pass;
    int slab_length, task_length; /* in slices */
} schedule;

static slicefill_status run_task(void *shared, size_t task, sf_worker *worker) {
    const schedule *self = shared;
    const sf_pass *pass = self->pass;
    const size_t tiles = (size_t)pass->tiles.count;
    sf_slab slab = {self->call, worker, sf_tile_at(&pass->tiles, (int)(task % tiles)),
                    .first = pass->first + (int)(task / tiles) * self->task_length};
    const int end = sf_min(slab.first + self->task_length, pass->end);
    for (; slab.first < end; slab.first += slab.count) {
        const sf_arena_mark mark = worker->scratch.top;
        slab.count = sf_min(self->slab_length, end - slab.first);
        SF_TRY(pass->run(&slab, pass->shared));
        worker->scratch.top = mark;
        slab.continues = true;
        SF_TRY(
            sf_progress_add(&self->call->progress, slab.count, worker->index == 0, &worker->error));
    }
    return SLICEFILL_OK;
}

slicefill_status sf_pass_run(sf_denser *call, const sf_pass *pass, slicefill_error *error) {
    const int slices = pass->end - pass->first, tiles = pass->tiles.count;
    SF_TRY(sf_progress_stage(&call->progress, pass->ends_at, (double)slices * tiles, error));
    if (slices <= 0)
        return SLICEFILL_OK;
    sf_team team = call->team;
    team.count = sf_clamp((int)(MOST_PIXELS_AT_ONCE / pass->tiles.pixels), 1, team.count);
    /* The card's slabs must not depend on the number of threads, as its rounding does on them. */
    const int at_once = sf_max(sf_planes_at_once(&call->gpu, pass->tiles.pixels), 1);
    const int even_share = (slices + team.count - 1) / team.count;
    schedule self = {call, pass, at_once,
                     pass->is_sequence && !call->gpu.gpu ? even_share : at_once};
    const int tasks = (slices + self.task_length - 1) / self.task_length * tiles;
    const slicefill_status status = sf_parallel_for(team, (size_t)tasks, run_task, &self, error);
    for (int part = 0; part <= SF_SEGMENT_GENERATED && call->networks[part]; part++)
        sf_network_trim(call->networks[part]);
    call->summary.backend = sf_gpu_backend(&call->gpu, call->networks[0]);
    return status;
}

sf_tensor sf_slab_input(const sf_slab *slab, int depth, int channels) {
    const sf_box box = slab->tile.seen;
    const size_t count = sf_box_area(box) * (size_t)depth * (size_t)channels;
    return (sf_tensor){depth, sf_box_height(box), sf_box_width(box), channels,
                       SF_NEW(&slab->worker->scratch, float, count)};
}

bool sf_slab_needs_lead_in(const sf_slab *slab) {
    return slab->first > 0 && !slab->continues;
}

/* A slab on the CPU is one slice, and the network carries the state of a sequence. */
static slicefill_status predict_on_cpu(const sf_slab *slab, sf_network *network, sf_tensor input,
                                       sf_tensor *output) {
    sf_worker *worker = slab->worker;
    const bool has_lead_in = input.depth > 1;
    input.depth = 1;
    if (has_lead_in) {
        SF_TRY(sf_network_remember(network, worker->index, &input, &worker->error));
        input.values = sf_plane_of(&input, 1);
    }
    if (has_lead_in || slab->continues)
        return sf_network_run_next(network, worker->index, &input, output, &worker->error);
    return sf_network_run(network, worker->index, &input, output, &worker->error);
}

static SF_VECTORISED(bool, are_finite, (const float *values, const float *end), (values, end)) {
    int others = 0;
    for (; values < end; values++)
        others |= !(fabsf(*values) < INFINITY);
    return !others;
}

slicefill_status sf_denser_check_output(sf_part part, const sf_tensor *input, int depth,
                                        const sf_tensor *output, slicefill_error *error) {
    if (output->depth != depth || output->height != input->height ||
        output->width != input->width || output->channels != PARTS[part].channels)
        return SF_FAIL(error, SLICEFILL_BAD_MODEL,
                       "the model's graph %s must give %d values for each pixel", PARTS[part].graph,
                       PARTS[part].channels);
    if (!are_finite(output->values, sf_plane_of(output, output->depth)))
        return SF_FAIL(error, SLICEFILL_BAD_MODEL,
                       "the model's graph %s gives values that are not finite", PARTS[part].graph);
    return SLICEFILL_OK;
}

slicefill_status sf_slab_predict(const sf_slab *slab, sf_part part, const sf_tensor *input,
                                 sf_tensor *output) {
    sf_denser *call = slab->call;
    if (call->gpu.gpu) {
        SF_TRY(sf_planes_run(&call->gpu, call->networks[part], slab->worker, input, output));
        output->values = sf_plane_of(output, input->depth - slab->count);
        output->depth = slab->count;
    } else {
        SF_TRY(predict_on_cpu(slab, call->networks[part], *input, output));
    }
    return sf_denser_check_output(part, input, slab->count, output, &slab->worker->error);
}

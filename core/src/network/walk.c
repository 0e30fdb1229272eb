#include "network/walk.h"

#include "base/numeric.h"
#include "base/status.h"
#include "network/bands.h"
#include "network/buffer.h"

#include <string.h>

typedef struct {
    sf_rows held;         /* the rows of its result that are in memory; `end` is the next to make */
    bool passing;         /* only its own chain reads it, so rows that have been read can go */
    sf_buffer remembered; /* by a `previous` layer */
} progress;

/* Each array has an entry for each layer. */
struct sf_walk {
    const sf_graph *graph;
    const sf_backend *backend;
    void *state;
    int worker;
    sf_tensor *results; /* with their whole sizes, but `values` starts at the first row held */
    progress *progress;
    int *starts, *homes;
    sf_buffer *buffers; /* by home */
    sf_tensor followed; /* the sizes of the last input, or zeros if no run can follow it */
};

sf_walk *sf_walk_create(const sf_graph *graph, const sf_backend *backend, void *state, int worker) {
    const size_t count = (size_t)graph->count;
    sf_walk *walk = malloc(sizeof *walk);
    if (!walk)
        return NULL;
    *walk = (sf_walk){graph,
                      backend,
                      state,
                      worker,
                      .results = calloc(count, sizeof *walk->results),
                      .progress = calloc(count, sizeof *walk->progress),
                      .starts = calloc(count, sizeof *walk->starts),
                      .homes = calloc(count, sizeof *walk->homes),
                      .buffers = calloc(count, sizeof *walk->buffers)};
    if (walk->results && walk->progress && walk->starts && walk->homes && walk->buffers)
        return walk;
    sf_walk_free(walk);
    return NULL;
}

void sf_walk_trim(sf_walk *walk) {
    for (int i = 0; walk->progress && walk->buffers && i < walk->graph->count; i++) {
        free(walk->buffers[i].allocation);
        free(walk->progress[i].remembered.allocation);
        walk->buffers[i] = walk->progress[i].remembered = (sf_buffer){0};
    }
    walk->followed = (sf_tensor){0};
}

void sf_walk_free(sf_walk *walk) {
    if (!walk)
        return;
    sf_walk_trim(walk);
    free(walk->results);
    free(walk->progress);
    free(walk->starts);
    free(walk->homes);
    free(walk->buffers);
    free(walk);
}

slicefill_status sf_walk_measure(sf_walk *walk, const sf_tensor *input, sf_tensor *output,
                                 slicefill_error *error) {
    walk->results[0] = *input;
    SF_TRY(sf_graph_sizes(walk->graph, walk->results, error));
    *output = walk->results[walk->graph->count - 1];
    return SLICEFILL_OK;
}

static size_t bytes_of(const sf_tensor *tensor) {
    return sf_tensor_pixels(tensor) * (size_t)tensor->channels * sizeof(float);
}

static slicefill_status reserve_whole(sf_walk *walk, int index, slicefill_error *error) {
    sf_tensor *result = &walk->results[index];
    result->values = sf_buffer_reserve(&walk->buffers[walk->homes[index]], bytes_of(result));
    return result->values ? SLICEFILL_OK : SF_NO_MEMORY(error);
}

/* ---- A layer by itself ---- */

static slicefill_status run_whole(sf_walk *walk, int index, bool follows, slicefill_error *error) {
    const sf_layer *layer = &walk->graph->layers[index];
    const sf_tensor *results = walk->results, *result = &results[index];
    progress *own = &walk->progress[index];
    SF_TRY(reserve_whole(walk, index, error));
    own->held = (sf_rows){0, result->height};
    if (layer->addend != SF_NO_LAYER && results[layer->addend].values != result->values)
        memcpy(result->values, results[layer->addend].values, bytes_of(result));
    sf_step step = {layer, index, {NULL}, result, walk->state, walk->worker, error, NULL, 0};
    for (int i = 0; i < layer->input_count; i++)
        step.inputs[i] = &results[layer->inputs[i]];
    if (layer->op == SF_OP_PREVIOUS) {
        const size_t plane = bytes_of(result) / (size_t)result->depth;
        if (!(step.remembered = sf_buffer_reserve(&own->remembered, plane)))
            return SF_NO_MEMORY(error);
        if (!follows)
            memset(step.remembered, 0, plane);
    }
    return walk->backend->operations[layer->op](&step);
}

/* ---- A chain of layers, in bands ---- */

/* Those of `rows` that a result has, as a tensor of their own. */
static sf_tensor band_of(const sf_walk *walk, int index, sf_rows rows) {
    sf_tensor band = walk->results[index];
    const int first = sf_max(rows.first, 0);
    band.values = sf_tensor_at(&band, 0, first - walk->progress[index].held.first, 0);
    band.height = sf_min(rows.end, band.height) - first;
    return band;
}

/* The first row of a result that a layer of its chain has yet to read. */
static int first_wanted(const sf_walk *walk, int index) {
    const sf_graph *graph = walk->graph;
    int first = walk->progress[index].held.end;
    for (int i = index + 1; i < graph->count && walk->starts[i] == walk->starts[index]; i++) {
        const sf_layer *reader = &graph->layers[i];
        const int next = walk->progress[i].held.end;
        if (reader->addend == index)
            first = sf_min(first, next);
        for (int j = 0; j < reader->input_count; j++)
            if (reader->inputs[j] == index)
                first = sf_min(first, sf_rows_taken(reader, j, (sf_rows){next, next}).first);
    }
    return sf_max(first, 0);
}

/* Makes room for a passing result's rows up to `end`. */
static slicefill_status make_room(sf_walk *walk, int index, int end, slicefill_error *error) {
    sf_tensor *result = &walk->results[index];
    sf_rows *held = &walk->progress[index].held;
    const size_t row = bytes_of(result) / (size_t)result->height;
    const int wanted = first_wanted(walk, index);
    /* Moving no more rows than are dropped bounds the work, however far a reader lags. */
    if (wanted > held->first && held->end - wanted <= wanted - held->first) {
        memcpy(result->values, sf_tensor_at(result, 0, wanted - held->first, 0),
               (size_t)(held->end - wanted) * row);
        held->first = wanted;
    }
    result->values = sf_buffer_extend(&walk->buffers[walk->homes[index]],
                                      (size_t)(held->end - held->first) * row,
                                      (size_t)(end - held->first) * row);
    return result->values ? SLICEFILL_OK : SF_NO_MEMORY(error);
}

/* Its inputs hold the rows that it takes. */
static slicefill_status run_band(sf_walk *walk, int index, sf_rows rows, slicefill_error *error) {
    if (walk->progress[index].passing)
        SF_TRY(make_room(walk, index, rows.end, error));
    sf_layer layer = walk->graph->layers[index];
    sf_tensor output = band_of(walk, index, rows), inputs[SF_MAX_INPUTS];
    if (layer.addend != SF_NO_LAYER)
        memcpy(output.values, band_of(walk, layer.addend, rows).values, bytes_of(&output));
    sf_step step = {&layer, index, {NULL}, &output, walk->state, walk->worker, error, NULL, 0};
    for (int i = 0; i < layer.input_count; i++) {
        inputs[i] = band_of(walk, layer.inputs[i], sf_rows_taken(&layer, i, rows));
        step.inputs[i] = &inputs[i];
    }
    const int top = sf_rows_taken(&layer, 0, rows).first;
    if (layer.op == SF_OP_CONV)
        layer.padding[1] = sf_max(-top, 0);
    else
        step.above = rows.first / layer.scale[1] * layer.stride[1] - sf_max(top, 0);
    walk->progress[index].held.end = rows.end;
    return walk->backend->operations[layer.op](&step);
}

/* Makes a result's rows up to `end` at least, and before each band those that it takes. */
static slicefill_status make_rows(sf_walk *walk, int index, int end, slicefill_error *error) {
    const sf_tensor *result = &walk->results[index];
    const sf_rows *held = &walk->progress[index].held;
    while (held->end < sf_min(end, result->height)) {
        const sf_layer *layer = &walk->graph->layers[index];
        const int height = sf_band_height(layer, result), scale = layer->scale[1];
        /* A short first band lets the later ones end just where their reader's do. */
        const int count = held->end ? height : ((end - 1) % height / scale + 1) * scale;
        const sf_rows rows = {held->end, sf_min(held->end + count, result->height)};
        for (int i = 0; i < layer->input_count; i++)
            SF_TRY(make_rows(walk, layer->inputs[i], sf_rows_taken(layer, i, rows).end, error));
        if (layer->addend != SF_NO_LAYER)
            SF_TRY(make_rows(walk, layer->addend, rows.end, error));
        SF_TRY(run_band(walk, index, rows, error));
    }
    return SLICEFILL_OK;
}

/* The results that outlast the chain advance together, and pull the others along. */
static slicefill_status run_chain(sf_walk *walk, int first, int last, slicefill_error *error) {
    int turns = 1;
    for (int i = first; i <= last; i++) {
        const int reader = sf_graph_last_reader(walk->graph, i);
        const sf_tensor *result = &walk->results[i];
        walk->progress[i].held = (sf_rows){0, 0};
        if (!(walk->progress[i].passing = reader > i && reader <= last))
            SF_TRY(reserve_whole(walk, i, error));
        turns = sf_max(turns, result->height / sf_band_height(&walk->graph->layers[i], result));
    }
    for (int turn = 1; turn <= turns; turn++)
        for (int i = last; i >= first; i--)
            if (!walk->progress[i].passing)
                SF_TRY(make_rows(walk, i, (int)((int64_t)walk->results[i].height * turn / turns),
                                 error));
    return SLICEFILL_OK;
}

slicefill_status sf_walk_run(sf_walk *walk, const sf_tensor *input, int last, bool follows,
                             sf_tensor *output, slicefill_error *error) {
    const sf_tensor before = walk->followed;
    walk->followed = (sf_tensor){0};
    if (follows && (input->height != before.height || input->width != before.width))
        return SF_FAIL(error, SLICEFILL_FAILED, "a slice must follow one of its own size");
    SF_TRY(sf_walk_measure(walk, input, output, error));
    walk->progress[0].held = (sf_rows){0, input->height};
    sf_find_chains(walk->graph, walk->results, walk->starts);
    SF_TRY(
        sf_graph_homes_in_chains(walk->graph, SF_ADD_IN_PLACE, walk->starts, walk->homes, error));
    for (int first = 1, end = 2; first <= last; first = end++) {
        while (end <= last && walk->starts[end] == first)
            end++;
        SF_TRY(end - first > 1 ? run_chain(walk, first, end - 1, error)
                               : run_whole(walk, first, follows, error));
    }
    walk->followed = *input;
    *output = walk->results[last];
    return SLICEFILL_OK;
}

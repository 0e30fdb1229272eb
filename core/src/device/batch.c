#include "device/batch.h"

#include "network/backend.h"

#include <stdlib.h>
#include <string.h>

/* Heights and counts are powers of two, so that few shapes need plans. */
enum { LEAST_ROWS = 32, MOST_INPUTS = 1024, RECENT_BLOCKS = 4 * SF_MAX_SOURCES, ALIGNMENT = 256 };

/* These see past any gutter, or treat an edge otherwise than as zeros. */
static bool needs_a_stack(const sf_layer *layer) {
    return layer->op == SF_OP_BILINEAR || layer->op == SF_OP_ATTENTION ||
           layer->op == SF_OP_PREVIOUS || layer->op == SF_OP_LOCAL_SEPARABLE ||
           (layer->op == SF_OP_NORM && layer->over == SF_OVER_GROUP);
}

/* The input pixels in one of the layer's pixels along an axis, given those in one of its input's.
 * 0 unless the layer keeps sizes in proportion, and cells whole. */
static int pixel_span(const sf_layer *layer, int axis, int input_span) {
    const int overhang = layer->kernel[axis] - 2 * layer->padding[axis];
    const int strided = input_span * layer->stride[axis];
    if (needs_a_stack(layer) || overhang < 1 || overhang > layer->stride[axis] ||
        strided % layer->scale[axis])
        return 0;
    const int span = strided / layer->scale[axis];
    return span && LEAST_ROWS % span == 0 ? span : 0;
}

bool sf_sheet_rule_find(const sf_graph *graph, sf_sheet_rule *rule) {
    int *spans = malloc((size_t)graph->count * sizeof *spans);
    if (!spans)
        return false;
    int cell = SF_STRIP, reach = 0;
    spans[0] = 1;
    for (int axis = 1; axis < 3; axis++)
        for (int i = 1; cell && i < graph->count; i++) {
            const sf_layer *layer = &graph->layers[i];
            const int input_span = spans[layer->inputs[0]];
            spans[i] = pixel_span(layer, axis, input_span);
            cell = spans[i] ? sf_max(cell, spans[i]) : 0;
            /* Such a layer reaches no further past the end than before the start. */
            reach = sf_max(reach, layer->padding[axis] * input_span);
        }
    free(spans);
    *rule = (sf_sheet_rule){cell, cell ? (reach + cell - 1) / cell * cell : 0};
    return true;
}

static int compare_sizes(const sf_tensor *a, const sf_tensor *b) {
    return a->depth != b->depth     ? b->depth - a->depth
           : a->height != b->height ? b->height - a->height
                                    : b->width - a->width;
}

static int tallest_first(const void *a, const void *b) {
    const sf_request *x = *(sf_request *const *)a, *y = *(sf_request *const *)b;
    const int by_size = compare_sizes(&x->input, &y->input);
    return by_size ? by_size : (x->order > y->order) - (x->order < y->order);
}

void sf_requests_sort(sf_request **requests, size_t count) {
    for (size_t i = 0; i < count; i++)
        requests[i]->order = i;
    qsort(requests, count, sizeof(sf_request *), tallest_first);
}

static bool suits_a_sheet(sf_sheet_rule rule, const sf_tensor *input) {
    return rule.cell && input->depth == 1 && input->width <= SF_SHEET_WIDTH &&
           input->height <= SF_SHEET_WIDTH && input->width % rule.cell == 0 &&
           input->height % rule.cell == 0;
}

static int sheet_rows(int used) {
    int rows = LEAST_ROWS;
    while (rows < used)
        rows *= 2;
    return rows;
}

/* In shelves, each as high as its first input. */
static void lay_out_sheet(sf_batch *batch, sf_placement *placements, sf_sheet_rule rule,
                          int available, size_t most_pixels) {
    int x = 0, y = 0, bottom = batch->requests[0]->input.height;
    const int most_rows = sf_max((int)(most_pixels / SF_SHEET_WIDTH), bottom);
    for (; batch->count < available; batch->count++) {
        const sf_tensor *input = &batch->requests[batch->count]->input;
        if (!suits_a_sheet(rule, input))
            break;
        if (x + input->width > SF_SHEET_WIDTH) {
            x = 0;
            y = bottom + rule.gutter;
            if (y + input->height > most_rows)
                break;
            bottom = y + input->height;
        }
        placements[batch->count].x = x;
        placements[batch->count].y = y;
        x += input->width + rule.gutter;
    }
    batch->cell = rule.cell;
    batch->shape = (sf_card_tensor){.count = 1, .size = {1, sheet_rows(bottom), SF_SHEET_WIDTH}};
}

static void lay_out_stack(sf_batch *batch, int available, size_t most_pixels) {
    const sf_tensor *first = &batch->requests[0]->input;
    int count = 1;
    while (2 * count <= available && 2 * (size_t)count * sf_tensor_pixels(first) <= most_pixels &&
           compare_sizes(first, &batch->requests[2 * count - 1]->input) == 0)
        count *= 2;
    batch->count = count;
    batch->shape =
        (sf_card_tensor){.count = count, .size = {first->depth, first->height, first->width}};
}

/* Returns where the source lies in the upload. */
static size_t add_block(sf_batch *batch, sf_source source) {
    for (size_t back = 1; back <= RECENT_BLOCKS && back <= batch->block_count; back++) {
        const sf_block *block = &batch->blocks[batch->block_count - back];
        if (block->source.data == source.data && block->source.bytes == source.bytes)
            return block->offset;
    }
    const size_t offset = batch->upload_bytes;
    batch->blocks[batch->block_count++] = (sf_block){source, offset};
    batch->upload_bytes += (source.bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return offset;
}

static sf_source map_owners(sf_arena *arena, const sf_batch *batch) {
    const int cell = batch->cell, columns = SF_SHEET_WIDTH / cell;
    const size_t count = (size_t)columns * (size_t)(batch->shape.size[1] / cell);
    int *owners = memset(SF_NEW(arena, int, count), -1, count * sizeof *owners);
    for (int i = 0; i < batch->count; i++) {
        const sf_placement *placed = &batch->placements[i];
        for (int y = placed->y; y < placed->y + placed->height; y += cell)
            for (int x = placed->x; x < placed->x + placed->width; x += cell)
                owners[y / cell * columns + x / cell] = i;
    }
    return (sf_source){owners, count * sizeof *owners};
}

sf_batch sf_batch_create(sf_arena *arena, sf_sheet_rule rule, sf_request *const *requests,
                         size_t count, size_t most_pixels) {
    const int available = count < MOST_INPUTS ? (int)count : MOST_INPUTS;
    sf_placement *placements = SF_ZEROED(arena, sf_placement, (size_t)available);
    sf_batch batch = {.requests = requests, .placements = placements};
    if (suits_a_sheet(rule, &requests[0]->input))
        lay_out_sheet(&batch, placements, rule, available, most_pixels);
    else
        lay_out_stack(&batch, available, most_pixels);

    batch.blocks = SF_ZEROED(arena, sf_block, 2 + (size_t)batch.count * SF_MAX_SOURCES);
    add_block(&batch, (sf_source){placements, (size_t)batch.count * sizeof *placements});
    for (int i = 0; i < batch.count; i++) {
        placements[i].width = requests[i]->input.width;
        placements[i].height = requests[i]->input.height;
        for (int j = 0; j < SF_MAX_SOURCES; j++)
            if (requests[i]->sources[j].data)
                placements[i].sources[j] = add_block(&batch, requests[i]->sources[j]);
    }
    if (batch.cell)
        batch.owners_offset = add_block(&batch, map_owners(arena, &batch));
    return batch;
}

void sf_batch_write_upload(const sf_batch *batch, char *upload) {
    for (const sf_block *block = batch->blocks; block < batch->blocks + batch->block_count; block++)
        memcpy(upload + block->offset, block->source.data, block->source.bytes);
}

static SF_VECTORISED(bool, copy_finite,
                     (float *restrict to, const float *restrict from, size_t count),
                     (to, from, count)) {
    int finite = 1;
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
        finite &= fabsf(from[i]) < INFINITY;
    }
    return finite;
}

bool sf_batch_read_output(const sf_batch *batch, const sf_card_tensor *shape, const float *values) {
    const sf_tensor all = {shape->count * shape->size[0], shape->size[1], shape->size[2],
                           shape->channels, (float *)values};
    bool finite = true;
    for (int i = 0; i < batch->count; i++) {
        const sf_tensor *output = &batch->requests[i]->output;
        const int front = batch->cell ? 0 : i * output->depth;
        const int top = batch->placements[i].y * all.height / batch->shape.size[1];
        const int left = batch->placements[i].x * all.width / batch->shape.size[2];
        for (int z = 0; z < output->depth; z++)
            for (int y = 0; y < output->height; y++)
                finite &= copy_finite(sf_tensor_at(output, z, y, 0),
                                      sf_tensor_at(&all, front + z, top + y, left),
                                      (size_t)output->width * (size_t)output->channels);
    }
    return finite;
}

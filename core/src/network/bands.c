#include "network/bands.h"

#include "base/numeric.h"

/* A band of 32 channels takes half a megabyte. Convolutions work in tiles of up to four rows. */
enum { BAND_PIXELS = 4096, LEAST_BANDS = 4, TILE_ROWS = 4 };
enum { LONGEST_CHAIN = 64 }; /* layers; a walk takes stack for each */

int sf_band_height(const sf_layer *layer, const sf_tensor *result) {
    const int unit = TILE_ROWS * layer->scale[1];
    return sf_max(BAND_PIXELS / result->width / unit, 1) * unit;
}

static bool runs_in_bands(const sf_layer *layer, const sf_tensor *input, const sf_tensor *result) {
    const bool needs_whole_plane = layer->op == SF_OP_ATTENTION || layer->op == SF_OP_PREVIOUS ||
                                   (layer->op == SF_OP_NORM && layer->over == SF_OVER_GROUP);
    const bool every_row_sees_input = layer->padding[1] < layer->kernel[1];
    return !needs_whole_plane && every_row_sees_input && input->depth == 1 && result->depth == 1 &&
           result->height * result->width >= LEAST_BANDS * BAND_PIXELS;
}

void sf_find_chains(const sf_graph *graph, const sf_tensor *results, int *starts) {
    bool open = false;
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        const bool joins = runs_in_bands(layer, &results[layer->inputs[0]], &results[i]);
        starts[i] = open && joins && i - starts[i - 1] < LONGEST_CHAIN ? starts[i - 1] : i;
        open = joins;
    }
}

sf_rows sf_rows_taken(const sf_layer *layer, int input, sf_rows band) {
    const int margin = layer->op == SF_OP_BILINEAR                        ? 1
                       : layer->op == SF_OP_LOCAL_SEPARABLE && input == 0 ? layer->taps / 2
                                                                          : 0;
    const int first = band.first / layer->scale[1], last = band.end / layer->scale[1] - 1;
    return (sf_rows){first * layer->stride[1] - layer->padding[1] - margin,
                     last * layer->stride[1] - layer->padding[1] + layer->kernel[1] + margin};
}

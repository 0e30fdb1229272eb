#include "device/parameters.h"

/* The folds that were fastest on Hopper. Its best 2D engines want at least 32 channels in, and give
 * 64 at once; in 3D, wider pixels cost more in zero weights than they gain. */
static sf_fold fold_for(const sf_layer *layer, int taken) {
    const int kernel = layer->kernel[2], stride = layer->stride[2], padding = layer->padding[2];
    const int given = layer->channels;
    if (layer->op != SF_OP_CONV || given > 32)
        return SF_UNFOLDED;
    if (kernel == stride && !padding)
        return (sf_fold){2, 2 * stride};
    if (stride > 1 || kernel != 2 * padding + 1)
        return SF_UNFOLDED;
    if (layer->kernel[0] > 1)
        return given <= 16 ? (sf_fold){2, 1} : SF_UNFOLDED;
    const int pixels_taken = taken <= 8 ? 4 : taken <= 24 ? 2 : 1;
    return (sf_fold){given <= 16 || pixels_taken == 4 ? 4 : 2, pixels_taken};
}

/* Its window spans those of all the pixels that it gives. */
static sf_layer folded_layer(sf_layer layer, sf_fold fold) {
    const int last = (fold.given - 1) * layer.stride[2] + layer.kernel[2] - 1 - layer.padding[2];
    if (fold.given > 1) {
        layer.padding[2] = (layer.padding[2] + fold.taken - 1) / fold.taken;
        layer.kernel[2] = layer.padding[2] + last / fold.taken + 1;
        layer.stride[2] = layer.stride[2] * fold.given / fold.taken;
    }
    return layer;
}

static void fold_tensor(sf_card_tensor *tensor, int fold) {
    tensor->size[2] /= fold;
    tensor->groups *= fold;
}

sf_launch sf_folded(const sf_launch *conv) {
    sf_launch folded = *conv;
    folded.layer = folded_layer(conv->layer, conv->fold);
    fold_tensor(&folded.output, conv->fold.given);
    fold_tensor(folded.inputs, conv->fold.taken);
    return folded;
}

/* The groups of a convolution's weights for one output channel. */
static size_t filter_groups(const sf_layer *layer, int taken, sf_fold fold) {
    const sf_layer folded = folded_layer(*layer, fold);
    return (size_t)sf_volume_of(folded.kernel) * fold.taken * sf_groups_for(taken);
}

/* Every tensor starts on 256 bytes, as it would if it were allocated by itself. */
static size_t take_room(size_t *end, size_t groups) {
    const size_t start = *end;
    *end += (groups + 15) / 16 * 16;
    return start;
}

size_t sf_parameters_place(const sf_graph *graph, sf_parameter_places *places) {
    size_t end = 0;
    take_room(&end, 1); /* so that no model has an empty allocation */
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        const int taken = graph->layers[layer->inputs[0]].channels;
        const sf_fold fold = fold_for(layer, taken);
        const size_t given = (size_t)sf_groups_for(layer->channels);
        sf_parameter_places *own = &places[i];
        own->fold = fold;
        if (!layer->weights)
            continue;
        own->bias = take_room(&end, given * fold.given);
        own->weights =
            take_room(&end, layer->op == SF_OP_CONV
                                ? given * SF_GROUP * filter_groups(layer, taken, SF_UNFOLDED)
                                : given);
        if (fold.given > 1)
            own->folded_weights =
                take_room(&end, given * fold.given * SF_GROUP * filter_groups(layer, taken, fold));
    }
    return end;
}

static void write_halves(const float *values, size_t step, int count, sf_channel_group *to) {
    for (int i = 0; i < count; i++)
        to[i / SF_GROUP].halves[i % SF_GROUP] = sf_to_half(values[i * step]);
}

/* As [pixel of the fold][output channel][z][y][x][input group]. */
static void write_filters(const sf_layer *layer, int taken, sf_fold fold, sf_channel_group *to) {
    const sf_layer folded = folded_layer(*layer, fold);
    const int width = layer->kernel[2], pixels = fold.taken;
    const size_t given = (size_t)layer->channels, filter = filter_groups(layer, taken, fold);
    for (int pixel = 0; pixel < fold.given; pixel++)
        for (int tap = 0; tap < sf_volume_of(layer->kernel); tap++) {
            const int first =
                pixel * layer->stride[2] + folded.padding[2] * pixels - layer->padding[2];
            const size_t place = tap / width * folded.kernel[2] * pixels + first + tap % width;
            sf_channel_group *own = to +
                                    filter * pixel * sf_groups_for(layer->channels) * SF_GROUP +
                                    place * sf_groups_for(taken);
            for (size_t channel = 0; channel < given; channel++)
                write_halves(layer->weights + given * taken * tap + channel, given, taken,
                             own + channel * filter);
        }
}

void sf_parameters_write(const sf_graph *graph, const sf_parameter_places *places,
                         sf_channel_group *zeroed) {
    for (int i = 1; i < graph->count; i++) {
        const sf_layer *layer = &graph->layers[i];
        const sf_parameter_places *own = &places[i];
        const int taken = graph->layers[layer->inputs[0]].channels;
        if (!layer->weights)
            continue;
        for (int pixel = 0; pixel < own->fold.given; pixel++)
            write_halves(layer->bias, 1, layer->channels,
                         zeroed + own->bias + pixel * sf_groups_for(layer->channels));
        if (layer->op == SF_OP_NORM)
            write_halves(layer->weights, 1, layer->channels, zeroed + own->weights);
        if (layer->op == SF_OP_CONV)
            write_filters(layer, taken, SF_UNFOLDED, zeroed + own->weights);
        if (own->fold.given > 1)
            write_filters(layer, taken, own->fold, zeroed + own->folded_weights);
    }
}

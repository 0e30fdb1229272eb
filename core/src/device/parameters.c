#include "device/parameters.h"

/* In groups, of a folded convolution. */
enum { MOST_GIVEN = 4, MOST_TAKEN = 16 };

static int fold_for(const sf_layer *layer, int taken) {
    const int kernel = layer->kernel[2], stride = layer->stride[2], padding = layer->padding[2];
    const bool keeps_width = stride == 1 && kernel == 2 * padding + 1;
    if (layer->op != SF_OP_CONV || !(keeps_width || (kernel == stride && !padding)))
        return 1;
    int fold = 1;
    while (2 * fold * sf_groups_for(layer->channels) <= MOST_GIVEN &&
           2 * fold * stride * sf_groups_for(taken) <= MOST_TAKEN)
        fold *= 2;
    return fold;
}

/* Input pixels that count as one. */
static int input_fold(const sf_layer *layer, int fold) {
    return fold > 1 ? fold * layer->stride[2] : 1;
}

static sf_layer folded_layer(sf_layer layer, int fold) {
    if (fold > 1) {
        layer.padding[2] = (layer.padding[2] + fold - 1) / fold;
        layer.kernel[2] = 2 * layer.padding[2] + 1;
        layer.stride[2] = 1;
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
    fold_tensor(&folded.output, conv->fold);
    fold_tensor(folded.inputs, input_fold(&conv->layer, conv->fold));
    return folded;
}

/* The groups of a convolution's weights for one output channel. */
static size_t filter_groups(const sf_layer *layer, int taken, int fold) {
    const sf_layer folded = folded_layer(*layer, fold);
    return (size_t)sf_volume_of(folded.kernel) * input_fold(layer, fold) * sf_groups_for(taken);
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
        const int taken = graph->layers[layer->inputs[0]].channels, fold = fold_for(layer, taken);
        const size_t given = (size_t)sf_groups_for(layer->channels);
        sf_parameter_places *own = &places[i];
        own->fold = fold;
        if (!layer->weights)
            continue;
        own->bias = take_room(&end, given * fold);
        own->weights = take_room(&end, layer->op == SF_OP_CONV
                                           ? given * SF_GROUP * filter_groups(layer, taken, 1)
                                           : given);
        if (fold > 1)
            own->folded_weights =
                take_room(&end, given * fold * SF_GROUP * filter_groups(layer, taken, fold));
    }
    return end;
}

static void write_halves(const float *values, size_t step, int count, sf_channel_group *to) {
    for (int i = 0; i < count; i++)
        to[i / SF_GROUP].halves[i % SF_GROUP] = sf_to_half(values[i * step]);
}

/* As [pixel of the fold][output channel][z][y][x][input group]. */
static void write_filters(const sf_layer *layer, int taken, int fold, sf_channel_group *to) {
    const sf_layer folded = folded_layer(*layer, fold);
    const int width = layer->kernel[2], pixels = input_fold(layer, fold);
    const size_t given = (size_t)layer->channels, filter = filter_groups(layer, taken, fold);
    for (int pixel = 0; pixel < fold; pixel++)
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
        for (int pixel = 0; layer->weights && pixel < own->fold; pixel++)
            write_halves(layer->bias, 1, layer->channels,
                         zeroed + own->bias + pixel * sf_groups_for(layer->channels));
        if (layer->op == SF_OP_NORM)
            write_halves(layer->weights, 1, layer->channels, zeroed + own->weights);
        if (layer->op == SF_OP_CONV)
            write_filters(layer, taken, 1, zeroed + own->weights);
        if (own->fold > 1)
            write_filters(layer, taken, own->fold, zeroed + own->folded_weights);
    }
}

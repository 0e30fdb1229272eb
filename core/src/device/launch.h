/* What our own kernels are given. All pointers are to the card's memory. */
#ifndef SF_LAUNCH_H
#define SF_LAUNCH_H

#include "base/half.h"
#include "network/graph.h"

/* Tensor cores want channels in eights, which is also the widest load that a thread can make. */
enum { SF_GROUP = 8, SF_MAX_SOURCES = 11 };

typedef struct {
    alignas(16) sf_half halves[SF_GROUP];
} sf_channel_group;

/* values[count][z][y][x][groups]. The last group is padded with zeros. */
typedef struct {
    int count, size[3];
    int channels, groups;
    sf_channel_group *values;
} sf_card_tensor;

typedef enum {
    SF_FROM_VALUES,       /* source 0 holds the input, as floats */
    SF_FROM_DEEP_FEATURES /* the sources are those of device/feature_pixel.h */
} sf_input_kind;

/* The rows whose features are made together. Each input has that many, and a sheet's cells do. */
enum { SF_STRIP = 4 };

/* One input of a batch. */
typedef struct {
    int x, y, width, height;        /* on the sheet */
    size_t sources[SF_MAX_SOURCES]; /* bytes from the start of the upload */
} sf_placement;

typedef enum {
    SF_KERNEL_INPUT,     /* makes `output` from `upload` */
    SF_KERNEL_FEATURES,  /* likewise, from SF_FROM_DEEP_FEATURES */
    SF_KERNEL_LAYER,     /* any operation; of those made by products, only what follows them */
    SF_KERNEL_GUTTERS,   /* clears `output` between the inputs of a sheet */
    SF_KERNEL_OUTPUT,    /* writes `output` to `floats`, without its padding */
    SF_KERNEL_SUMS,      /* of a group norm's input, over runs of pixels */
    SF_KERNEL_MOMENTS,   /* a norm's means and factors */
    SF_KERNEL_SOFTMAX,   /* of one plane's attention scores, in place */
    SF_KERNEL_SEPARABLE, /* a whole local separable convolution */
    SF_KERNEL_COUNT
} sf_kernel;

/* How many neighbouring pixels of a convolution's output and input count as one (parameters.h). */
typedef struct {
    int given, taken;
} sf_fold;

typedef struct {
    sf_kernel kernel;
    sf_layer layer; /* its pointers are the host's, and unused */
    sf_card_tensor output, inputs[SF_MAX_INPUTS];
    const sf_channel_group
        *weights; /* a convolution's are [output channel][z][y][x][input group] */
    const sf_channel_group *bias, *addend;
    sf_fold fold;       /* of a convolution's weights */
    const char *upload; /* begins with the placements */
    const int *owners;  /* the placement in each cell of a sheet, or -1; NULL for a stack */
    int cell[2];        /* a cell's height and width, in the pixels of `output` */
    float *floats;
    void *workspace;
} sf_launch;

/* `count` times: result = scale * left * right, where `left` has `rows` rows of `terms` halves, and
 * `right` has `terms` rows of `columns`, or the other way round if it is turned. */
typedef struct {
    sf_half *values;
    int row_step;
    size_t matrix_step;
} sf_matrices;

typedef struct {
    int count, rows, columns, terms;
    sf_matrices left, right, result;
    bool right_is_turned;
    float scale;
} sf_product;

SF_EITHER int sf_groups_for(int channels) {
    return (channels + SF_GROUP - 1) / SF_GROUP;
}

SF_EITHER int sf_card_planes(const sf_card_tensor *tensor) {
    return tensor->count * tensor->size[0];
}

SF_EITHER int sf_plane_pixels(const sf_card_tensor *tensor) {
    return tensor->size[1] * tensor->size[2];
}

SF_EITHER size_t sf_card_pixels(const sf_card_tensor *tensor) {
    return (size_t)sf_card_planes(tensor) * (size_t)sf_plane_pixels(tensor);
}

#endif

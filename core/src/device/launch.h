/* What our own kernels are given. All pointers are to the card's memory. */
#ifndef SF_LAUNCH_H
#define SF_LAUNCH_H

#include "device/half.h"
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
    SF_FROM_DEEP_FEATURES /* the sources are those of methods/deep/feature_pixel.h */
} sf_input_kind;

/* One input of a batch. */
typedef struct {
    sf_input_kind kind;
    int x, y, width, height;        /* on the sheet */
    size_t sources[SF_MAX_SOURCES]; /* bytes from the start of the upload */
} sf_placement;

typedef enum {
    SF_KERNEL_INPUT,   /* makes `output` from `upload` */
    SF_KERNEL_LAYER,   /* any operation; of a convolution, only what follows the products */
    SF_KERNEL_GUTTERS, /* clears `output` between the inputs of a sheet */
    SF_KERNEL_OUTPUT   /* writes `output` to `floats`, without its padding */
} sf_kernel;

typedef struct {
    sf_kernel kernel;
    sf_layer layer; /* its pointers are the host's, and unused */
    sf_card_tensor output, inputs[SF_MAX_INPUTS];
    const sf_channel_group *weights; /* [output channel][z][y][x][input group] */
    const sf_channel_group *bias, *addend;
    const char *upload; /* begins with the placements */
    const int *owners;  /* the placement in each cell of a sheet, or -1; NULL for a stack */
    int cell[2];        /* a cell's height and width, in the pixels of `output` */
    float *floats;
} sf_launch;

static inline size_t sf_card_pixels(const sf_card_tensor *tensor) {
    return (size_t)tensor->count * tensor->size[0] * tensor->size[1] * tensor->size[2];
}

/* How many times the kernel runs, each time with its own index. */
static inline unsigned sf_launch_elements(const sf_launch *launch) {
    const bool by_pixel = launch->kernel == SF_KERNEL_INPUT || launch->kernel == SF_KERNEL_OUTPUT;
    return (unsigned)(sf_card_pixels(&launch->output) * (by_pixel ? 1 : launch->output.groups));
}

#endif

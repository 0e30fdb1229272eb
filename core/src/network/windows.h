/* Lays out what a convolution sees as a matrix with one row for each output pixel, so that the
 * convolution becomes a product with the weights, whatever the input's size. */
#ifndef SF_WINDOWS_H
#define SF_WINDOWS_H

#include "network/backend.h"
#include "network/buffer.h"

typedef enum { SF_BFLOAT16 = 2, SF_FLOAT32 = 4 } sf_number_type; /* each is its size in bytes */

typedef struct {
    const sf_step *step;
    sf_number_type type;
    char *padded;    /* the input in that type, with its border of zeros */
    size_t pitch[3]; /* bytes from one padded pixel to the next, along z, y and x */
    char *rows;
    int z, y, x;     /* the next output pixel */
    int lines_ready; /* of the padded input, counted through all depths */
} sf_windows;

/* Prepares to hand out up to `most` rows at a time, using `memory`. False if that cannot grow. */
bool sf_windows_start(sf_windows *windows, const sf_step *step, sf_number_type type, int most,
                      sf_buffer *memory);

/* The next `count` rows, each [z][y][x][channel] over the kernel. Valid until the next call. */
void *sf_windows_next(sf_windows *windows, int count);

#endif

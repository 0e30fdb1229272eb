/* All that core asks of a GPU library: memory, streams, products and our own kernels. Calls on a
 * stream may return before their work is done, and run in order. A stream serves one thread at a
 * time. Running out of memory is SLICEFILL_NO_MEMORY. */
#ifndef SF_DRIVER_H
#define SF_DRIVER_H

#include "device/launch.h"

/* The name of the library's sf_driver. Raise the number with any change to this or to kernels.h. */
#define SF_DRIVER slicefill_driver_2

typedef struct sf_stream sf_stream;
typedef struct sf_conv_plan sf_conv_plan;

typedef enum { SF_ON_CARD, SF_PINNED } sf_memory_kind;

typedef struct {
    const char *name; /* of the back end, in reports */

    /* Sets the message either way: to the card and its libraries, or to what is missing. */
    slicefill_status (*find_card)(slicefill_error *found);

    /* Every call below comes between these two, which keep the host program's own choice of card.
     */
    int (*enter)(void);
    void (*leave)(int entered);

    /* Free a stream or a plan that is not NULL, whether or not its creation succeeded. */
    slicefill_status (*stream_create)(sf_stream **stream, slicefill_error *error);
    void (*stream_free)(sf_stream *stream);
    slicefill_status (*wait)(sf_stream *stream, slicefill_error *error);

    /* Aligned to 256 bytes. The card's memory is zeroed, in the stream's order. */
    slicefill_status (*allocate)(sf_stream *stream, sf_memory_kind kind, size_t bytes,
                                 void **memory, slicefill_error *error);
    void (*release)(sf_memory_kind kind, void *memory);
    /* Between the card and pinned memory; `to_kind` is that of `to`. */
    slicefill_status (*copy)(sf_stream *stream, sf_memory_kind to_kind, void *to, const void *from,
                             size_t bytes, slicefill_error *error);

    slicefill_status (*launch)(sf_stream *stream, const sf_launch *launch, slicefill_error *error);

    slicefill_status (*multiply)(sf_stream *stream, const sf_product *product,
                                 slicefill_error *error);

    /* A plan serves any convolution with the same layer and sizes, on any streams at once. */
    slicefill_status (*plan_create)(sf_stream *stream, const sf_launch *conv, sf_conv_plan **plan,
                                    size_t *workspace_bytes, slicefill_error *error);
    void (*plan_free)(sf_conv_plan *plan);
    /* The products of any convolution, and if it sets `*fused` also the bias, addend and ReLU. */
    slicefill_status (*convolve)(sf_stream *stream, sf_conv_plan *plan, const sf_launch *conv,
                                 bool *fused, slicefill_error *error);
} sf_driver;

#endif

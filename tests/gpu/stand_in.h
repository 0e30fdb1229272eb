/* A GPU library that runs on the host, so that everything above cuDNN is tested without a card. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* The library's variable `stand_in`. All zeros is a healthy card. */
typedef struct {
    /* Faults, for a test to set. */
    bool no_card, cannot_fuse, wrong_products, wrong_features, overflows, wrong_in_3d;
    size_t memory_limit; /* bytes */
    int last_good_batch; /* later ones fail */

    /* Counted by the library. */
    atomic_int batches, allocations, refusals, plans_made;
    atomic_int live_objects;
    atomic_size_t live_bytes, uploaded_bytes;
} stand_in_state;

#endif

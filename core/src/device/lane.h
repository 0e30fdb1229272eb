/* A stream with the memory that one batch needs. While one lane copies, another computes. */
#ifndef SF_LANE_H
#define SF_LANE_H

#include "device/driver.h"

#include <pthread.h>

enum { SF_LANES = 8 };

typedef enum {
    SF_PINNED_UPLOAD,
    SF_PINNED_DOWNLOAD,
    SF_CARD_UPLOAD,
    SF_CARD_DOWNLOAD,
    SF_CARD_LAYERS,
    SF_CARD_WORKSPACE,
    SF_STORE_COUNT
} sf_store;

typedef struct {
    const sf_driver *driver;
    pthread_mutex_t lock;
    int entered;
    sf_stream *stream;
    void *memory[SF_STORE_COUNT]; /* kept between batches and calls, and only grows */
    size_t bytes[SF_STORE_COUNT];
} sf_lane;

void sf_lane_init(sf_lane *lane, const sf_driver *driver);
void sf_lane_free(sf_lane *lane);

/* Of all SF_LANES, each of which it takes in turn. */
void sf_lanes_release_memory(sf_lane *lanes);

/* What follows needs the lane taken. Nothing may be allocated from an arena until it is left. */
void sf_lane_take(sf_lane *lane);
sf_lane *sf_lane_take_any(sf_lane *lanes, int preferred); /* waits for that one if all are busy */
void sf_lane_leave(sf_lane *lane);

/* Creates the stream at its first use. */
slicefill_status sf_lane_start(sf_lane *lane, slicefill_error *error);

/* Growing loses the contents. */
slicefill_status sf_lane_reserve(sf_lane *lane, sf_store store, size_t bytes,
                                 slicefill_error *error);

/* Waits for the stream, also after a failure, and returns the first failure of the two. */
slicefill_status sf_lane_finish(sf_lane *lane, slicefill_status so_far, slicefill_error *error);

#endif

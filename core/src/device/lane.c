#include "device/lane.h"

#include "base/status.h"

void sf_lane_init(sf_lane *lane, const sf_driver *driver) {
    *lane = (sf_lane){.driver = driver};
    pthread_mutex_init(&lane->lock, NULL);
}

static sf_memory_kind kind_of(sf_store store) {
    return store < SF_CARD_UPLOAD ? SF_PINNED : SF_ON_CARD;
}

static void release(sf_lane *lane, sf_store store) {
    if (lane->memory[store])
        lane->driver->release(kind_of(store), lane->memory[store]);
    lane->memory[store] = NULL;
    lane->bytes[store] = 0;
}

static void release_all(sf_lane *lane) {
    for (sf_store store = 0; store < SF_STORE_COUNT; store++)
        release(lane, store);
}

void sf_lane_free(sf_lane *lane) {
    if (lane->stream) {
        sf_lane_take(lane);
        release_all(lane);
        lane->driver->stream_free(lane->stream);
        sf_lane_leave(lane);
    }
    pthread_mutex_destroy(&lane->lock);
}

void sf_lane_take(sf_lane *lane) {
    pthread_mutex_lock(&lane->lock);
    lane->entered = lane->driver->enter();
}

sf_lane *sf_lane_take_any(sf_lane *lanes, int preferred) {
    for (int i = 0; i < SF_LANES; i++) {
        sf_lane *lane = &lanes[(preferred + i) % SF_LANES];
        if (pthread_mutex_trylock(&lane->lock) == 0) {
            lane->entered = lane->driver->enter();
            return lane;
        }
    }
    sf_lane_take(&lanes[preferred]);
    return &lanes[preferred];
}

void sf_lane_leave(sf_lane *lane) {
    lane->driver->leave(lane->entered);
    pthread_mutex_unlock(&lane->lock);
}

slicefill_status sf_lane_start(sf_lane *lane, slicefill_error *error) {
    if (lane->stream)
        return SLICEFILL_OK;
    const slicefill_status status = lane->driver->stream_create(&lane->stream, error);
    if (status != SLICEFILL_OK && lane->stream) {
        lane->driver->stream_free(lane->stream);
        lane->stream = NULL;
    }
    return status;
}

slicefill_status sf_lane_reserve(sf_lane *lane, sf_store store, size_t bytes,
                                 slicefill_error *error) {
    if (bytes <= lane->bytes[store])
        return SLICEFILL_OK;
    /* Allocating stalls the card, and uploads differ a little from batch to batch. */
    if (store == SF_PINNED_UPLOAD || store == SF_CARD_UPLOAD)
        bytes += bytes / 2;
    release(lane, store);
    SF_TRY(
        lane->driver->allocate(lane->stream, kind_of(store), bytes, &lane->memory[store], error));
    lane->bytes[store] = bytes;
    return SLICEFILL_OK;
}

void sf_lanes_release_memory(sf_lane *lanes) {
    for (sf_lane *lane = lanes; lane < lanes + SF_LANES; lane++) {
        sf_lane_take(lane);
        release_all(lane);
        sf_lane_leave(lane);
    }
}

slicefill_status sf_lane_finish(sf_lane *lane, slicefill_status so_far, slicefill_error *error) {
    if (!lane->stream)
        return so_far;
    const slicefill_status waited =
        lane->driver->wait(lane->stream, so_far == SLICEFILL_OK ? error : NULL);
    return so_far == SLICEFILL_OK ? waited : so_far;
}

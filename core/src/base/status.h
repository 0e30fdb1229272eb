#ifndef SF_STATUS_H
#define SF_STATUS_H

#include "slicefill.h"

#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
void sf_set_message(slicefill_error *error, const char *format, ...);

/* Sets the message and yields the status: `return SF_FAIL(error, SLICEFILL_BAD_IMAGE, "...")`. */
#define SF_FAIL(error, status, ...) (sf_set_message(error, __VA_ARGS__), (status))
#define SF_NO_MEMORY(error) SF_FAIL(error, SLICEFILL_NO_MEMORY, "out of memory")

/* Returns early with the status of a call that failed. */
#define SF_TRY(call)                                                                               \
    do {                                                                                           \
        slicefill_status tried_ = (call);                                                          \
        if (tried_ != SLICEFILL_OK)                                                                \
            return tried_;                                                                         \
    } while (0)

#endif

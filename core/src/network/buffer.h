/* Memory that is kept between runs, and only grows. */
#ifndef SF_BUFFER_H
#define SF_BUFFER_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *allocation; /* the owner frees this */
    size_t size;
} sf_buffer;

/* At least `size` bytes, aligned to a cache line, or NULL. Growing loses the contents. */
static inline void *sf_buffer_reserve(sf_buffer *buffer, size_t size) {
    const size_t alignment = 64;
    if (!buffer->allocation || size > buffer->size) {
        free(buffer->allocation);
        *buffer = (sf_buffer){calloc(size + alignment, 1), size};
    }
    return buffer->allocation ? buffer->allocation + -(uintptr_t)buffer->allocation % alignment
                              : NULL;
}

/* Likewise, but keeps the first `kept` bytes. */
static inline void *sf_buffer_extend(sf_buffer *buffer, size_t kept, size_t size) {
    if (!kept || size <= buffer->size)
        return sf_buffer_reserve(buffer, size);
    sf_buffer larger = {0};
    void *start = sf_buffer_reserve(&larger, size + size / 2);
    if (start)
        memcpy(start, sf_buffer_reserve(buffer, kept), kept);
    free(buffer->allocation);
    *buffer = larger;
    return start;
}

#endif

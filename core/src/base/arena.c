#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
/* One allocation to a chunk, so that the sanitizer sees every overrun. */
enum { CHUNK_BYTES = 0, ALIGNMENT = 16 };
#define FITS(free_bytes, bytes) ((free_bytes) == (bytes))
#else
enum { CHUNK_BYTES = 4 << 20, ALIGNMENT = 64 };
#define FITS(free_bytes, bytes) ((free_bytes) >= (bytes))
#endif

struct sf_chunk {
    sf_chunk *next;
    char *bytes;
    size_t size;
};

static void free_chunks(sf_chunk **link) {
    while (*link) {
        sf_chunk *next = (*link)->next;
        free(*link);
        *link = next;
    }
}

static sf_chunk *chunk_create(size_t size) {
    sf_chunk *chunk = malloc(sizeof *chunk + ALIGNMENT + size);
    if (chunk) {
        char *start = (char *)(chunk + 1);
        *chunk = (sf_chunk){NULL, start + (-(uintptr_t)start % ALIGNMENT), size};
    }
    return chunk;
}

void *sf_arena_alloc(sf_arena *arena, size_t count, size_t size) {
    if (count > SIZE_MAX / 4 / size)
        longjmp(arena->out_of_memory, 1);
    size_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    sf_arena_mark *top = &arena->top;
    if (!top->chunk || !FITS(top->chunk->size - top->used, bytes)) {
        sf_chunk **next = top->chunk ? &top->chunk->next : &arena->first;
        if (!*next || !FITS((*next)->size, bytes)) {
            free_chunks(next);
            *next = chunk_create(bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES);
            if (!*next)
                longjmp(arena->out_of_memory, 1);
        }
        *top = (sf_arena_mark){*next, 0};
    }
    top->used += bytes;
    return top->chunk->bytes + top->used - bytes;
}

void *sf_arena_zeroed(sf_arena *arena, size_t count, size_t size) {
    return memset(sf_arena_alloc(arena, count, size), 0, count * size);
}

void sf_arena_trim(sf_arena *arena, size_t keep_bytes) {
    sf_chunk **link = &arena->first;
    while (*link && (*link)->size < keep_bytes) {
        keep_bytes -= (*link)->size;
        link = &(*link)->next;
    }
    free_chunks(link);
    arena->top = (sf_arena_mark){NULL, 0};
}

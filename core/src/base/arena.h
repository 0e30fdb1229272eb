/* Scratch memory for one task. An allocation never returns NULL: when memory runs out it jumps
 * back to sf_parallel_for, which fails the call. So a task must hold nothing else that needs
 * releasing (a lock, malloc'ed memory without an owner) while it allocates. */
#ifndef SF_ARENA_H
#define SF_ARENA_H

#include <setjmp.h>
#include <stddef.h>

typedef struct sf_chunk sf_chunk;

typedef struct {
    sf_chunk *chunk; /* NULL before the first */
    size_t used;
} sf_arena_mark;

typedef struct {
    sf_chunk *first;
    sf_arena_mark top; /* save a copy, and assign it back to release what came after */
    jmp_buf out_of_memory;
} sf_arena;

/* Aligned to 64 bytes. */
void *sf_arena_alloc(sf_arena *arena, size_t count, size_t size);
void *sf_arena_zeroed(sf_arena *arena, size_t count, size_t size);

#define SF_NEW(arena, type, count) ((type *)sf_arena_alloc(arena, count, sizeof(type)))
#define SF_ZEROED(arena, type, count) ((type *)sf_arena_zeroed(arena, count, sizeof(type)))

/* Releases everything, and returns all but `keep_bytes` to the system. */
void sf_arena_trim(sf_arena *arena, size_t keep_bytes);

#endif

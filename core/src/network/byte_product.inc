/* One sf_byte_product, for the instructions that byte_products.c has just named. With WIDEN,
 * ADD_PRODUCTS sums in 16 bits, which hold a group at most. */

#define INLINE __attribute__((always_inline, target(FEATURES))) static inline
// NOLINTBEGIN(bugprone-macro-parentheses): these are names
#define EACH_SUM(pixel, vector)                                                                    \
    _Pragma("GCC unroll 6") for (int pixel = 0; pixel < SF_TILE_PIXELS; pixel++)                   \
        _Pragma("GCC unroll 2") for (int vector = 0; vector < vectors; vector++)
// NOLINTEND(bugprone-macro-parentheses)

typedef int32_t NAME(integers) __attribute__((vector_size(4 * LANES), may_alias));
typedef float NAME(floats) __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* `vectors` is a constant wherever these are inlined, so that the sums stay in registers. */
INLINE void NAME(add_up)(const sf_byte_job *job, const uint8_t *const *corners, int first,
                         int vectors, NAME(integers) totals[][2]) {
    const int groups = job->weights->groups;
    const ptrdiff_t block_bytes = (ptrdiff_t)groups * SF_GROUP_BYTES * SF_BLOCK;
    const ptrdiff_t apart = LANES == SF_BLOCK ? block_bytes : LANES * SF_QUAD;
    const int8_t *weights = job->weights->integers + first / SF_BLOCK * block_bytes;
    NAME(integers) sums[SF_TILE_PIXELS][2];
    EACH_SUM(p, v) sums[p][v] = totals[p][v] = (NAME(integers)){0};
    for (int group = 0; group < groups; group++) {
        ptrdiff_t at = job->group_offsets[group];
#pragma GCC unroll 6
        for (int quad = 0; quad < SF_GROUP_QUADS; quad++) {
            EACH_SUM(p, v) {
                int32_t bytes;
                memcpy(&bytes, corners[p] + at, sizeof bytes);
                sums[p][v] =
                    (NAME(integers))ADD_PRODUCTS(sums[p][v], (NAME(integers)){0} + bytes,
                                                 *(const NAME(integers) *)(weights + v * apart));
                /* Otherwise GCC regroups the additions, and runs out of registers. */
                __asm__("" : "+v"(sums[p][v]));
            }
            at += SF_QUAD;
            weights += SF_QUAD * SF_BLOCK;
        }
#ifdef WIDEN
        EACH_SUM(p, v) {
            totals[p][v] += (NAME(integers))WIDEN(sums[p][v]);
            sums[p][v] = (NAME(integers)){0};
        }
#endif
    }
#ifndef WIDEN
    EACH_SUM(p, v) totals[p][v] = sums[p][v];
#endif
}

INLINE void NAME(finish)(const sf_byte_job *job, const uint8_t *const *corners, int count,
                         int first, int vectors, float *output) {
    const sf_layer *layer = job->layer;
    const int channels = layer->channels;
    const bool adds = layer->addend != SF_NO_LAYER, relu = layer->relu;
    NAME(integers) totals[SF_TILE_PIXELS][2];
    NAME(add_up)(job, corners, first, vectors, totals);
    NAME(floats) results[SF_TILE_PIXELS][2];
    const NAME(floats) *gains = (const NAME(floats) *)(job->gains + first);
    const NAME(floats) *levels = (const NAME(floats) *)(job->levels + first);
    EACH_SUM(p, v)
    results[p][v] = __builtin_convertvector(totals[p][v], NAME(floats)) * gains[v] + levels[v];
    if (count == SF_TILE_PIXELS && first + vectors * LANES <= channels) {
        EACH_SUM(p, v) {
            NAME(floats) *to = (NAME(floats) *)(output + p * channels + first) + v;
            NAME(floats) sum = results[p][v];
            if (adds)
                sum += *to;
            if (relu)
                sum = (NAME(floats))((NAME(integers))sum & (sum > 0));
            *to = sum;
        }
        return;
    }
    float part[SF_TILE_PIXELS][2 * LANES];
    EACH_SUM(p, v)((NAME(floats) *)part[p])[v] = results[p][v];
    for (int p = 0; p < count; p++)
        sf_store(layer, part[p], sf_min(vectors * LANES, channels - first),
                 output + p * channels + first);
}

__attribute__((target(FEATURES))) static void NAME(product)(
    const sf_byte_job *job, const uint8_t *const corners[SF_TILE_PIXELS], int count, float *output) {
    for (int first = 0; first < job->layer->channels; first += 2 * LANES)
        if (job->layer->channels - first > LANES)
            NAME(finish)(job, corners, count, first, 2, output);
        else
            NAME(finish)(job, corners, count, first, 1, output);
}

#undef INLINE
#undef EACH_SUM
#undef NAME
#undef FEATURES
#undef LANES
#undef ADD_PRODUCTS
#undef WIDEN

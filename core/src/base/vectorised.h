/* Compiles a function for several instruction sets, and runs the best that this CPU has:
 *
 *     static SF_VECTORISED(float, sum, (const float *values, int count), (values, count)) { ... }
 *
 * The attribute target_clones does the same, but only with GCC on glibc and with recent Clangs. */
#ifndef SF_VECTORISED_H
#define SF_VECTORISED_H

#if defined(__x86_64__)
typedef enum { SF_SSE2 = 1, SF_AVX2, SF_AVX512 } sf_vector_set;

sf_vector_set sf_widest_vectors(void);

#define SF_AVX2_FEATURES "avx2,fma,bmi,bmi2,f16c,popcnt"
#define SF_AVX512_FEATURES SF_AVX2_FEATURES ",avx512f,avx512bw,avx512cd,avx512dq,avx512vl"

// NOLINTBEGIN(bugprone-macro-parentheses): these are types, names and lists
#define SF_VARIANT(attribute, result, variant, name, parameters, arguments)                        \
    __attribute__((attribute)) static result name##_##variant parameters {                         \
        return name##_body arguments;                                                              \
    }

/* The first line takes the `static` that may stand before the macro. */
#define SF_VECTORISED(result, name, parameters, arguments)                                         \
    result name parameters;                                                                        \
    __attribute__((always_inline)) static inline result name##_body parameters;                    \
    SF_VARIANT(noinline, result, sse2, name, parameters, arguments)                                \
    SF_VARIANT(target(SF_AVX2_FEATURES), result, avx2, name, parameters, arguments)                \
    SF_VARIANT(target(SF_AVX512_FEATURES), result, avx512, name, parameters, arguments)            \
    result name parameters {                                                                       \
        const sf_vector_set widest = sf_widest_vectors();                                          \
        return widest == SF_AVX512 ? name##_avx512 arguments                                       \
               : widest == SF_AVX2 ? name##_avx2 arguments                                         \
                                   : name##_sse2 arguments;                                        \
    }                                                                                              \
    static inline result name##_body parameters
// NOLINTEND(bugprone-macro-parentheses)
#else
/* Every 64-bit ARM has NEON, which compilers use unasked. */
#define SF_VECTORISED(result, name, parameters, arguments) result name parameters
#endif

#endif

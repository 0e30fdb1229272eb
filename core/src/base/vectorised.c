#include "base/vectorised.h"

#ifdef SF_AVX2_FEATURES
#include <cpuid.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool has_all(unsigned present, unsigned wanted) {
    return (present & wanted) == wanted;
}

/* Not __builtin_cpu_supports, whose table some toolchains lack. */
static sf_vector_set ask_processor(void) {
    enum { SAVES_AVX = 0x06, SAVES_AVX512 = 0xe6 }; /* registers that the system keeps for us */
    unsigned basic = 0, extended = 0, saved, unused;
    __get_cpuid(1, &unused, &unused, &basic, &unused);
    __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
    if (!has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_POPCNT) ||
        !has_all(extended, bit_AVX2 | bit_BMI | bit_BMI2))
        return SF_SSE2;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
    /* oneDNN's own setting, so that one switch stands in for an older processor. */
    const char *limit = getenv("ONEDNN_MAX_CPU_ISA");
    const bool stops_at_avx2 = limit && strncmp(limit, "AVX2", strlen("AVX2")) == 0;
    if (!stops_at_avx2 && has_all(saved, SAVES_AVX512) &&
        has_all(extended, bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL))
        return SF_AVX512;
    return has_all(saved, SAVES_AVX) ? SF_AVX2 : SF_SSE2;
}

sf_vector_set sf_widest_vectors(void) {
    static atomic_int known; /* a constant of the machine; asking takes microseconds in a guest */
    int widest = atomic_load_explicit(&known, memory_order_relaxed);
    if (!widest)
        known = widest = (int)ask_processor();
    return (sf_vector_set)widest;
}
#endif

#include "network/byte_products.h"

#include "network/pixels.h"

#include <immintrin.h>

#define NAME(stem) stem##_avx2
#define FEATURES SF_AVX2_FEATURES
#define LANES 8
#define ADD_PRODUCTS(sums, bytes, weights)                                                         \
    _mm256_add_epi16((__m256i)(sums), _mm256_maddubs_epi16((__m256i)(bytes), (__m256i)(weights)))
#define WIDEN(sums) _mm256_madd_epi16((__m256i)(sums), _mm256_set1_epi16(1))
#include "network/byte_product.inc"

#if __has_include(<avxvnniintrin.h>) /* from GCC 11 and Clang 12 */
#define NAME(stem) stem##_avx_vnni
#define FEATURES SF_AVX2_FEATURES ",avxvnni"
#define LANES 8
#define ADD_PRODUCTS(sums, bytes, weights)                                                         \
    _mm256_dpbusd_avx_epi32((__m256i)(sums), (__m256i)(bytes), (__m256i)(weights))
#include "network/byte_product.inc"
#else
#define product_avx_vnni product_avx2
#endif

#define NAME(stem) stem##_avx512_vnni
#define FEATURES SF_AVX512_FEATURES ",avx512vnni"
#define LANES 16
#define ADD_PRODUCTS(sums, bytes, weights)                                                         \
    _mm512_dpbusd_epi32((__m512i)(sums), (__m512i)(bytes), (__m512i)(weights))
#include "network/byte_product.inc"

sf_byte_product *sf_byte_product_with(sf_byte_instructions instructions) {
    return instructions == SF_BYTES_AVX512_VNNI ? product_avx512_vnni
           : instructions == SF_BYTES_AVX_VNNI  ? product_avx_vnni
                                                : product_avx2;
}

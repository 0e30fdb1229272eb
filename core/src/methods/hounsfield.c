#include "methods/hounsfield.h"

#include "base/numeric.h"
#include "base/volume.h"

/* Values below LOWEST_HU are the padding outside a scanner's field of view. */
enum { LOWEST_HU = -1100, HIGHEST_HU = 400, BINS = HIGHEST_HU - LOWEST_HU + 1, PROBES = 32 };

/* In HU. The tissue is soft tissue, with or without contrast agent. */
enum {
    FAT = -50,
    BRIGHTEST_WATER = 20,
    DARKEST_TISSUE = 5,
    BRIGHTEST_TISSUE = 250,
    WIDEST_PEAK = 80
};

/* The value that `share` of those counted do not exceed. */
static int quantile(const int counts[BINS], int total, double share) {
    int bin = 0;
    for (int seen = counts[0]; bin < BINS - 1 && seen < share * total; seen += counts[++bin])
        continue;
    return bin + LOWEST_HU;
}

/* CT nearly always shows some fat, lung or air, which are well
 * below zero as nothing in MR is. A crop without any must be the narrow peak of water or soft
 * tissue. */
bool sf_looks_like_hounsfield(const slicefill_volume *image) {
    int counts[BINS] = {0}, total = 0;
    const int64_t *size = image->size;
    for (int k = 0; k < size[2]; k += 1 + (int)size[2] / PROBES)
        for (int j = 0; j < size[1]; j += 1 + (int)size[1] / PROBES)
            for (int i = 0; i < size[0]; i += 1 + (int)size[0] / PROBES) {
                float value;
                sf_volume_read_row(image, i, j, k, 1, &value);
                if (value >= LOWEST_HU) {
                    counts[(int)sf_minf(value, HIGHEST_HU) - LOWEST_HU]++;
                    total++;
                }
            }
    if (total == 0)
        return false;
    if (quantile(counts, total, 0.005) <= FAT)
        return true;
    /* Normalised images also stay near zero, but are not stored as whole numbers. */
    const bool whole = image->type != SLICEFILL_FLOAT32 && image->type != SLICEFILL_FLOAT64;
    if (whole && quantile(counts, total, 1) <= BRIGHTEST_WATER)
        return true;
    const int dark = quantile(counts, total, 0.05), bright = quantile(counts, total, 0.95);
    return dark >= DARKEST_TISSUE && bright <= BRIGHTEST_TISSUE && bright - dark <= WIDEST_PEAK;
}

#include "methods/hounsfield.h"

#include "base/numeric.h"
#include "base/status.h"
#include "base/volume.h"

#include <stdlib.h>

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

/* An even grid of at most PROBES voxels along each axis. */
static slicefill_volume probes_of(const slicefill_volume *image) {
    slicefill_volume probes = *image;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t step = 1 + image->size[axis] / PROBES;
        probes.size[axis] = (image->size[axis] + step - 1) / step;
        probes.stride[axis] *= step;
    }
    return probes;
}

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
    const slicefill_volume probes = probes_of(image);
    for (int k = 0; k < probes.size[2]; k++)
        for (int j = 0; j < probes.size[1]; j++) {
            float row[PROBES];
            sf_volume_read_row(&probes, 0, j, k, (int)probes.size[0], row);
            for (int i = 0; i < probes.size[0]; i++)
                if (row[i] >= LOWEST_HU) {
                    counts[(int)sf_minf(row[i], HIGHEST_HU) - LOWEST_HU]++;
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

/* ---- Nominal Hounsfield units ---- */

enum { STORED_WATER = 1024, WINDOW_LOW = -160, WINDOW_HIGH = 240 };

/* Values in rising order. */
typedef struct {
    const float *values;
    int count;
} sample;

static sample between(sample all, double low, double high) {
    int first = 0, end = all.count;
    while (first < end && all.values[first] < low)
        first++;
    while (end > first && all.values[end - 1] > high)
        end--;
    return (sample){all.values + first, end - first};
}

static double at_share(sample all, double share) {
    return all.values[lround(share * (all.count - 1))];
}

/* Padding is one value far below air, which an unsigned type wraps round to its top. */
static sample without_padding(sample all, slicefill_type type) {
    const double wrapped = UINT16_MAX + 1, lowest = at_share(all, 0), highest = at_share(all, 1);
    const bool wraps = type == SLICEFILL_UINT16 && highest > wrapped - 4096 &&
                       between(all, wrapped / 2, highest - 1).count == 0;
    const sample low = between(all, -INFINITY, LOWEST_HU);
    const bool is_padded = between(low, lowest, lowest).count * 2 > low.count;
    const sample rest = between(all, is_padded ? LOWEST_HU : -INFINITY, highest - wraps);
    return rest.count ? rest : all;
}

/* Fat and soft tissue make a peak, with next to nothing between it and lung. MR has no such gap. */
static bool has_tissue_peak(sample all, double water) {
    const int tissue = between(all, water - 200, water + 300).count;
    const int gap = between(all, water - 600, water - 250).count;
    const int denser = between(all, water + 300, INFINITY).count;
    return tissue > 0.02 * all.count && tissue > 4 * gap && tissue > 2 * denser;
}

static bool shows_fat_or_air(sample all) {
    const sample body = between(all, -250, INFINITY);
    const sample too_dark = between(all, -1900, LOWEST_HU); /* yet no uneven padding */
    return at_share(all, 0.005) <= FAT && at_share(all, 0.1) >= 3 * LOWEST_HU &&
           too_dark.count < 0.05 * all.count &&
           (body.count < 0.02 * all.count || at_share(body, 0.5) <= HIGHEST_HU);
}

/* Cut out of CT, and perhaps set to zero around the organ: nothing is dark, as air is in MR. */
static bool is_soft_tissue_alone(sample all) {
    const sample tissue = between(all, 0.5, INFINITY);
    if (!tissue.count)
        return false;
    const double dark = at_share(tissue, 0.1), bright = at_share(tissue, 0.9);
    return dark >= BRIGHTEST_WATER && bright <= BRIGHTEST_TISSUE && bright - dark <= 150;
}

/* A narrow window leaves air and fat piled on its lowest value, and bone on its highest. */
static bool is_clipped(sample all) {
    const double lowest = at_share(all, 0), highest = at_share(all, 1);
    return lowest <= BRIGHTEST_WATER && highest >= 100 && highest <= 500 &&
           at_share(all, 0.1) == lowest && at_share(all, 0.998) == highest;
}

/* The values that stand for WINDOW_LOW and WINDOW_HIGH. */
static void find_window(sample all, slicefill_type type, double window[2]) {
    const double lowest = at_share(all, 0), highest = at_share(all, 1);
    const bool is_bytes = lowest >= 0 && highest <= UINT8_MAX &&
                          (type == SLICEFILL_UINT8 ? highest >= 128 : highest == UINT8_MAX);
    const bool may_be_ct = type != SLICEFILL_UINT8;
    const bool is_shifted = has_tissue_peak(all, STORED_WATER);
    if (is_bytes) {
        window[0] = 0;
        window[1] = UINT8_MAX;
    } else if (may_be_ct && (is_shifted || shows_fat_or_air(all) || is_soft_tissue_alone(all) ||
                             is_clipped(all))) {
        window[0] = WINDOW_LOW + is_shifted * STORED_WATER;
        window[1] = WINDOW_HIGH + is_shifted * STORED_WATER;
    } else {
        const double tail = at_share(all, 0.005) < at_share(all, 0.995) ? 0.005 : 0;
        window[0] = at_share(all, tail);
        window[1] = at_share(all, 1 - tail);
    }
}

slicefill_status slicefill_nominal_hounsfield(const slicefill_volume *scan, double *gain,
                                              double *offset, slicefill_error *error) {
    SF_TRY(sf_volume_check(scan, "the scan", NULL, SLICEFILL_BAD_IMAGE, error));
    const slicefill_volume probes = probes_of(scan);
    float *values = malloc((size_t)sf_volume_voxels(&probes) * sizeof *values);
    if (!values)
        return SF_NO_MEMORY(error);
    int count = 0;
    for (int k = 0; k < probes.size[2]; k++)
        for (int j = 0; j < probes.size[1]; j++) {
            const float *row = values + count;
            sf_volume_read_row(&probes, 0, j, k, (int)probes.size[0], values + count);
            for (int i = 0; i < probes.size[0]; i++)
                if (isfinite(row[i]))
                    values[count++] = row[i];
        }
    qsort(values, (size_t)count, sizeof *values, sf_compare_floats);
    double window[2] = {WINDOW_LOW, WINDOW_HIGH};
    if (count)
        find_window(without_padding((sample){values, count}, scan->type), scan->type, window);
    free(values);
    *gain = window[1] > window[0] ? (WINDOW_HIGH - WINDOW_LOW) / (window[1] - window[0]) : 1;
    *offset = WINDOW_LOW - *gain * window[0];
    return SLICEFILL_OK;
}

#include "phantom.h"

#include <math.h>
#include <stdlib.h>

/* Each organ keeps to its own square of a grid, and to between a third and all of the slices. */
static void add_organ(const phantom *scan, int organ, int columns, int every) {
    const int side = (int)scan->labels.size[0], slices = (int)scan->labels.size[2];
    const int square = side / columns, left = organ % columns * square;
    const int top = organ / columns * square;
    const double share = 1 - 0.66 * fmod(organ * 0.618, 1);
    for (int z = 0; z < slices; z++) {
        const double along = (2.0 * z / (slices - 1) - 1) / share;
        const double radius = 0.38 * square * sqrt(share * (1 - 0.6 * along * along));
        for (int i = 0; fabs(along) <= 1 && i < square * square; i++) {
            const int x = i % square, y = i / square;
            const double dx = x - square * (0.5 + 0.04 * sin(0.2 * z + organ)),
                         dy = y - square / 2.0;
            if (hypot(dx, dy) > radius * (1 + 0.1 * sin(3 * atan2(dy, dx) + 0.15 * z)))
                continue;
            const size_t voxel = ((size_t)z * side + top + y) * side + left + x;
            ((int16_t *)scan->image.data)[voxel] += 120 + 5 * organ;
            ((uint8_t *)scan->labels.data)[voxel] = z % every ? 0 : organ + 1;
        }
    }
}

static phantom noisy_fat(int side, int slices) {
    const size_t voxels = (size_t)side * side * slices;
    uint8_t *labels = calloc(voxels, 1);
    int16_t *image = malloc(voxels * sizeof *image);
    if (!labels || !image)
        abort();
    const phantom scan = {slicefill_volume_dense(labels, SLICEFILL_UINT8, side, side, slices),
                          slicefill_volume_dense(image, SLICEFILL_INT16, side, side, slices),
                          voxels};
    const int air = -1000, fat = -100;
    uint32_t noise = 1;
    for (size_t i = 0; i < voxels; i++) {
        noise = noise * 69069 + 1;
        image[i] = (int16_t)((i % side < 2 ? air : fat) + (int)(noise >> 27));
    }
    return scan;
}

phantom phantom_create(int side, int slices, int organs, int every) {
    const phantom scan = noisy_fat(side, slices);
    for (int organ = 0; organ < organs; organ++)
        add_organ(&scan, organ, (int)ceil(sqrt(organs)), every);
    return scan;
}

phantom phantom_liver(int side, int slices) {
    const phantom scan = noisy_fat(side, slices);
    const int liver = 185, vessel = 90, apart = 40; /* HU over fat and over liver; pixels */
    for (size_t i = 0; i < scan.voxels; i++) {
        const int x = (int)(i % side), y = (int)(i / side % side), z = (int)(i / side / side);
        if (hypot(x - side / 2.0, y - side / 2.0) > fmin(0.47 * side, 160))
            continue;
        const double across =
            hypot(remainder(x + 1.5 * z, apart), remainder(y + 3 * sin(0.4 * z), apart));
        ((int16_t *)scan.image.data)[i] += (int16_t)(liver + vessel / (1 + exp(across - 4.5)));
        ((uint8_t *)scan.labels.data)[i] = 1;
    }
    return scan;
}

void phantom_free(phantom *scan) {
    free(scan->labels.data);
    free(scan->image.data);
}

double phantom_agreement(const phantom *scan, const uint8_t *a, const uint8_t *b) {
    double sizes[256] = {0}, shared[256] = {0}, lowest = INFINITY;
    for (size_t i = 0; i < scan->voxels; i++)
        if (!((const uint8_t *)scan->labels.data)[i]) {
            sizes[a[i]]++;
            sizes[b[i]]++;
            shared[a[i]] += a[i] == b[i];
        }
    for (int label = 1; label < 256; label++)
        if (sizes[label])
            lowest = fmin(lowest, 2 * shared[label] / sizes[label]);
    return isinf(lowest) ? 0 : lowest;
}

slicefill_status phantom_fill(slicefill_context *context, const phantom *scan, const char *method,
                              const char *device, uint8_t *output, slicefill_error *error) {
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    slicefill_volume filled = scan->labels;
    filled.data = output;
    options.method = method;
    options.device = device;
    return slicefill_fill(context, &scan->labels, scan->image.data ? &scan->image : NULL, &filled,
                          &options, error);
}

slicefill_status phantom_denser(slicefill_context *context, const phantom *scan, bool tree,
                                const char *device, int16_t *output, slicefill_error *error) {
    slicefill_denser_options options = SLICEFILL_DENSER_OPTIONS_INIT;
    const int64_t *size = scan->image.size;
    const slicefill_volume denser =
        slicefill_volume_dense(output, SLICEFILL_INT16, size[0], size[1], 2 * size[2] - 1);
    options.spacing[0] = options.spacing[1] = 0.75;
    options.spacing[2] = 2.5;
    options.device = device;
    options.target = "vessels";
    options.mask = &scan->labels;
    return (tree ? slicefill_ducts : slicefill_upsample)(context, &scan->image, &denser, &options,
                                                         NULL, error);
}

/* Trilinear resampling, so that every host reads a scan under labels alike. */
#include "base/numeric.h"
#include "base/status.h"
#include "base/volume.h"

/* Where a position falls between two voxels of one of the image's axes. */
typedef struct {
    int64_t low, high; /* bytes */
    double weight;
} bracket;

static inline bracket bracket_of(const slicefill_volume *image, int axis, double at) {
    const double last = (double)image->size[axis] - 1, inside = at > 0 ? at < last ? at : last : 0;
    const int64_t low = (int64_t)inside, stride = image->stride[axis];
    return (bracket){low * stride, (low + (inside < last)) * stride, inside - (double)low};
}

static inline double value_at(const char *voxel, slicefill_type type) {
#define VALUE(code, ctype)                                                                         \
    case code:                                                                                     \
        return (double)*(const ctype *)voxel;
    switch (type) { SF_FOR_EACH_TYPE(VALUE) }
    return 0;
}

/* A weight of 0 keeps out a neighbour that is not a number. */
static inline double mix(double low, double high, double weight) {
    return weight == 0 ? low : low + (high - low) * weight;
}

/* Bilinear, at one x. */
static inline double across_rows(const char *column, slicefill_type type, bracket y, bracket z) {
    return mix(mix(value_at(column + y.low + z.low, type), value_at(column + y.high + z.low, type),
                   y.weight),
               mix(value_at(column + y.low + z.high, type),
                   value_at(column + y.high + z.high, type), y.weight),
               z.weight);
}

static inline void resample_row(slicefill_volume image, slicefill_type type, const double *map,
                                const slicefill_volume *output, int row, int slice) {
    double start[3];
    for (int axis = 0; axis < 3; axis++)
        start[axis] = map[4 * axis + 1] * row + map[4 * axis + 2] * slice + map[4 * axis + 3];
    for (int n = 0; n < output->size[0]; n++) {
        const bracket x = bracket_of(&image, 0, start[0] + n * map[0]);
        const bracket y = bracket_of(&image, 1, start[1] + n * map[4]);
        const bracket z = bracket_of(&image, 2, start[2] + n * map[8]);
        *(float *)sf_voxel(output, n, row, slice) =
            (float)mix(across_rows((char *)image.data + x.low, type, y, z),
                       across_rows((char *)image.data + x.high, type, y, z), x.weight);
    }
}

/* Flattened, so that each type gets its own loop. */
__attribute__((flatten)) static void resample_slice(const slicefill_volume *image,
                                                    const double *map,
                                                    const slicefill_volume *output, int slice) {
#define RESAMPLE_ROW(code, ctype)                                                                  \
    case code:                                                                                     \
        resample_row(*image, code, map, output, row, slice);                                       \
        break;
    for (int row = 0; row < output->size[1]; row++)
        switch (image->type) { SF_FOR_EACH_TYPE(RESAMPLE_ROW) }
}

slicefill_status slicefill_resample(const slicefill_volume *image, const double map[12],
                                    const slicefill_volume *output, slicefill_error *error) {
    SF_TRY(sf_volume_check(image, "image", NULL, SLICEFILL_BAD_IMAGE, error));
    SF_TRY(sf_volume_check(output, "output", NULL, SLICEFILL_BAD_OPTION, error));
    if (!map || output->type != SLICEFILL_FLOAT32)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "resampling needs a map, and floats to write");
    for (int slice = 0; slice < output->size[2]; slice++)
        resample_slice(image, map, output, slice);
    return SLICEFILL_OK;
}

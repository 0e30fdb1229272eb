/* GIPL and FreeSurfer's MGH, which are only read. Each is a short big-endian header, then voxels.
 */
#include "formats/format.h"

static double number_at(GBytes *whole, size_t offset, slicefill_type type) {
    g_autofree void *aligned =
        g_memdup2((char *)voxels_in(whole) + offset, slicefill_type_size(type));
    if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
        nifti_swap_Nbytes(1, (int)slicefill_type_size(type), aligned);
    return voxel_value(aligned, type);
}

static bool take_voxels(volume_file *volume, GBytes *whole, size_t start, GError **error) {
    g_autoptr(GBytes) checked =
        payload_unpack(whole, PACKING_NONE, start + volume_byte_count(volume), error);
    return checked &&
           volume_set_voxels(volume, whole, start, G_BYTE_ORDER == G_LITTLE_ENDIAN, error);
}

static bool read_gipl(volume_file *volume, GError **error) {
    enum { TYPE = 8, SPACING = 10, ORIGIN = 204, MAGIC = 252, HEADER = 256 };
    static const int type_codes[] = {8, 7, 16, 15, 31, 32, -1, -1, 64, 65};
    g_autoptr(GBytes) whole = read_unpacked(volume->path, HEADER, error);
    if (!whole)
        return false;
    const double magic = number_at(whole, MAGIC, SLICEFILL_UINT32);
    if (magic != 0xefffe9b0 && magic != 0x2ae389b8)
        return FAIL(error, "is not a GIPL file");
    int64_t sizes[4];
    for (int axis = 0; axis < 4; axis++)
        sizes[axis] = (int64_t)MAX(number_at(whole, 2 * axis, SLICEFILL_UINT16), axis == 3);
    for (int axis = 0; axis < 3; axis++) {
        volume->grid.to_lps.m[axis][axis] = number_at(whole, SPACING + 4 * axis, SLICEFILL_FLOAT32);
        volume->grid.to_lps.m[axis][3] = number_at(whole, ORIGIN + 8 * axis, SLICEFILL_FLOAT64);
    }
    return volume_set_shape(volume, 4, sizes, error) &&
           volume_set_type(volume, type_codes, (int)number_at(whole, TYPE, SLICEFILL_UINT16),
                           error) &&
           take_voxels(volume, whole, HEADER, error);
}

static bool read_mgh(volume_file *volume, GError **error) {
    enum {
        SIZES = 4,
        TYPE = 20,
        IS_PLACED = 28,
        SPACING = 30,
        AXES = 42,
        CENTRE = 78,
        HEADER = 284
    };
    static const int type_codes[] = {0, -1, 10, 4, -1, 1, -1, -1, 3, -1};
    g_autoptr(GBytes) whole = read_unpacked(volume->path, HEADER, error);
    if (!whole)
        return false;
    if (number_at(whole, 0, SLICEFILL_INT32) != 1)
        return FAIL(error, "is not an MGH file");
    if (!number_at(whole, IS_PLACED, SLICEFILL_INT16))
        return FAIL(error, "has no usable spacing or orientation");
    int64_t sizes[4];
    for (int axis = 0; axis < 4; axis++)
        sizes[axis] = (int64_t)number_at(whole, SIZES + 4 * axis, SLICEFILL_INT32);
    for (int row = 0; row < 3; row++) {
        double *m = volume->grid.to_lps.m[row];
        m[3] = number_at(whole, CENTRE + 4 * row, SLICEFILL_FLOAT32);
        for (int axis = 0; axis < 3; axis++) {
            m[axis] = number_at(whole, AXES + 12 * axis + 4 * row, SLICEFILL_FLOAT32) *
                      number_at(whole, SPACING + 4 * axis, SLICEFILL_FLOAT32);
            m[3] -= m[axis] * (double)sizes[axis] / 2;
        }
    }
    volume->grid.to_lps = affine_scale(volume->grid.to_lps, (double[]){-1, -1, 1});
    volume->grid.is_placed = true;
    return volume_set_shape(volume, 4, sizes, error) &&
           volume_set_type(volume, type_codes, (int)number_at(whole, TYPE + 2, SLICEFILL_UINT16),
                           error) &&
           take_voxels(volume, whole, HEADER, error);
}

const file_format gipl_format = {.read = read_gipl}, mgh_format = {.read = read_mgh};

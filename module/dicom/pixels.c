#include "dicom/pixels.h"

/* How a slice's stored pixels become values. */
typedef struct {
    int bits;
    int64_t mask, sign;
    double slope, intercept;
} pixel_code;

static bool read_code(const series_slice *slice, pixel_code *code, GError **error) {
    dicom_item *file = slice->file;
    dicom_item *scale = dicom_group(file, slice->groups, "PixelValueTransformationSequence");
    const int bits = dicom_integer(file, "BitsAllocated", 0);
    const int stored = dicom_integer(file, "BitsStored", bits);
    if (dicom_integer(file, "SamplesPerPixel", 1) != 1 ||
        dicom_is(file, "PhotometricInterpretation", "PALETTE COLOR"))
        return FAIL(error, IS_IN_COLOUR);
    if ((bits != 8 && bits != 16 && bits != 32) || stored < 1 || stored > bits ||
        dicom_count(file, "ModalityLUTSequence"))
        return FAIL(error, "its pixels are not plain grey values");
    const int64_t mask = (INT64_C(1) << stored) - 1;
    *code = (pixel_code){
        bits, mask, dicom_integer(file, "PixelRepresentation", 0) ? (mask + 1) / 2 : 0,
        dicom_number(scale, "RescaleSlope", 1), dicom_number(scale, "RescaleIntercept", 0)};
    return true;
}

/* A file gives its pixels only once, so those of multi-frame images are kept in `unpacked`. */
static GBytes *read_frame(const series_slice *slice, size_t bytes, GHashTable *unpacked,
                          GError **error) {
    GBytes *kept = g_hash_table_lookup(unpacked, slice->file);
    g_autoptr(GBytes) all = kept ? g_bytes_ref(kept) : dicom_pixels(slice->file, error);
    if (all && slice->frame && !kept)
        g_hash_table_insert(unpacked, slice->file, g_bytes_ref(all));
    const size_t start = MAX(slice->frame - 1, 0) * bytes;
    const bool is_whole = all && (g_bytes_get_size(all) >= start + bytes ||
                                  FAIL(error, "is truncated: it has too few pixels"));
    return is_whole ? g_bytes_new_from_bytes(all, start, bytes) : NULL;
}

static void decode(GBytes *pixels, pixel_code code, size_t count, double *values) {
    voxels_get(voxels_in(pixels),
               code.bits == 8    ? SLICEFILL_UINT8
               : code.bits == 16 ? SLICEFILL_UINT16
                                 : SLICEFILL_UINT32,
               code.bits / 8, count, values);
    for (size_t n = 0; n < count; n++)
        values[n] =
            (double)((((int64_t)values[n] & code.mask) ^ code.sign) - code.sign) * code.slope +
            code.intercept;
}

/* The quick way for nearly every CT and MR: 16 bits plus a whole number. False if it does not do.
 */
static bool decode_to_int16(GBytes *pixels, pixel_code code, size_t count, int16_t *voxels) {
    if (code.bits != 16 || code.slope != 1 || !(fabs(code.intercept) < 1e6) ||
        code.intercept != rint(code.intercept))
        return false;
    const uint16_t *stored = voxels_in(pixels);
    const int mask = (int)code.mask, sign = (int)code.sign, shift = (int)code.intercept - sign;
    int lost = 0;
    for (size_t n = 0; n < count; n++) {
        const int value = ((stored[n] & mask) ^ sign) + shift;
        voxels[n] = (int16_t)value;
        lost |= value ^ voxels[n];
    }
    return !lost;
}

static bool fits_int16(const double *values, size_t count) {
    for (size_t n = 0; n < count; n++)
        if (!(values[n] >= INT16_MIN && values[n] <= INT16_MAX) || values[n] != (int)values[n])
            return false;
    return true;
}

/* Turns the slices that have been read into floats. */
static bool widen(volume_file *volume, size_t count, GError **error) {
    g_autoptr(GBytes) narrower = volume->voxels;
    volume->type = SLICEFILL_FLOAT32;
    volume->voxels = voxels_allocate(volume_byte_count(volume), error);
    if (!volume->voxels)
        return false;
    const int16_t *from = voxels_in(narrower);
    float *to = voxels_in(volume->voxels);
    for (size_t n = 0; n < count; n++)
        to[n] = from[n];
    return true;
}

bool pixels_read(volume_file *volume, const series_slice *slices, GError **error) {
    const size_t area = volume->grid.size[0] * volume->grid.size[1];
    volume->type = SLICEFILL_INT16;
    g_autoptr(GBytes) buffer = voxels_allocate(area * sizeof(double), error);
    if (!buffer || !(volume->voxels = voxels_allocate(volume_byte_count(volume), error)))
        return false;
    double *values = voxels_in(buffer);
    g_autoptr(GHashTable) unpacked =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    for (int z = 0; z < volume->grid.size[2]; z++) {
        pixel_code code;
        g_autoptr(GBytes) pixels = NULL;
        if (!read_code(&slices[z], &code, error) ||
            !(pixels = read_frame(&slices[z], area * code.bits / 8, unpacked, error)))
            return g_str_equal(slices[z].path, volume->path) ? false : BLAME(error, slices[z].path);
        if (volume->type == SLICEFILL_INT16 &&
            decode_to_int16(pixels, code, area, (int16_t *)voxels_in(volume->voxels) + z * area))
            continue;
        decode(pixels, code, area, values);
        if (volume->type == SLICEFILL_INT16 && !fits_int16(values, area) &&
            !widen(volume, z * area, error))
            return false;
        const slicefill_volume view = volume_frame(volume, 0);
        voxels_put(voxel_at(&view, (int[]){0, 0, z}), volume->type, area, values);
    }
    return true;
}

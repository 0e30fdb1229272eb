#include "dicom/series.h"

#include "support/ordering.h"
#include "support/text.h"

enum { DEEPEST_FOLDER = 4, MOST_LISTED = 8 };

static void clear_slice(void *data) {
    series_slice *slice = data;
    g_free(slice->path);
    g_clear_pointer(&slice->file, dicom_close);
}

bool is_image(dicom_item *file) {
    g_autofree char *type = dicom_text(file, "ImageType");
    const bool is_screenshot = dicom_is(file, "SOPClassUID", "1.2.840.10008.5.1.4.1.1.7") &&
                               dicom_is(file, "ImagePositionPatient", "");
    return dicom_integer(file, "Rows", 0) && !is_screenshot && !dicom_is(file, "Modality", "SEG") &&
           !dicom_is(file, "Modality", "RTDOSE") && !strstr(type, "LOCALIZER");
}

/* A damaged file may be the series' first or last slice, which nothing else would miss. */
static bool add_file(GArray *slices, const char *path, GError **error) {
    const bool is_marked = has_dicom_mark(path) || has_ending(path, ".dcm");
    g_autoptr(dicom_item) file = dicom_open(path, is_marked ? error : NULL);
    if (!file)
        return !is_marked || BLAME(error, path);
    const bool is_slice = dicom_is(file, "SOPClassUID", CT_IMAGE_CLASS) ||
                          dicom_is(file, "SOPClassUID", MR_IMAGE_CLASS);
    if (is_slice && !dicom_integer(file, "Rows", 0))
        return FAIL(error, "%s: is truncated: it has no pixels", path);
    if (is_image(file))
        g_array_append_vals(
            slices, &(series_slice){.path = g_strdup(path), .file = g_steal_pointer(&file)}, 1);
    return true;
}

static bool add_folder(GArray *slices, const char *folder, int depth, GError **error) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    bool done = entries != NULL;
    for (const char *name; done && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (name[0] == '.')
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            done = add_file(slices, path, error);
        else if (depth && g_file_test(path, G_FILE_TEST_IS_DIR))
            done = add_folder(slices, path, depth - 1, error);
    }
    return done;
}

static dicom_item *file_at(const GArray *slices, guint index) {
    return g_array_index(slices, series_slice, index).file;
}

/* Keeps the slices that have that value. If none has it, keeps all and returns false. */
static bool narrow(GArray *slices, const char *keyword, const char *wanted) {
    bool is_found = false;
    for (guint n = 0; n < slices->len; n++)
        is_found |= dicom_is(file_at(slices, n), keyword, wanted);
    for (guint n = slices->len; is_found && n-- > 0;)
        if (!dicom_is(file_at(slices, n), keyword, wanted))
            g_array_remove_index_fast(slices, n);
    return is_found;
}

static bool narrow_to_labels(GArray *slices, dicom_item *labels, GError **error) {
    dicom_item *space;
    for (int n = 0; (space = dicom_child(labels, "ReferencedFrameOfReferenceSequence", n)); n++) {
        dicom_item *study = dicom_child(space, "RTReferencedStudySequence", 0);
        g_autofree char *uid =
            dicom_text(dicom_child(study, "RTReferencedSeriesSequence", 0), "SeriesInstanceUID");
        if (narrow(slices, "SeriesInstanceUID", uid))
            return true;
    }
    g_autofree char *uid =
        dicom_text(dicom_child(labels, "ReferencedSeriesSequence", 0), "SeriesInstanceUID");
    if (narrow(slices, "SeriesInstanceUID", uid))
        return true;
    /* Another series will do if it has the same coordinates. */
    dicom_item *structure = dicom_child(labels, "StructureSetROISequence", 0);
    g_autofree char *wanted = structure ? dicom_text(structure, "ReferencedFrameOfReferenceUID")
                                        : dicom_text(labels, "FrameOfReferenceUID");
    return !*wanted || narrow(slices, "FrameOfReferenceUID", wanted) ||
           FAIL(error,
                "is not the scan that the labels refer to: no series there has their frame "
                "of reference, %s",
                wanted);
}

static bool check_single(const GArray *slices, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) list = g_string_new("");
    for (guint n = 0; n < slices->len; n++) {
        dicom_item *file = file_at(slices, n);
        if (!g_hash_table_add(seen, dicom_text(file, "SeriesInstanceUID")) ||
            g_hash_table_size(seen) > MOST_LISTED)
            continue;
        g_autofree char *modality = dicom_text(file, "Modality");
        g_autofree char *description = dicom_utf8(file, file, "SeriesDescription");
        g_string_append_printf(list, "%s %s (%s \"%s\")", list->len ? "," : "",
                               g_array_index(slices, series_slice, n).path, modality, description);
    }
    return g_hash_table_size(seen) == 1 ||
           FAIL(error, "holds %u series; name one file of the one that you mean:%s",
                g_hash_table_size(seen), list->str);
}

static bool find_slices(GArray *slices, const char *path, dicom_item *labels, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        if (!add_folder(slices, path, DEEPEST_FOLDER, error))
            return false;
    } else {
        g_autoptr(dicom_item) named = dicom_open(path, error);
        g_autofree char *uid = dicom_text(named, "SeriesInstanceUID");
        g_autofree char *folder = g_path_get_dirname(path);
        if (!named || !add_folder(slices, folder, 0, error))
            return false;
        if (!narrow(slices, "SeriesInstanceUID", uid))
            return FAIL(error, "is DICOM, but not a slice of a scan");
    }
    if (!slices->len)
        return FAIL(error, "holds no DICOM images");
    return narrow_to_labels(slices, labels, error) && check_single(slices, error);
}

/* Millimetres along the normal of `first`. */
static double height_of(const series_slice *slice, const voxel_grid *first) {
    double height = 0;
    for (int row = 0; row < 3; row++)
        height += slice->plane.to_lps.m[row][3] * first->to_lps.m[row][2];
    return height;
}

static int compare_heights(const void *a, const void *b, void *first) {
    return COMPARE(height_of(a, first), height_of(b, first));
}

static bool sort_slices(GArray *slices, GError **error) {
    series_slice *all = (series_slice *)slices->data;
    for (series_slice *slice = all; slice < all + slices->len; slice++) {
        dicom_item *file = slice->file;
        if (dicom_integer(file, "NumberOfFrames", 1) > 1)
            return FAIL(error, "%s: is a multi-frame image, which is not supported", slice->path);
        if (!dicom_read_plane(file, file, file, file, &slice->plane, error))
            return BLAME(error, slice->path);
    }
    voxel_grid first = all->plane;
    g_array_sort_with_data(slices, compare_heights, &first);
    for (guint n = slices->len - 1; n > 0; n--) {
        g_autofree char *uid = dicom_text(all[n].file, "SOPInstanceUID");
        if (height_of(&all[n], &first) - height_of(&all[n - 1], &first) > 1e-3)
            continue;
        if (!dicom_is(all[n - 1].file, "SOPInstanceUID", uid))
            return FAIL(error, "has two images of one slice, %s and %s; keep one phase or echo",
                        all[n - 1].path, all[n].path);
        g_array_remove_index(slices, n); /* a copy of the same file */
    }
    return true;
}

static bool refuse_uneven(const series_slice *all, guint count, GError **error) {
    double least = INFINITY, most = 0;
    guint widest = 1;
    for (guint n = 1; n < count; n++) {
        const double step = height_of(&all[n], &all->plane) - height_of(&all[n - 1], &all->plane);
        least = MIN(least, step);
        widest = step > most ? n : widest;
        most = MAX(most, step);
    }
    return FAIL(error,
                "has missing or unevenly spaced slices: %s and %s are %.4g mm apart, and others "
                "%.4g mm",
                all[widest - 1].path, all[widest].path, most, least);
}

/* The third axis leads from the first slice to the last, so it leans if the gantry did. */
static bool place(voxel_grid *grid, const series_slice *all, guint count, GError **error) {
    *grid = all->plane;
    grid->size[2] = count;
    const double thickness = dicom_number(all->file, "SliceThickness", 1);
    for (int row = 0; row < 3; row++) {
        double *m = grid->to_lps.m[row];
        m[2] = count > 1 ? (all[count - 1].plane.to_lps.m[row][3] - m[3]) / (count - 1)
                         : m[2] * thickness;
    }
    /* In slices. Some scanners round positions to a tenth of a millimetre. */
    const double rounding = CLAMP(0.1 / grid_spacing(grid, 2), 0.05, 0.17);
    for (guint n = 0; n < count; n++) {
        double at[3];
        const bool is_parallel = plane_in_grid(&all[n].plane, grid, at);
        if (is_parallel && fabs(at[2] - n) > rounding)
            return refuse_uneven(all, count, error);
        if (!is_parallel || hypot(at[0], at[1]) > 0.25)
            return FAIL(error, "%s: does not line up with %s", all[n].path, all->path);
    }
    return true;
}

/* The lowest and highest of a structure set's closed contours, as for height_of(). */
static bool find_contoured_heights(dicom_item *labels, const voxel_grid *first, double range[2]) {
    range[0] = INFINITY;
    range[1] = -INFINITY;
    dicom_item *drawing, *item;
    for (int roi = 0; (drawing = dicom_child(labels, "ROIContourSequence", roi)); roi++)
        for (int n = 0; (item = dicom_child(drawing, "ContourSequence", n)); n++) {
            g_autofree char *type = dicom_text(item, "ContourGeometricType");
            g_autoptr(GArray) numbers = dicom_number_list(item, "ContourData");
            if (!g_str_has_prefix(type, "CLOSED") || !numbers || numbers->len < 3)
                continue;
            double height = 0;
            for (int row = 0; row < 3; row++)
                height += g_array_index(numbers, double, row) * first->to_lps.m[row][2];
            range[0] = MIN(range[0], height);
            range[1] = MAX(range[1], height);
        }
    return range[0] <= range[1];
}

/* Keeps the run of evenly spaced slices that holds every contour, if there is one. */
static void keep_contoured_run(volume_file *volume, GArray *slices, dicom_item *labels) {
    const double rounding = 0.11; /* mm */
    const series_slice *all = (series_slice *)slices->data;
    const guint count = slices->len;
    voxel_grid grid;
    double range[2];
    if (place(&grid, all, count, NULL) || !find_contoured_heights(labels, &all->plane, range))
        return;
    guint first = 0, end = count;
    while (first + 1 < end && height_of(&all[first + 1], &all->plane) < range[0] + rounding)
        first++;
    while (first + 1 < end && height_of(&all[end - 2], &all->plane) > range[1] - rounding)
        end--;
    if (!place(&grid, all + first, end - first, NULL))
        return;
    while (first > 0 && place(&grid, all + first - 1, end - first + 1, NULL))
        first--;
    while (end < count && place(&grid, all + first, end - first + 1, NULL))
        end++;
    if (end - first < 3) /* any two slices are even, also with one missing between them */
        return;
    print_line(stderr,
               "slicefill: %s: is uneven beyond the contours, so %u of its %u slices are used; "
               "slice 0 is %s",
               volume->path, end - first, count, all[first].path);
    for (guint n = count; n-- > 0;)
        if (n < first || n >= end) {
            g_ptr_array_add(volume->other_paths, g_strdup(all[n].path));
            g_array_remove_index(slices, n);
        }
}

/* How a slice's stored pixels become values. */
typedef struct {
    int bits;
    int64_t mask, sign;
    double slope, intercept;
} pixel_code;

static GBytes *read_pixels(const series_slice *slice, size_t count, pixel_code *code,
                           GError **error) {
    dicom_item *file = slice->file;
    const int bits = dicom_integer(file, "BitsAllocated", 0);
    const int stored = dicom_integer(file, "BitsStored", bits);
    if (dicom_integer(file, "SamplesPerPixel", 1) != 1 || (bits != 8 && bits != 16 && bits != 32) ||
        stored < 1 || stored > bits || dicom_count(file, "ModalityLUTSequence")) {
        (void)FAIL(error, "its pixels are not plain grey values");
        return NULL;
    }
    const int64_t mask = (INT64_C(1) << stored) - 1;
    *code = (pixel_code){
        bits, mask, dicom_integer(file, "PixelRepresentation", 0) ? (mask + 1) / 2 : 0,
        dicom_number(file, "RescaleSlope", 1), dicom_number(file, "RescaleIntercept", 0)};
    g_autoptr(GBytes) pixels = dicom_pixels(file, slice->path, error);
    const bool is_whole = pixels && (g_bytes_get_size(pixels) >= count * bits / 8 ||
                                     FAIL(error, "is truncated: it has too few pixels"));
    return is_whole ? g_steal_pointer(&pixels) : NULL;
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

static bool read_voxels(volume_file *volume, const series_slice *all, GError **error) {
    const size_t area = volume->grid.size[0] * volume->grid.size[1];
    volume->type = SLICEFILL_INT16;
    g_autoptr(GBytes) buffer = voxels_allocate(area * sizeof(double), error);
    if (!buffer || !(volume->voxels = voxels_allocate(volume_byte_count(volume), error)))
        return false;
    double *values = voxels_in(buffer);
    for (int z = 0; z < volume->grid.size[2]; z++) {
        pixel_code code;
        g_autoptr(GBytes) pixels = read_pixels(&all[z], area, &code, error);
        if (!pixels)
            return BLAME(error, all[z].path);
        g_ptr_array_add(volume->other_paths, g_strdup(all[z].path));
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

bool series_read(volume_file *volume, dicom_item *labels, GError **error) {
    dicom_header *header = volume->header = g_new0(dicom_header, 1);
    GArray *slices = header->slices = g_array_new(FALSE, FALSE, sizeof(series_slice));
    g_array_set_clear_func(slices, clear_slice);
    voxel_grid grid;
    if (!find_slices(slices, volume->path, labels, error) || !sort_slices(slices, error))
        return false;
    keep_contoured_run(volume, slices, labels);
    if (!place(&grid, (series_slice *)slices->data, slices->len, error))
        return false;
    volume->grid = grid;
    return volume_set_shape(volume, 3, grid.size, error) &&
           read_voxels(volume, (series_slice *)slices->data, error);
}

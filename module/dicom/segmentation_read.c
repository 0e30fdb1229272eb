#include "dicom/segmentation.h"

#include "dicom/cielab.h"
#include "dicom/stacking.h"
#include "support/ordering.h"
#include "volume/layers.h"

/* How far a frame may lie from a slice, in slices. A scan's own positions may be rounded. */
static const double off_scan = 0.2, off_guessed_grid = 0.1;

/* The slice of `grid` that a frame is; -1 if it is none. */
static int slice_of(const voxel_grid *plane, const voxel_grid *grid, double allowed) {
    double at[3];
    const bool is_parallel = plane_in_grid(plane, grid, at);
    at[2] = grid_slice_at(grid, at[2]);
    const bool fits = is_parallel && hypot(at[0], at[1]) < 0.25 &&
                      fabs(at[2] - rint(at[2])) < allowed && at[2] > -1 &&
                      rint(at[2]) < (double)grid->size[2];
    return fits ? (int)rint(at[2]) : -1;
}

static bool holds_all(const voxel_grid *grid, const GArray *planes, double allowed) {
    for (guint n = 0; n < planes->len; n++)
        if (slice_of(&g_array_index(planes, voxel_grid, n), grid, allowed) < 0)
            return false;
    return true;
}

/* The scan's spacing across the frames; 0 if they are not parallel to slices of the scan. */
static double scan_step(const volume_file *scan, const voxel_grid *plane) {
    for (int axis = 0; scan && axis < 3; axis++) {
        double along = 0;
        for (int row = 0; row < 3; row++)
            along += scan->grid.to_lps.m[row][axis] * plane->to_lps.m[row][2];
        if (fabs(along) > 0.999 * grid_spacing(&scan->grid, axis))
            return fabs(along);
    }
    return 0;
}

static int compare_heights(const void *a, const void *b, void *first) {
    return COMPARE(plane_height(a, first), plane_height(b, first));
}

/* One plane for each height, rising. */
static GArray *distinct_planes(GArray *planes) {
    GArray *sorted = g_array_copy(planes);
    voxel_grid *all = (voxel_grid *)sorted->data, first = all[0];
    g_array_sort_with_data(sorted, compare_heights, &first);
    guint count = 1;
    for (guint n = 1; n < sorted->len; n++)
        if (plane_height(&all[n], &first) - plane_height(&all[count - 1], &first) > 1e-2)
            all[count++] = all[n];
    return g_array_set_size(sorted, count);
}

/* The uneven slices of a scan, with the rows and columns of a frame, which may be cropped. */
static voxel_grid cut_from(const voxel_grid *scan, const voxel_grid *plane) {
    double at[3];
    plane_in_grid(plane, scan, at);
    voxel_grid grid = *plane;
    grid.size[2] = scan->size[2];
    grid.slice_places = scan->slice_places;
    for (int row = 0; row < 3; row++) {
        grid.to_lps.m[row][2] = scan->to_lps.m[row][2];
        grid.to_lps.m[row][3] -= at[2] * scan->to_lps.m[row][2];
    }
    return grid;
}

/* Empty frames are left out of a file, so the distance between those that remain comes last. */
static bool find_even_grid(volume_file *volume, dicom_item *measures, const GArray *planes,
                           const GArray *distinct) {
    const voxel_grid *first = (const voxel_grid *)distinct->data, *last = first + distinct->len - 1;
    const double span = plane_height(last, first) - plane_height(first, first);
    double nearest = span > 0 ? span : 1, at[3];
    for (const voxel_grid *plane = first; plane < last; plane++)
        nearest = MIN(nearest, plane_height(plane + 1, first) - plane_height(plane, first));
    voxel_grid unit = *first; /* whose slices are 1 mm apart, and lean as the frames do */
    plane_in_grid(last, first, at);
    for (int row = 0; row < 3 && span > 0 && hypot(at[0], at[1]) >= 0.25; row++)
        unit.to_lps.m[row][2] = (last->to_lps.m[row][3] - first->to_lps.m[row][3]) / span;
    const double stated = fabs(dicom_number(measures, "SpacingBetweenSlices", 0));
    /* Some files state the spacing along the lean. */
    const double steps[] = {scan_step(volume->scan, first), stated, stated / grid_spacing(&unit, 2),
                            dicom_number(measures, "SliceThickness", 0), nearest};
    for (size_t n = 0; n < G_N_ELEMENTS(steps); n++) {
        if (!(span < steps[n] * SLICEFILL_MAX_SIZE))
            continue;
        volume->grid = unit;
        volume->grid.size[2] = llrint(span / steps[n]) + 1;
        for (int row = 0; row < 3; row++)
            volume->grid.to_lps.m[row][2] *= steps[n];
        if (holds_all(&volume->grid, planes, off_guessed_grid))
            return true;
    }
    return false;
}

static bool find_grid(volume_file *volume, dicom_item *measures, GArray *planes, GError **error) {
    const voxel_grid *scan = volume->scan ? &volume->scan->grid : NULL;
    if (scan) {
        volume->grid = *scan;
        if (scan->slice_places && !holds_all(scan, planes, off_scan))
            volume->grid = cut_from(scan, (const voxel_grid *)planes->data);
        if (holds_all(&volume->grid, planes, off_scan))
            return true;
    }
    g_autoptr(GArray) distinct = distinct_planes(planes);
    if (find_even_grid(volume, measures, planes, distinct))
        return true;
    volume_warn(
        volume,
        "%s: has uneven frames, so without their scan as --image no slice between them is known",
        volume->path);
    return (stack_planes(volume, distinct, 1) < 0 && holds_all(&volume->grid, planes, off_scan)) ||
           FAIL(error, "its frames do not lie on parallel slices");
}

static void read_names(volume_file *volume, dicom_item *file) {
    g_autoptr(GPtrArray) segments = dicom_children(file, "SegmentSequence");
    for (int n = 0; n < (int)segments->len; n++) {
        dicom_item *segment = segments->pdata[n];
        named_label named = {
            .frame = volume->is_layered ? n : 0,
            .label = volume->is_layered ? n + 1 : dicom_integer(segment, "SegmentNumber", 0)};
        if (!named.label)
            continue;
        named.name = dicom_utf8(file, segment, "SegmentLabel");
        named.algorithm = dicom_term(segment, "SegmentAlgorithmType");
        double lab[3];
        named.has_colour = dicom_numbers(segment, "RecommendedDisplayCIELabValue", 3, lab);
        if (named.has_colour)
            cielab_to_rgb(lab, named.colour);
        g_array_append_val(volume->names, named);
    }
}

/* From each segment's number to its layer. */
static GHashTable *place_segments(dicom_item *file) {
    g_autoptr(GPtrArray) segments = dicom_children(file, "SegmentSequence");
    GHashTable *places = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    for (int n = (int)segments->len; n-- > 0;) {
        int *entry = g_memdup2((int[]){dicom_integer(segments->pdata[n], "SegmentNumber", 0), n},
                               2 * sizeof(int));
        g_hash_table_replace(places, entry, entry + 1);
    }
    return places;
}

static bool read_mask(const volume_file *volume, dicom_item *file, const uint8_t *pixels, int frame,
                      int layer, int slice, GError **error) {
    const slicefill_volume view = volume_frame(volume, layer);
    const bool is_packed = dicom_integer(file, "BitsAllocated", 0) == 1;
    const int full = is_packed ? 1 : dicom_integer(file, "MaximumFractionalValue", 1);
    size_t at = frame * view.size[0] * view.size[1];
    for (int y = 0; y < view.size[1]; y++)
        for (int x = 0, start = 0; x < view.size[0]; x++, at++) {
            const int value = is_packed ? pixels[at / 8] >> at % 8 & 1 : pixels[at];
            if (value && value != full)
                return FAIL(error, "holds fractions; labels must be whole numbers");
            const int end = value ? x + 1 : x;
            if (end > start && (!value || end == view.size[0]))
                layers_paint(&view, (voxel_run){0, {start, y, slice}, end - start}, layer + 1);
            start = value ? start : x + 1;
        }
    return true;
}

static bool read_frames(const volume_file *volume, dicom_item *file, const GPtrArray *frames,
                        const GArray *planes, const uint8_t *pixels, GError **error) {
    g_autoptr(GHashTable) layers = place_segments(file);
    const slicefill_volume first = volume_frame(volume, 0);
    for (int n = 0; n < (int)frames->len; n++) {
        const int slice = slice_of(&g_array_index(planes, voxel_grid, n), &volume->grid, off_scan);
        if (!volume->is_layered) {
            memcpy(voxel_at(&first, (int[]){0, 0, slice}), pixels + n * first.stride[2],
                   first.stride[2]);
            continue;
        }
        const int number =
            dicom_integer(dicom_group(file, frames->pdata[n], "SegmentIdentificationSequence"),
                          "ReferencedSegmentNumber", -1);
        const int *layer = g_hash_table_lookup(layers, &number);
        if (!layer)
            return FAIL(error, "its frame %d belongs to no segment", n + 1);
        if (!read_mask(volume, file, pixels, n, *layer, slice, error))
            return false;
    }
    return true;
}

bool segmentation_read(volume_file *volume, dicom_item *file, GError **error) {
    g_autoptr(GPtrArray) frames = dicom_children(file, "PerFrameFunctionalGroupsSequence");
    const int count = (int)frames->len;
    const int bits = dicom_integer(file, "BitsAllocated", 0);
    if (!count || count != dicom_integer(file, "NumberOfFrames", 1))
        return FAIL(error, "is truncated, or does not say where each frame lies");
    if (bits != 8 && bits != (is_label_map(file) ? 16 : 1))
        return FAIL(error, "is damaged: it claims %d bits for a pixel", bits);
    g_autoptr(GArray) planes =
        g_array_set_size(g_array_new(FALSE, FALSE, sizeof(voxel_grid)), count);
    for (int n = 0; n < count; n++)
        if (!dicom_read_plane(file, frames->pdata[n], &g_array_index(planes, voxel_grid, n), error))
            return false;
    dicom_item *measures = dicom_group(file, frames->pdata[0], "PixelMeasuresSequence");
    g_autoptr(GBytes) pixels = dicom_pixels(file, error);
    if (!pixels || !find_grid(volume, measures, planes, error))
        return false;
    const voxel_grid grid = volume->grid;
    if (!volume_set_shape(volume, 3, grid.size, error))
        return false;
    if (g_bytes_get_size(pixels) * 8 < (size_t)(grid.size[0] * grid.size[1] * count * bits))
        return FAIL(error, "is truncated: it has too few pixels");
    volume->type = bits == 16 ? SLICEFILL_UINT16 : SLICEFILL_UINT8;
    if (is_label_map(file)
            ? !(volume->voxels = voxels_allocate_zeros(volume_byte_count(volume), error))
            : !layers_allocate(volume, dicom_count(file, "SegmentSequence"), error))
        return false;
    read_names(volume, file);
    return read_frames(volume, file, frames, planes, voxels_in(pixels), error);
}

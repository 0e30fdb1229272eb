#include "dicom/segmentation.h"

#include "dicom/cielab.h"
#include "support/ordering.h"
#include "volume/layers.h"

/* A frame's own functional group, or else the shared one. */
static dicom_item *group_of(dicom_item *file, int frame, const char *group) {
    dicom_item *own =
        dicom_child(dicom_child(file, "PerFrameFunctionalGroupsSequence", frame), group, 0);
    return own ? own
               : dicom_child(dicom_child(file, "SharedFunctionalGroupsSequence", 0), group, 0);
}

/* How far a frame may lie from a slice, in slices. A scan's own positions may be rounded. */
static const double off_scan = 0.2, off_guessed_grid = 0.1;

/* The slice of `grid` that a frame is; -1 if it is none. */
static int slice_of(const voxel_grid *plane, const voxel_grid *grid, double allowed) {
    double at[3];
    const bool fits = plane_in_grid(plane, grid, at) && hypot(at[0], at[1]) < 0.25 &&
                      fabs(at[2] - rint(at[2])) < allowed && at[2] > -1 &&
                      rint(at[2]) < (double)grid->size[2];
    return fits ? (int)rint(at[2]) : -1;
}

static bool holds_all(const voxel_grid *grid, const voxel_grid *planes, int count, double allowed) {
    for (int n = 0; n < count; n++)
        if (slice_of(&planes[n], grid, allowed) < 0)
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

/* Empty frames are left out of a file, so the distance between those that remain comes last. */
static bool find_grid(volume_file *volume, dicom_item *file, const voxel_grid *planes, int count,
                      GError **error) {
    if (volume->scan && holds_all(&volume->scan->grid, planes, count, off_scan)) {
        volume->grid = volume->scan->grid;
        return true;
    }
    g_autofree double *heights = g_new(double, count);
    for (int n = 0; n < count; n++) {
        double at[3];
        plane_in_grid(&planes[n], planes, at);
        heights[n] = at[2];
    }
    qsort(heights, count, sizeof *heights, compare_doubles);
    const double span = heights[count - 1] - heights[0];
    double nearest = span > 0 ? span : 1;
    for (int n = 1; n < count; n++)
        if (heights[n] - heights[n - 1] > 1e-2)
            nearest = MIN(nearest, heights[n] - heights[n - 1]);
    dicom_item *measures = group_of(file, 0, "PixelMeasuresSequence");
    const double steps[] = {scan_step(volume->scan, planes),
                            fabs(dicom_number(measures, "SpacingBetweenSlices", 0)),
                            dicom_number(measures, "SliceThickness", 0), nearest};
    for (size_t n = 0; n < G_N_ELEMENTS(steps); n++) {
        if (!(span < steps[n] * SLICEFILL_MAX_SIZE))
            continue;
        volume->grid = planes[0];
        volume->grid.size[2] = llrint(span / steps[n]) + 1;
        for (int row = 0; row < 3; row++) {
            double *m = volume->grid.to_lps.m[row];
            m[3] += m[2] * heights[0];
            m[2] *= steps[n];
        }
        if (holds_all(&volume->grid, planes, count, off_guessed_grid))
            return true;
    }
    return FAIL(error, "its frames do not lie on evenly spaced, parallel slices");
}

static void read_names(volume_file *volume, dicom_item *file) {
    dicom_item *segment;
    for (int n = 0; (segment = dicom_child(file, "SegmentSequence", n)); n++) {
        named_label named = {
            .frame = volume->is_layered ? n : 0,
            .label = volume->is_layered ? n + 1 : dicom_integer(segment, "SegmentNumber", 0)};
        if (!named.label)
            continue;
        named.name = dicom_utf8(file, segment, "SegmentLabel");
        double lab[3];
        named.has_colour = dicom_numbers(segment, "RecommendedDisplayCIELabValue", 3, lab);
        if (named.has_colour)
            cielab_to_rgb(lab, named.colour);
        g_array_append_val(volume->names, named);
    }
}

static int layer_of(dicom_item *file, int frame) {
    const int number = dicom_integer(group_of(file, frame, "SegmentIdentificationSequence"),
                                     "ReferencedSegmentNumber", -1);
    dicom_item *segment;
    for (int n = 0; (segment = dicom_child(file, "SegmentSequence", n)); n++)
        if (dicom_integer(segment, "SegmentNumber", 0) == number)
            return n;
    return -1;
}

static bool read_frame(volume_file *volume, dicom_item *file, const uint8_t *pixels, int frame,
                       int slice, GError **error) {
    const int layer = volume->is_layered ? layer_of(file, frame) : 0;
    if (layer < 0)
        return FAIL(error, "its frame %d belongs to no segment", frame + 1);
    const slicefill_volume view = volume_frame(volume, layer);
    uint8_t *voxels = (uint8_t *)voxel_at(&view, (int[]){0, 0, slice});
    const size_t bytes = view.stride[2];
    if (!volume->is_layered) {
        memcpy(voxels, pixels + frame * bytes, bytes);
        return true;
    }
    const bool is_packed = dicom_integer(file, "BitsAllocated", 0) == 1;
    const int full = is_packed ? 1 : dicom_integer(file, "MaximumFractionalValue", 1);
    for (size_t n = 0, at = frame * bytes; n < bytes; n++, at++) {
        const int value = is_packed ? pixels[at / 8] >> at % 8 & 1 : pixels[at];
        if (value && value != full)
            return FAIL(error, "holds fractions; labels must be whole numbers");
        if (value)
            voxels[n] = (uint8_t)(layer + 1);
    }
    return true;
}

bool segmentation_read(volume_file *volume, dicom_item *file, GError **error) {
    const int count = dicom_count(file, "PerFrameFunctionalGroupsSequence");
    const int bits = dicom_integer(file, "BitsAllocated", 0);
    if (!count || count != dicom_integer(file, "NumberOfFrames", 1))
        return FAIL(error, "is truncated, or does not say where each frame lies");
    if (bits != 8 && bits != (is_label_map(file) ? 16 : 1))
        return FAIL(error, "is damaged: it claims %d bits for a pixel", bits);
    g_autofree voxel_grid *planes = g_new(voxel_grid, count);
    for (int n = 0; n < count; n++)
        if (!dicom_read_plane(file, group_of(file, n, "PixelMeasuresSequence"),
                              group_of(file, n, "PlaneOrientationSequence"),
                              group_of(file, n, "PlanePositionSequence"), &planes[n], error))
            return false;
    g_autoptr(GBytes) pixels = dicom_pixels(file, volume->path, error);
    if (!pixels || !find_grid(volume, file, planes, count, error))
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
    for (int n = 0; n < count; n++)
        if (!read_frame(volume, file, voxels_in(pixels), n, slice_of(&planes[n], &grid, off_scan),
                        error))
            return false;
    return true;
}

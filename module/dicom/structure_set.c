#include "dicom/structure_set.h"

#include "dicom/outline.h"
#include "record/record.h"
#include "support/number_list.h"
#include "support/text.h"
#include "volume/layers.h"

enum { NOT_CLOSED = -1, BEYOND_SCAN = -2, OFF_SLICES = -3, DAMAGED = -4, LEFT_OPEN = -5 };

typedef struct {
    int slice; /* or one of the above */
    bool is_cut_off;
    GArray *outline;
    int number; /* -1 if contours are not numbered */
} contour;

static void clear_contour(void *data) {
    g_array_unref(((contour *)data)->outline);
}

static contour read_contour(dicom_item *item, const voxel_grid *grid) {
    const double allowed = 0.2; /* slices */
    contour own = {NOT_CLOSED, false, g_array_new(FALSE, FALSE, sizeof(outline_point)),
                   dicom_integer(item, "ContourNumber", -1)};
    g_autofree char *type = dicom_text(item, "ContourGeometricType");
    g_autoptr(GArray) numbers = dicom_number_list(item, "ContourData");
    if (!*type || g_str_equal(type, "OPEN_PLANAR")) /* unlike points, perhaps meant as an outline */
        own.slice = LEFT_OPEN;
    if (!g_str_has_prefix(type, "CLOSED") || (numbers && !numbers->len))
        return own;
    own.slice = DAMAGED;
    if (!numbers || numbers->len % 3)
        return own;
    const nifti_dmat44 to_voxels = nifti_dmat44_inverse(grid->to_lps);
    double lowest = INFINITY, highest = -INFINITY;
    for (guint n = 0; n < numbers->len; n += 3) {
        double at[3];
        affine_apply(&to_voxels, &g_array_index(numbers, double, n), at);
        if (!(fabs(at[0]) + fabs(at[1]) + fabs(at[2]) < 1e9))
            return own;
        g_array_append_vals(own.outline, &(outline_point){{at[0], at[1]}}, 1);
        own.is_cut_off |= MIN(at[0], at[1]) < -1 || at[0] > grid->size[0] || at[1] > grid->size[1];
        lowest = MIN(lowest, at[2]);
        highest = MAX(highest, at[2]);
    }
    const double slice = rint(lowest);
    own.slice = highest < -0.5 || lowest > grid->size[2] - 0.5          ? BEYOND_SCAN
                : slice - lowest > allowed || highest - slice > allowed ? OFF_SLICES
                                                                        : (int)slice;
    return own;
}

/* One for each item of the ContourSequence. */
static GArray *read_contours(dicom_item *drawing, const voxel_grid *grid) {
    GArray *contours = g_array_new(FALSE, FALSE, sizeof(contour));
    g_array_set_clear_func(contours, clear_contour);
    dicom_item *item;
    for (int n = 0; (item = dicom_child(drawing, "ContourSequence", n)); n++) {
        const contour own = read_contour(item, grid);
        g_array_append_val(contours, own);
    }
    return contours;
}

/* Some programs store a contour twice, which would make it its own hole. */
static bool is_repeated(const contour *first, const contour *own) {
    for (const contour *other = first; other < own; other++)
        if (other->slice == own->slice && other->outline->len == own->outline->len &&
            !memcmp(other->outline->data, own->outline->data,
                    own->outline->len * sizeof(outline_point)))
            return true;
    return false;
}

/* Paints a cleared mask, and returns whether the slice has contours. If these enclose no pixel's
 * centre, the nearest pixel stands for them, so that the slice still counts as drawn. */
static bool paint_slice(const GArray *contours, int slice, slice_mask mask, uint8_t value) {
    const contour *all = (const contour *)contours->data;
    const double *point = NULL;
    for (const contour *own = all; own < all + contours->len; own++)
        if (own->slice == slice && !is_repeated(all, own)) {
            outline_toggle(own->outline, mask, value);
            point = g_array_index(own->outline, outline_point, 0).at;
        }
    if (point && !memchr(mask.pixels, value, (size_t)mask.width * mask.height))
        mask.pixels[lrint(CLAMP(point[1], 0, mask.height - 1)) * mask.width +
                    lrint(CLAMP(point[0], 0, mask.width - 1))] = value;
    return point != NULL;
}

static slice_mask mask_of(const volume_file *volume, int layer, int slice) {
    const slicefill_volume view = volume_frame(volume, layer);
    return (slice_mask){(uint8_t *)voxel_at(&view, (int[]){0, 0, slice}), (int)view.size[0],
                        (int)view.size[1]};
}

static dicom_item *drawing_of(dicom_item *file, dicom_item *structure) {
    return dicom_find(file, "ROIContourSequence", "ReferencedROINumber",
                      dicom_integer(structure, "ROINumber", -1));
}

static int count_drawings(dicom_item *file, dicom_item *structure) {
    int count = 0;
    dicom_item *drawing;
    for (int n = 0; (drawing = dicom_child(file, "ROIContourSequence", n)); n++)
        count += dicom_integer(drawing, "ReferencedROINumber", -1) ==
                 dicom_integer(structure, "ROINumber", -1);
    return count;
}

static bool is_in_other_space(dicom_item *file, dicom_item *structure, const volume_file *scan) {
    const series_slice *slices = series_slices(scan);
    g_autofree char *own = dicom_text(structure, "ReferencedFrameOfReferenceUID");
    return slices && dicom_count(file, "ReferencedFrameOfReferenceSequence") > 1 &&
           !dicom_is(slices->file, "FrameOfReferenceUID", own);
}

static void read_structure(volume_file *volume, dicom_item *file, int layer) {
    dicom_item *structure = dicom_child(file, "StructureSetROISequence", layer);
    dicom_item *drawing = drawing_of(file, structure);
    named_label named = {
        .name = dicom_utf8(file, structure, "ROIName"), .frame = layer, .label = layer + 1};
    named.has_colour = dicom_numbers(drawing, "ROIDisplayColor", 3, named.colour);
    for (int n = 0; n < 3; n++)
        named.colour[n] /= 255;
    g_autoptr(GArray) contours = read_contours(drawing, &volume->grid);
    int beyond = 0, left_open = 0;
    for (guint n = 0; n < contours->len; n++) {
        const contour *own = &g_array_index(contours, contour, n);
        beyond += own->slice == BEYOND_SCAN || own->is_cut_off;
        left_open += own->slice == LEFT_OPEN;
        if (own->slice == OFF_SLICES)
            named.flaw = "has contours that lie between the scan's slices, or across them";
        if (own->slice == DAMAGED)
            named.flaw = "has a contour whose points are damaged";
    }
    if (count_drawings(file, structure) > 1)
        named.flaw = "has several lists of contours";
    if (contours->len && is_in_other_space(file, structure, volume->scan))
        named.flaw = "is drawn in the frame of reference of another scan";
    if (beyond)
        named.warning = g_strdup_printf("has %d contour%s beyond the scan; only what lies within "
                                        "it is used",
                                        beyond, plural(beyond));
    else if (left_open)
        named.warning = g_strdup_printf("has %d open contour%s; only closed ones count as drawn",
                                        left_open, plural(left_open));
    for (int slice = 0; slice < volume->grid.size[2] && !named.flaw; slice++)
        paint_slice(contours, slice, mask_of(volume, layer, slice), (uint8_t)named.label);
    g_array_append_val(volume->names, named);
}

bool structure_set_read(volume_file *volume, dicom_item *file, GError **error) {
    if (!volume->scan)
        return FAIL(error, "is a structure set, so it needs its scan: give --image");
    const int count = dicom_count(file, "StructureSetROISequence");
    if (!count || !dicom_count(file, "ROIContourSequence"))
        return FAIL(error, "has no structures, or is truncated");
    volume->grid = volume->scan->grid;
    volume->is_drawn_on_z = true;
    if (!layers_allocate(volume, count, error))
        return false;
    for (int layer = 0; layer < count; layer++)
        read_structure(volume, file, layer);
    return true;
}

/* ---- Writing ---- */

static void refer_to_series(dicom_item *file, const volume_file *scan) {
    const series_slice *slices = series_slices(scan);
    dicom_item *space = dicom_insert(file, "ReferencedFrameOfReferenceSequence", DICOM_END);
    dicom_copy(space, slices->file, "FrameOfReferenceUID");
    dicom_item *study = dicom_insert(space, "RTReferencedStudySequence", DICOM_END);
    g_autofree char *study_uid = dicom_text(file, "StudyInstanceUID");
    dicom_set(study, "ReferencedSOPClassUID", "1.2.840.10008.3.1.2.3.1"); /* a study */
    dicom_set(study, "ReferencedSOPInstanceUID", "%s", study_uid);
    dicom_item *series = dicom_insert(study, "RTReferencedSeriesSequence", DICOM_END);
    dicom_copy(series, slices->file, "SeriesInstanceUID");
    for (int z = 0; z < scan->grid.size[2]; z++)
        dicom_add_reference(series, "ContourImageSequence", slices[z].file);
}

dicom_item *structure_set_new(const volume_file *volume) {
    dicom_item *file =
        dicom_new_beside(series_slices(volume->scan)->file, STRUCTURE_SET_CLASS, "RTSTRUCT");
    dicom_set(file, "StructureSetLabel", "slicefill");
    dicom_set(file, "OperatorsName", "%s", "");
    refer_to_series(file, volume->scan);
    g_autofree char *space = dicom_text(file, "FrameOfReferenceUID");
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        dicom_item *structure = dicom_insert(file, "StructureSetROISequence", DICOM_END);
        dicom_set(structure, "ROINumber", "%u", n + 1);
        dicom_set(structure, "ReferencedFrameOfReferenceUID", "%s", space);
        dicom_set_name(structure, "ROIName", named->name);
        dicom_set(structure, "ROIGenerationAlgorithm", "%s", "");
        dicom_item *drawing = dicom_insert(file, "ROIContourSequence", DICOM_END);
        dicom_set(drawing, "ReferencedROINumber", "%u", n + 1);
        dicom_set(drawing, "ROIDisplayColor", "%ld\\%ld\\%ld", lrint(255 * named->colour[0]),
                  lrint(255 * named->colour[1]), lrint(255 * named->colour[2]));
        dicom_item *observation = dicom_insert(file, "RTROIObservationsSequence", DICOM_END);
        dicom_set(observation, "ObservationNumber", "%u", n + 1);
        dicom_set(observation, "ReferencedROINumber", "%u", n + 1);
        dicom_set(observation, "RTROIInterpretedType", "%s", "");
        dicom_set(observation, "ROIInterpreter", "%s", "");
    }
    return file;
}

static void write_contour(dicom_item *item, const GArray *outline, const volume_file *volume,
                          int slice) {
    /* A file's own position is the true one; the grid evens out their rounding. */
    const series_slice *slices = series_slices(volume->scan);
    const voxel_grid *grid = slices ? &slices[slice].plane : &volume->grid;
    g_autoptr(GString) text = g_string_new("");
    for (guint n = 0; n < outline->len; n++) {
        const double *at = g_array_index(outline, outline_point, n).at;
        double mm[3];
        affine_apply(&grid->to_lps, (double[]){at[0], at[1], slices ? 0 : slice}, mm);
        g_string_append_printf(text, "%s%.8g\\%.8g\\%.8g", n ? "\\" : "", mm[0], mm[1], mm[2]);
    }
    if (slices)
        dicom_add_reference(item, "ContourImageSequence", slices[slice].file);
    dicom_set(item, "NumberOfContourPoints", "%u", outline->len);
    dicom_set(item, "ContourData", "%s", text->str);
}

/* Some programs list only the images that have contours, and others load only what is listed. */
static void list_image(dicom_item *file, dicom_item *image) {
    g_autofree char *series_uid = dicom_text(image, "SeriesInstanceUID");
    g_autofree char *uid = dicom_text(image, "SOPInstanceUID");
    dicom_item *space, *listed;
    for (int n = 0; (space = dicom_child(file, "ReferencedFrameOfReferenceSequence", n)); n++) {
        dicom_item *series = dicom_child(dicom_child(space, "RTReferencedStudySequence", 0),
                                         "RTReferencedSeriesSequence", 0);
        if (!series || !dicom_is(series, "SeriesInstanceUID", series_uid))
            continue;
        for (int index = 0; (listed = dicom_child(series, "ContourImageSequence", index)); index++)
            if (dicom_is(listed, "ReferencedSOPInstanceUID", uid))
                return;
        dicom_add_reference(series, "ContourImageSequence", image);
    }
}

/* Where a contour goes so that those of the structure stay in their order, up or down. */
static guint place_for(const GArray *contours, int slice) {
    const contour *all = (const contour *)contours->data;
    for (guint n = 1; n < contours->len; n++)
        if (all[n - 1].slice >= 0 && all[n].slice >= 0 &&
            (all[n - 1].slice < slice) != (all[n].slice < slice))
            return n;
    return contours->len;
}

static void replace_slice(dicom_item *drawing, GArray *contours, const volume_file *volume,
                          int layer, int slice) {
    const bool is_xor = dicom_is(dicom_child(drawing, "ContourSequence", 0), "ContourGeometricType",
                                 "CLOSEDPLANAR_XOR");
    int last_number = -1;
    for (int n = (int)contours->len - 1; n >= 0; n--) {
        last_number = MAX(last_number, g_array_index(contours, contour, n).number);
        if (g_array_index(contours, contour, n).slice == slice) {
            dicom_remove_child(drawing, "ContourSequence", n);
            g_array_remove_index(contours, n);
        }
    }
    g_autoptr(GPtrArray) outlines = outlines_trace(mask_of(volume, layer, slice));
    const guint first = place_for(contours, slice);
    for (guint n = 0; n < outlines->len; n++) {
        dicom_item *item = dicom_insert(drawing, "ContourSequence", (int)(first + n));
        dicom_set(item, "ContourGeometricType", is_xor ? "CLOSEDPLANAR_XOR" : "CLOSED_PLANAR");
        const int number = last_number >= 0 ? (int)(last_number + n + 1) : -1;
        if (number >= 0)
            dicom_set(item, "ContourNumber", "%d", number);
        write_contour(item, outlines->pdata[n], volume, slice);
        g_array_insert_vals(contours, first + n,
                            &(contour){slice, false, g_array_ref(outlines->pdata[n]), number}, 1);
    }
}

static void mark_as_interpolated(dicom_item *structure, const volume_file *volume,
                                 const named_label *named) {
    enum { LIST_WIDTH = 18 }; /* so that the whole fits a long string */
    g_autoptr(GArray) slices = record_generated_slices(volume->record, volume, named);
    if (!slices->len)
        return;
    g_autoptr(GString) text = g_string_new("slicefill interpolated slices ");
    number_list_format((const int64_t *)slices->data, slices->len, LIST_WIDTH, text);
    dicom_set(structure, "ROIGenerationAlgorithm", "SEMIAUTOMATIC");
    dicom_set_name(structure, "ROIGenerationDescription", text->str);
}

static bool update_structure(dicom_item *file, const volume_file *volume, const named_label *named,
                             GError **error) {
    dicom_item *structure = dicom_child(file, "StructureSetROISequence", named->frame);
    dicom_item *drawing = drawing_of(file, structure);
    g_autoptr(GArray) contours = read_contours(drawing, &volume->grid);
    g_autoptr(GArray) replaceable = record_generated_slices(volume->earlier_record, volume, named);
    const size_t area = volume->grid.size[0] * volume->grid.size[1];
    g_autofree uint8_t *before = g_malloc0(area);
    bool is_changed = false;
    for (int slice = 0; slice < volume->grid.size[2]; slice++) {
        const slice_mask now = mask_of(volume, named->frame, slice);
        const bool is_drawn = paint_slice(
            contours, slice, (slice_mask){before, now.width, now.height}, (uint8_t)named->label);
        const bool is_same = is_drawn ? !memcmp(before, now.pixels, area)
                                      : is_all_zero((const char *)now.pixels, area);
        if (is_drawn)
            memset(before, 0, area);
        if (is_same)
            continue;
        if (is_drawn && !number_list_has(replaceable, slice))
            return FAIL(error,
                        "the contours of \"%s\" on slice %d would change; list that slice "
                        "in --slices",
                        named->name, slice);
        replace_slice(drawing, contours, volume, named->frame, slice);
        if (series_slices(volume->scan))
            list_image(file, series_slices(volume->scan)[slice].file);
        is_changed = true;
    }
    if (is_changed) {
        dicom_remove(structure, "ROIVolume");
        mark_as_interpolated(structure, volume, named);
    }
    return true;
}

bool structure_set_update(dicom_item *file, const volume_file *volume, GError **error) {
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (!named->flaw && !update_structure(file, volume, named, error))
            return false;
    }
    if (!dicom_is(file, "SOPInstanceUID", "")) {
        dicom_remove(file, "PredecessorStructureSetSequence");
        dicom_add_reference(file, "PredecessorStructureSetSequence", file);
    }
    dicom_set_now(file, "StructureSetDate", "StructureSetTime");
    dicom_set(file, "ApprovalStatus", "UNAPPROVED");
    dicom_remove(file, "ReviewDate");
    dicom_remove(file, "ReviewTime");
    dicom_remove(file, "ReviewerName");
    return true;
}

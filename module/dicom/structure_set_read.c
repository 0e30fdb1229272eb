#include "dicom/structure_set.h"

#include "dicom/contours.h"
#include "dicom/instance.h"
#include "support/text.h"
#include "volume/layers.h"

static bool names_image_of(const contour_list *contours, const scan_reference *series) {
    for (guint n = 0; n < contours->all->len; n++) {
        dicom_item *item = g_array_index(contours->all, contour, n).item;
        g_autofree char *uid =
            dicom_text(dicom_child(item, "ContourImageSequence", 0), "ReferencedSOPInstanceUID");
        if (g_hash_table_contains(series->image_uids, uid))
            return true;
    }
    return false;
}

/* One set may hold the structures of a CT and of an MR, or of several phases. */
static bool is_on_other_scan(dicom_item *structure, const contour_list *contours,
                             const GArray *references, const volume_file *scan) {
    const series_slice *image = series_slices(scan);
    if (!image || references->len < 2 || !contours->all->len)
        return false;
    g_autofree char *frame = dicom_text(structure, "ReferencedFrameOfReferenceUID");
    if (*frame && !dicom_is(image->file, "FrameOfReferenceUID", frame))
        return true;
    bool is_listed = false, names_another = false;
    for (guint n = 0; n < references->len; n++) {
        const scan_reference *series = &g_array_index(references, scan_reference, n);
        const bool is_ours = dicom_is(image->file, "SeriesInstanceUID", series->series_uid);
        const bool is_named = names_image_of(contours, series);
        if (is_ours && is_named)
            return false;
        is_listed |= is_ours;
        names_another |= is_named;
    }
    return is_listed && names_another;
}

static void judge(named_label *named, const contour_list *contours) {
    int beyond = 0, missed = 0, left_open = 0;
    for (guint n = 0; n < contours->all->len; n++) {
        const contour *own = &g_array_index(contours->all, contour, n);
        beyond += own->slice == BEYOND_SCAN || own->is_cut_off;
        missed += own->slice == ON_MISSING_SLICE;
        left_open += own->slice == LEFT_OPEN;
        if (own->slice == OFF_SLICES)
            named->flaw = "has contours that lie between the scan's slices, or across them";
        if (own->slice == DAMAGED)
            named->flaw = "has a contour whose points are damaged";
    }
    if (missed)
        named->warning = g_strdup_printf("has %d contour%s on slices that the scan lacks; only the "
                                         "others are used",
                                         missed, plural(missed));
    else if (beyond)
        named->warning = g_strdup_printf("has %d contour%s beyond the scan; only what lies within "
                                         "it is used",
                                         beyond, plural(beyond));
    else if (left_open)
        named->warning = g_strdup_printf("has %d open contour%s; only closed ones count as drawn",
                                         left_open, plural(left_open));
}

static guint hash_unread(const named_label *named, const contour_list *contours) {
    guint sum = 0;
    for (guint n = 0; n < contours->all->len; n++) {
        const contour *own = &g_array_index(contours->all, contour, n);
        if (own->slice < 0 || named->flaw || named->is_elsewhere) {
            g_autofree char *points = dicom_text(own->item, "ContourData");
            sum = sum * 31 + g_str_hash(points);
        }
    }
    return sum;
}

static void paint(const volume_file *volume, const named_label *named,
                  const contour_list *contours) {
    const slicefill_volume layer = volume_frame(volume, named->frame);
    for (int slice = 0; slice < contours->slices; slice++) {
        if (!contours->on_slice[slice])
            continue;
        g_autoptr(GArray) pixels =
            contours_enclose(contours->on_slice[slice], contours->rule, NULL);
        for (guint n = 0; n < pixels->len; n++) {
            const span own = g_array_index(pixels, span, n);
            layers_paint(&layer, (voxel_run){0, {own.start, own.y, slice}, own.end - own.start},
                         named->label);
        }
    }
}

static named_label describe(dicom_item *file, dicom_item *structure, dicom_item *drawing) {
    dicom_item *observation = dicom_find(file, "RTROIObservationsSequence", "ReferencedROINumber",
                                         dicom_integer(structure, "ROINumber", -1));
    named_label named = {.name = dicom_utf8(file, structure, "ROIName"),
                         .algorithm = dicom_term(structure, "ROIGenerationAlgorithm"),
                         .type = dicom_term(observation, "RTROIInterpretedType")};
    named.has_colour = dicom_numbers(drawing, "ROIDisplayColor", 3, named.colour);
    for (int n = 0; n < 3; n++)
        named.colour[n] /= 255;
    return named;
}

bool structure_set_read(volume_file *volume, dicom_item *file, GError **error) {
    if (!volume->scan)
        return FAIL(error, "is a structure set, so it needs its scan: give --image");
    g_autoptr(GPtrArray) structures = dicom_children(file, "StructureSetROISequence");
    if (!structures->len || !dicom_count(file, "ROIContourSequence"))
        return FAIL(error, "has no structures, or is truncated");
    volume->grid = volume->scan->grid;
    volume->is_drawn_on_z = true;
    if (!layers_allocate(volume, (int)structures->len, error))
        return false;
    g_autofree bool *is_ambiguous = g_new0(bool, structures->len);
    g_autoptr(GPtrArray) drawings = drawings_of(file, structures, is_ambiguous);
    g_autoptr(dicom_instance) set = instance_describe(file, volume->path);
    for (guint n = 0; n < structures->len; n++) {
        named_label named = describe(file, structures->pdata[n], drawings->pdata[n]);
        named.frame = (int)n;
        named.label = n + 1;
        g_autoptr(contour_list) contours = contours_read(drawings->pdata[n], volume);
        named.is_elsewhere =
            is_on_other_scan(structures->pdata[n], contours, set->references, volume->scan);
        if (named.is_elsewhere)
            named.warning = g_strdup("is drawn on another scan, and is left alone");
        else if (is_ambiguous[n])
            named.flaw = "has several lists of contours";
        else
            judge(&named, contours);
        if (!named.flaw && !named.is_elsewhere)
            paint(volume, &named, contours);
        named.unread = hash_unread(&named, contours);
        g_array_append_val(volume->names, named);
    }
    return true;
}

#include "dicom/structure_set.h"

#include "dicom/contours.h"
#include "dicom/tracing.h"
#include "record/record.h"
#include "support/number_list.h"

/* One structure, while its contours are brought into line with its voxels. */
typedef struct {
    const volume_file *volume;
    dicom_item *drawing;
    contour_list *contours;
    GHashTable *stale; /* items that are to go */
    GPtrArray **added; /* for each slice: NULL, or its new items */
    int next_number;   /* 0 if contours are not numbered */
} redrawing;

static void add_run(void *pixels, voxel_run run) {
    spans_add(pixels, (span){run.start[1], run.start[0], run.start[0] + run.length});
}

static GArray *pixels_of(const volume_file *volume, int layer, int slice) {
    const slicefill_volume view = volume_slice(volume, layer, slice);
    GArray *pixels = spans_new();
    if (!is_all_zero(view.data, view.stride[2]))
        voxels_each_run(&view, add_run, pixels);
    return pixels;
}

/* To 0.01 µm, which keeps a contour in the plane of an oblique image. printf would take longer
 * than all the rest. */
static void append_millimetres(GString *text, double mm) {
    enum { DECIMALS = 5 };
    char digits[32], *at = digits + sizeof digits;
    const char *end = at;
    const int64_t steps = llrint(fmin(fabs(mm), 1e8) * 1e5);
    int place = 0;
    for (int64_t rest = steps; rest || place <= DECIMALS; rest /= 10, place++) {
        if (place == DECIMALS && at < end)
            *--at = '.';
        if (rest % 10 || at < end || place >= DECIMALS)
            *--at = (char)('0' + rest % 10);
    }
    if (mm < 0 && steps)
        *--at = '-';
    g_string_append_len(text, at, end - at);
}

static dicom_item *add_contour(redrawing *job, const GArray *outline, int slice) {
    const nifti_dmat44 to_lps = slice_to_lps(job->volume, slice);
    g_autoptr(GString) text = g_string_new("");
    for (guint n = 0; n < outline->len; n++) {
        const double *at = g_array_index(outline, outline_point, n).at;
        double mm[3];
        affine_apply(&to_lps, (double[]){at[0], at[1], 0}, mm);
        for (int row = 0; row < 3; row++)
            append_millimetres(g_string_append_c(text, '\\'), mm[row]);
    }
    dicom_item *item = dicom_insert(job->drawing, "ContourSequence", DICOM_END);
    if (series_slices(job->volume->scan))
        slice_add_reference(item, "ContourImageSequence", &series_slices(job->volume->scan)[slice]);
    dicom_set(item, "ContourGeometricType",
              job->contours->rule.is_xor ? "CLOSEDPLANAR_XOR" : "CLOSED_PLANAR");
    if (job->next_number)
        dicom_set(item, "ContourNumber", "%d", job->next_number++);
    dicom_set(item, "NumberOfContourPoints", "%u", outline->len);
    dicom_set(item, "ContourData", "%s", text->str + 1);
    return item;
}

/* A slice that was generated may hold a drawn part too. So a contour goes, with its holes, only if
 * its own piece has changed. Returns the pixels of those that stay. */
static GArray *drop_changed(redrawing *job, const GPtrArray *present, const GArray *now) {
    const enclosure_rule rule = job->contours->rule;
    g_autofree guint *families = g_new(guint, present->len);
    g_autoptr(GArray) before = contours_enclose(present, rule, families);
    g_autoptr(GArray) gained = spans_subtract(now, before);
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint n = 0; n < present->len; n++)
        g_ptr_array_add(pieces, g_ptr_array_new());
    for (guint n = 0; n < present->len; n++)
        g_ptr_array_add(pieces->pdata[families[n]], present->pdata[n]);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (guint n = 0; n < pieces->len; n++) {
        GPtrArray *piece = pieces->pdata[n];
        g_autoptr(GArray) own = contours_enclose(piece, rule, NULL);
        if (spans_lie_within(own, now) && !spans_touch(own, gained))
            g_ptr_array_extend(kept, piece, NULL, NULL);
        else
            for (guint member = 0; member < piece->len; member++)
                g_hash_table_add(job->stale, ((contour *)piece->pdata[member])->item);
    }
    return contours_enclose(kept, rule, NULL);
}

/* False if that would take pixels from contours that may not be replaced. */
static bool redraw_slice(redrawing *job, int slice, const GArray *now, bool is_replaceable) {
    const GPtrArray *present = job->contours->on_slice[slice];
    g_autoptr(GArray) before = contours_enclose(present, job->contours->rule, NULL);
    const bool is_kept = spans_lie_within(before, now);
    if (is_kept && spans_area(before) == spans_area(now))
        return true;
    if (!is_kept && !is_replaceable)
        return false;
    g_autoptr(GArray) kept =
        present && is_replaceable ? drop_changed(job, present, now) : g_array_ref(before);
    g_autoptr(GArray) wanted = spans_subtract(now, kept);
    g_autoptr(GPtrArray) outlines = outlines_trace(wanted, job->contours->style);
    job->added[slice] = g_ptr_array_new();
    for (guint n = 0; n < outlines->len; n++)
        g_ptr_array_add(job->added[slice], add_contour(job, outlines->pdata[n], slice));
    return true;
}

/* Puts the new contours among the old so that the slices stay in their order, up or down. */
static void arrange(const redrawing *job) {
    const contour *all = (const contour *)job->contours->all->data;
    const guint count = job->contours->all->len;
    const int slices = job->contours->slices;
    int first = -1, last = -1;
    for (guint n = 0; n < count; n++)
        if (all[n].slice >= 0) {
            first = first < 0 ? all[n].slice : first;
            last = all[n].slice;
        }
    const int step = last < first ? -1 : 1;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    int slice = step > 0 ? 0 : slices - 1;
    for (guint n = 0; n <= count; n++) {
        for (; slice >= 0 && slice < slices &&
               (n == count || (all[n].slice >= 0 && step * (all[n].slice - slice) > 0));
             slice += step)
            if (job->added[slice])
                g_ptr_array_extend(order, job->added[slice], NULL, NULL);
        if (n < count && !g_hash_table_contains(job->stale, all[n].item))
            g_ptr_array_add(order, all[n].item);
    }
    dicom_keep_children(job->drawing, "ContourSequence", order);
}

static int next_number_of(const contour_list *contours) {
    int last = -1;
    for (guint n = 0; n < contours->all->len; n++)
        last = MAX(last, dicom_integer(g_array_index(contours->all, contour, n).item,
                                       "ContourNumber", -1));
    return last < G_MAXINT / 2 ? last + 1 : 0;
}

/* Returns whether it has generated slices. */
static bool mark_as_interpolated(dicom_item *structure, const volume_file *volume,
                                 const named_label *named) {
    enum { LIST_WIDTH = 18 }; /* so that the whole fits a long string */
    g_autoptr(GArray) slices = record_generated_slices(volume->record, volume, named);
    if (!slices->len)
        return false;
    g_autoptr(GString) text = g_string_new("slicefill interpolated slices ");
    number_list_format((const int64_t *)slices->data, slices->len, LIST_WIDTH, text);
    dicom_set(structure, "ROIGenerationAlgorithm", "SEMIAUTOMATIC");
    dicom_set_name(structure, "ROIGenerationDescription", text->str);
    return true;
}

/* Marks the slices that it changes in `is_touched`, and says whether there were any. */
static bool redraw(dicom_item *drawing, const volume_file *volume, const named_label *named,
                   bool *is_touched, bool *is_changed, GError **error) {
    g_autoptr(contour_list) contours = contours_read(drawing, volume);
    g_autoptr(GArray) replaceable = record_generated_slices(volume->earlier_record, volume, named);
    g_autoptr(GHashTable) stale = g_hash_table_new(NULL, NULL);
    g_autofree GPtrArray **added = g_new0(GPtrArray *, contours->slices);
    redrawing job = {volume, drawing, contours, stale, added, next_number_of(contours)};
    bool done = true;
    for (int slice = 0; slice < contours->slices && done; slice++) {
        g_autoptr(GArray) now = pixels_of(volume, named->frame, slice);
        if (now->len || contours->on_slice[slice])
            done =
                redraw_slice(&job, slice, now, number_list_has(replaceable, slice)) ||
                FAIL(error, "the contours of \"%s\" on slice %d would change", named->name, slice);
        *is_changed |= added[slice] != NULL;
        is_touched[slice] |= added[slice] != NULL;
    }
    if (*is_changed)
        arrange(&job);
    for (int slice = 0; slice < contours->slices; slice++)
        g_clear_pointer(&added[slice], g_ptr_array_unref);
    return done;
}

/* An anonymiser may have replaced every image's UID. Adding true ones to such a list would make it
 * look like that of a series which has not all arrived. */
static bool is_list_stale(const GPtrArray *images, const dicom_header *scan) {
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint z = 0; z < scan->slices->len; z++)
        g_hash_table_add(present, dicom_text(g_array_index(scan->slices, series_slice, z).file,
                                             "SOPInstanceUID"));
    for (guint n = 0; n < images->len; n++) {
        g_autofree char *uid = dicom_text(images->pdata[n], "ReferencedSOPInstanceUID");
        if (g_hash_table_contains(present, uid))
            return false;
    }
    return images->len > 0;
}

static void list_in_series(dicom_item *series, const dicom_header *scan, const bool *is_touched) {
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) images = dicom_children(series, "ContourImageSequence");
    for (guint n = images->len; n-- > 0;) /* Pinnacle lists one empty item */
        if (dicom_is(images->pdata[n], "ReferencedSOPInstanceUID", ""))
            g_ptr_array_remove_index(images, n);
    const bool is_list_empty = !images->len && dicom_count(series, "ContourImageSequence");
    if (dicom_count(series, "ContourImageSequence") > (int)images->len)
        dicom_keep_children(series, "ContourImageSequence", images);
    if (is_list_stale(images, scan))
        return;
    for (guint n = 0; n < images->len; n++) {
        g_autofree char *uid = dicom_text(images->pdata[n], "ReferencedSOPInstanceUID");
        g_autofree char *frames = dicom_text(images->pdata[n], "ReferencedFrameNumber");
        g_auto(GStrv) numbers = g_strsplit(*frames ? frames : "0", "\\", -1);
        for (char **number = numbers; *number; number++)
            g_hash_table_add(listed, g_strdup_printf("%s %s", uid, g_strstrip(*number)));
    }
    for (guint z = 0; z < scan->slices->len; z++) {
        const series_slice *slice = &g_array_index(scan->slices, series_slice, z);
        g_autofree char *uid = dicom_text(slice->file, "SOPInstanceUID");
        g_autofree char *whole = g_strdup_printf("%s 0", uid);
        g_autofree char *frame = g_strdup_printf("%s %d", uid, slice->frame);
        if ((is_touched[z] || is_list_empty) && !g_hash_table_contains(listed, whole) &&
            !g_hash_table_contains(listed, frame))
            slice_add_reference(series, "ContourImageSequence", slice);
    }
}

/* Some programs list only the images that have contours, and others load only what is listed. */
static void list_images(dicom_item *file, const volume_file *scan, const bool *is_touched) {
    g_autofree char *uid = dicom_text(series_slices(scan)->file, "SeriesInstanceUID");
    dicom_item *space, *study, *series;
    for (int i = 0; (space = dicom_child(file, "ReferencedFrameOfReferenceSequence", i)); i++)
        for (int j = 0; (study = dicom_child(space, "RTReferencedStudySequence", j)); j++)
            for (int k = 0; (series = dicom_child(study, "RTReferencedSeriesSequence", k)); k++)
                if (dicom_is(series, "SeriesInstanceUID", uid))
                    list_in_series(series, series_of(scan), is_touched);
}

static void mark_as_filled(dicom_item *file) {
    dicom_mark_label(file, "StructureSetLabel", " filled");
    dicom_mark_description(file, "SeriesDescription");
    dicom_mark_description(file, "StructureSetName");
    g_autofree char *description = dicom_text(file, "StructureSetDescription");
    static const char notice[] = "Slices were interpolated by slicefill. Review them before use.";
    if (!strstr(description, notice) && strlen(description) + sizeof notice < 1024)
        dicom_set(file, "StructureSetDescription", "%s%s%s", notice, *description ? " " : "",
                  description);
}

void structure_set_renew(dicom_item *file) {
    dicom_set_now(file, "StructureSetDate", "StructureSetTime");
    dicom_set(file, "ApprovalStatus", "UNAPPROVED");
    dicom_remove(file, "ReviewDate");
    dicom_remove(file, "ReviewTime");
    dicom_remove(file, "ReviewerName");
    /* The standard has come to require these, and older planning systems leave them out. */
    if (dicom_is(file, "OperatorsName", ""))
        dicom_set(file, "OperatorsName", "%s", "");
    if (dicom_is(file, "FrameOfReferenceUID", "") &&
        dicom_count(file, "ReferencedFrameOfReferenceSequence") == 1)
        dicom_copy(file, dicom_child(file, "ReferencedFrameOfReferenceSequence", 0),
                   "FrameOfReferenceUID");
    if (!dicom_is(file, "FrameOfReferenceUID", "") &&
        dicom_is(file, "PositionReferenceIndicator", ""))
        dicom_set(file, "PositionReferenceIndicator", "%s", "");
}

bool structure_set_update(dicom_item *file, const volume_file *volume, GError **error) {
    g_autoptr(GPtrArray) structures = dicom_children(file, "StructureSetROISequence");
    g_autoptr(GPtrArray) drawings = drawings_of(file, structures, NULL);
    g_autofree bool *is_touched = g_new0(bool, volume->grid.size[2]);
    bool is_filled = false;
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        bool is_changed = false;
        if (!named->flaw && !named->is_elsewhere &&
            !redraw(drawings->pdata[named->frame], volume, named, is_touched, &is_changed, error))
            return false;
        if (is_changed) {
            dicom_remove(structures->pdata[named->frame], "ROIVolume");
            is_filled |= mark_as_interpolated(structures->pdata[named->frame], volume, named);
        }
    }
    if (series_of(volume->scan))
        list_images(file, volume->scan, is_touched);
    if (is_filled)
        mark_as_filled(file);
    if (!dicom_is(file, "SOPInstanceUID", "")) {
        dicom_remove(file, "PredecessorStructureSetSequence");
        dicom_add_reference(file, "PredecessorStructureSetSequence", file);
    }
    structure_set_renew(file);
    return true;
}

#include "dicom/instance.h"

#include "support/ordering.h"

static void clear_reference(void *data) {
    scan_reference *reference = data;
    g_free(reference->series_uid);
    g_free(reference->frame_uid);
    g_hash_table_unref(reference->image_uids);
}

static void add_images(scan_reference *reference, dicom_item *owner, const char *sequence) {
    g_autoptr(GPtrArray) images = dicom_children(owner, sequence);
    for (guint n = 0; n < images->len; n++)
        if (!dicom_is(images->pdata[n], "ReferencedSOPInstanceUID", ""))
            g_hash_table_add(reference->image_uids,
                             dicom_text(images->pdata[n], "ReferencedSOPInstanceUID"));
}

/* Takes `frame_uid` over. */
static scan_reference *add_reference(GArray *references, dicom_item *series, char *frame_uid) {
    const scan_reference reference = {dicom_text(series, "SeriesInstanceUID"), frame_uid,
                                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                      0};
    g_array_append_val(references, reference);
    return &g_array_index(references, scan_reference, references->len - 1);
}

static void add_frame_of_reference(GArray *references, dicom_item *space) {
    const guint before = references->len;
    dicom_item *study, *series;
    for (int index = 0; (study = dicom_child(space, "RTReferencedStudySequence", index)); index++)
        for (int n = 0; (series = dicom_child(study, "RTReferencedSeriesSequence", n)); n++)
            add_images(add_reference(references, series, dicom_text(space, "FrameOfReferenceUID")),
                       series, "ContourImageSequence");
    if (references->len == before)
        add_reference(references, NULL, dicom_text(space, "FrameOfReferenceUID"));
}

static void add_contoured_images(scan_reference *reference, dicom_item *file) {
    g_autoptr(GPtrArray) drawings = dicom_children(file, "ROIContourSequence");
    for (guint roi = 0; roi < drawings->len; roi++) {
        g_autoptr(GPtrArray) contours = dicom_children(drawings->pdata[roi], "ContourSequence");
        for (guint n = 0; n < contours->len; n++)
            add_images(reference, contours->pdata[n], "ContourImageSequence");
    }
}

static int compare_references(const void *a, const void *b) {
    return COMPARE(((const scan_reference *)b)->structures,
                   ((const scan_reference *)a)->structures);
}

static void read_structure_set(dicom_instance *instance, dicom_item *file) {
    GArray *references = instance->references;
    dicom_item *item;
    for (int n = 0; (item = dicom_child(file, "ReferencedFrameOfReferenceSequence", n)); n++)
        add_frame_of_reference(references, item);
    if (!references->len)
        add_reference(references, NULL,
                      dicom_text(dicom_child(file, "StructureSetROISequence", 0),
                                 "ReferencedFrameOfReferenceUID"));
    scan_reference *all = (scan_reference *)references->data;
    if (references->len == 1 && !g_hash_table_size(all->image_uids))
        add_contoured_images(all, file);
    for (int n = 0; (item = dicom_child(file, "StructureSetROISequence", n)); n++)
        for (scan_reference *own = all; own < all + references->len; own++)
            own->structures += dicom_is(item, "ReferencedFrameOfReferenceUID", own->frame_uid);
    g_array_sort(references, compare_references);
    instance->predecessor_uid = dicom_text(dicom_child(file, "PredecessorStructureSetSequence", 0),
                                           "ReferencedSOPInstanceUID");
}

static void read_segmentation(dicom_instance *instance, dicom_item *file) {
    dicom_item *series = dicom_child(file, "ReferencedSeriesSequence", 0);
    add_images(add_reference(instance->references, series, g_strdup(instance->frame_uid)), series,
               "ReferencedInstanceSequence");
}

bool is_image(dicom_item *file) {
    g_autofree char *type = dicom_text(file, "ImageType");
    const bool is_screenshot = dicom_is(file, "SOPClassUID", "1.2.840.10008.5.1.4.1.1.7") &&
                               dicom_is(file, "ImagePositionPatient", "");
    return dicom_integer(file, "Rows", 0) && !is_screenshot && !dicom_is(file, "Modality", "SEG") &&
           !dicom_is(file, "Modality", "RTDOSE") && !strstr(type, "LOCALIZER");
}

static instance_kind kind_of(dicom_item *file) {
    return dicom_is(file, "SOPClassUID", STRUCTURE_SET_CLASS) ? INSTANCE_STRUCTURE_SET
           : dicom_is(file, "Modality", "SEG")                ? INSTANCE_SEGMENTATION
           : is_image(file)                                   ? INSTANCE_IMAGE
                                                              : INSTANCE_OTHER;
}

static void read_slab(dicom_instance *image, dicom_item *file) {
    voxel_grid plane;
    if (!dicom_read_plane(file, NULL, &plane, NULL))
        return;
    for (int row = 0; row < 3; row++) {
        image->normal[row] = plane.to_lps.m[row][2];
        image->place += image->normal[row] * plane.to_lps.m[row][3];
    }
    image->thickness = dicom_number(file, "SliceThickness", 0);
}

dicom_instance *instance_describe(dicom_item *file, const char *path) {
    dicom_instance *instance = g_new(dicom_instance, 1);
    *instance = (dicom_instance){.kind = kind_of(file),
                                 .path = g_strdup(path),
                                 .uid = dicom_text(file, "SOPInstanceUID"),
                                 .patient_id = dicom_utf8(file, file, "PatientID"),
                                 .series_uid = dicom_text(file, "SeriesInstanceUID"),
                                 .frame_uid = dicom_text(file, "FrameOfReferenceUID"),
                                 .number = dicom_integer(file, "InstanceNumber", 0)};
    if (instance->kind == INSTANCE_IMAGE)
        read_slab(instance, file);
    if (instance->kind == INSTANCE_OTHER || instance->kind == INSTANCE_IMAGE)
        return instance;
    instance->references = g_array_new(FALSE, FALSE, sizeof(scan_reference));
    g_array_set_clear_func(instance->references, clear_reference);
    (instance->kind == INSTANCE_STRUCTURE_SET ? read_structure_set : read_segmentation)(instance,
                                                                                        file);
    g_autofree char *record = dicom_private_text(file);
    instance->is_filled = record && *record;
    return instance;
}

void instance_free(dicom_instance *instance) {
    g_free(instance->path);
    g_free(instance->uid);
    g_free(instance->patient_id);
    g_free(instance->series_uid);
    g_free(instance->frame_uid);
    g_free(instance->predecessor_uid);
    g_clear_pointer(&instance->references, g_array_unref);
    g_free(instance);
}

#include "dicom/export_folder.h"
#include "dicom/segmentation.h"
#include "dicom/series.h"
#include "dicom/structure_set.h"
#include "record/record.h"
#include "volume/layers.h"

static bool is_structure_set(dicom_item *file) {
    return dicom_is(file, "SOPClassUID", STRUCTURE_SET_CLASS);
}

static bool read_dicom(volume_file *volume, GError **error) {
    const char *path = volume->labels_path ? volume->labels_path : volume->path;
    g_autoptr(dicom_item) file = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_DIR) &&
        !(file = dicom_open(path, volume->labels_path ? NULL : error)) && !volume->labels_path)
        return false;
    const bool is_labels = is_structure_set(file) || dicom_is(file, "Modality", "SEG");
    if (volume->labels_path || !is_labels)
        return volume->role == ROLE_LABELS
                   ? FAIL(error, "is neither an RT Structure Set nor a DICOM segmentation")
                   : series_read(volume, is_labels ? file : NULL, error);
    if (volume->role == ROLE_IMAGE)
        return FAIL(error, "holds labels, not a scan");
    dicom_header *header = volume->header = g_new0(dicom_header, 1);
    header->file = g_steal_pointer(&file);
    g_autofree char *record = dicom_private_text(header->file);
    volume->record = record_from_text(record);
    return (is_structure_set(header->file) ? structure_set_read
                                           : segmentation_read)(volume, header->file, error);
}

static bool write_file(dicom_item *file, const volume_file *volume, const char *path,
                       output_set *outputs, GError **error) {
    if (!(is_structure_set(file) ? structure_set_update : segmentation_update)(file, volume, error))
        return false;
    dicom_renew(file);
    g_autofree char *record = record_to_text(volume->record);
    if (record)
        dicom_set_private_text(file, record);
    g_autoptr(GBytes) bytes = dicom_encode(file, error);
    if (bytes)
        outputs_add(outputs, path, bytes, NULL);
    return bytes != NULL;
}

static bool write_dicom(const volume_file *volume, const char *path, output_set *outputs,
                        GError **error) {
    if (series_of(volume))
        return series_write(volume, path, outputs, error);
    dicom_item *own =
        volume->format == &dicom_format ? ((dicom_header *)volume->header)->file : NULL;
    const bool wants_segmentation =
        has_ending(path, ".seg.dcm") ||
        (own && !is_structure_set(own) && !has_ending(path, ".rtstruct.dcm"));
    if (own && is_structure_set(own) != wants_segmentation) {
        g_autoptr(dicom_item) file = dicom_clone(own);
        return write_file(file, volume, path, outputs, error);
    }
    if (!series_of(volume->scan))
        return FAIL(error, "labels that are written as DICOM need a DICOM series as --image");
    g_autoptr(volume_file) apart = layers_separate(volume, &series_of(volume->scan)->grid, error);
    if (!apart)
        return false;
    g_autoptr(dicom_item) file = (wants_segmentation ? segmentation_new : structure_set_new)(apart);
    return write_file(file, apart, path, outputs, error);
}

static void free_header(void *data) {
    dicom_header *header = data;
    g_clear_pointer(&header->files, g_array_unref);
    g_clear_pointer(&header->slices, g_array_unref);
    g_clear_pointer(&header->file, dicom_close);
    g_free(header);
}

__attribute__((visibility("default"))) const dicom_plugin slicefill_plugin = {
    {.read = read_dicom, .write = write_dicom, .free_header = free_header}, export_folder_find};

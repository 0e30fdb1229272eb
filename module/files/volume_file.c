#include "files/volume_file.h"

#include "formats/dicom.h"
#include "formats/format.h"
#include "record/record.h"
#include "storage/folders.h"
#include "volume/layers.h"
#include "volume/regrid.h"

#include <string.h>

#define KNOWN_FORMATS                                                                              \
    "NIfTI (.nii, .nii.gz, .hdr), NRRD (.nrrd, .nhdr), MetaImage (.mha, .mhd) or DICOM (.dcm)"

typedef struct {
    const char *ending;
    const file_format *format;
} file_kind;

static const file_kind kinds[] = {
    {".nii", &nifti_format},     {".nii.gz", &nifti_format},  {".hdr", &nifti_format},
    {".hdr.gz", &nifti_format},  {".seg.nrrd", &nrrd_format}, {".nrrd", &nrrd_format},
    {".nhdr", &nrrd_format},     {".mha", &metaimage_format}, {".mhd", &metaimage_format},
    {".seg.dcm", &dicom_format}, {".dcm", &dicom_format},     {".gipl", &gipl_format},
    {".gipl.gz", &gipl_format},  {".mgh", &mgh_format},       {".mgz", &mgh_format},
};

static const file_kind *kind_of(const char *path) {
    for (size_t n = 0; n < G_N_ELEMENTS(kinds); n++)
        if (has_ending(path, kinds[n].ending))
            return &kinds[n];
    return NULL;
}

char *volume_stem(const char *path) {
    const file_kind *kind = kind_of(path);
    if (!kind)
        return NULL;
    char *name = g_path_get_basename(path);
    name[strlen(name) - strlen(kind->ending)] = '\0';
    return name;
}

/* Scanners and planning systems often give their files no ending. */
bool is_dicom(const char *path) {
    const file_kind *kind = kind_of(path);
    return kind ? kind->format == &dicom_format
                : g_file_test(path, G_FILE_TEST_IS_DIR) || has_dicom_mark(path);
}

/* Tried first, since each library has its own words for a missing or empty file. */
static bool check_file(const char *path, GError **error) {
    g_autoptr(GBytes) whole = payload_map(path, 0, error);
    return whole &&
           (kind_of(path) || is_dicom(path) || FAIL(error, "is not named as " KNOWN_FORMATS)) &&
           (g_bytes_get_size(whole) || FAIL(error, "is empty"));
}

static bool read_into(volume_file *volume, GError **error) {
    const char *path = volume->path;
    const bool is_folder =
        volume->role != ROLE_LABELS && is_dicom(path) && g_file_test(path, G_FILE_TEST_IS_DIR);
    if (!is_folder && !check_file(path, error))
        return false;
    volume->format = is_dicom(path) ? &dicom_format : kind_of(path)->format;
    if (!volume->format->read(volume, error))
        return false;
    if (!volume->record && volume->role != ROLE_IMAGE)
        volume->record = record_beside(path);
    return grid_is_usable(&volume->grid) || FAIL(error, "has no usable spacing or orientation");
}

bool volume_load(volume_file *volume, GError **error) {
    return read_into(volume, error) || BLAME(error, volume->path);
}

volume_file *volume_read(const char *path, volume_role role, GError **error) {
    g_autoptr(volume_file) volume = volume_new(path, role);
    return volume_load(volume, error) ? g_steal_pointer(&volume) : NULL;
}

volume_file *volume_new_bytes(const volume_file *like, const char *path, GError **error) {
    const file_kind *kind = kind_of(path);
    if (like->frames > 1 && (!kind || kind->format != &nifti_format)) {
        (void)FAIL(error, "%s: must be NIfTI, to hold %" PRId64 " %ss", path, like->frames,
                   volume_frame_noun(like));
        return NULL;
    }
    g_autoptr(volume_file) volume = volume_new(path, ROLE_IMAGE);
    volume->grid = like->grid;
    volume->generated = like->generated;
    volume->frames = like->frames;
    volume->voxels = voxels_allocate_zeros(volume_byte_count(volume), error);
    return volume->voxels && volume_check_writable(volume, path, error) ? g_steal_pointer(&volume)
                                                                        : NULL;
}

bool is_folder_name(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return g_file_test(path, G_FILE_TEST_EXISTS)
               ? g_file_test(path, G_FILE_TEST_IS_DIR)
               : *path && (!strchr(name, '.') || G_IS_DIR_SEPARATOR(path[strlen(path) - 1]));
}

static bool is_series(const volume_file *volume) {
    return volume->format == &dicom_format && volume->role == ROLE_IMAGE;
}

static bool check_series_writable(const volume_file *scan, const char *path, GError **error) {
    if (!is_folder_name(path))
        return FAIL(error, "a series has a file for each slice, so name a folder for it");
    if (!g_str_equal(scan->modality, "CT") && !g_str_equal(scan->modality, "MR"))
        return FAIL(error, "only CT and MR are written as DICOM, and the scan is %s",
                    scan->modality);
    g_autoptr(GPtrArray) entries = folder_entries(path, NULL);
    for (guint n = 0; entries && n < entries->len; n++) {
        g_autofree char *name = g_path_get_basename(entries->pdata[n]);
        if (!g_str_has_prefix(name, SERIES_FILE_START))
            return FAIL(error, "holds other files, such as %s; name a new or empty folder", name);
    }
    return true;
}

/* A DICOM input's output need not have an ending either. */
static const file_format *format_to_write(const volume_file *volume, const char *path) {
    const file_kind *kind = kind_of(path);
    if (is_series(volume) && is_folder_name(path))
        return &dicom_format;
    return kind ? kind->format : is_same_file(path, volume->path) ? volume->format : NULL;
}

bool volume_check_writable(const volume_file *volume, const char *path, GError **error) {
    const file_format *format = format_to_write(volume, path);
    if (!format || !format->write)
        return FAIL(error, "%s: is not named as " KNOWN_FORMATS, path);
    if (format == &dicom_format && is_series(volume))
        return check_series_writable(volume, path, error) || BLAME(error, path);
    /* The other formats write frames only under the header that they were read with. */
    const bool needs_header = volume->frames > 1 && !volume->is_layered && format != &nifti_format;
    if (needs_header && volume->is_regridded)
        return FAIL(error,
                    "%s: must be NIfTI, to hold the %" PRId64 " frames of %s on another grid", path,
                    volume->frames, volume->path);
    if (needs_header && format != volume->format)
        return FAIL(error, "%s: must be NIfTI or in the format of %s, which has %" PRId64 " frames",
                    path, volume->path, volume->frames);
    return true;
}

bool volume_loses_names(const volume_file *volume, const char *path) {
    const file_format *format = format_to_write(volume, path);
    return volume->names->len && format != volume->format && format != &nrrd_format &&
           format != &dicom_format;
}

/* Only DICOM holds uneven slices. ITK takes leaning ones in NIfTI for square ones. */
bool volume_fit_to_format(volume_file *volume, const char *path, GError **error) {
    const file_format *format = format_to_write(volume, path);
    const bool must_be_even = format && format != &dicom_format && volume->grid.slice_places;
    const bool must_be_square = format == &nifti_format && !volume_header_for(volume, format) &&
                                !grid_has_two_forms(&volume->grid) && grid_leans(&volume->grid);
    if (must_be_even || must_be_square) /* whose slices are no longer those of the record */
        json_decref(g_steal_pointer(&volume->record));
    return (!must_be_even || volume_make_even(volume, error)) &&
           (!must_be_square || volume_make_square(volume, error));
}

static bool write_with_record(const file_format *format, volume_file copy, const char *path,
                              output_set *outputs, GError **error) {
    g_bytes_ref(copy.voxels);
    json_incref(copy.record);
    const bool done =
        volume_fit_to_format(&copy, path, error) && format->write(&copy, path, outputs, error);
    if (done && copy.record) {
        g_autofree char *beside = g_strconcat(path, RECORD_ENDING, NULL);
        g_autofree char *text = record_to_text(copy.record);
        outputs_add_text(outputs, beside, text);
    }
    json_decref(copy.record);
    g_bytes_unref(copy.voxels);
    return done;
}

/* A plain NRRD becomes a segmentation by its new name. */
static bool gains_segments(const volume_file *volume, const char *path) {
    return has_ending(path, ".seg.nrrd") && !has_ending(volume->path, ".seg.nrrd") &&
           !volume->names->len && volume->frames == 1;
}

bool volume_write(const volume_file *volume, const char *path, output_set *outputs,
                  GError **error) {
    if (!volume_check_writable(volume, path, error))
        return false;
    const file_format *format = format_to_write(volume, path);
    const bool holds_layers = format == &nrrd_format;
    const bool has_segments =
        volume->is_layered || has_ending(path, ".seg.nrrd") || (holds_layers && volume->names->len);
    g_autoptr(volume_file) packed = NULL;
    if (format != volume->format && format != &dicom_format && has_segments &&
        !(packed = layers_pack(volume, holds_layers, error)))
        return BLAME(error, path);
    if (!packed && gains_segments(volume, path)) /* with too many labels, it stays plain */
        packed = layers_pack(volume, holds_layers, NULL);
    return write_with_record(format, packed ? *packed : *volume, path, outputs, error) ||
           BLAME(error, path);
}

void volume_protect(const volume_file *volume, output_set *outputs) {
    if (volume) {
        outputs_protect(outputs, volume->path);
        outputs_protect(outputs, volume->voxel_path);
        for (guint n = 0; n < volume->other_paths->len; n++)
            outputs_protect(outputs, volume->other_paths->pdata[n]);
    }
}

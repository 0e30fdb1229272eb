#include "files/format.h"
#include "files/layers.h"
#include "files/record.h"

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

bool has_ending(const char *path, const char *ending) {
    size_t length = strlen(path), wanted = strlen(ending);
    return length >= wanted && !g_ascii_strcasecmp(path + length - wanted, ending);
}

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

GBytes *read_unpacked(const char *path, size_t least, GError **error) {
    g_autoptr(GBytes) file = payload_map(path, 0, error);
    if (!file)
        return NULL;
    /* A plain .img has no header, so its first voxels may look like gzip's mark. */
    bool is_packed = payload_is_gzip(file) && !has_ending(path, ".img");
    return payload_unpack(file, is_packed ? PACKING_GZIP : PACKING_NONE, least, error);
}

bool volume_set_shape(volume_file *volume, int dimensions, const int64_t *sizes, GError **error) {
    if (dimensions < 3)
        return FAIL(error, "is %dD; a volume needs three dimensions", dimensions);
    for (int axis = 0; axis < dimensions; axis++) {
        if (sizes[axis] < 1 || sizes[axis] > SLICEFILL_MAX_SIZE)
            return FAIL(error, "claims %" PRId64 " voxels along an axis; it must have 1 to %d",
                        sizes[axis], SLICEFILL_MAX_SIZE);
        if (axis > 3 && sizes[axis] > 1)
            return FAIL(error, "has %" PRId64 " components in each voxel; it must have one",
                        sizes[axis]);
    }
    memcpy(volume->grid.size, sizes, sizeof volume->grid.size);
    volume->frames = dimensions > 3 ? sizes[3] : 1;
    /* Keeps later arithmetic on byte counts from wrapping. */
    return sizes[0] * sizes[1] * sizes[2] * volume->frames < (INT64_C(1) << 48) ||
           FAIL(error, "claims more voxels than any memory holds");
}

bool volume_set_type(volume_file *volume, const int codes[SLICEFILL_FLOAT64 + 1], int code,
                     GError **error) {
    for (volume->type = 0; volume->type <= SLICEFILL_FLOAT64; volume->type++)
        if (codes[volume->type] == code)
            return true;
    return FAIL(error, "its voxels are not plain numbers (type code %d)", code);
}

size_t volume_byte_count(const volume_file *volume) {
    const int64_t *size = volume->grid.size;
    return size[0] * size[1] * size[2] * volume->frames * slicefill_type_size(volume->type);
}

bool volume_set_voxels(volume_file *volume, GBytes *plain, size_t start, bool is_swapped,
                       GError **error) {
    const size_t bytes = volume_byte_count(volume), voxel = slicefill_type_size(volume->type);
    const char *first = (const char *)voxels_in(plain) + start;
    if ((uintptr_t)first % voxel == 0)
        volume->voxels = g_bytes_new_from_bytes(plain, start, bytes);
    else if ((volume->voxels = voxels_allocate(bytes, error)))
        memcpy(voxels_in(volume->voxels), first, bytes);
    if (volume->voxels && is_swapped && voxel > 1)
        nifti_swap_Nbytes((int64_t)(bytes / voxel), (int)voxel, voxels_in(volume->voxels));
    return volume->voxels != NULL;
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
    const bool is_series =
        volume->role != ROLE_LABELS && is_dicom(path) && g_file_test(path, G_FILE_TEST_IS_DIR);
    if (!is_series && !check_file(path, error))
        return false;
    volume->format = is_dicom(path) ? &dicom_format : kind_of(path)->format;
    if (!volume->format->read(volume, error))
        return false;
    if (!volume->record && volume->role != ROLE_IMAGE)
        volume->record = record_beside(path);
    return grid_is_usable(&volume->grid) || FAIL(error, "has no usable spacing or orientation");
}

static void clear_name(void *name) {
    g_free(((named_label *)name)->name);
    g_free(((named_label *)name)->warning);
}

volume_file *volume_new(const char *path, volume_role role) {
    volume_file *volume = g_new0(volume_file, 1);
    volume->path = g_strdup(path);
    volume->other_paths = g_ptr_array_new_with_free_func(g_free);
    volume->role = role;
    volume->frames = 1;
    volume->grid.to_lps.m[3][3] = 1;
    volume->names = g_array_new(FALSE, FALSE, sizeof(named_label));
    g_array_set_clear_func(volume->names, clear_name);
    return volume;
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

void volume_make_denser(volume_file *volume, int axis, int factor) {
    volume->grid.size[axis] = factor * (volume->grid.size[axis] - 1) + 1;
    for (int row = 0; row < 3; row++)
        volume->grid.to_lps.m[row][axis] /= factor;
    if (factor > 1)
        volume->generated = (generated_slices){axis, MAX(volume->generated.step, 1) * factor};
}

int volume_denser_by(const volume_file *volume, int64_t size_as_read) {
    const int64_t size = volume->grid.size[volume->generated.axis];
    return size_as_read > 1 ? (int)((size - 1) / (size_as_read - 1)) : 1;
}

void volume_forget_header(volume_file *volume) {
    if (volume->header)
        volume->format->free_header(g_steal_pointer(&volume->header));
    volume->format = NULL;
}

void volume_free(volume_file *volume) {
    volume_forget_header(volume);
    json_decref(volume->record);
    json_decref(volume->earlier_record);
    g_ptr_array_unref(volume->other_paths);
    g_free(volume->path);
    g_free(volume->voxel_path);
    g_bytes_unref(volume->voxels);
    g_array_unref(volume->names);
    g_free(volume);
}

/* A DICOM input's output need not have an ending either. */
static const file_format *format_to_write(const volume_file *volume, const char *path) {
    const file_kind *kind = kind_of(path);
    return kind ? kind->format : is_same_file(path, volume->path) ? volume->format : NULL;
}

bool volume_check_writable(const volume_file *volume, const char *path, GError **error) {
    const file_format *format = format_to_write(volume, path);
    if (!format || !format->write)
        return FAIL(error, "%s: is not named as " KNOWN_FORMATS, path);
    if (volume->frames > 1 && !volume->is_layered && format != volume->format &&
        format != &nifti_format)
        return FAIL(error, "%s: must be NIfTI or in the format of %s, which has %" PRId64 " frames",
                    path, volume->path, volume->frames);
    return true;
}

bool volume_loses_names(const volume_file *volume, const char *path) {
    const file_format *format = format_to_write(volume, path);
    return volume->names->len && format != volume->format && format != &nrrd_format &&
           format != &dicom_format;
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
    if (!format->write(packed ? packed : volume, path, outputs, error))
        return BLAME(error, path);
    if (volume->record) {
        g_autofree char *beside = g_strconcat(path, RECORD_ENDING, NULL);
        g_autofree char *text = record_to_text(volume->record);
        outputs_add_text(outputs, beside, text);
    }
    return true;
}

void volume_protect(const volume_file *volume, output_set *outputs) {
    if (volume) {
        outputs_protect(outputs, volume->path);
        outputs_protect(outputs, volume->voxel_path);
        for (guint n = 0; n < volume->other_paths->len; n++)
            outputs_protect(outputs, volume->other_paths->pdata[n]);
    }
}

slicefill_volume volume_frame(const volume_file *volume, int frame) {
    const int64_t *size = volume->grid.size;
    slicefill_volume view =
        slicefill_volume_dense(voxels_in(volume->voxels), volume->type, size[0], size[1], size[2]);
    view.data = (char *)view.data +
                frame * (volume->is_interleaved ? view.stride[0] : view.stride[2] * size[2]);
    for (int axis = 0; axis < 3 && volume->is_interleaved; axis++)
        view.stride[axis] *= volume->frames;
    return view;
}

const char *volume_label_name(const volume_file *volume, int frame, int64_t label) {
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (is_named_in(named, frame) && named->label == label)
            return named->name;
    }
    return NULL;
}

char *volume_describe_label(const volume_file *volume, int frame, int64_t label) {
    const char *name = volume_label_name(volume, frame, label);
    if (name && volume->frames > 1 && !volume->is_layered)
        return g_strdup_printf("label %" PRId64 " (%s, frame %d)", label, name, frame);
    if (name)
        return g_strdup_printf("label %" PRId64 " (%s)", label, name);
    if (volume->frames > 1)
        return g_strdup_printf("label %" PRId64 " (%s %d)", label, volume_frame_noun(volume),
                               frame);
    return g_strdup_printf("label %" PRId64, label);
}

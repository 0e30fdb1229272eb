/* NIfTI-1, NIfTI-2 and Analyze, as one file or as a .hdr and .img pair. nifticlib interprets the
 * header, but never gets a file name: asked for a.nii.gz, it may open a.nii. */
#include "formats/format.h"
#include "volume/regrid.h"

#include <float.h>
#include <string.h>

typedef struct {
    int version; /* 0 is Analyze */
    bool is_swapped;
    union {
        nifti_1_header one;
        nifti_2_header two;
    } fields;           /* in this machine's byte order */
    GBytes *extensions; /* all that follows the fields, as stored */
    GBytes *whole;      /* the unpacked .nii, if the volume's voxels are those in it */
    slicefill_type stored_type;
    double slope, intercept; /* a slope of 0 means that the values are not scaled */
} nifti_header;

#define FIELD(header, name)                                                                        \
    ((header)->version == 2 ? (header)->fields.two.name : (header)->fields.one.name)

static const int type_codes[] = {DT_UINT8, DT_INT8,   DT_UINT16, DT_INT16,   DT_UINT32,
                                 DT_INT32, DT_UINT64, DT_INT64,  DT_FLOAT32, DT_FLOAT64};
enum { EXTENDER_BYTES = 4, CHUNK = 4096 };

static size_t field_bytes(const nifti_header *header) {
    return header->version == 2 ? sizeof(nifti_2_header) : sizeof(nifti_1_header);
}

static void free_header(void *header) {
    g_bytes_unref(((nifti_header *)header)->extensions);
    g_bytes_unref(((nifti_header *)header)->whole);
    g_free(header);
}

static bool is_pair(const char *path) {
    return has_ending(path, ".hdr") || has_ending(path, ".hdr.gz");
}

/* A.HDR.gz goes with A.IMG.gz. */
static char *voxel_path_of(const char *path) {
    char *other = g_strdup(path);
    char *ending = other + strlen(other) - strlen(has_ending(path, ".gz") ? "hdr.gz" : "hdr");
    for (int n = 0; n < 3; n++)
        ending[n] = (g_ascii_isupper(ending[n]) ? "IMG" : "img")[n];
    return other;
}

/* ---- Reading ---- */

static bool read_fields(const char *path, nifti_header *header, GError **error) {
    znzFile file = znzopen(path, "rb", 1); /* reads plain files too */
    size_t count = file ? znzread(&header->fields, 1, sizeof header->fields, file) : 0;
    if (file)
        znzclose(file);
    if (count > sizeof header->fields || count < sizeof(nifti_1_header)) /* an error gives -1 */
        return FAIL(error, "is truncated, or is not a NIfTI file: it has no whole header");
    header->version = nifti_header_version((const char *)&header->fields, count);
    if (header->version < 0)
        return FAIL(error, "is not a NIfTI file");
    if (count < field_bytes(header))
        return FAIL(error, "is truncated in its header");
    header->is_swapped = (size_t)header->fields.one.sizeof_hdr != field_bytes(header);
    if (header->is_swapped)
        swap_nifti_header(&header->fields, header->version);
    return true;
}

/* ITK takes the sform only if that is square and says that it is the scanner's. */
static void keep_qform(voxel_grid *grid, const nifti_image *image, double mm) {
    voxel_grid second = *grid;
    second.to_lps = grid->second_to_lps = affine_scale(image->qto_xyz, (double[]){-mm, -mm, mm});
    if (image->qform_code <= 0)
        grid->second = SECOND_NO_QFORM;
    else if (grid_is_usable(&second) && !grid_equals(&second, grid))
        grid->second = image->sform_code == NIFTI_XFORM_SCANNER_ANAT && !grid_leans(grid)
                           ? SECOND_SPARE_QFORM
                           : SECOND_QFORM;
}

static bool interpret_fields(volume_file *volume, nifti_header *header, GError **error) {
    /* Checked here, because nifticlib prints what it objects to whatever its debug level. */
    int64_t dimensions = FIELD(header, dim[0]), sizes[7];
    if (dimensions < 1 || dimensions > 7)
        return FAIL(error, "is damaged: it claims %" PRId64 " dimensions", dimensions);
    for (int axis = 0; axis < dimensions; axis++)
        sizes[axis] = MAX(FIELD(header, dim[axis + 1]), axis > 2); /* spare axes may say 0 */
    if (FIELD(header, datatype) == DT_RGB24 || FIELD(header, datatype) == DT_RGBA32 ||
        FIELD(header, intent_code) == NIFTI_INTENT_RGB_VECTOR ||
        FIELD(header, intent_code) == NIFTI_INTENT_RGBA_VECTOR)
        return FAIL(error, IS_IN_COLOUR);
    if (!volume_set_shape(volume, (int)dimensions, sizes, error) ||
        !volume_set_type(volume, type_codes, FIELD(header, datatype), error))
        return false;
    nifti_image *image = header->version == 2 ? nifti_convert_n2hdr2nim(header->fields.two, NULL)
                                              : nifti_convert_n1hdr2nim(header->fields.one, NULL);
    if (!image)
        return FAIL(error, "has a damaged header");
    const double mm = image->xyz_units == NIFTI_UNITS_METER    ? 1e3
                      : image->xyz_units == NIFTI_UNITS_MICRON ? 1e-3
                                                               : 1;
    /* Some writers set the sform's code and leave its matrix at zero. */
    const bool has_sform =
        image->sform_code > 0 && grid_is_usable(&(voxel_grid){.to_lps = image->sto_xyz});
    volume->grid.is_placed = has_sform || image->qform_code > 0;
    /* With neither form, the axes are taken as LPS, as ITK takes them. */
    const double across = volume->grid.is_placed ? -mm : mm;
    volume->grid.to_lps =
        affine_scale(has_sform ? image->sto_xyz : image->qto_xyz, (double[]){across, across, mm});
    if (has_sform)
        keep_qform(&volume->grid, image, mm);
    volume->generated = generated_from_text(image->descrip);
    header->stored_type = volume->type;
    header->slope = image->scl_slope == 1 && image->scl_inter == 0 ? 0 : image->scl_slope;
    header->intercept = image->scl_inter;
    nifti_image_free(image);
    return true;
}

/* A writer that scales labels into integers stores the nearest step, so 1 may read as 1.00002. */
static double scaled_label(const nifti_header *header, double stored) {
    double value = stored * header->slope + header->intercept;
    double allowed = MIN(fabs(header->slope) / 2 + 1e-6, 0.05);
    return fabs(value - rint(value)) <= allowed ? rint(value) : value;
}

static double scaled_intensity(const nifti_header *header, double stored) {
    return stored * header->slope + header->intercept;
}

static double stored_label(const nifti_header *header, double value) {
    double stored = (value - header->intercept) / header->slope;
    return header->stored_type < SLICEFILL_FLOAT32 ? rint(stored) : stored;
}

static void convert(const volume_file *volume, double (*change)(const nifti_header *, double),
                    slicefill_type type, char *converted) {
    const size_t from = slicefill_type_size(volume->type), to = slicefill_type_size(type);
    const size_t count = volume_byte_count(volume) / from;
    for (size_t start = 0; start < count; start += CHUNK) {
        double values[CHUNK];
        size_t length = MIN(count - start, CHUNK);
        voxels_get((const char *)voxels_in(volume->voxels) + start * from, volume->type,
                   (int64_t)from, length, values);
        for (size_t n = 0; n < length; n++)
            values[n] = change(volume->header, values[n]);
        voxels_put(converted + start * to, type, length, values);
    }
}

/* Whether every voxel is a whole number but for the rounding of storing it. Taking that rounding
 * back moves no value by more than half a stored step, so it does a scan no harm. */
static bool holds_scaled_labels(const volume_file *volume) {
    const nifti_header *header = volume->header;
    const double half_step = volume->type < SLICEFILL_FLOAT32 ? fabs(header->slope) / 2 : 0;
    const size_t voxel = slicefill_type_size(volume->type), bytes = volume_byte_count(volume);
    const char *first = voxels_in(volume->voxels);
    if (header->slope == rint(header->slope) && header->intercept == rint(header->intercept))
        return false; /* such scaling rounds nothing */
    for (size_t at = 0; at < bytes; at += voxel) {
        const double stored = voxel_value(first + at, volume->type);
        const double label = scaled_label(header, stored);
        const double noise = FLT_EPSILON * (fabs(stored * header->slope) + fabs(header->intercept));
        if (label != rint(label) ||
            fabs(label - scaled_intensity(header, stored)) > half_step + noise)
            return false;
    }
    return true;
}

static bool apply_scaling(volume_file *volume, GError **error) {
    const size_t stored = slicefill_type_size(volume->type);
    const bool is_labels =
        volume->role == ROLE_LABELS || (volume->role == ROLE_EITHER && holds_scaled_labels(volume));
    const slicefill_type type =
        volume->role != ROLE_IMAGE && stored > 2 ? SLICEFILL_FLOAT64 : SLICEFILL_FLOAT32;
    GBytes *scaled =
        voxels_allocate(volume_byte_count(volume) / stored * slicefill_type_size(type), error);
    if (!scaled)
        return false;
    convert(volume, is_labels ? scaled_label : scaled_intensity, type, voxels_in(scaled));
    g_bytes_unref(volume->voxels);
    volume->voxels = scaled;
    volume->type = type;
    return true;
}

static GBytes *read_voxel_file(volume_file *volume, size_t least, GError **error) {
    volume->voxel_path = voxel_path_of(volume->path);
    GBytes *bytes = read_unpacked(volume->voxel_path, least, error);
    if (!bytes)
        g_prefix_error(error, "its voxel file %s: ", volume->voxel_path);
    return bytes;
}

static bool read_nifti(volume_file *volume, GError **error) {
    nifti_set_debug_level(0);
    nifti_header *header = volume->header = g_new0(nifti_header, 1);
    if (!read_fields(volume->path, header, error) || !interpret_fields(volume, header, error))
        return false;
    const bool pair = is_pair(volume->path);
    const size_t fields = field_bytes(header);
    if (!pair && (header->version == 0 || FIELD(header, magic[1]) != '+'))
        return FAIL(error, "is the header of a .hdr and .img pair, not a .nii file");
    const double offset = FIELD(header, vox_offset);
    if (!(offset >= 0 && offset < 0x1p40))
        return FAIL(error, "is damaged: its voxels start at byte %g", offset);
    /* The standard reads too small an offset as the least possible one. */
    const size_t start = MAX((size_t)offset, pair ? 0 : fields + EXTENDER_BYTES);
    const size_t end = start + volume_byte_count(volume);

    g_autoptr(GBytes) whole = read_unpacked(volume->path, pair ? fields : end, error);
    if (!whole)
        return false;
    header->extensions =
        g_bytes_new_from_bytes(whole, fields, (pair ? g_bytes_get_size(whole) : start) - fields);
    g_autoptr(GBytes) voxels = pair ? read_voxel_file(volume, end, error) : g_bytes_ref(whole);
    if (!voxels || !volume_set_voxels(volume, voxels, start, header->is_swapped, error))
        return false;
    if (header->slope != 0)
        return apply_scaling(volume, error);
    if (!pair && !header->is_swapped &&
        voxels_in(volume->voxels) == (char *)voxels_in(whole) + start)
        header->whole = g_bytes_new_from_bytes(whole, 0, end);
    return true;
}

/* ---- Writing ---- */

static void say_generated(nifti_header *header, const volume_file *volume) {
    g_autofree char *text = generated_to_text(volume->generated);
    if (text)
        strncpy(FIELD(header, descrip), text, sizeof header->fields.one.descrip - 1);
}

static int denser_by(const nifti_header *header, const volume_file *volume) {
    return volume_denser_by(volume, FIELD(header, dim[volume->generated.axis + 1]));
}

/* Each of the two forms keeps its own place. The order in which slices were taken is void. */
#define MAKE_DENSER(fields, axis, factor)                                                          \
    do {                                                                                           \
        (fields).dim[(axis) + 1] = (factor) * ((fields).dim[(axis) + 1] - 1) + 1;                  \
        (fields).pixdim[(axis) + 1] =                                                              \
            ((fields).pixdim[(axis) + 1] > 0 ? (fields).pixdim[(axis) + 1] : 1) / (factor);        \
        (fields).srow_x[axis] /= (factor);                                                         \
        (fields).srow_y[axis] /= (factor);                                                         \
        (fields).srow_z[axis] /= (factor);                                                         \
        (fields).slice_code = (fields).slice_start = (fields).slice_end = 0;                       \
    } while (false)

static nifti_header kept_header(nifti_header header, const volume_file *volume) {
    const int axis = volume->generated.axis, factor = denser_by(&header, volume);
    if (factor == 1)
        return header;
    if (header.version == 2)
        MAKE_DENSER(header.fields.two, axis, factor);
    else
        MAKE_DENSER(header.fields.one, axis, factor);
    say_generated(&header, volume);
    return header;
}

static nifti_header new_header(const volume_file *volume) {
    const int64_t *size = volume->grid.size;
    const int64_t dimensions[8] = {volume->frames > 1 ? 4 : 3, size[0], size[1], size[2],
                                   volume->frames};
    nifti_1_header *made = nifti_make_new_n1_header(dimensions, type_codes[volume->type]);
    nifti_header header = {.version = 1, .fields.one = *made, .stored_type = volume->type};
    free(made);

    nifti_1_header *fields = &header.fields.one;
    const voxel_grid *grid = &volume->grid;
    const nifti_dmat44 to_ras = affine_scale(grid->to_lps, (double[]){-1, -1, 1});
    /* What is made from a scan with two forms has both, and so lies on it in every program. */
    const nifti_dmat44 qform = grid_has_two_forms(grid)
                                   ? affine_scale(grid->second_to_lps, (double[]){-1, -1, 1})
                                   : to_ras;
    double quaternion[3], offset[3], spacing[3], handedness;
    nifti_dmat44_to_quatern(qform, &quaternion[0], &quaternion[1], &quaternion[2], &offset[0],
                            &offset[1], &offset[2], &spacing[0], &spacing[1], &spacing[2],
                            &handedness);
    float *rows[] = {fields->srow_x, fields->srow_y, fields->srow_z};
    float *turns[] = {&fields->quatern_b, &fields->quatern_c, &fields->quatern_d};
    float *offsets[] = {&fields->qoffset_x, &fields->qoffset_y, &fields->qoffset_z};
    for (int n = 0; n < 3; n++) {
        for (int column = 0; column < 4; column++)
            rows[n][column] = (float)to_ras.m[n][column];
        *turns[n] = (float)quaternion[n];
        *offsets[n] = (float)offset[n];
        fields->pixdim[n + 1] = (float)spacing[n];
    }
    for (int64_t axis = dimensions[0] + 1; axis < 8; axis++)
        fields->dim[axis] = 1;
    fields->pixdim[0] = (float)handedness;
    fields->qform_code = NIFTI_XFORM_SCANNER_ANAT;
    fields->sform_code =
        grid->second == SECOND_QFORM ? NIFTI_XFORM_ALIGNED_ANAT : NIFTI_XFORM_SCANNER_ANAT;
    fields->xyzt_units = NIFTI_UNITS_MM;
    fields->scl_slope = 1;
    say_generated(&header, volume);
    return header;
}

/* The fields and extensions as stored, changed only to say where the voxels are. */
static GBytes *encode_header(nifti_header header, bool pair) {
    const size_t fields = field_bytes(&header);
    const size_t extensions = header.extensions ? g_bytes_get_size(header.extensions) : 0;
    const size_t size = fields + MAX(extensions, pair ? 0 : EXTENDER_BYTES);
    if (header.version == 2) {
        header.fields.two.magic[1] = pair ? 'i' : '+';
        header.fields.two.vox_offset = pair ? 0 : (int64_t)size;
    } else {
        if (header.version == 1)
            header.fields.one.magic[1] = pair ? 'i' : '+';
        header.fields.one.vox_offset = pair ? 0 : (float)size;
    }
    if (header.is_swapped)
        swap_nifti_header(&header.fields, header.version);
    char *bytes = g_malloc0(size);
    memcpy(bytes, &header.fields, fields);
    if (extensions)
        memcpy(bytes + fields, voxels_in(header.extensions), extensions);
    return g_bytes_new_take(bytes, size);
}

/* `head`, then the voxels as stored. It is one buffer, because libdeflate takes no other. */
static GBytes *encode_voxels(const volume_file *volume, const nifti_header *header, GBytes *head,
                             GError **error) {
    const size_t count = volume_byte_count(volume) / slicefill_type_size(volume->type);
    const size_t voxel = slicefill_type_size(header->stored_type);
    const size_t start = head ? g_bytes_get_size(head) : 0, padding = -start % voxel;
    g_autoptr(GBytes) all = voxels_allocate(padding + start + count * voxel, error);
    if (!all)
        return NULL;
    char *voxels = (char *)voxels_in(all) + padding + start;
    if (head)
        memcpy(voxels - start, voxels_in(head), start);
    if (header->slope != 0)
        convert(volume, stored_label, header->stored_type, voxels);
    else
        memcpy(voxels, voxels_in(volume->voxels), count * voxel);
    if (header->is_swapped && voxel > 1)
        nifti_swap_Nbytes((int64_t)count, (int)voxel, voxels);
    return g_bytes_new_from_bytes(all, padding, start + count * voxel);
}

static bool add_file(output_set *outputs, const char *path, GBytes *plain, GError **error) {
    g_autoptr(GBytes) packed =
        payload_pack(plain, has_ending(path, ".gz") ? PACKING_GZIP : PACKING_NONE, error);
    if (packed)
        outputs_add(outputs, path, packed, NULL);
    return packed != NULL;
}

static bool write_nifti(const volume_file *volume, const char *path, output_set *outputs,
                        GError **error) {
    const bool pair = is_pair(path);
    const nifti_header *own = volume_header_for(volume, &nifti_format);
    if (own && own->whole && !pair && denser_by(own, volume) == 1)
        return add_file(outputs, path, own->whole, error);
    const bool is_kept = own && (own->version > 0 || (pair && denser_by(own, volume) == 1));
    const nifti_header header = is_kept ? kept_header(*own, volume) : new_header(volume);
    g_autoptr(GBytes) head = encode_header(header, pair);
    g_autoptr(GBytes) body = encode_voxels(volume, &header, pair ? NULL : head, error);
    g_autofree char *voxel_path = pair ? voxel_path_of(path) : g_strdup(path);
    return body && add_file(outputs, voxel_path, body, error) &&
           (!pair || add_file(outputs, path, head, error));
}

const file_format nifti_format = {
    .read = read_nifti, .write = write_nifti, .free_header = free_header};

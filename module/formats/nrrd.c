/* NRRD, through ITK's NrrdIO. itk::NrrdImageIO, which wraps that library, would rewrite the space
 * as LPS and a segmentation's layers as vectors. */
#include "formats/bzip2.h"
#include "formats/format.h"
#include "formats/segment_tags.h"
#include "formats/segments.h"
#include "record/record.h"
#include "support/text.h"

#include <errno.h>
#include <string.h>

#define RECORD_KEY "slicefill_record"

typedef struct {
    Nrrd *fields; /* without data */
    bool is_raw;
} nrrd_header;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nrrd, nrrdNix)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NrrdIoState, nrrdIoStateNix)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static const int type_codes[] = {nrrdTypeUChar, nrrdTypeChar,  nrrdTypeUShort, nrrdTypeShort,
                                 nrrdTypeUInt,  nrrdTypeInt,   nrrdTypeULLong, nrrdTypeLLong,
                                 nrrdTypeFloat, nrrdTypeDouble};

static GMutex library_lock; /* NrrdIO keeps its errors in globals */

static void free_header(void *header) {
    nrrdNix(((nrrd_header *)header)->fields);
    g_free(header);
}

/* NrrdIO gives a line for each function on its stack: "[nrrd] name: words". The last has the cause.
 */
static bool library_failure(const char *what, GError **error) {
    g_autofree char *lines = g_strchomp(biffGetDone(NRRD));
    const char *last = strrchr(lines, '\n'), *cause = strstr(last ? last : lines, ": ");
    return FAIL(error, "%s%s", what, cause ? cause : "");
}

/* From `copy` unless that is NULL. */
static bool load(Nrrd *nrrd, const char *path, FILE *copy, NrrdIoState *state, GError **error) {
    g_mutex_lock(&library_lock);
    nrrdStateVerboseIO = 0;
    bool loaded = !(copy ? nrrdRead(nrrd, copy, state) : nrrdLoad(nrrd, path, state)) ||
                  library_failure("is truncated, damaged or not a supported NRRD file", error);
    g_mutex_unlock(&library_lock);
    return loaded;
}

static bool is_spatial(const Nrrd *nrrd, unsigned axis) {
    int kind = nrrd->axis[axis].kind;
    return nrrd->spaceDim ? AIR_EXISTS(nrrd->axis[axis].spaceDirection[0])
                          : kind == nrrdKindUnknown || nrrdKindIsDomain(kind);
}

static bool read_shape(volume_file *volume, const Nrrd *nrrd, GError **error) {
    volume->is_layered = volume->is_interleaved = !is_spatial(nrrd, 0);
    const unsigned first = volume->is_layered;
    int64_t sizes[NRRD_DIM_MAX];
    for (unsigned n = 0; n < nrrd->dim; n++) {
        if (n < 3 && n < nrrd->dim - first && !is_spatial(nrrd, first + n))
            return FAIL(error, "its three spatial axes do not follow each other");
        sizes[n] = (int64_t)nrrd->axis[(first + n) % nrrd->dim].size;
    }
    if (volume->is_layered && nrrd->dim > 4)
        return FAIL(error, "has %u dimensions; it must have 3 or 4", nrrd->dim);
    return volume_set_shape(volume, (int)(nrrd->dim > 3 ? nrrd->dim : nrrd->dim - first), sizes,
                            error);
}

static double mm_in(const char *unit) {
    static const struct {
        const char *unit;
        double mm;
    } units[] = {{"m", 1e3},       {"cm", 10},        {"um", 1e-3}, {"µm", 1e-3},
                 {"micron", 1e-3}, {"microns", 1e-3}, {"nm", 1e-6}};
    for (size_t n = 0; n < G_N_ELEMENTS(units); n++)
        if (!g_strcmp0(unit, units[n].unit))
            return units[n].mm;
    return 1;
}

static void read_grid(volume_file *volume, const Nrrd *nrrd) {
    const NrrdAxisInfo *axes = nrrd->axis + volume->is_layered;
    double(*m)[4] = volume->grid.to_lps.m;
    double factors[3];
    volume->grid.is_placed = nrrd->spaceDim > 0;
    for (int row = 0; row < 3; row++) {
        if (volume->grid.is_placed) {
            for (int axis = 0; axis < 3; axis++)
                m[row][axis] = axes[axis].spaceDirection[row];
            m[row][3] = AIR_EXISTS(nrrd->spaceOrigin[row]) ? nrrd->spaceOrigin[row] : 0;
        } else {
            m[row][row] = AIR_EXISTS(axes[row].spacing) ? axes[row].spacing : 1;
        }
        factors[row] = mm_in(volume->grid.is_placed ? nrrd->spaceUnits[row] : axes[row].units);
    }
    const bool is_ras = nrrd->space == nrrdSpaceRightAnteriorSuperior ||
                        nrrd->space == nrrdSpaceRightAnteriorSuperiorTime;
    const bool is_las = nrrd->space == nrrdSpaceLeftAnteriorSuperior ||
                        nrrd->space == nrrdSpaceLeftAnteriorSuperiorTime;
    volume->grid.second_to_lps = affine_scale(
        volume->grid.to_lps, (double[]){is_ras ? -1 : 1, is_ras || is_las ? -1 : 1, 1});
    volume->grid.to_lps = affine_scale(volume->grid.second_to_lps, factors);
    if (factors[0] != 1 || factors[1] != 1 || factors[2] != 1) /* ITK passes over units */
        volume->grid.second = SECOND_SIMPLIFIED;
}

/* For text, and other rare ways to store voxels. */
static bool read_voxels_slowly(volume_file *volume, GError **error) {
    g_autoptr(Nrrd) nrrd = nrrdNew();
    bool loaded = load(nrrd, volume->path, NULL, NULL, error);
    volume->voxels = g_bytes_new_with_free_func(nrrd->data, loaded ? volume_byte_count(volume) : 0,
                                                free, nrrd->data);
    return loaded;
}

static bool read_voxels(volume_file *volume, const NrrdIoState *state, GError **error) {
    if (!state->dataFile || state->dataFNFormat)
        return FAIL(error, "keeps its voxels in a series of files, which is not supported");
    if (state->dataFNArr->len)
        volume->voxel_path = g_path_is_absolute(state->dataFN[0])
                                 ? g_strdup(state->dataFN[0])
                                 : g_build_filename(state->path, state->dataFN[0], NULL);
    const bool is_gzip = state->encoding == nrrdEncodingGzip;
    if (is_gzip ? state->byteSkip != 0 : state->encoding != nrrdEncodingRaw)
        return read_voxels_slowly(volume, error);
    g_autoptr(GBytes) rest =
        payload_map_open_file(fileno(state->dataFile), ftello(state->dataFile), error);
    if (!rest)
        return false;
    g_autoptr(GBytes) plain = payload_unpack(rest, is_gzip ? PACKING_GZIP : PACKING_NONE,
                                             volume_byte_count(volume), error);
    const bool is_swapped = state->endian != airEndianUnknown && state->endian != airMyEndian();
    return plain && volume_set_voxels(volume, plain, 0, is_swapped, error);
}

/* Our own key, and those under which ITK carries a NIfTI file's `descrip` over. */
static const char *const generated_keys[] = {GENERATED_KEY, "ITK_FileNotes", "descrip", NULL};

static generated_slices generated_under(const Nrrd *nrrd, const char *key) {
    g_autofree char *text = nrrdKeyValueGet(nrrd, key);
    return generated_from_text(text);
}

static generated_slices find_generated(const Nrrd *nrrd) {
    generated_slices found = {0};
    for (const char *const *key = generated_keys; *key && !found.step; key++)
        found = generated_under(nrrd, *key);
    return found;
}

static bool say_generated(Nrrd *nrrd, const char *text) {
    for (const char *const *key = generated_keys; *key; key++)
        if ((key == generated_keys || generated_under(nrrd, *key).step) &&
            nrrdKeyValueAdd(nrrd, *key, text))
            return false;
    return true;
}

static bool read_from(FILE *copy, volume_file *volume, GError **error) {
    nrrd_header *header = volume->header = g_new0(nrrd_header, 1);
    const Nrrd *nrrd = header->fields = nrrdNew();
    g_autoptr(NrrdIoState) state = nrrdIoStateNew();
    state->skipData = state->keepNrrdDataFileOpen = AIR_TRUE;
    if (!load(header->fields, volume->path, copy, state, error))
        return false;
    G_GNUC_UNUSED g_autoptr(FILE) voxel_file = state->dataFile == copy ? NULL : state->dataFile;
    header->is_raw = state->encoding == nrrdEncodingRaw && !copy;
    if (!read_shape(volume, nrrd, error) || !volume_set_type(volume, type_codes, nrrd->type, error))
        return false;
    read_grid(volume, nrrd);
    segments_read(nrrd, volume);
    g_autofree char *record = nrrdKeyValueGet(nrrd, RECORD_KEY);
    volume->record = record_from_text(record);
    segment_tags_read(nrrd, volume);
    volume->generated = find_generated(nrrd);
    if (volume->is_layered && volume->frames > 1 && !volume->names->len &&
        nrrd->axis[0].kind != nrrdKindList)
        return refuse_components(volume->frames, error);
    return read_voxels(volume, state, error);
}

static bool read_nrrd(volume_file *volume, GError **error) {
    g_autoptr(FILE) plain = NULL;
    return bzip2_unpack_nrrd(volume->path, &plain, error) && read_from(plain, volume, error);
}

/* For an axis that was copied from the header as it was read. */
static void follow_grid(NrrdAxisInfo *axis, unsigned space_dimensions, const volume_file *volume) {
    const int factor = volume_denser_by(volume, (int64_t)axis->size);
    if (factor == 1)
        return;
    axis->size = volume->grid.size[volume->generated.axis];
    for (unsigned row = 0; row < space_dimensions; row++)
        axis->spaceDirection[row] /= factor;
    if (!space_dimensions)
        axis->spacing = (AIR_EXISTS(axis->spacing) ? axis->spacing : 1) / factor;
}

/* Gives `nrrd` the volume's voxels, which it does not own, and its fields. */
static bool describe(Nrrd *nrrd, const volume_file *volume, const nrrd_header *own) {
    const unsigned first = volume->is_interleaved;
    size_t sizes[NRRD_DIM_MAX] = {volume->frames};
    if (own)
        nrrdAxisInfoGet_nva(own->fields, nrrdAxisInfoSize, sizes);
    for (int axis = 0; axis < 3; axis++)
        sizes[first + axis] = volume->grid.size[axis];
    if (nrrdWrap_nva(nrrd, voxels_in(volume->voxels), type_codes[volume->type],
                     own ? own->fields->dim : first + 3, sizes))
        return false;
    if (own) {
        if (nrrdAxisInfoCopy(nrrd, own->fields, NULL, NRRD_AXIS_INFO_NONE) ||
            nrrdBasicInfoCopy(nrrd, own->fields, NRRD_BASIC_INFO_DATA_BIT))
            return false;
        follow_grid(&nrrd->axis[first + volume->generated.axis], nrrd->spaceDim, volume);
        segments_widen_extents(nrrd, volume);
        return true;
    }
    nrrdSpaceSet(nrrd, nrrdSpaceLeftPosteriorSuperior);
    nrrd->axis[0].kind = nrrdKindList;
    if (volume->format == &nrrd_format && volume->header) /* on another grid now */
        segments_carry_over(nrrd, ((const nrrd_header *)volume->header)->fields, volume);
    else
        segments_describe(nrrd, volume);
    segments_add_reference(nrrd, volume);
    for (int row = 0; row < 3; row++) {
        nrrd->spaceOrigin[row] = volume->grid.to_lps.m[row][3];
        nrrd->axis[first + row].kind = nrrdKindDomain;
        for (int axis = 0; axis < 3; axis++)
            nrrd->axis[first + axis].spaceDirection[row] = volume->grid.to_lps.m[row][axis];
    }
    return true;
}

static GBytes *encode_header(const volume_file *volume, const nrrd_header *own, NrrdIoState *state,
                             GError **error) {
    g_autoptr(Nrrd) nrrd = nrrdNew();
    FILE *stream = tmpfile();
    if (!stream) {
        (void)FAIL(error, "cannot be written, for want of a temporary file: %s", strerror(errno));
        return NULL;
    }
    g_autofree char *record = record_to_text(volume->record);
    g_autofree char *generated = generated_to_text(volume->generated);
    g_mutex_lock(&library_lock);
    const bool is_described = describe(nrrd, volume, own);
    segment_tags_write(nrrd, volume);
    bool done =
        (is_described && (!record || !nrrdKeyValueAdd(nrrd, RECORD_KEY, record)) &&
         (!generated || say_generated(nrrd, generated)) && !nrrdWrite(stream, nrrd, state)) ||
        library_failure("cannot be written as NRRD", error);
    g_mutex_unlock(&library_lock);
    g_autofree char *text = text_take_from(stream);
    done = done && (text || FAIL(error, "cannot be written: %s", strerror(errno)));
    return done ? g_bytes_new(text, strlen(text)) : NULL;
}

static bool write_nrrd(const volume_file *volume, const char *path, output_set *outputs,
                       GError **error) {
    const nrrd_header *own = volume_header_for(volume, &nrrd_format);
    const bool is_raw = own && own->is_raw;
    g_autoptr(NrrdIoState) state = nrrdIoStateNew();
    state->format = nrrdFormatNRRD;
    state->encoding = is_raw ? nrrdEncodingRaw : nrrdEncodingGzip;
    state->skipData = AIR_TRUE;
    state->detachedHeader = has_ending(path, ".nhdr");
    state->path = g_path_get_dirname(path);
    state->base = detached_stem(path);

    g_autoptr(GBytes) head = encode_header(volume, own, state, error);
    g_autoptr(GBytes) body =
        head ? payload_pack(volume->voxels, is_raw ? PACKING_NONE : PACKING_GZIP, error) : NULL;
    if (!body)
        return false;
    outputs_add(outputs, path, head, state->detachedHeader ? NULL : body);
    if (state->detachedHeader) {
        g_autofree char *voxel_path = g_build_filename(state->path, state->dataFN[0], NULL);
        outputs_add(outputs, voxel_path, body, NULL);
    }
    return true;
}

const file_format nrrd_format = {
    .read = read_nrrd, .write = write_nrrd, .free_header = free_header};

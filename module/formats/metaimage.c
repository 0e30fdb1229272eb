/* MetaImage. ITK's MetaIO interprets the header. Its lines are written back as they were, since
 * MetaIO's writer drops the fields that it does not know, and does not notice a full disk. */
#include "formats/format.h"
#include "formats/metaio.h"

#include <string.h>

typedef struct {
    char *lines; /* all but those on how the voxels are stored */
    bool is_compressed;
    int64_t size[3];
} metaimage_header;

static const char *const type_names[] = {
    "MET_UCHAR", "MET_CHAR",       "MET_USHORT",    "MET_SHORT", "MET_UINT",
    "MET_INT",   "MET_ULONG_LONG", "MET_LONG_LONG", "MET_FLOAT", "MET_DOUBLE"};

static void free_header(void *header) {
    g_free(((metaimage_header *)header)->lines);
    g_free(header);
}

static bool read_type(volume_file *volume, const char *name, GError **error) {
    if (g_str_equal(name, "MET_LONG") || g_str_equal(name, "MET_ULONG")) /* always four bytes */
        name = g_str_equal(name, "MET_LONG") ? "MET_INT" : "MET_UINT";
    for (volume->type = 0; volume->type < G_N_ELEMENTS(type_names); volume->type++)
        if (g_str_equal(name, type_names[volume->type]))
            return true;
    return FAIL(error, "its voxels are not plain numbers (%s)", name);
}

static char *lines_to_keep(GBytes *file, size_t header_bytes) {
    static const char *const storage[] = {"BinaryData", "CompressedData", "ElementByteOrderMSB",
                                          "HeaderSize", "ElementDataFile"};
    g_autofree char *text = g_strndup(voxels_in(file), MIN(header_bytes, g_bytes_get_size(file)));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GString *kept = g_string_new("");
    for (char **line = lines; *line; line++) {
        bool keep = *g_strstrip(*line) != '\0';
        for (size_t n = 0; n < G_N_ELEMENTS(storage); n++)
            keep &= !g_str_has_prefix(*line, storage[n]);
        if (keep)
            g_string_append_printf(kept, "%s\n", *line);
    }
    return g_string_free(kept, FALSE);
}

static bool read_voxels(volume_file *volume, const metaio_fields *fields, GError **error) {
    const char *name = fields->voxel_file;
    if (!fields->is_binary)
        return FAIL(error, "keeps its voxels as text, which is not supported");
    if (g_str_equal(name, "LIST") || g_str_has_prefix(name, "LIST ") || strchr(name, '%'))
        return FAIL(error, "keeps its voxels in a series of files, which is not supported");
    if (g_ascii_strcasecmp(name, "LOCAL")) {
        g_autofree char *folder = g_path_get_dirname(volume->path);
        volume->voxel_path =
            g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    }
    const int64_t start = fields->skip_bytes > 0 ? fields->skip_bytes
                          : volume->voxel_path   ? 0
                                                 : fields->header_bytes;
    const size_t bytes = volume_byte_count(volume);
    g_autoptr(GBytes) rest =
        payload_map(volume->voxel_path ? volume->voxel_path : volume->path, start, error);
    const packing how = !fields->is_compressed          ? PACKING_NONE
                        : rest && payload_is_gzip(rest) ? PACKING_GZIP
                                                        : PACKING_ZLIB;
    g_autoptr(GBytes) plain = rest ? payload_unpack(rest, how, bytes, error) : NULL;
    if (!plain && volume->voxel_path)
        g_prefix_error(error, "its voxel file %s: ", volume->voxel_path);
    return plain && volume_set_voxels(volume, plain,
                                      fields->skip_bytes < 0 ? g_bytes_get_size(plain) - bytes : 0,
                                      fields->is_swapped, error);
}

/* MetaIO copies these fields into arrays of fixed size without a check. */
static bool is_safe_to_parse(GBytes *file) {
    static const char overlong[] = "^\\s*NDims(?![ \\t]*=[ \\t]*[1-9]\\s)|^[^=\\n]{250}|"
                                   "^\\s*(Comment|Name|Object|AcquisitionDate).{250}";
    const char *text = voxels_in(file);
    const char *end = g_strstr_len(text, (gssize)g_bytes_get_size(file), "ElementDataFile");
    g_autofree char *header = end ? g_strndup(text, end - text) : NULL;
    return header && !g_regex_match_simple(overlong, header, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool read_metaimage(volume_file *volume, GError **error) {
    g_autoptr(GBytes) file = payload_map(volume->path, 0, error);
    if (!file)
        return false;
    static GMutex library_lock;
    metaio_fields fields = {0};
    g_mutex_lock(&library_lock);
    bool parsed = is_safe_to_parse(file) && metaio_read_fields(volume->path, &fields);
    g_mutex_unlock(&library_lock);
    if (!parsed)
        return FAIL(error, "is truncated, damaged or not a MetaImage file");
    if (fields.channels != 1)
        return refuse_components(fields.channels, error);
    if (!volume_set_shape(volume, fields.dimensions, fields.size, error) ||
        !read_type(volume, fields.type, error))
        return false;
    volume->grid.is_placed = true;
    for (int row = 0; row < 3; row++) {
        for (int axis = 0; axis < 3; axis++)
            volume->grid.to_lps.m[row][axis] = fields.step[axis][row];
        volume->grid.to_lps.m[row][3] = fields.origin[row];
    }
    metaimage_header *header = volume->header = g_new0(metaimage_header, 1);
    *header = (metaimage_header){lines_to_keep(file, fields.header_bytes),
                                 fields.is_compressed,
                                 {fields.size[0], fields.size[1], fields.size[2]}};
    volume->generated = generated_from_text(header->lines);
    return read_voxels(volume, &fields, error);
}

static void append_new_lines(GString *text, const volume_file *volume) {
    const voxel_grid *grid = &volume->grid;
    const double(*m)[4] = grid->to_lps.m;
    g_string_append(text, "ObjectType = Image\nNDims = 3\nTransformMatrix =");
    for (int axis = 0; axis < 3; axis++)
        for (int row = 0; row < 3; row++)
            g_string_append_printf(text, " %.17g", m[row][axis] / grid_spacing(grid, axis) + 0);
    g_string_append_printf(text,
                           "\nOffset = %.17g %.17g %.17g\nElementSpacing = %.17g %.17g %.17g\n"
                           "DimSize = %" PRId64 " %" PRId64 " %" PRId64 "\nElementType = %s\n",
                           m[0][3] + 0, m[1][3] + 0, m[2][3] + 0, grid_spacing(grid, 0),
                           grid_spacing(grid, 1), grid_spacing(grid, 2), grid->size[0],
                           grid->size[1], grid->size[2], type_names[volume->type]);
}

/* Replaces one number in the list that a key has, and returns false if there is no such key. */
static bool set_number(GString *text, const char *key, int index, double number) {
    g_autofree char *pattern = g_strdup_printf("^%s\\s*=\\s*(?:\\S+\\s+){%d}(\\S+)", key, index);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start, end;
    if (!g_regex_match(regex, text->str, 0, &match) ||
        !g_match_info_fetch_pos(match, 1, &start, &end))
        return false;
    g_autofree char *digits = g_strdup_printf("%.17g", number);
    g_string_insert(g_string_erase(text, start, end - start), start, digits);
    return true;
}

static void follow_grid(GString *text, const volume_file *volume) {
    const voxel_grid *grid = &volume->grid;
    const int axis = volume->generated.axis;
    set_number(text, "DimSize", axis, (double)grid->size[axis]);
    if (!set_number(text, "ElementSpacing", axis, grid_spacing(grid, axis)))
        g_string_append_printf(text, "ElementSpacing = %.17g %.17g %.17g%s\n",
                               grid_spacing(grid, 0), grid_spacing(grid, 1), grid_spacing(grid, 2),
                               volume->frames > 1 ? " 1" : "");
}

static void say_generated(GString *text, const volume_file *volume) {
    g_autofree char *earlier = generated_to_text(generated_from_text(text->str));
    g_autofree char *generated = generated_to_text(volume->generated);
    if (earlier && generated)
        g_string_replace(text, earlier, generated, 0);
    else if (generated)
        g_string_append_printf(text, GENERATED_KEY " = %s\n", generated);
}

static bool write_metaimage(const volume_file *volume, const char *path, output_set *outputs,
                            GError **error) {
    const metaimage_header *own = volume_header_for(volume, &metaimage_format);
    const bool is_detached = has_ending(path, ".mhd"), is_compressed = !own || own->is_compressed;
    g_autofree char *folder = g_path_get_dirname(path), *stem = detached_stem(path);
    g_autofree char *voxel_file = g_strconcat(stem, is_compressed ? ".zraw" : ".raw", NULL);
    if (is_detached && strchr(stem, '%'))
        return FAIL(error, "MetaImage would read the %% in this name as a series of files");
    g_autoptr(GBytes) body =
        payload_pack(volume->voxels, is_compressed ? PACKING_ZLIB : PACKING_NONE, error);
    if (!body)
        return false;

    GString *text = g_string_new(own ? own->lines : "");
    if (!own)
        append_new_lines(text, volume);
    else if (volume_denser_by(volume, own->size[volume->generated.axis]) > 1)
        follow_grid(text, volume);
    say_generated(text, volume);
    g_string_append_printf(text, "BinaryData = True\nBinaryDataByteOrderMSB = %s\n",
                           G_BYTE_ORDER == G_BIG_ENDIAN ? "True" : "False");
    if (is_compressed)
        g_string_append_printf(text, "CompressedData = True\nCompressedDataSize = %zu\n",
                               g_bytes_get_size(body));
    g_string_append_printf(text, "ElementDataFile = %s\n", is_detached ? voxel_file : "LOCAL");
    g_autoptr(GBytes) head = g_string_free_to_bytes(text);
    outputs_add(outputs, path, head, is_detached ? NULL : body);
    if (is_detached) {
        g_autofree char *voxel_path = g_build_filename(folder, voxel_file, NULL);
        outputs_add(outputs, voxel_path, body, NULL);
    }
    return true;
}

const file_format metaimage_format = {
    .read = read_metaimage, .write = write_metaimage, .free_header = free_header};

#include "formats/segments.h"

#include "support/text.h"
#include "volume/overlay.h"

#define PARAMETERS_KEY "Segmentation_ConversionParameters"
#define OFFSET_KEY "Segmentation_ReferenceImageExtentOffset"
#define EMPTY_EXTENT "0 -1 0 -1 0 -1"
#define REFERENCE "Reference image geometry|"

/* NULL if the segment has no such field. Free it with g_free. */
static char *field_of(const Nrrd *header, guint segment, const char *field) {
    g_autofree char *key = g_strdup_printf("Segment%u_%s", segment, field);
    return nrrdKeyValueGet(header, key);
}

static bool parse_extent(const char *text, voxel_box *box) {
    int bounds[6];
    if (!text || airParseStrI(bounds, text, " ", 6) != 6)
        return false;
    *box = (voxel_box){{bounds[0], bounds[2], bounds[4]}, {bounds[1], bounds[3], bounds[5]}};
    return true;
}

/* The first version of the format has four spatial dimensions and no named space. Its positions
 * are in RAS, and both they and the extents count from a larger grid, of which this is the part. */
static bool find_old_crop(const Nrrd *header, voxel_box *crop) {
    g_autofree char *extent = nrrdKeyValueGet(header, "Segmentation_Extent");
    return header->spaceDim == 4 && !header->space && parse_extent(extent, crop);
}

void segments_read(const Nrrd *header, volume_file *volume) {
    for (guint n = 0;; n++) {
        g_autofree char *id = field_of(header, n, "ID"), *name = field_of(header, n, "Name");
        g_autofree char *layer = field_of(header, n, "Layer");
        g_autofree char *label = field_of(header, n, "LabelValue");
        if (!id && !name)
            break;
        /* Before segments could share a layer, each had its own, with the value 1. */
        named_label named = {.name = g_utf8_make_valid(name ? name : id, -1),
                             .frame = layer                ? (int)g_ascii_strtoll(layer, NULL, 10)
                                      : volume->frames > 1 ? (int)n
                                                           : 0,
                             .label = label ? g_ascii_strtoll(label, NULL, 10) : 1};
        g_autofree char *colour = field_of(header, n, "Color");
        named.has_colour = colour && airParseStrD(named.colour, colour, " ", 3) == 3;
        g_array_append_val(volume->names, named);
    }
    voxel_box crop;
    if (find_old_crop(header, &crop)) {
        nifti_dmat44 *affine = &volume->grid.to_lps;
        double origin[3];
        affine_apply(affine, (double[]){crop.low[0], crop.low[1], crop.low[2]}, origin);
        for (int row = 0; row < 3; row++)
            affine->m[row][3] = origin[row];
        *affine = affine_scale(*affine, (double[]){-1, -1, 1});
    }
}

static G_GNUC_PRINTF(4, 5) void set_field(Nrrd *header, guint segment, const char *field,
                                          const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *key = g_strdup_printf("Segment%u_%s", segment, field);
    nrrdKeyValueAdd(header, key, text);
}

void segments_describe(Nrrd *header, const volume_file *volume) {
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        g_autofree char *name = text_printable(named->name);
        set_field(header, n, "ID", "Segment_%u", n + 1);
        set_field(header, n, "Name", "%s", name);
        set_field(header, n, "Layer", "%d", named->frame);
        set_field(header, n, "LabelValue", "%" PRId64, named->label);
        set_field(header, n, "Color", "%g %g %g", named->colour[0], named->colour[1],
                  named->colour[2]);
        set_field(header, n, "Extent", EMPTY_EXTENT);
    }
    segments_widen_extents(header, volume);
    if (volume->names->len)
        nrrdKeyValueAdd(header, "Segmentation_MasterRepresentation", "Binary labelmap");
}

/* Free it with g_free. */
static char *parameters_less_reference(const Nrrd *header) {
    g_autofree char *all = nrrdKeyValueGet(header, PARAMETERS_KEY);
    g_autoptr(GRegex) reference = g_regex_new("\\Q" REFERENCE "\\E[^&]*&?", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(reference, all ? all : "", -1, 0, "", 0, NULL);
}

void segments_carry_over(Nrrd *header, const Nrrd *earlier, const volume_file *volume) {
    for (unsigned n = 0; n < nrrdKeyValueSize(earlier); n++) {
        const char *key = earlier->kvp[2 * n], *value = earlier->kvp[2 * n + 1];
        if (!g_str_equal(key, OFFSET_KEY) && !g_str_equal(key, "Segmentation_Extent")) {
            const bool is_extent = g_str_has_prefix(key, "Segment") && has_ending(key, "_Extent");
            nrrdKeyValueAdd(header, key, is_extent ? EMPTY_EXTENT : value);
        }
    }
    segments_widen_extents(header, volume);
}

void segments_add_reference(Nrrd *header, const volume_file *volume) {
    g_autofree char *first = field_of(header, 0, "ID");
    if (!first)
        return;
    voxel_grid grid = volume->grid;
    if (volume->scan) {
        const grid_map map = grid_map_between(&grid, &volume->scan->grid);
        grid = overlay_is_on_voxels(&map) ? volume->scan->grid : grid;
    }
    const nifti_dmat44 to_ras = affine_scale(grid.to_lps, (double[]){-1, -1, 1});
    g_autoptr(GString) text = g_string_new(REFERENCE);
    for (int n = 0; n < 16; n++)
        g_string_append_printf(text, "%.17g;", to_ras.m[n / 4][n % 4] + 0);
    for (int axis = 0; axis < 3; axis++)
        g_string_append_printf(text, "0;%" PRId64 ";", grid.size[axis] - 1);
    g_autofree char *others = parameters_less_reference(header);
    g_string_append_printf(text, "|The grid on which segments are edited.&%s", others);
    nrrdKeyValueAdd(header, PARAMETERS_KEY, text->str);
}

static void add_to_its_box(void *boxes, voxel_run run) {
    voxel_box *box = g_hash_table_lookup(boxes, &run.label);
    if (box)
        voxel_box_add(box, run);
}

static void widen_extent(Nrrd *header, guint segment, voxel_box found) {
    g_autofree char *stated = field_of(header, segment, "Extent");
    voxel_box box, crop = {0};
    if (!parse_extent(stated, &box) || found.low[0] > found.high[0])
        return;
    if (box.low[0] > box.high[0] || box.low[1] > box.high[1] || box.low[2] > box.high[2])
        box = VOXEL_BOX_EMPTY;
    find_old_crop(header, &crop);
    g_autoptr(GString) text = g_string_new("");
    for (int axis = 0; axis < 3; axis++)
        g_string_append_printf(text, "%s%" PRId64 " %" PRId64, axis ? " " : "",
                               MIN(box.low[axis], (int64_t)found.low[axis] + crop.low[axis]),
                               MAX(box.high[axis], (int64_t)found.high[axis] + crop.low[axis]));
    set_field(header, segment, "Extent", "%s", text->str);
}

void segments_widen_extents(Nrrd *header, const volume_file *volume) {
    const named_label *names = (const named_label *)volume->names->data;
    for (int frame = 0; frame < volume->frames && volume->names->len; frame++) {
        g_autoptr(GHashTable) boxes =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
        for (guint n = 0; n < volume->names->len; n++)
            if (names[n].frame == frame)
                g_hash_table_insert(boxes, (void *)&names[n].label,
                                    g_memdup2(&VOXEL_BOX_EMPTY, sizeof(voxel_box)));
        const slicefill_volume labels = volume_frame(volume, frame);
        voxels_each_run(&labels, add_to_its_box, boxes);
        for (guint n = 0; n < volume->names->len; n++)
            if (names[n].frame == frame)
                widen_extent(header, n, *(voxel_box *)g_hash_table_lookup(boxes, &names[n].label));
    }
}

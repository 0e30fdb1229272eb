#include "ducts/tree.h"

#include "fill/findings.h"
#include "record/record.h"
#include "volume/regrid.h"

void tree_name_labels(volume_file *labels, const json_t *report) {
    size_t n;
    json_t *entry;
    json_array_foreach(json_object_get(report, "labels"), n, entry) {
        named_label named = {g_strdup(json_string_value(json_object_get(entry, "name"))),
                             .label = report_number(entry, "value"), .has_colour = true,
                             .algorithm = "AUTOMATIC", .is_own_work = true};
        for (int part = 0; part < 3; part++)
            named.colour[part] =
                json_number_value(json_array_get(json_object_get(entry, "colour"), part));
        g_array_append_val(labels->names, named);
    }
}

void tree_place(const duct_tree *tree, const json_t *voxel, double lps[3]) {
    double at[3];
    for (int axis = 0; axis < 3; axis++)
        at[axis] = json_number_value(json_array_get(voxel, axis));
    affine_apply(&tree->labels->grid.to_lps, at, lps);
}

double tree_millilitres(const duct_tree *tree, double mm3) {
    const voxel_grid *grid = &tree->labels->grid;
    const double box = grid_spacing(grid, 0) * grid_spacing(grid, 1) * grid_spacing(grid, 2);
    return mm3 / box * affine_volume(&grid->to_lps) / 1000;
}

static double map_slice(const voxel_grid *from, const voxel_grid *to, int axis, int slice) {
    const grid_map map = grid_map_between(from, to);
    double own[3] = {0}, other[3];
    own[axis] = slice;
    grid_map_apply(&map, own, other);
    return CLAMP(other[axis], 0, (double)to->size[axis] - 1);
}

static double place_in_scan(const duct_tree *tree, int slice) {
    return map_slice(&tree->labels->grid, &tree->scan_grid, tree->axis, slice);
}

int tree_real_slice(const duct_tree *tree, int slice) {
    const int step = MAX(tree->liver->generated.step, 1); /* the scan may be upsampled already */
    return step * (int)floor(place_in_scan(tree, slice) / step + 0.5 - 1e-6);
}

bool tree_slice_is_real(const duct_tree *tree, int slice) {
    return slice % tree->factor == 0 &&
           fabs(place_in_scan(tree, slice) - tree_real_slice(tree, slice)) < SAME_SLICE;
}

int tree_slice_to_show(const duct_tree *tree, int slice) {
    const int real = tree_real_slice(tree, slice);
    return tree->factor *
           (int)lround(map_slice(&tree->scan_grid, &tree->liver->grid, tree->axis, real));
}

char *tree_slice_text(const duct_tree *tree, int slice) {
    const int real = tree_real_slice(tree, slice);
    return slices_text(&(volume_file){.grid = tree->scan_grid}, tree->axis, real, real,
                       &command_line_wording);
}

int tree_slice_of(const duct_tree *tree, const json_t *found) {
    return json_object_get(found, "at") ? (int)report_number(found, "slice") * tree->factor : -1;
}

char *tree_finding_heading(const duct_tree *tree, const json_t *found) {
    if (tree_slice_of(tree, found) < 0)
        return g_strdup("The whole scan");
    const char *name = volume_label_name(tree->labels, 0, report_number(found, "label"));
    g_autofree char *slice = tree_slice_text(tree, tree_slice_of(tree, found));
    return name ? g_strdup_printf("%s, %s", name, slice) : g_steal_pointer(&slice);
}

char *tree_finding_text(const json_t *found) {
    const char *what = json_string_value(json_object_get(found, "what")),
               *size = json_string_value(json_object_get(found, "size"));
    return size ? g_strdup_printf("%s (%s)", what, size) : g_strdup(what);
}

bool tree_doubts_liver(const duct_tree *tree) {
    return json_is_true(json_object_get(json_object_get(tree->report, "liver"), "doubtful"));
}

char **tree_notes(const duct_tree *tree) {
    g_autofree char *notes = g_strconcat(tree_doubts_liver(tree) ? "Check the liver first: " : "",
                                         tree->summary->notes, NULL);
    return g_strsplit(g_strchomp(notes), "\n", -1);
}

#include "ducts/centreline.h"

#include "support/plugin.h"
#include "surface/vtk/shim.h"

bool centreline_check_writable(const char *path, GError **error) {
    return !path || plugin_load(VTK_PLUGIN, error) || BLAME(error, path);
}

bool centreline_write(const duct_tree *tree, const char *path, output_set *outputs,
                      GError **error) {
    const vtk_plugin *vtk = plugin_load(VTK_PLUGIN, error);
    if (!vtk)
        return false;
    const json_t *branches = json_object_get(tree->report, "branches");
    g_autofree branch_line *lines = g_new(branch_line, json_array_size(branches) + 1);
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(branch_point));
    size_t n, index;
    json_t *branch, *voxel;
    json_array_foreach(branches, n, branch) {
        const json_t *parent = json_object_get(branch, "parent"),
                     *voxels = json_object_get(branch, "points"),
                     *diameters = json_object_get(branch, "diameters_mm");
        lines[n] = (branch_line){
            .point_count = (int)json_array_size(voxels),
            .parent = json_is_integer(parent) ? (int)json_integer_value(parent) : -1,
            .is_vessel = !g_strcmp0(json_string_value(json_object_get(branch, "tree")), "vessels"),
            .is_cut = json_is_true(json_object_get(branch, "cut")),
            .length = json_number_value(json_object_get(branch, "length_mm"))};
        json_array_foreach(voxels, index, voxel) {
            branch_point point = {.radius =
                                      json_number_value(json_array_get(diameters, index)) / 2};
            tree_place(tree, voxel, point.at);
            g_array_append_val(points, point);
        }
    }
    g_autoptr(GBytes) bytes = vtk->encode_branches(lines, (int)json_array_size(branches),
                                                   (const branch_point *)points->data);
    if (!bytes)
        return FAIL(error, "%s: is too large to be written", path);
    outputs_add(outputs, path, bytes, NULL);
    return true;
}

#include "surface/surface_files.h"

#include "support/plugin.h"
#include "support/text.h"
#include "surface/ply.h"
#include "surface/vtk/shim.h"

bool is_named_as_mesh(const char *path) {
    return has_ending(path, ".stl") || has_ending(path, ".ply") || has_ending(path, ".vtp");
}

static mesh_encoder *encoder_for(const char *path, GError **error) {
    if (has_ending(path, ".ply"))
        return ply_encode;
    const vtk_plugin *vtk = plugin_load(VTK_PLUGIN, error);
    if (!vtk)
        g_prefix_error(error, "%s: needs VTK, unlike a .ply file, and ", path);
    return !vtk ? NULL : has_ending(path, ".stl") ? vtk->encode_stl : vtk->encode_vtp;
}

bool surfaces_check_writable(const char *path, GError **error) {
    return !path || encoder_for(path, error);
}

char *surface_path(const surface *made, const char *path) {
    g_auto(GStrv) parts = g_strsplit(path, NAME_MARK, -1);
    return g_strjoinv(made->file_name, parts);
}

static bool add_file(const mesh_part *const *parts, int count, const char *path,
                     output_set *outputs, GError **error) {
    mesh_encoder *encode = encoder_for(path, error);
    if (!encode)
        return false;
    int64_t triangles = 0;
    for (int n = 0; n < count; n++)
        triangles += parts[n]->mesh.triangle_count;
    g_autoptr(GBytes) bytes = triangles <= MOST_TRIANGLES ? encode(parts, count) : NULL;
    if (!bytes)
        return FAIL(error, "%s: is too large to be written", path);
    outputs_add(outputs, path, bytes, NULL);
    return true;
}

bool surfaces_write(const GArray *surfaces, const char *path, output_set *outputs, GError **error) {
    const bool are_apart = strstr(path, NAME_MARK);
    g_autofree const mesh_part **parts = g_new(const mesh_part *, surfaces->len + 1);
    int count = 0;
    for (guint n = 0; n < surfaces->len; n++) {
        const surface *made = &g_array_index(surfaces, surface, n);
        if (!made->pieces)
            continue;
        parts[count++] = &made->part;
        g_autofree char *own = surface_path(made, path);
        if (are_apart && !add_file(&parts[count - 1], 1, own, outputs, error))
            return false;
    }
    return are_apart || add_file(parts, count, path, outputs, error);
}

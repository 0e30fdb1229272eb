#include "ducts/tree_page.h"

#include "pages/assets.h"
#include "pages/html.h"
#include "pages/tiles.h"
#include "record/record.h"
#include "support/text.h"
#include "surface/surfaces.h"

#define LIVER_MESH_MM 2.5 /* it only shows where the tree lies, and would be most of the page */

/* The liver's window, with fat, air and stones at either end. */
static grey_scale liver_greys(const slicefill_volume *scan) {
    double gain = 1, offset = 0; /* a scan that a tree was found in cannot fail here */
    slicefill_nominal_hounsfield(scan, &gain, &offset, NULL);
    return (grey_scale){(-40 - offset) / gain, (200 - offset) / gain, (-1000 - offset) / gain,
                        (1000 - offset) / gain};
}

static GArray *liver_surface(const volume_file *liver, int threads, GError **error) {
    volume_file like = *liver;
    int steps[3];
    for (int axis = 0; axis < 3; axis++) {
        steps[axis] = MAX((int)(LIVER_MESH_MM / grid_spacing(&liver->grid, axis)), 1);
        like.grid.size[axis] = (liver->grid.size[axis] - 1) / steps[axis] + 1;
        for (int row = 0; row < 3; row++)
            like.grid.to_lps.m[row][axis] *= steps[axis];
    }
    g_autoptr(GBytes) voxels = like.voxels = voxels_allocate(volume_byte_count(&like), error);
    if (!voxels)
        return NULL;
    const slicefill_volume fine = volume_frame(liver, 0);
    char *next = voxels_in(voxels);
    for (int z = 0; z < fine.size[2]; z += steps[2])
        for (int y = 0; y < fine.size[1]; y += steps[1])
            for (int x = 0; x < fine.size[0]; x += steps[0])
                *next++ = *voxel_at(&fine, (int[]){x, y, z});
    g_autoptr(GPtrArray) every_label = g_ptr_array_new();
    return surfaces_make(&like, every_label, threads, error);
}

/* An attribute of 32-bit values in this machine's order, which is every browser's. */
static void append_words(GString *html, const char *name, const void *words, size_t count) {
    G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
    g_autofree char *encoded = g_base64_encode(words, 4 * count);
    g_string_append_printf(html, " data-%s='%s'", name, encoded);
}

/* A structure's key holds its mesh, and shows or hides it. */
static void append_key(GString *html, GString *css, const surface *made, const char *class_name,
                       double millilitres) {
    const double *colour = made->part.colour;
    const triangle_mesh *mesh = &made->part.mesh;
    g_string_append_printf(css,
                           ".%s{color:#%02lx%02lx%02lx}"
                           "body:has(.%s input:not(:checked)) path.%s{display:none}\n",
                           class_name, lround(255 * colour[0]), lround(255 * colour[1]),
                           lround(255 * colour[2]), class_name, class_name);
    if (!made->pieces)
        return;
    g_string_append_printf(html, "<label class='key %s'", class_name);
    append_words(html, "points", mesh->points, 3 * (size_t)mesh->point_count);
    append_words(html, "triangles", mesh->triangles, 3 * (size_t)mesh->triangle_count);
    g_autofree char *volume = describe_millilitres(millilitres);
    html_append(html, "><input type='checkbox' checked> <span>%s, %s</span></label>\n",
                made->part.name, volume);
}

static void append_keys(GString *html, GString *css, const duct_tree *tree, const GArray *surfaces,
                        const surface *liver, const label_shape *liver_shape) {
    g_string_append(html, "<div class='bar'>");
    for (guint n = 0; n < surfaces->len; n++) {
        const surface *made = &g_array_index(surfaces, surface, n);
        g_autofree char *class_name = g_strdup_printf("label%" PRId64, made->part.label);
        append_key(html, css, made, class_name, made->millilitres);
    }
    append_key(html, css, liver, "liver", shape_cc(liver_shape, &tree->liver->grid));
    g_string_append(
        html, "<label><input type='checkbox' id='outlines' checked> outlines</label></div>\n");
}

/* Opens a link that takes both views to a voxel, on the real slice nearest to `slice`. */
static void open_link(GString *html, const duct_tree *tree, const json_t *voxel, int slice) {
    double lps[3];
    tree_place(tree, voxel, lps);
    g_string_append_printf(html, "<a href='#slice-%d'", tree_slice_to_show(tree, slice));
    g_string_append_printf(html, " data-at='%.2f %.2f %.2f'", lps[0], lps[1], lps[2]);
}

static void append_findings(GString *html, const duct_tree *tree) {
    const json_t *findings = json_object_get(tree->report, "findings");
    html_append(html, "<section><h2>%s</h2><ol class='findings'>\n",
                json_array_size(findings) ? "Findings" : "No findings");
    size_t n;
    json_t *found;
    json_array_foreach(findings, n, found) {
        g_autofree char *heading = tree_finding_heading(tree, found),
                        *what = tree_finding_text(found);
        const int slice = tree_slice_of(tree, found);
        g_string_append(html, "<li>");
        if (slice >= 0) {
            open_link(html, tree, json_object_get(found, "at"), slice);
            html_append(html,
                        " data-ring='ring-%zu'><b class='label%" PRId64
                        "'><span>%s</span></b> %s</a></li>\n",
                        n, report_number(found, "label"), heading, what);
        } else {
            html_append(html, "%s</li>\n", what);
        }
    }
    g_string_append(html, "</ol></section>\n");
}

typedef struct {
    const duct_tree *tree;
    slicefill_volume scan;
    const label_runs *labels;
    const label_shape *liver;
    voxel_box box; /* of the denser grid: all that there is to see */
    tile_set *tiles;
} slice_stack;

/* Of a finding that has a place. */
static voxel_box finding_voxel(const json_t *found) {
    const json_t *at = json_object_get(found, "at");
    voxel_box voxel;
    for (int axis = 0; axis < 3; axis++)
        voxel.low[axis] = voxel.high[axis] = (int)json_number_value(json_array_get(at, axis));
    return voxel;
}

static void append_rings(GString *html, const slice_stack *stack, const section *cut) {
    size_t n;
    json_t *found;
    json_array_foreach(json_object_get(stack->tree->report, "findings"), n, found) {
        const int slice = tree_slice_of(stack->tree, found);
        if (slice < 0 || tree_slice_to_show(stack->tree, slice) != cut->slice)
            continue;
        const voxel_box voxel = finding_voxel(found);
        g_string_append_printf(html, "<g id='ring-%zu'>", n);
        tile_add_ring(stack->tiles, html, cut, voxel.low);
        g_string_append(html, "</g>");
    }
}

/* The box's four corners on a slice, which the 3D view draws as a frame. */
static void append_frame(GString *html, const slice_stack *stack, int slice) {
    const int axis = stack->tree->axis, u = (axis + 1) % 3, v = (axis + 2) % 3;
    g_string_append(html, " data-frame='");
    for (int corner = 0; corner < 4; corner++) {
        double at[3], lps[3];
        at[axis] = slice;
        at[u] = corner == 1 || corner == 2 ? stack->box.high[u] : stack->box.low[u];
        at[v] = corner >= 2 ? stack->box.high[v] : stack->box.low[v];
        affine_apply(&stack->tree->labels->grid.to_lps, at, lps);
        g_string_append_printf(html, "%s%.1f %.1f %.1f", corner ? " " : "", lps[0], lps[1], lps[2]);
    }
    g_string_append_c(html, '\'');
}

static void append_slice(GString *html, const slice_stack *stack, int slice) {
    const duct_tree *tree = stack->tree;
    const bool is_real = tree_slice_is_real(tree, slice);
    g_string_append_printf(html, "<div id='slice-%d' class='%s'", slice,
                           is_real ? "real" : "estimate");
    append_frame(html, stack, slice);
    g_string_append_c(html, '>');
    const section cut = tile_open(stack->tiles, html, &stack->scan, tree->axis, slice, stack->box);
    section on_scan = cut;
    on_scan.slice = slice / tree->factor;
    if (slice % tree->factor == 0)
        tile_add_outline(html, section_outline(&on_scan, stack->liver, NULL, false), "liver");
    /* Labels 1, 5, 4, 3, 2: where outlines meet, the graver is on top. */
    for (guint n = stack->labels->count; n > 0; n--) {
        const label_shape *shape = &stack->labels->shapes[n % stack->labels->count];
        g_autofree char *class_name = g_strdup_printf("label%" PRId64, shape->label);
        tile_add_outline(html, section_outline(&cut, shape, NULL, false), class_name);
    }
    append_rings(html, stack, &cut);
    g_autofree char *name = tree_slice_text(tree, slice);
    g_autofree char *caption =
        is_real ? g_strdup(name) : g_strdup_printf("GENERATED, not measured: beside %s", name);
    tile_close(stack->tiles, html, &cut, caption);
    g_string_append(html, "</div>\n");
}

/* The liver, the tree and the findings, from the real slice before them to the one after; or else
 * everything. */
static voxel_box box_to_show(const slice_stack *stack) {
    const duct_tree *tree = stack->tree;
    const int64_t *size = tree->labels->grid.size;
    const int axis = tree->axis, factor = tree->factor;
    if (!stack->liver)
        return (voxel_box){{0, 0, 0}, {(int)size[0] - 1, (int)size[1] - 1, (int)size[2] - 1}};
    voxel_box box = stack->liver->box;
    box.low[axis] *= factor;
    box.high[axis] *= factor;
    for (guint n = 0; n < stack->labels->count; n++)
        voxel_box_join(&box, stack->labels->shapes[n].box);
    size_t n;
    json_t *found;
    json_array_foreach(json_object_get(tree->report, "findings"), n, found) {
        if (tree_slice_of(tree, found) >= 0)
            voxel_box_join(&box, finding_voxel(found));
    }
    box.low[axis] = MAX(box.low[axis] / factor - 1, 0) * factor;
    box.high[axis] = MIN((box.high[axis] / factor + 1) * factor, (int)size[axis] - 1);
    /* Links lead to real slices, which lie further out if the scan has gaps or is upsampled. */
    box.low[axis] = MIN(box.low[axis], tree_slice_to_show(tree, box.low[axis]));
    box.high[axis] = MAX(box.high[axis], tree_slice_to_show(tree, box.high[axis]));
    return box;
}

static void append_views(GString *html, const slice_stack *stack) {
    const int axis = stack->tree->axis;
    g_string_append(html, "<div class='views'><div><div id='space'></div><p class='controls'>"
                          "<button data-from='0 -1 0'>Front</button> "
                          "<button data-from='-1 0 0'>Right</button> "
                          "<button data-from='0 -0.001 -1'>Below</button> "
                          "Drag to turn, scroll to zoom.</p></div><div><div id='slices' "
                          "title='Scroll through the slices; click to enlarge'>\n");
    for (int slice = stack->box.low[axis]; slice <= stack->box.high[axis]; slice++)
        append_slice(html, stack, slice);
    g_string_append(html, "</div><p class='controls'><input type='range' id='slider' "
                          "aria-label='Slice'><label><input type='checkbox' id='estimates'> "
                          "also generated slices</label></p></div></div>\n");
}

static void append_branches(GString *html, const duct_tree *tree) {
    const json_t *branches = json_object_get(tree->report, "branches");
    html_append(html,
                "<details><summary>%zu branch%s</summary><table><thead><tr><th>Branch</th>"
                "<th>Of</th><th>From branch</th><th>Length (mm)</th><th>Narrowest (mm)</th>"
                "<th>Mean width (mm)</th><th>Widest (mm)</th><th>End</th></tr></thead><tbody>\n",
                json_array_size(branches), json_array_size(branches) == 1 ? "" : "es");
    size_t n;
    json_t *branch;
    json_array_foreach(branches, n, branch) {
        const json_t *points = json_object_get(branch, "points"),
                     *middle = json_array_get(points, json_array_size(points) / 2),
                     *widths = json_object_get(branch, "diameter_mm"),
                     *parent = json_object_get(branch, "parent");
        const double slice = json_number_value(json_array_get(middle, tree->axis));
        g_string_append(html, "<tr><td>");
        open_link(html, tree, middle, (int)lround(slice));
        g_autofree char *from = g_strdup_printf("%" PRId64, report_number(branch, "parent"));
        html_append(html,
                    ">%zu</a></td><td>%s</td><td>%s</td><td>%.0f</td><td>%.1f</td><td>%.1f</td>"
                    "<td>%.1f</td><td>%s</td></tr>\n",
                    n, json_string_value(json_object_get(branch, "tree")),
                    json_is_integer(parent) ? from : "",
                    json_number_value(json_object_get(branch, "length_mm")),
                    json_number_value(json_object_get(widths, "min")),
                    json_number_value(json_object_get(widths, "mean")),
                    json_number_value(json_object_get(widths, "max")),
                    json_is_true(json_object_get(branch, "cut")) ? "cut off" : "");
    }
    g_string_append(html, "</tbody></table></details>\n");
}

GBytes *tree_page(const duct_tree *tree, const volume_file *scan, const GArray *surfaces,
                  int threads, GError **error) {
    g_autoptr(GArray) liver = liver_surface(tree->liver, threads, error);
    if (!liver)
        return NULL;
    g_autoptr(label_runs) labels = label_runs_of_file(tree->labels, threads);
    g_autoptr(label_runs) liver_runs = label_runs_of_file(tree->liver, threads);
    g_autoptr(tile_set) tiles = tiles_new(&tree->labels->grid);
    slice_stack stack = {tree, volume_frame(scan, 0), labels, label_runs_find(liver_runs, 0, 1),
                         .tiles = tiles};
    stack.box = box_to_show(&stack);

    g_autoptr(GString) html = g_string_new(""), css = g_string_new(tree_css);
    g_auto(GStrv) notes = tree_notes(tree);
    html_append_warnings(html, (const char *const *)notes);
    html_append(html, "<p>%s Generated slices are estimates: make no diagnosis from them.</p>\n",
                tree->summary->validation);
    g_string_append(html, "<main>");
    append_findings(html, tree);
    g_string_append(html, "<div>");
    append_keys(html, css, tree, surfaces, &g_array_index(liver, surface, 0), stack.liver);
    append_views(html, &stack);
    g_string_append(html, "</div></main>\n");
    append_branches(html, tree);

    g_autoptr(GString) style = tiles_style(tiles, liver_greys(&stack.scan), threads);
    g_string_append(style, css->str);
    g_autofree char *script =
        g_strjoin("\n", three_licence_js, three_js, orbit_controls_js, tree_js, NULL);
    g_autofree char *file = g_path_get_basename(scan->path);
    g_autofree char *title = g_strdup_printf("The tree in %s", file);
    return html_page(title, style->str, html, script);
}

#include "pages/tiles.h"

#include "pages/assets.h"
#include "pages/html.h"
#include "support/threads.h"

#include <turbojpeg.h>

enum { MOST_FULL_PIXELS = 48 << 20, MOST_COARSE_PIXELS = 16 << 20, JPEG_QUALITY = 75 };
enum { LEAST_SIDE_VOXELS = 48 }; /* a speck is shown with enough round it to tell where it is */

typedef struct {
    const slicefill_volume *scan;
    int axis, slice;
    guint number;
    voxel_box box; /* all that its tiles show */
} backdrop;

struct tile_set {
    const voxel_grid *grid;
    GPtrArray *backdrops; /* in the order of their first use */
    GHashTable *known;    /* the same, as a set */
};

static guint hash_backdrop(const void *key) {
    const backdrop *own = key;
    return g_direct_hash(own->scan) * 31 + 3 * own->slice + own->axis;
}

static gboolean is_same_backdrop(const void *a, const void *b) {
    const backdrop *first = a, *second = b;
    return first->scan == second->scan && first->axis == second->axis &&
           first->slice == second->slice;
}

tile_set *tiles_new(const voxel_grid *grid) {
    tile_set *tiles = g_new(tile_set, 1);
    *tiles = (tile_set){grid, g_ptr_array_new_with_free_func(g_free),
                        g_hash_table_new(hash_backdrop, is_same_backdrop)};
    return tiles;
}

void tiles_free(tile_set *tiles) {
    g_hash_table_unref(tiles->known);
    g_ptr_array_unref(tiles->backdrops);
    g_free(tiles);
}

static guint use_backdrop(tile_set *tiles, backdrop wanted) {
    backdrop *own = g_hash_table_lookup(tiles->known, &wanted);
    if (!own) {
        wanted.number = tiles->backdrops->len;
        own = g_memdup2(&wanted, sizeof wanted);
        g_ptr_array_add(tiles->backdrops, own);
        g_hash_table_add(tiles->known, own);
    }
    voxel_box_join(&own->box, wanted.box);
    return own->number;
}

typedef struct {
    double low[2], size[2]; /* voxels */
} rectangle;

static void append_inset(GString *css, rectangle inner, rectangle outer) {
    double before[2], after[2];
    for (int n = 0; n < 2; n++) {
        before[n] = 100 * (inner.low[n] - outer.low[n]) / outer.size[n];
        after[n] = 100 - before[n] - 100 * inner.size[n] / outer.size[n];
    }
    g_string_append_printf(css, "inset:%.4f%% %.4f%% %.4f%% %.4f%%", before[1], after[0], after[1],
                           before[0]);
}

static rectangle whole_slice(const voxel_grid *grid, const section *cut) {
    return (rectangle){{0, 0},
                       {(double)grid->size[cut->axes[0]], (double)grid->size[cut->axes[1]]}};
}

section tile_open(tile_set *tiles, GString *html, const slicefill_volume *scan, int axis, int slice,
                  voxel_box box) {
    const voxel_grid *grid = tiles->grid;
    int axes[2];
    double mm[2], centre[3];
    section_picture_axes(grid, axis, axes);
    section_field_of_view(grid, axis, box, mm);
    const double finest = fmin(grid_spacing(grid, axes[0]), grid_spacing(grid, axes[1]));
    const double side = fmax(fmax(mm[0], mm[1]), LEAST_SIDE_VOXELS * finest);
    for (int n = 0; n < 3; n++)
        centre[n] = (box.low[n] + box.high[n] + 1) / 2.0;
    const voxel_box reach = section_reach(grid, axis, centre, (double[]){side, side});
    const section cut = section_of(grid, axis, slice, reach);
    rectangle view;
    for (int n = 0; n < 2; n++) {
        view.size[n] = side / grid_spacing(grid, axes[n]);
        view.low[n] = centre[axes[n]] - view.size[n] / 2;
    }
    g_string_append_printf(
        html, "<figure class='tile' tabindex='0'><div style='transform:scale(%d,%d)'>",
        section_step(grid, axes[0]) < 0 ? -1 : 1, section_step(grid, axes[1]) < 0 ? -1 : 1);
    if (scan) {
        g_string_append_printf(html, "<i class='s%u' style='",
                               use_backdrop(tiles, (backdrop){scan, axis, slice, .box = reach}));
        append_inset(html, whole_slice(grid, &cut), view);
        g_string_append(html, "'></i>");
    }
    g_string_append_printf(html, "<svg viewBox='%.2f %.2f %.2f %.2f' preserveAspectRatio='none'>",
                           view.low[0], view.low[1], view.size[0], view.size[1]);
    return cut;
}

/* A page has millions of steps, and nearly all are short. */
static void append_step(GString *path, char command, int step) {
    g_string_append_c(path, command);
    if (step < 0)
        g_string_append_c(path, '-');
    if (ABS(step) < 10)
        g_string_append_c(path, (char)('0' + ABS(step)));
    else
        g_string_append_printf(path, "%d", ABS(step));
}

void tile_add_outline(GString *html, GArray *corners, const char *class_name) {
    g_autoptr(GArray) owned = corners;
    if (!owned->len)
        return;
    g_string_append_printf(html, "<path class='%s' d='", class_name);
    const outline_corner *corner = (const outline_corner *)owned->data;
    for (guint n = 0; n < owned->len; n++, corner++) {
        if (corner->is_first)
            g_string_append_printf(html, "%sM%d %d", n ? "z" : "", corner->at[0], corner->at[1]);
        else if (corner->at[0] != corner[-1].at[0])
            append_step(html, 'h', corner->at[0] - corner[-1].at[0]);
        else
            append_step(html, 'v', corner->at[1] - corner[-1].at[1]);
    }
    g_string_append(html, "z'/>");
}

void tile_add_ring(const tile_set *tiles, GString *html, const section *cut, const int at[3]) {
    const double spacing[2] = {grid_spacing(tiles->grid, cut->axes[0]),
                               grid_spacing(tiles->grid, cut->axes[1])};
    const double mm = fmax(cut->size[0] * spacing[0], cut->size[1] * spacing[1]) / 18;
    g_string_append_printf(html, "<ellipse cx='%d.5' cy='%d.5' rx='%.1f' ry='%.1f'/>",
                           at[cut->axes[0]], at[cut->axes[1]], mm / spacing[0], mm / spacing[1]);
}

void tile_close(const tile_set *tiles, GString *html, const section *cut, const char *caption) {
    g_string_append(html, "</svg></div>");
    if (tiles->grid->is_placed)
        g_string_append_printf(html, "<b>%c</b>",
                               "RAS"[grid_leading_direction(tiles->grid, cut->axes[0])]);
    html_append(html, "<figcaption>%s</figcaption></figure>\n", caption);
}

typedef struct {
    const tile_set *tiles;
    grey_scale greys;
    guint first_coarse;
    int shrink;
    GString **rules;
} encoding;

static section section_of_backdrop(const tile_set *tiles, guint index) {
    const backdrop *own = tiles->backdrops->pdata[index];
    return section_of(tiles->grid, own->axis, own->slice, own->box);
}

static void encode_backdrop(void *shared, int index) {
    const encoding *job = shared;
    const backdrop *own = job->tiles->backdrops->pdata[index];
    const section cut = section_of_backdrop(job->tiles, index);
    const int shrink = (guint)index < job->first_coarse ? 1 : job->shrink;
    int size[2];
    g_autofree uint8_t *levels = greys_of_section(own->scan, &cut, job->greys, shrink, size);
    unsigned char *jpeg = NULL;
    unsigned long length = 0;
    tjhandle encoder = tjInitCompress();
    if (!encoder || tjCompress2(encoder, levels, size[0], 0, size[1], TJPF_GRAY, &jpeg, &length,
                                TJSAMP_GRAY, JPEG_QUALITY, 0))
        g_error("out of memory");
    g_autofree char *encoded = g_base64_encode(jpeg, length);
    tjFree(jpeg);
    tjDestroy(encoder);
    GString *rule = job->rules[index] = g_string_new("");
    g_string_append_printf(rule, ".s%d::before{", index);
    append_inset(rule, (rectangle){{cut.low[0], cut.low[1]}, {size[0] * shrink, size[1] * shrink}},
                 whole_slice(job->tiles->grid, &cut));
    g_string_append_printf(rule, ";background-image:url(data:image/jpeg;base64,%s)}\n", encoded);
}

GString *tiles_style(const tile_set *tiles, grey_scale greys, int threads) {
    const guint count = tiles->backdrops->len;
    g_autofree GString **rules = g_new0(GString *, count + 1);
    encoding job = {tiles, greys, .rules = rules};
    double pixels = 0, coarse = 0;
    for (guint n = 0; n < count; n++) {
        const section cut = section_of_backdrop(tiles, n);
        pixels += (double)cut.size[0] * cut.size[1];
        if (pixels <= MOST_FULL_PIXELS)
            job.first_coarse++;
        else
            coarse += (double)cut.size[0] * cut.size[1];
    }
    job.shrink = (int)ceil(sqrt(coarse / MOST_COARSE_PIXELS));
    threads_run(threads, (int)count, encode_backdrop, &job);
    GString *css = g_string_new(tiles_css);
    for (guint n = 0; n < count; n++) {
        g_autoptr(GString) rule = rules[n];
        g_string_append_len(css, rule->str, (gssize)rule->len);
    }
    return css;
}

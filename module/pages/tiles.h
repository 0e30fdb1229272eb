/* Square pictures of slices on a page: outlines as SVG, over a JPEG of the scan that the page holds
 * once for each slice, however many tiles show it. */
#ifndef TILES_H
#define TILES_H

#include "pictures/greys.h"

typedef struct tile_set tile_set;

tile_set *tiles_new(const voxel_grid *grid);
void tiles_free(tile_set *tiles);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tile_set, tiles_free)

/* Starts a tile that is zoomed to `box`, and returns what it shows. `scan` may be NULL, and must
 * otherwise last as long as the set. */
section tile_open(tile_set *tiles, GString *html, const slicefill_volume *scan, int axis, int slice,
                  voxel_box box);

/* Takes over the corners of section_outline. The class gives the colour. */
void tile_add_outline(GString *html, GArray *corners, const char *class_name);
void tile_add_ring(const tile_set *tiles, GString *html, const section *cut, const int at[3]);
void tile_close(const tile_set *tiles, GString *html, const section *cut, const char *caption);

/* The style of the tiles so far, which holds their scan. Its size is bounded: the slices of the
 * first tiles keep all their pixels, and later ones may be coarser. */
GString *tiles_style(const tile_set *tiles, grey_scale greys, int threads);

#endif

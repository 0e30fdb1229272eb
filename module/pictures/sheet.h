/* A picture made of rows of slices, built from the top down. */
#ifndef SHEET_H
#define SHEET_H

#include "pictures/scene.h"

typedef struct sheet sheet;

/* Starts with the title and a key to the colours. */
sheet *sheet_new(const char *title, bool shows_truth);

void sheet_add_heading(sheet *page, const char *text);

/* A gap's two drawn slices and up to three between them, zoomed to `box`. */
void sheet_add_gap(sheet *page, const scene *shown, slicefill_gap gap, voxel_box box,
                   bool with_side);

/* All labels, in three views that cross in the gap's label; or in any label, if that is 0. */
void sheet_add_overview(sheet *page, const scene *shown, slicefill_gap gap);

/* This is the slow step: until here the drawing is only recorded. */
GBytes *sheet_to_png(const sheet *page);

void sheet_free(sheet *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sheet, sheet_free)

#endif

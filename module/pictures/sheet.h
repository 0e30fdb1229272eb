/* A picture made of rows of slices, built from the top down. */
#ifndef SHEET_H
#define SHEET_H

#include "pictures/scene.h"
#include "pictures/span.h"

typedef struct sheet sheet;

/* Starts with the title and a key to the colours. */
sheet *sheet_new(const char *title, bool shows_truth);

void sheet_add_heading(sheet *page, const char *text);

/* The span's sampled slices, and if wanted its whole label from the side. */
void sheet_add_span(sheet *page, const scene *shown, const slice_span *span, bool with_side);

/* All labels, in three views that cross in the span's label; or in the largest, if that is 0. */
void sheet_add_overview(sheet *page, const scene *shown, const slice_span *span);

/* One shape of the scene's frame, small, with its slices along `axis` edge on. Several share a row.
 */
void sheet_add_side(sheet *page, const scene *shown, const label_shape *shape, int axis,
                    const char *name);

/* This is the slow step: until here the drawing is only recorded. */
GBytes *sheet_to_png(const sheet *page);

void sheet_free(sheet *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sheet, sheet_free)

#endif

/* A scan's voxels in nominal Hounsfield units. */
#ifndef SF_SCAN_H
#define SF_SCAN_H

#include "base/parallel.h"
#include "shapes/plane.h"

typedef struct {
    slicefill_volume voxels; /* indexed (u, v, slice), as are the next two */
    int size[3];
    double spacing[3];
    double zoom[2]; /* voxels in a pixel; 1 unless sf_scan_with_pixels made it */
    double gain, offset;
    double measured[2];     /* HU; whatever is outside these is padding */
    double lowest, highest; /* of the voxels that hold a measurement, as they are stored */
    sf_box content;         /* in every slice, the rest is air or flat */
} sf_scan;

slicefill_status sf_scan_open(sf_team team, const slicefill_volume *volume, const double spacing[3],
                              int axis, sf_scan *scan, slicefill_error *error);

/* The same scan, for sf_scan_read, with square pixels of that size. */
sf_scan sf_scan_with_pixels(const sf_scan *scan, double mm);

/* Whether its values are Hounsfield units, or a window of them. */
bool sf_scan_is_ct(const sf_scan *scan);

static inline sf_box sf_scan_bounds(const sf_scan *scan) {
    return (sf_box){0, 0, scan->size[0], scan->size[1]};
}

static inline double sf_scan_hounsfield(const sf_scan *scan, double voxel) {
    return scan->gain * voxel + scan->offset;
}

/* False for NaN, and for the padding outside a scanner's field of view, which may have wrapped. */
static inline bool sf_scan_is_measured(const sf_scan *scan, double voxel) {
    const double hounsfield = sf_scan_hounsfield(scan, voxel);
    return hounsfield >= scan->measured[0] && hounsfield <= scan->measured[1];
}

enum { SF_MOST_HU_SEEN = 50000 }; /* of either sign; networks are shown no more than this */

/* Reads or writes `count` voxels along u. Values to write must fit the type, and are rounded. */
void sf_row_read(const slicefill_volume *volume, int u, int v, int slice, int count,
                 double *values);
void sf_row_write(const slicefill_volume *volume, int u, int v, int slice, int count,
                  const double *values);

/* One channel of a network's input, which is (HU - centre) / unit. */
typedef struct {
    float *first;
    int channels;
    float centre, unit;
} sf_channel;

/* Fills the channel from a slice on any box. Past the edges the nearest voxel repeats, and what is
 * not measured reads as the lowest value that is. */
void sf_scan_read(const sf_scan *scan, sf_arena *arena, int slice, sf_box box, sf_channel to);

#endif

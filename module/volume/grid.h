/* Where voxels lie in the patient. */
#ifndef GRID_H
#define GRID_H

#include <dirent.h> /* GLib includes it, and it must come before NIfTI's macro DT_UNKNOWN */
#include <nifti2_io.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether other programs put a file's voxels elsewhere. Labels drawn in them lie there too. */
typedef enum {
    SECOND_NONE,
    SECOND_NO_QFORM,    /* none, and the file is a NIfTI that ITK did not write */
    SECOND_SPARE_QFORM, /* a qform that only older versions of ITK take */
    SECOND_QFORM,       /* a qform that ITK takes */
    SECOND_SIMPLIFIED   /* without the file's units, tilt or uneven steps, as ITK has it */
} second_placement;

typedef struct {
    int64_t size[3];
    nifti_dmat44 to_lps; /* from voxel indices to mm towards left, posterior and superior */
    bool is_placed;      /* false if the file gives no more than a spacing */
    /* NULL if the slices are evenly spaced. Otherwise the z, rising, that `to_lps` takes for each.
     * It belongs to the volume whose file gave it. */
    const double *slice_places;
    second_placement second;
    nifti_dmat44 second_to_lps; /* from plain indices */
} voxel_grid;

/* The z that `to_lps` takes for a slice, which may be fractional; and the reverse. */
double grid_place_of(const voxel_grid *grid, double slice);
double grid_slice_at(const voxel_grid *grid, double place);

/* From a voxel to millimetres, at its slice's true place. */
void grid_locate(const voxel_grid *grid, const double voxel[3], double lps[3]);

static inline bool grid_has_two_forms(const voxel_grid *grid) {
    return grid->second == SECOND_QFORM || grid->second == SECOND_SPARE_QFORM;
}

/* The least distance between two slices, in the unit of their places. */
double grid_least_step(const voxel_grid *grid);

/* Millimetres from one slice's plane to the next: less than the spacing if the gantry leant. */
double grid_plane_distance(const voxel_grid *grid);

/* Millimetres between voxels. */
double grid_spacing(const voxel_grid *grid, int axis);

/* The direction that a voxel axis mostly follows: 0 left, 1 posterior, 2 superior. */
int grid_leading_direction(const voxel_grid *grid, int axis);

/* False if the voxels have no volume, or a position that is not a number. */
bool grid_is_usable(const voxel_grid *grid);

/* From the voxel indices of one grid to those of another. */
nifti_dmat44 grid_index_map(const voxel_grid *from, const voxel_grid *to);

/* The same, but voxel for voxel if their sizes are equal and either is not placed. */
nifti_dmat44 grid_match(const voxel_grid *from, const voxel_grid *to);

/* The same, for grids whose slices may be uneven. */
typedef struct {
    voxel_grid from, to;
    nifti_dmat44 affine; /* from the one's places to the other's */
} grid_map;

grid_map grid_map_between(const voxel_grid *from, const voxel_grid *to);
grid_map grid_map_reverse(const grid_map *map);
void grid_map_apply(const grid_map *map, const double from[3], double to[3]);

/* To within a tenth of a voxel. */
bool grid_equals(const voxel_grid *a, const voxel_grid *b);

/* For messages: size, spacing, orientation and origin. Free it with g_free. */
char *grid_describe(const voxel_grid *grid);

/* Multiplies each coordinate by its factor; {-1, -1, 1} turns RAS into LPS and back. */
nifti_dmat44 affine_scale(nifti_dmat44 affine, const double factors[3]);

/* Of what a unit cube becomes. */
double affine_volume(const nifti_dmat44 *affine);

void affine_apply(const nifti_dmat44 *affine, const double from[3], double to[3]);

#endif

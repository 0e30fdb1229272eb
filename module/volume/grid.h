/* Where voxels lie in the patient. */
#ifndef GRID_H
#define GRID_H

#include <dirent.h> /* GLib includes it, and it must come before NIfTI's macro DT_UNKNOWN */
#include <nifti2_io.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t size[3];
    nifti_dmat44 to_lps; /* from voxel indices to mm towards left, posterior and superior */
    bool is_placed;      /* false if the file gives no more than a spacing */
} voxel_grid;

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

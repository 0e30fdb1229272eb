/* A tree that the library has found, and the words for what it reports. */
#ifndef TREE_H
#define TREE_H

#include "volume/volume.h"

/* An uneven scan is made even before the search, so there are three grids. */
typedef struct {
    voxel_grid scan_grid;      /* as the file has it */
    const volume_file *liver;  /* on the even grid */
    const volume_file *labels; /* on the denser one */
    int axis, factor;
    const slicefill_summary *summary;
    json_t *report; /* the library's: labels, liver, findings and branches */
} duct_tree;

/* Gives the labels the report's names and colours. */
void tree_name_labels(volume_file *labels, const json_t *report);

/* Turns [x, y, z] in voxels of the denser grid into LPS millimetres. */
void tree_place(const duct_tree *tree, const json_t *voxel, double lps[3]);

/* The library takes a voxel for a box, and a tilted gantry makes it lean. */
double tree_millilitres(const duct_tree *tree, double mm3);

/* Of a slice of the denser grid: whether it was measured, and the file's nearest slice that was. */
bool tree_slice_is_real(const duct_tree *tree, int slice);
int tree_real_slice(const duct_tree *tree, int slice);

/* The slice of the denser grid that comes closest to showing that real one. */
int tree_slice_to_show(const duct_tree *tree, int slice);

/* "z 12 (-34.5 mm)", of that real one. Free it with g_free. */
char *tree_slice_text(const duct_tree *tree, int slice);

/* A finding's slice on the denser grid; -1 if it has no place. */
int tree_slice_of(const duct_tree *tree, const json_t *found);

/* "Stone, z 12 (-34.5 mm)", and then what was found with its size. Free them with g_free. */
char *tree_finding_heading(const duct_tree *tree, const json_t *found);
char *tree_finding_text(const json_t *found);

/* If so, the first finding and the first note say why. */
bool tree_doubts_liver(const duct_tree *tree);

/* The library's notes, as sentences to show; the last is NULL. Free them with g_strfreev. */
char **tree_notes(const duct_tree *tree);

#endif

/* Where the network looks: one window for each cluster of nearby regions, at a resolution that
 * follows how much the cluster changes across the gap. */
#ifndef SF_DEEP_WINDOWS_H
#define SF_DEEP_WINDOWS_H

#include "methods/morph.h"

enum { SF_WINDOW_MULTIPLE = 8 }; /* the network halves its input three times */

typedef struct {
    sf_box box;  /* in voxels */
    int step[2]; /* voxels in one of its pixels */
    int width, height;
    float scale; /* a pixel's shorter side, in the job's unit */
} sf_window;

typedef struct {
    sf_box box; /* around all of its contours */
    int first_group;
} sf_cluster;

typedef struct {
    sf_gap_shapes shapes;
    sf_cluster *clusters;
    int count;
    int *next_group; /* in the same cluster, or -1 */
    int margin[2];   /* voxels */
    sf_box cell_box; /* of `owners`, in cells */
    int *owners;     /* the cluster that each cell is near, or -1 */
} sf_clusters;

sf_clusters sf_clusters_find(const sf_job *job);
sf_window sf_cluster_window(const sf_clusters *clusters, int index);

/* From the window's pixels to voxels, bilinearly. */
sf_field sf_window_enlarge(sf_arena *arena, const sf_window *window, sf_field coarse);

/* Gives up the scores that lie near other clusters, which have windows of their own. */
void sf_cluster_keep_own(const sf_clusters *clusters, int index, sf_field scores);

#endif

#include "volume/overlay.h"

#include "volume/resample.h"

static bool has_second(const voxel_grid *grid) {
    return grid_has_two_forms(grid) || grid->second == SECOND_SIMPLIFIED;
}

static voxel_grid placed(const voxel_grid *grid, bool is_second) {
    return is_second ? (voxel_grid){{grid->size[0], grid->size[1], grid->size[2]},
                                    grid->second_to_lps,
                                    .is_placed = grid->is_placed}
                     : *grid;
}

bool overlay_is_on_voxels(const grid_map *map) {
    const int64_t *size = map->to.size;
    char nothing = 0;
    slicefill_volume scan = {&nothing, .size = {size[0], size[1], size[2]}}, view;
    return resample_map_as_view(&scan, map, &view);
}

typedef enum { APART, OVER_IT, ON_ITS_VOXELS, ON_ALL_ITS_VOXELS } fit;

static fit fit_of(const grid_map *map) {
    const int64_t *own = map->from.size, *size = map->to.size;
    if (overlay_is_on_voxels(map))
        return own[0] * own[1] * own[2] == size[0] * size[1] * size[2] ? ON_ALL_ITS_VOXELS
                                                                       : ON_ITS_VOXELS;
    double middle[3];
    grid_map_apply(map, (double[]){own[0] / 2.0, own[1] / 2.0, own[2] / 2.0}, middle);
    for (int axis = 0; axis < 3; axis++)
        if (!(middle[axis] >= -1 && middle[axis] <= (double)size[axis]))
            return APART;
    return OVER_IT;
}

/* In the scan's voxels, at the worst of the labels' corners. */
static double disagreement(const grid_map *a, const grid_map *b) {
    const int64_t *size = a->from.size;
    double most = 0;
    for (int corner = 0; corner < 8; corner++) {
        double at[3], first[3], second[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = (double)((corner >> axis & 1) * (size[axis] - 1));
        grid_map_apply(a, at, first);
        grid_map_apply(b, at, second);
        for (int axis = 0; axis < 3; axis++)
            most = fmax(most, fabs(first[axis] - second[axis]));
    }
    return most;
}

grid_map overlay_find(const volume_file *labels, const voxel_grid *scan) {
    const voxel_grid *own = &labels->grid;
    /* Labels with one placement that ITK could have written were most likely drawn in ITK. */
    const bool prefers_qform =
        scan->second == SECOND_QFORM && !grid_has_two_forms(own) && own->second != SECOND_NO_QFORM;
    grid_map best = {0};
    fit best_fit = APART;
    bool is_open = false;
    for (int n = 0; n < 4; n++) {
        const bool of_scan = n % 2 != prefers_qform, of_labels = n / 2;
        if ((of_scan && !has_second(scan)) || (of_labels && !has_second(own)))
            continue;
        const voxel_grid from = placed(own, of_labels), to = placed(scan, of_scan);
        const grid_map map = grid_map_between(&from, &to);
        const fit found = fit_of(&map);
        if (!n || found > best_fit) {
            best = map;
            best_fit = found;
            is_open = false;
        } else if (found == best_fit && found != ON_ALL_ITS_VOXELS) {
            is_open |= !of_labels && grid_has_two_forms(scan) && disagreement(&best, &map) > 0.5;
        }
    }
    if (is_open && best_fit > APART)
        volume_warn(labels,
                    "%s: fits both its scan's qform and its sform, which differ; the %s is used",
                    labels->path, prefers_qform ? "qform, as in ITK and Slicer," : "sform");
    return best;
}

typedef struct {
    const grid_map *map;
    bool is_covered;
} coverage;

static void check_run(void *user, voxel_run run) {
    coverage *check = user;
    for (int end = 0; end < 2; end++) {
        double at[3];
        grid_map_apply(
            check->map,
            (double[]){run.start[0] + end * (run.length - 1), run.start[1], run.start[2]}, at);
        /* Resampling a scan often loses the last fraction of a voxel at its edge. */
        for (int axis = 0; axis < 3; axis++)
            check->is_covered &= at[axis] > -0.999 && at[axis] < check->map->to.size[axis] - 0.001;
    }
}

bool overlay_check_coverage(const volume_file *labels, const grid_map *map, GError **error) {
    coverage check = {map, true};
    for (int frame = 0; frame < labels->frames; frame++) {
        const slicefill_volume view = volume_frame(labels, frame);
        voxels_each_run(&view, check_run, &check);
    }
    g_autofree char *image_grid = grid_describe(&map->to), *label_grid = grid_describe(&map->from);
    return check.is_covered || FAIL(error, "does not cover the labels: it has %s, but %s has %s",
                                    image_grid, labels->path, label_grid);
}

double *overlay_slice_positions(const voxel_grid *labels, const voxel_grid *scan,
                                const grid_map *map, int *axis) {
    /* Labels that were drawn on uneven slices as if these were even. */
    const bool are_inherited = scan->slice_places && !map->to.slice_places;
    if (!labels->slice_places && !are_inherited)
        return NULL;
    const voxel_grid *uneven = labels->slice_places ? labels : scan;
    const double *to_slice = labels->slice_places ? (const double[]){0, 0, 1, 0} : map->affine.m[2];
    *axis = 0;
    for (int other = 1; other < 3; other++)
        *axis = fabs(to_slice[other]) > fabs(to_slice[*axis]) ? other : *axis;
    double *positions = g_new(double, labels->size[*axis]);
    for (int n = 0; n < labels->size[*axis]; n++)
        positions[n] = grid_plane_distance(uneven) *
                       fabs(grid_place_of(uneven, to_slice[3] + n * to_slice[*axis]) -
                            grid_place_of(uneven, to_slice[3]));
    return positions;
}

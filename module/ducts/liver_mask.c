#include "ducts/liver_mask.h"

#include "surface/chosen_structures.h"
#include "surface/solid.h"
#include "volume/overlay.h"

enum { MOST_LISTED = 10, LARGEST_LIVER_ML = 6000 };

static const structure *structure_at(const GArray *structures, guint index) {
    return &g_array_index(structures, structure, index);
}

static bool has_voxels(const structure *own) {
    return own->runs->len > 0;
}

static bool is_called_liver(const structure *own) {
    return own->named.name &&
           g_regex_match_simple("(?<![a-z])liver", own->named.name, G_REGEX_CASELESS, 0);
}

/* Keeps all, and returns false, if none passes. */
static bool narrow(GArray *structures, bool (*passes)(const structure *)) {
    bool is_found = false;
    for (guint n = 0; n < structures->len; n++)
        is_found |= passes(structure_at(structures, n));
    for (guint n = is_found ? structures->len : 0; n-- > 0;)
        if (!passes(structure_at(structures, n)))
            g_array_remove_index(structures, n);
    return is_found;
}

/* True for a liver with its tumours and vessels, and false for several organs or a body. */
static bool lie_in_one_organ(const GArray *structures, const voxel_grid *grid) {
    const structure *largest = structure_at(structures, 0);
    for (guint n = 1; n < structures->len; n++)
        if (structure_at(structures, n)->voxels > largest->voxels)
            largest = structure_at(structures, n);
    bool is_within =
        structures->len == 1 || structure_millilitres(largest, grid) < LARGEST_LIVER_ML;
    for (guint n = 0; n < structures->len; n++) {
        const voxel_box *box = &structure_at(structures, n)->box;
        for (int axis = 0; axis < 3; axis++) {
            const int centre = (box->low[axis] + box->high[axis]) / 2;
            is_within &= centre >= largest->box.low[axis] && centre <= largest->box.high[axis];
        }
    }
    return is_within;
}

static char *list_labels(const GArray *structures, const volume_file *mask) {
    GString *list = g_string_new("");
    for (guint n = 0; n < MIN(structures->len, MOST_LISTED); n++) {
        const structure *own = structure_at(structures, n);
        g_autofree char *label = volume_describe_label(mask, own->named.frame, own->named.label);
        g_string_append_printf(list, "%s%s with %.0f mL", n ? ", " : "", label,
                               structure_millilitres(own, &mask->grid));
    }
    if (structures->len > MOST_LISTED)
        g_string_append_printf(list, " and %u more", structures->len - MOST_LISTED);
    return g_string_free(list, FALSE);
}

static bool keep_liver(GArray *structures, const volume_file *mask, bool are_chosen,
                       GError **error) {
    const bool is_known = are_chosen || narrow(structures, is_called_liver);
    if (!narrow(structures, has_voxels))
        return FAIL(error, "has no voxel of %s", is_known ? "the liver's labels" : "any label");
    if (is_known || lie_in_one_organ(structures, &mask->grid))
        return true;
    g_autofree char *list = list_labels(structures, mask);
    return FAIL(error, "has %s; say with --mask-label which of them make up the liver", list);
}

/* The scan's voxels that may fall into the solid. */
static voxel_box reach_in_scan(const solid *shape, const nifti_dmat44 *to_mask,
                               const int64_t size[3]) {
    const nifti_dmat44 to_scan = nifti_dmat44_inverse(*to_mask);
    voxel_box reach = VOXEL_BOX_EMPTY;
    for (int corner = 0; corner < 8; corner++) {
        double in_mask[3], at[3];
        for (int axis = 0; axis < 3; axis++)
            in_mask[axis] =
                shape->first[axis] + (corner >> axis & 1) * (double)(shape->voxels.size[axis] - 1);
        affine_apply(&to_scan, in_mask, at);
        voxel_box near;
        for (int axis = 0; axis < 3; axis++)
            near.low[axis] = near.high[axis] =
                (int)CLAMP(rint(at[axis]), 0, (double)size[axis] - 1);
        voxel_box_join(&reach, near);
    }
    return reach;
}

static bool is_in_solid(const solid *shape, const double in_mask[3]) {
    int nearest[3];
    for (int axis = 0; axis < 3; axis++) {
        const double at = in_mask[axis] - shape->first[axis] + 0.5;
        if (!(at >= 0 && at < (double)shape->voxels.size[axis]))
            return false;
        nearest[axis] = (int)at;
    }
    return *voxel_at(&shape->voxels, nearest);
}

/* Each voxel of the scan takes the nearest of the mask. Returns how many are in the solid. */
static int64_t resample(const solid *shape, const nifti_dmat44 *to_mask,
                        const slicefill_volume *onto) {
    const voxel_box reach = reach_in_scan(shape, to_mask, onto->size);
    const double step[3] = {to_mask->m[0][0], to_mask->m[1][0], to_mask->m[2][0]};
    int64_t count = 0;
    for (int z = reach.low[2]; z <= reach.high[2]; z++) {
        for (int y = reach.low[1]; y <= reach.high[1]; y++) {
            double start[3];
            affine_apply(to_mask, (double[]){0, y, z}, start);
            char *row = voxel_at(onto, (int[]){0, y, z});
            for (int x = reach.low[0]; x <= reach.high[0]; x++)
                count += row[x] =
                    is_in_solid(shape, (double[]){start[0] + x * step[0], start[1] + x * step[1],
                                                  start[2] + x * step[2]});
        }
    }
    return count;
}

static bool place_on_scan(liver_mask *liver, const GArray *structures, const volume_file *mask,
                          const volume_file *scan, GError **error) {
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(voxel_run));
    for (guint n = 0; n < structures->len; n++)
        g_array_append_vals(runs, structure_at(structures, n)->runs->data,
                            structure_at(structures, n)->runs->len);
    g_auto(solid) shape = {0};
    const int64_t *size = scan->grid.size;
    if (!solid_paint(&shape, runs, error) ||
        !(liver->bytes = voxels_allocate_zeros(size[0] * size[1] * size[2], error)))
        return false;
    liver->voxels =
        slicefill_volume_dense(voxels_in(liver->bytes), SLICEFILL_UINT8, size[0], size[1], size[2]);
    const nifti_dmat44 to_mask = nifti_dmat44_inverse(overlay_find(mask, &scan->grid).affine);
    const double covered = (double)resample(&shape, &to_mask, &liver->voxels) *
                           affine_volume(&to_mask) / (double)shape.labelled;
    g_autofree char *labels = list_labels(structures, mask);
    liver->description =
        g_strdup_printf(covered < 0.9 ? "%s: %s; only %.0f%% lies in the scan" : "%s: %s",
                        mask->path, labels, 100 * covered);
    g_autofree char *own = grid_describe(&mask->grid), *other = grid_describe(&scan->grid);
    return covered >= 0.5 ||
           FAIL(error, "only %.0f%% of its liver lies in the scan: it has %s, but %s has %s",
                100 * covered, own, scan->path, other);
}

bool liver_mask_make(liver_mask *liver, const volume_file *mask, const GPtrArray *words,
                     const volume_file *scan, GError **error) {
    if (mask->frames > 1 && !mask->is_layered)
        return FAIL(error, "%s: has %" PRId64 " frames; it must have one", mask->path,
                    mask->frames);
    g_autoptr(GArray) structures = chosen_structures(mask, words, error);
    return structures && ((keep_liver(structures, mask, words->len, error) &&
                           place_on_scan(liver, structures, mask, scan, error)) ||
                          BLAME(error, mask->path));
}

void liver_mask_clear(liver_mask *liver) {
    g_bytes_unref(liver->bytes);
    g_free(liver->description);
}

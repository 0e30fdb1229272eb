#include "dicom/contours.h"

static const double centred = 0.2; /* slices; positions and contours are rounded */

nifti_dmat44 slice_to_lps(const volume_file *volume, int slice) {
    /* A file's own position is the true one; the grid evens out their rounding. */
    if (series_slices(volume->scan))
        return series_slices(volume->scan)[slice].plane.to_lps;
    nifti_dmat44 plane = volume->grid.to_lps;
    for (int row = 0; row < 3; row++)
        plane.m[row][3] += slice * plane.m[row][2];
    return plane;
}

static bool names_slice(dicom_item *item, const volume_file *volume, int slice) {
    const series_slice *images = series_slices(volume->scan);
    if (!images || slice < 0 || slice >= volume->grid.size[2])
        return false;
    dicom_item *reference = dicom_child(item, "ContourImageSequence", 0);
    g_autofree char *uid = dicom_text(images[slice].file, "SOPInstanceUID");
    const int frame = images[slice].frame;
    return dicom_is(reference, "ReferencedSOPInstanceUID", uid) &&
           (!frame || dicom_integer(reference, "ReferencedFrameNumber", 0) == frame);
}

/* The contour reaches from one place to another, as in voxel_grid. */
static int find_slice(contour *own, const volume_file *volume, double low, double high) {
    const double half = 0.55; /* some programs put a contour on its slice's very edge */
    const voxel_grid *grid = &volume->grid;
    const double lowest = grid_slice_at(grid, low), highest = grid_slice_at(grid, high);
    if (highest < -half || lowest > grid->size[2] - 1 + half)
        return BEYOND_SCAN;
    const double middle = (lowest + highest) / 2;
    int slice = (int)lrint(middle);
    const int other = slice + (middle > slice ? 1 : -1);
    if (fabs(middle - other) <= half && names_slice(own->item, volume, other))
        slice = other;
    own->is_named = names_slice(own->item, volume, slice);
    own->offset = middle - slice;
    if (slice < 0 || slice >= grid->size[2])
        return BEYOND_SCAN;
    if (highest - lowest > 2 * centred)
        return OFF_SLICES;
    const double away = fabs((low + high) / 2 - grid_place_of(grid, slice));
    return !own->is_named && away > 0.75 * grid_least_step(grid) ? ON_MISSING_SLICE : slice;
}

static void read_outline(contour *own, const GArray *numbers, const volume_file *volume) {
    const nifti_dmat44 to_pixels = nifti_dmat44_inverse(slice_to_lps(volume, own->slice));
    const int64_t *size = volume->grid.size;
    for (guint n = 0; n < numbers->len; n += 3) {
        double at[3];
        affine_apply(&to_pixels, &g_array_index(numbers, double, n), at);
        g_array_append_vals(own->outline, &(outline_point){{at[0], at[1]}}, 1);
        own->is_cut_off |= MIN(at[0], at[1]) < -1 || at[0] > size[0] || at[1] > size[1];
    }
    own->is_through_centres = outline_snap_to_centres(own->outline);
}

static contour read_contour(dicom_item *item, const volume_file *volume) {
    contour own = {item, NOT_CLOSED, .outline = g_array_new(FALSE, FALSE, sizeof(outline_point))};
    g_autofree char *type = dicom_text(item, "ContourGeometricType");
    g_autoptr(GArray) numbers = dicom_number_list(item, "ContourData");
    if (!*type || g_str_equal(type, "OPEN_PLANAR")) /* unlike points, perhaps meant as an outline */
        own.slice = LEFT_OPEN;
    if (!g_str_has_prefix(type, "CLOSED") || (numbers && !numbers->len))
        return own;
    own.slice = DAMAGED;
    if (!numbers || numbers->len % 3)
        return own;
    const nifti_dmat44 to_voxels = nifti_dmat44_inverse(volume->grid.to_lps);
    double low = INFINITY, high = -INFINITY;
    for (guint n = 0; n < numbers->len; n += 3) {
        double at[3];
        affine_apply(&to_voxels, &g_array_index(numbers, double, n), at);
        if (!(fabs(at[0]) + fabs(at[1]) + fabs(at[2]) < 1e9))
            return own;
        low = MIN(low, at[2]);
        high = MAX(high, at[2]);
    }
    if ((own.slice = find_slice(&own, volume, low, high)) >= 0)
        read_outline(&own, numbers, volume);
    return own;
}

/* A contour off its slice's centre belongs to it if it names the image, or if all are shifted
 * alike. Otherwise they were drawn on other slices, as they were if one slice has two planes. */
static void check_offsets(contour_list *contours) {
    contour *all = (contour *)contours->all->data, *end = all + contours->all->len;
    double least = INFINITY, most = -INFINITY;
    for (const contour *own = all; own < end; own++)
        if (own->slice >= 0 && !own->is_named) {
            least = MIN(least, own->offset);
            most = MAX(most, own->offset);
        }
    const bool are_shifted_alike = most - least < centred / 2 && MAX(most, -least) < 0.45;
    for (contour *own = all; own < end; own++) {
        if (own->slice < 0 || fabs(own->offset) <= centred)
            continue;
        const GPtrArray *beside = contours->on_slice[own->slice];
        const contour *first = beside->pdata[0];
        if (own->is_named ? fabs(own->offset - first->offset) > centred : !are_shifted_alike)
            own->slice = OFF_SLICES;
    }
}

/* Generated contours must not change the style, so only those near the centres give the lead, and
 * only if they are many. */
static void find_style(contour_list *contours) {
    double points = 0, on_centres = 0, leads[2] = {0}, near_centres = 0;
    for (guint n = 0; n < contours->all->len; n++) {
        const contour *own = &g_array_index(contours->all, contour, n);
        points += own->outline->len;
        on_centres += own->is_through_centres ? own->outline->len : 0;
        near_centres += outline_add_leads(own->outline, leads) ? own->outline->len : 0;
    }
    contours->style = (outline_style){contours->rule.is_xor, 2 * on_centres > points, {0}};
    for (int axis = 0; axis < 2 && 20 * near_centres > points; axis++)
        contours->style.lead[axis] = leads[axis] / near_centres;
}

static void clear_contour(void *data) {
    g_array_unref(((contour *)data)->outline);
}

contour_list *contours_read(dicom_item *drawing, const volume_file *volume) {
    const int64_t *size = volume->grid.size;
    g_autoptr(GPtrArray) items = dicom_children(drawing, "ContourSequence");
    contour_list *contours = g_new(contour_list, 1);
    *contours = (contour_list){g_array_sized_new(FALSE, FALSE, sizeof(contour), items->len),
                               g_new0(GPtrArray *, size[2]), (int)size[2],
                               .rule = {.width = (int)size[0], .height = (int)size[1]}};
    g_array_set_size(contours->all, items->len);
    g_array_set_clear_func(contours->all, clear_contour);
    for (guint n = 0; n < items->len; n++) {
        contour *own = &g_array_index(contours->all, contour, n);
        *own = read_contour(items->pdata[n], volume);
        contours->rule.is_xor |= dicom_is(own->item, "ContourGeometricType", "CLOSEDPLANAR_XOR");
        if (own->slice < 0)
            continue;
        if (!contours->on_slice[own->slice])
            contours->on_slice[own->slice] = g_ptr_array_new();
        g_ptr_array_add(contours->on_slice[own->slice], own);
    }
    find_style(contours);
    check_offsets(contours);
    return contours;
}

void contours_free(contour_list *contours) {
    for (int slice = 0; slice < contours->slices; slice++)
        g_clear_pointer(&contours->on_slice[slice], g_ptr_array_unref);
    g_free(contours->on_slice);
    g_array_unref(contours->all);
    g_free(contours);
}

GArray *contours_enclose(const GPtrArray *chosen, enclosure_rule rule, guint *families) {
    g_autoptr(GPtrArray) outlines = g_ptr_array_new();
    for (guint n = 0; chosen && n < chosen->len; n++)
        g_ptr_array_add(outlines, ((const contour *)chosen->pdata[n])->outline);
    GArray *pixels = outlines_enclose(outlines, rule, families);
    for (guint n = chosen ? chosen->len : 0; !pixels->len && n-- > 0;) {
        const contour *own = chosen->pdata[n];
        if (own->is_cut_off)
            continue;
        const double *at = g_array_index(own->outline, outline_point, 0).at;
        const int x = (int)lrint(CLAMP(at[0], 0, rule.width - 1));
        spans_add(pixels, (span){(int)lrint(CLAMP(at[1], 0, rule.height - 1)), x, x + 1});
    }
    return pixels;
}

GPtrArray *drawings_of(dicom_item *file, const GPtrArray *structures, bool *is_ambiguous) {
    g_autoptr(GPtrArray) listed = dicom_children(file, "ROIContourSequence");
    g_autofree int *numbers = g_new(int, listed->len);
    for (guint n = 0; n < listed->len; n++)
        numbers[n] = dicom_integer(listed->pdata[n], "ReferencedROINumber", -1);
    GPtrArray *drawings = g_ptr_array_new();
    g_ptr_array_set_size(drawings, (int)structures->len);
    for (guint roi = 0; roi < structures->len; roi++) {
        const int number = dicom_integer(structures->pdata[roi], "ROINumber", -1);
        for (guint n = listed->len; n-- > 0;) {
            if (numbers[n] != number)
                continue;
            if (is_ambiguous)
                is_ambiguous[roi] = drawings->pdata[roi] != NULL;
            drawings->pdata[roi] = listed->pdata[n];
        }
    }
    return drawings;
}

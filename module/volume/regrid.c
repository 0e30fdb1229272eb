#include "volume/regrid.h"

#include "volume/resample.h"

/* The volume on `grid`, with voxels of its own that are all 0. It borrows all else. */
static bool start_on(const volume_file *volume, const voxel_grid *grid, volume_file *moved,
                     GError **error) {
    *moved = *volume;
    moved->grid = *grid;
    moved->is_regridded = true;
    if (MAX(MAX(grid->size[0], grid->size[1]), grid->size[2]) > SLICEFILL_MAX_SIZE)
        return FAIL(error, "would have over %d voxels along an axis", SLICEFILL_MAX_SIZE);
    moved->voxels = (volume->is_separated ? voxels_allocate_sparse
                                          : voxels_allocate_zeros)(volume_byte_count(moved), error);
    return moved->voxels != NULL;
}

static bool finish(volume_file *volume, const volume_file *moved) {
    g_bytes_unref(volume->voxels);
    *volume = *moved;
    return true;
}

/* The new voxels that can take anything but 0 from a frame. */
static voxel_box box_to_visit(const volume_file *volume, int frame, const grid_map *map) {
    const int64_t *size = map->to.size;
    if (!volume->is_separated)
        return (voxel_box){{0}, {(int)size[0] - 1, (int)size[1] - 1, (int)size[2] - 1}};
    const slicefill_volume layer = volume_frame(volume, frame);
    const voxel_box drawn = voxels_find(&layer, 0);
    voxel_box box = VOXEL_BOX_EMPTY;
    for (int corner = 0; corner < 8 && drawn.low[0] <= drawn.high[0]; corner++) {
        double from[3], to[3];
        for (int axis = 0; axis < 3; axis++)
            from[axis] = corner >> axis & 1 ? drawn.high[axis] + 1 : drawn.low[axis] - 1;
        grid_map_apply(map, from, to);
        int at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = (int)lrint(CLAMP(to[axis], 0, (double)size[axis] - 1));
        voxel_box_add(&box, (voxel_run){0, {at[0], at[1], at[2]}, 1});
    }
    return box;
}

/* For a file that may be either. Labels may be negative too, but lie on a ground of zeros. */
static bool looks_like_ct(const volume_file *volume) {
    const double air_below = -500; /* HU */
    if (volume->names->len || volume->is_layered)
        return false;
    const size_t voxel = slicefill_type_size(volume->type);
    const char *first = voxels_in(volume->voxels);
    int64_t air = 0, zeros = 0;
    for (int64_t n = 0; n < volume->grid.size[0] * volume->grid.size[1]; n++) {
        const double value = voxel_value(first + n * voxel, volume->type);
        air += value < air_below;
        zeros += value == 0;
    }
    return air > zeros;
}

/* What lies beside a scan is air, which is not 0 in CT. */
static void fill_with_least(const volume_file *scan, const volume_file *moved) {
    const size_t voxel = slicefill_type_size(scan->type), bytes = volume_byte_count(moved);
    const char *least = voxels_in(scan->voxels);
    const char *end = least + scan->grid.size[0] * scan->grid.size[1] * voxel;
    for (const char *at = least; at < end; at += voxel)
        least = voxel_value(at, scan->type) < voxel_value(least, scan->type) ? at : least;
    char *voxels = memcpy(voxels_in(moved->voxels), least, voxel);
    for (size_t done = voxel; done < bytes; done *= 2)
        memcpy(voxels + done, voxels, MIN(done, bytes - done));
}

bool volume_regrid(volume_file *volume, const grid_map *map, GError **error) {
    volume_file moved;
    if (!start_on(volume, &map->to, &moved, error))
        return false;
    if (volume->role == ROLE_IMAGE || (volume->role == ROLE_EITHER && looks_like_ct(volume)))
        fill_with_least(volume, &moved);
    const grid_map back = grid_map_reverse(map);
    for (int frame = 0; frame < volume->frames; frame++) {
        const slicefill_volume from = volume_frame(volume, frame), to = volume_frame(&moved, frame);
        resample_nearest(&from, &back, &to, box_to_visit(volume, frame, map));
    }
    return finish(volume, &moved);
}

/* Its slices fall on those of the longest even run, whose places are whole numbers. */
static voxel_grid even_grid(const voxel_grid *uneven) {
    const double rounding = 0.2, finest = 4; /* in the usual step, and to it */
    const double split = fmin(ceil(1 / grid_least_step(uneven) - rounding), finest);
    const double first = rint(uneven->slice_places[0] * split);
    const double last = rint(uneven->slice_places[uneven->size[2] - 1] * split);
    voxel_grid even = {{uneven->size[0], uneven->size[1], (int64_t)fmin(last - first + 1, 1e9)},
                       uneven->to_lps,
                       .is_placed = true};
    for (int row = 0; row < 3; row++) {
        even.to_lps.m[row][2] /= split;
        even.to_lps.m[row][3] += first * even.to_lps.m[row][2];
    }
    return even;
}

static void blend_slices(const slicefill_volume *scan, double slice, char *blended) {
    const double inside = CLAMP(slice, 0, (double)scan->size[2] - 1);
    const int low = (int)(inside + SAME_SLICE);
    const char *first = voxel_at(scan, (int[]){0, 0, low});
    const size_t area = scan->size[0] * scan->size[1];
    if (inside - low < SAME_SLICE) {
        memcpy(blended, first, scan->stride[2]);
        return;
    }
    g_autofree double *values = g_new(double, 2 * area);
    voxels_get(first, scan->type, scan->stride[0], 2 * area, values);
    for (size_t n = 0; n < area; n++) {
        values[n] += (inside - low) * (values[area + n] - values[n]);
        values[n] = scan->type < SLICEFILL_FLOAT32 ? rint(values[n]) : values[n];
    }
    voxels_put(blended, scan->type, area, values);
}

bool volume_make_even(volume_file *volume, GError **error) {
    if (!volume->grid.slice_places)
        return true;
    const voxel_grid even = even_grid(&volume->grid);
    const bool is_scan = volume->role == ROLE_IMAGE;
    volume_warn(volume,
                "%s: its %" PRId64 " uneven slices become %" PRId64 " that are %.4g mm apart; %s",
                volume->path, volume->grid.size[2], even.size[2], grid_plane_distance(&even),
                is_scan ? "those between are interpolated" : "each is a copy of the nearest");
    const grid_map map = grid_map_between(&volume->grid, &even), back = grid_map_reverse(&map);
    if (!is_scan)
        return volume_regrid(volume, &map, error);
    volume_file moved;
    if (!start_on(volume, &even, &moved, error))
        return false;
    for (int frame = 0; frame < volume->frames; frame++)
        for (int z = 0; z < even.size[2]; z++) {
            const slicefill_volume from = volume_frame(volume, frame);
            const slicefill_volume to = volume_frame(&moved, frame);
            double at[3];
            grid_map_apply(&back, (double[]){0, 0, z}, at);
            blend_slices(&from, at[2], voxel_at(&to, (int[]){0, 0, z}));
        }
    return finish(volume, &moved);
}

/* Voxels along `axis` that one step along `leaning` goes. */
static double lean_along(const voxel_grid *grid, int leaning, int axis) {
    double product = 0;
    for (int row = 0; row < 3; row++)
        product += grid->to_lps.m[row][leaning] * grid->to_lps.m[row][axis];
    return product / (grid_spacing(grid, axis) * grid_spacing(grid, axis));
}

bool grid_leans(const voxel_grid *grid) {
    const double lean = fmax(fabs(lean_along(grid, 2, 0)), fabs(lean_along(grid, 2, 1)));
    const bool has_square_rows = fabs(lean_along(grid, 1, 0)) * (double)grid->size[1] < 0.1;
    return has_square_rows && lean * (double)(grid->size[2] - 1) >= 0.5;
}

bool volume_make_square(volume_file *volume, GError **error) {
    const double off_ties = 0.003; /* pixels; or the way back could round a half the same way */
    const voxel_grid *own = &volume->grid;
    voxel_grid square = {{0, 0, own->size[2]}, own->to_lps, .is_placed = true};
    for (int axis = 0; axis < 2; axis++) {
        const double lean = lean_along(own, 2, axis), whole = lean * (double)(own->size[2] - 1);
        const double shift = fabs(whole) < off_ties ? 0 : off_ties;
        const double reach = rint(whole - shift);
        square.size[axis] = own->size[axis] + (int64_t)fmin(fabs(reach), 1e9);
        for (int row = 0; row < 3; row++) {
            square.to_lps.m[row][2] -= lean * own->to_lps.m[row][axis];
            square.to_lps.m[row][3] += (MIN(reach, 0) + shift) * own->to_lps.m[row][axis];
        }
    }
    volume_warn(
        volume,
        "%s: its slices lean, which ITK and Slicer cannot read from NIfTI, so each is moved "
        "by whole pixels on a wider grid; NRRD keeps them as they are",
        volume->path);
    const grid_map map = grid_map_between(own, &square);
    return volume_regrid(volume, &map, error);
}

/* The denser scan: real slices copied, and generated ones between them. */
#include "base/status.h"
#include "base/volume.h"
#include "ducts/interpolate.h"

#include <string.h>

enum { AIR_SEEN = 8 }; /* pixels around the scan's content that the network generates too */

static void copy_voxels(const slicefill_volume *from, const char *source,
                        const slicefill_volume *to, char *destination, int count) {
    const int64_t bytes = (int64_t)slicefill_type_size(from->type);
    if (from->stride[0] == bytes && to->stride[0] == bytes)
        memmove(destination, source, (size_t)(count * bytes));
    else
        for (int u = 0; u < count; u++)
            memmove(destination + u * to->stride[0], source + u * from->stride[0], (size_t)bytes);
}

static bool was_seen(const sf_scan *scan, double voxel) {
    return fabs(sf_scan_hounsfield(scan, voxel)) <= SF_MOST_HU_SEEN;
}

/* From `predicted`, in nominal HU, or linearly if that has no values or the real ones were too
 * large for it. Where neither real neighbour holds a measurement, the nearer one's padding or NaN
 * is kept. */
static void write_generated(const sf_denser *call, sf_arena *arena, sf_generated hidden, sf_box box,
                            sf_field predicted) {
    if (sf_box_is_empty(box))
        return;
    const sf_scan *scan = &call->scan;
    const int width = sf_box_width(box);
    double *nearer = SF_NEW(arena, double, 3 * (size_t)width), *farther = nearer + width;
    double *result = farther + width;
    for (int v = box.v0; v < box.v1; v++) {
        sf_row_read(&scan->voxels, box.u0, v, hidden.nearer, width, nearer);
        sf_row_read(&scan->voxels, box.u0, v, hidden.farther, width, farther);
        const float *row =
            predicted.values ? predicted.values + sf_box_index(predicted.box, box.u0, v) : NULL;
        for (int u = 0; u < width; u++) {
            const bool has_near = sf_scan_is_measured(scan, nearer[u]);
            const bool has_far = sf_scan_is_measured(scan, farther[u]);
            const double a = has_near ? nearer[u] : scan->lowest,
                         b = has_far ? farther[u] : scan->lowest;
            double value = row && was_seen(scan, a) && was_seen(scan, b)
                               ? (row[u] - scan->offset) / scan->gain
                               : a + (b - a) * hidden.share;
            value = value > scan->lowest ? value : scan->lowest;
            value = value < scan->highest ? value : scan->highest;
            result[u] = has_near || has_far ? value : nearer[u];
        }
        sf_row_write(&call->output, box.u0, v, hidden.slice, width, result);
    }
}

typedef struct {
    const sf_denser *call;
    sf_box generated; /* by the network */
} upsampling;

/* A real slice, and the air of the generated slices after it. */
static slicefill_status write_without_network(void *shared, size_t index, sf_worker *worker) {
    const upsampling *self = shared;
    const sf_denser *call = self->call;
    const slicefill_volume *scan = &call->scan.voxels, *output = &call->output;
    const int slice = (int)index, factor = call->options.factor, *size = call->scan.size;
    for (int v = 0; v < size[1]; v++)
        copy_voxels(scan, sf_voxel(scan, 0, v, slice), output,
                    sf_voxel(output, 0, v, (int64_t)slice * factor), size[0]);
    const sf_box inner = self->generated;
    const sf_box around[] = {{0, 0, size[0], inner.v0},
                             {0, inner.v0, inner.u0, inner.v1},
                             {inner.u1, inner.v0, size[0], inner.v1},
                             {0, inner.v1, size[0], size[1]}};
    for (int i = 0; i < factor - 1 && slice + 1 < size[2]; i++)
        for (size_t side = 0; side < sizeof around / sizeof *around; side++)
            write_generated(call, &worker->scratch, sf_generated_at(call, slice * (factor - 1) + i),
                            around[side], (sf_field){{0}, NULL});
    return SLICEFILL_OK;
}

static slicefill_status generate(const sf_slab *slab, void *unused) {
    (void)unused;
    sf_tensor slices;
    SF_TRY(sf_interpolate(slab, &slices));
    for (int i = 0; i < slab->count; i++)
        write_generated(slab->call, &slab->worker->scratch,
                        sf_generated_at(slab->call, slab->first + i), slab->tile.kept,
                        (sf_field){slab->tile.seen, sf_plane_of(&slices, i)});
    return SLICEFILL_OK;
}

slicefill_status slicefill_upsample(slicefill_context *context, const slicefill_volume *scan,
                                    const slicefill_volume *output,
                                    const slicefill_denser_options *options,
                                    slicefill_summary *summary, slicefill_error *error) {
    sf_denser call;
    SF_TRY(sf_denser_begin(&call, context, scan, output, options, summary, error));
    if (output->type != scan->type)
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "the output must have the scan's voxel type");
    const int between = call.options.factor - 1;
    SF_TRY(sf_denser_prepare(&call, scan, SF_INTERPOLATE + 1, between, error));

    upsampling self = {&call, call.scan.content};
    const bool has_content = !sf_box_is_empty(self.generated);
    if (has_content)
        self.generated = sf_box_intersection(sf_box_grow(self.generated, AIR_SEEN, AIR_SEEN),
                                             sf_scan_bounds(&call.scan));
    SF_TRY(sf_parallel_for(sf_team_for(call.team, sf_volume_voxels(output)),
                           (size_t)call.scan.size[2], write_without_network, &self, error));
    if (has_content) {
        const sf_pass pass = {sf_tiles_over(self.generated, (const int[2]){0}, call.scan.size),
                              .end = (call.scan.size[2] - 1) * between, .ends_at = 1,
                              .run = generate};
        SF_TRY(sf_pass_run(&call, &pass, error));
    }
    return sf_denser_end(&call, summary, error);
}

/* What slicefill_upsample and slicefill_ducts share: options, networks, progress and summary. */
#ifndef SF_DENSER_H
#define SF_DENSER_H

#include "base/progress.h"
#include "context.h"
#include "ducts/scan.h"
#include "ducts/tiles.h"

typedef enum {
    SF_INTERPOLATE,
    SF_SEGMENT_REAL,
    SF_SEGMENT_GENERATED,
    SF_FIND_LIVER,
    SF_PART_COUNT
} sf_part;

/* One call. */
typedef struct {
    slicefill_context *context;
    sf_team team;
    slicefill_denser_options options;
    slicefill_grid grid;
    sf_scan scan;
    slicefill_volume output; /* indexed (u, v, slice) */
    sf_network *networks[SF_PART_COUNT];
    sf_gpu_use gpu;
    sf_progress progress;
    slicefill_summary summary; /* the caller's may be shorter */
} sf_denser;

/* Checks the arguments. `summary` is the caller's, and may be NULL. */
slicefill_status sf_denser_begin(sf_denser *call, slicefill_context *context,
                                 const slicefill_volume *scan, const slicefill_volume *output,
                                 const slicefill_denser_options *options,
                                 const slicefill_summary *summary, slicefill_error *error);

/* Fails with `status` unless the volume is usable and of that size. */
slicefill_status sf_denser_check(const slicefill_volume *volume, const char *name,
                                 const int64_t size[3], slicefill_status status,
                                 slicefill_error *error);

/* Surveys the scan, loads the first `parts` networks and chooses their device. They are to take
 * about `passes` times the scan's voxels. */
slicefill_status sf_denser_prepare(sf_denser *call, const slicefill_volume *scan, int parts,
                                   double passes, slicefill_error *error);

/* The shipped one stands in for a model that has none. */
slicefill_status sf_denser_load_liver_finder(sf_denser *call, slicefill_error *error);

/* Fails unless a network gave its finite values for each pixel of `depth` slices. */
slicefill_status sf_denser_check_output(sf_part part, const sf_tensor *input, int depth,
                                        const sf_tensor *output, slicefill_error *error);

/* After a call that succeeded. */
slicefill_status sf_denser_end(sf_denser *call, slicefill_summary *summary, slicefill_error *error);

#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
void sf_denser_note(sf_denser *call, const char *format, ...);

/* Some of the slices in a pass, on one tile. */
typedef struct {
    sf_denser *call;
    sf_worker *worker;
    sf_tile tile;
    int first, count;
    bool continues; /* this worker's last slab was the slices before these, on this tile */
} sf_slab;

/* Networks at work on the slices first <= i < end, however they are numbered. */
typedef struct {
    sf_tiles tiles;
    int first, end;
    bool is_sequence; /* starting costs a slice's lead-in, so a worker takes many in a row */
    double ends_at;   /* the share of the call that is then done */
    slicefill_status (*run)(const sf_slab *slab, void *shared);
    void *shared;
} sf_pass;

slicefill_status sf_pass_run(sf_denser *call, const sf_pass *pass, slicefill_error *error);

/* In scratch memory, with values not yet set. */
sf_tensor sf_slab_input(const sf_slab *slab, int depth, int channels);

/* Whether a sequence's input must start with the slice before the slab's own. */
bool sf_slab_needs_lead_in(const sf_slab *slab);

/* Every 2D network runs through here. The output has the slab's own slices, and lasts until the
 * slab ends or the same part runs again. */
slicefill_status sf_slab_predict(const sf_slab *slab, sf_part part, const sf_tensor *input,
                                 sf_tensor *output);

static inline float *sf_plane_of(const sf_tensor *tensor, int index) {
    return tensor->values + (size_t)index * (size_t)tensor->height * (size_t)tensor->width *
                                (size_t)tensor->channels;
}

#endif

#include "evaluate/thinning.h"

#include "support/ordering.h"

#include <math.h>
#include <string.h>

enum { ABSENT, HIDDEN, KEPT };

typedef struct {
    int64_t label;
    uint8_t slices[]; /* ABSENT, HIDDEN or KEPT */
} label_slices;

typedef struct {
    const slicefill_volume *truth, *drawn;
    int axis;
    bool takes_all;
    GHashTable *labels; /* a set of label_slices, keyed by its first field */
} thinning;

static label_slices *add_label(const thinning *job, int64_t label) {
    label_slices *entry = g_malloc0(sizeof *entry + job->truth->size[job->axis]);
    entry->label = label;
    g_hash_table_add(job->labels, entry);
    return entry;
}

static void note_run(void *user, voxel_run run) {
    const thinning *job = user;
    label_slices *entry = g_hash_table_lookup(job->labels, &run.label);
    if (!entry && job->takes_all)
        entry = add_label(job, run.label);
    if (entry)
        memset(entry->slices + run.start[job->axis], HIDDEN, job->axis ? 1 : run.length);
}

static void keep_slices(label_slices *entry, int axis, int first, int last, int every,
                        GArray *gaps) {
    const int steps = (last - first + every - 1) / every;
    const double step = (double)(last - first) / steps;
    entry->slices[first] = KEPT;
    for (int n = 1, low = first; n <= steps; n++) {
        const int high = (int)rint(n * step + first);
        const slicefill_gap gap = {entry->label, axis, low, high, SLICEFILL_GAP_FILL};
        entry->slices[high] = KEPT;
        if (high - low > 1)
            g_array_append_val(gaps, gap);
        low = high;
    }
}

static void copy_run(void *user, voxel_run run) {
    const thinning *job = user;
    const label_slices *entry = g_hash_table_lookup(job->labels, &run.label);
    if (!entry || (job->axis && entry->slices[run.start[job->axis]] != KEPT))
        return;
    const size_t voxel = slicefill_type_size(job->truth->type);
    const char *value = voxel_at(job->truth, run.start);
    for (int n = 0; n < run.length; n++, run.start[0]++)
        if (entry->slices[run.start[job->axis]] == KEPT)
            memcpy(voxel_at(job->drawn, run.start), value, voxel);
}

static int compare_labels(const void *a, const void *b) {
    return COMPARE(((const label_slices *)a)->label, ((const label_slices *)b)->label);
}

GArray *thin_labels(const slicefill_volume *truth, int axis, int every, const GArray *chosen,
                    const slicefill_volume *drawn) {
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    thinning job = {truth, drawn, axis, !chosen->len, labels};
    for (guint n = 0; n < chosen->len; n++)
        add_label(&job, g_array_index(chosen, int64_t, n));
    voxels_each_run(truth, note_run, &job);

    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(slicefill_gap));
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(labels), compare_labels);
    for (const GList *item = sorted; item; item = item->next) {
        label_slices *entry = item->data;
        for (int first = 0, end; first < truth->size[axis]; first = end + 1) {
            for (end = first; end < truth->size[axis] && entry->slices[end];)
                end++;
            if (end - first >= 3)
                keep_slices(entry, axis, first, end - 1, every, gaps);
        }
    }
    memset(drawn->data, 0, drawn->stride[2] * drawn->size[2]);
    voxels_each_run(truth, copy_run, &job);
    return gaps;
}

#include "evaluate/thinning.h"

#include "support/ordering.h"

#include <math.h>
#include <string.h>

enum { ABSENT, LEFT_OUT, HIDDEN, KEPT };

typedef struct {
    thinning *thinned;
    const slicefill_volume *drawn;
    bool takes_all;
} pass;

static thinned_label *add_label(thinning *thinned, int64_t label) {
    thinned_label *entry = g_malloc0(sizeof *entry + thinned->truth->size[thinned->axis]);
    entry->label = label;
    g_hash_table_add(thinned->by_label, entry);
    return entry;
}

static void note_run(void *user, voxel_run run) {
    const pass *job = user;
    const int axis = job->thinned->axis;
    thinned_label *entry = g_hash_table_lookup(job->thinned->by_label, &run.label);
    if (!entry && job->takes_all)
        entry = add_label(job->thinned, run.label);
    if (entry)
        memset(entry->states + run.start[axis], LEFT_OUT, axis ? 1 : run.length);
}

static void keep_slices(thinned_label *entry, thinning_rule rule, int first, int last,
                        GArray *gaps) {
    const int count = last - first + 1;
    memset(entry->states + first, HIDDEN, count);
    entry->slices += count;
    int steps = (last - first + rule.every - 1) / rule.every;
    if (rule.omits_tips) {
        steps = CLAMP((count - rule.every / 2) / rule.every, 0, (count - 3) / rule.every);
        first += (count - 1 - steps * rule.every) / 2;
        last = first + steps * rule.every;
    }
    const double step = (double)(last - first) / MAX(steps, 1);
    entry->states[first] = KEPT;
    entry->kept += steps + 1;
    for (int n = 1, low = first; n <= steps; n++) {
        const int high = (int)rint(n * step + first);
        const slicefill_gap gap = {entry->label, rule.axis, low, high, SLICEFILL_GAP_FILL};
        entry->states[high] = KEPT;
        if (high - low > 1)
            g_array_append_val(gaps, gap);
        low = high;
    }
}

static void copy_run(void *user, voxel_run run) {
    const pass *job = user;
    const slicefill_volume *truth = job->thinned->truth;
    thinned_label *entry = g_hash_table_lookup(job->thinned->by_label, &run.label);
    const size_t voxel = slicefill_type_size(truth->type);
    const char *value = voxel_at(truth, run.start);
    for (int n = 0; entry && n < run.length; n++, run.start[0]++) {
        const uint8_t state = entry->states[run.start[job->thinned->axis]];
        entry->voxels += state >= HIDDEN;
        if (state == KEPT)
            memcpy(voxel_at(job->drawn, run.start), value, voxel);
    }
}

static int compare_labels(const void *a, const void *b) {
    return COMPARE(((const thinned_label *)a)->label, ((const thinned_label *)b)->label);
}

thinning *thinning_new(const slicefill_volume *truth, thinning_rule rule,
                       const slicefill_volume *drawn) {
    thinning *thinned = g_new(thinning, 1);
    *thinned = (thinning){g_array_new(FALSE, FALSE, sizeof(slicefill_gap)), g_ptr_array_new(),
                          g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL), truth,
                          rule.axis};
    pass job = {thinned, drawn, !rule.chosen->len};
    for (guint n = 0; n < rule.chosen->len; n++)
        add_label(thinned, g_array_index(rule.chosen, int64_t, n));
    voxels_each_run(truth, note_run, &job);

    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(thinned->by_label), compare_labels);
    for (const GList *item = sorted; item; item = item->next) {
        thinned_label *entry = item->data;
        for (int first = 0, end; first < truth->size[rule.axis]; first = end + 1) {
            for (end = first; end < truth->size[rule.axis] && entry->states[end];)
                end++;
            if (end - first >= 3)
                keep_slices(entry, rule, first, end - 1, thinned->gaps);
        }
        if (entry->kept)
            g_ptr_array_add(thinned->labels, entry);
    }
    memset(drawn->data, 0, drawn->stride[2] * drawn->size[2]);
    voxels_each_run(truth, copy_run, &job);
    return thinned;
}

void thinning_free(thinning *thinned) {
    g_array_unref(thinned->gaps);
    g_ptr_array_unref(thinned->labels);
    g_hash_table_unref(thinned->by_label);
    g_free(thinned);
}

static void count_run(void *user, voxel_run run) {
    const thinning *thinned = user;
    thinned_label *entry = g_hash_table_lookup(thinned->by_label, &run.label);
    for (int n = 0; entry && n < run.length; n++, run.start[0]++) {
        int64_t label;
        if (entry->states[run.start[thinned->axis]] == LEFT_OUT)
            continue;
        entry->filled++;
        entry->shared += slicefill_label_read(voxel_at(thinned->truth, run.start),
                                              thinned->truth->type, &label) &&
                         label == run.label;
    }
}

void thinning_count(thinning *thinned, const slicefill_volume *filled) {
    for (guint n = 0; n < thinned->labels->len; n++) {
        thinned_label *entry = thinned->labels->pdata[n];
        entry->filled = entry->shared = 0;
    }
    voxels_each_run(filled, count_run, thinned);
}

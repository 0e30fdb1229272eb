#include "evaluate/evaluation.h"

#include "support/ordering.h"
#include "support/text.h"

#include <stdlib.h>

static void clear_gap(void *gap) {
    g_free(((scored_gap *)gap)->scores);
}

static void clear_picture(void *data) {
    gap_picture *picture = data;
    g_free(picture->caption);
    sheet_free(picture->page);
}

evaluation *evaluation_new(const evaluation_settings *settings) {
    evaluation *results = g_new(evaluation, 1);
    *results = (evaluation){.settings = *settings,
                            .gaps = g_array_new(FALSE, FALSE, sizeof(scored_gap)),
                            .wholes = g_array_new(FALSE, FALSE, sizeof(whole_score)),
                            .skipped = g_ptr_array_new_with_free_func(g_free),
                            .worst = g_array_new(FALSE, FALSE, sizeof(gap_picture)),
                            .names = g_string_chunk_new(1024)};
    g_array_set_clear_func(results->gaps, clear_gap);
    g_array_set_clear_func(results->worst, clear_picture);
    return results;
}

void evaluation_free(evaluation *results) {
    g_array_unref(results->gaps);
    g_array_unref(results->wholes);
    g_ptr_array_unref(results->skipped);
    g_array_unref(results->worst);
    g_clear_pointer(&results->preview, sheet_free);
    g_string_chunk_free(results->names);
    g_free(results);
}

static double overlap_of(const evaluation *results, guint n) {
    const scored_gap *gap = &g_array_index(results->gaps, scored_gap, n);
    return gap->scores[results->settings.baseline].metrics.overlap;
}

void evaluation_mark_difficult(evaluation *results) {
    const guint count = results->gaps->len;
    if (!count)
        return;
    g_autofree double *overlaps = g_new(double, count);
    for (guint n = 0; n < count; n++)
        overlaps[n] = overlap_of(results, n);
    qsort(overlaps, count, sizeof *overlaps, compare_doubles);
    for (guint n = 0; n < count; n++)
        g_array_index(results->gaps, scored_gap, n).is_difficult =
            overlap_of(results, n) <= overlaps[(count - 1) / 5];
}

char *evaluation_describe(const evaluation *results) {
    const evaluation_settings *settings = &results->settings;
    const guint gaps = results->gaps->len;
    return g_strdup_printf(
        "%d label map%s, thinned to slices %s%d apart along %c%s: %u gap%s", results->case_count,
        plural(results->case_count), settings->omits_tips ? "" : "at most ", settings->paces[0],
        "xyz"[settings->axis], settings -> omits_tips ? ", without tips" : "", gaps, plural(gaps));
}

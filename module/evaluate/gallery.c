#include "evaluate/gallery.h"

#include "support/ordering.h"

enum { WORST_GAPS = 5 };

static char *describe_gap(const trial *run, const scored_gap *scored) {
    const slicefill_gap *gap = &scored->gap;
    g_autofree char *label = volume_describe_label(run->pair->labels, run->frame, gap->label);
    return g_strdup_printf("%s, %s, between slices %d and %d", scored->case_name, label, gap->low,
                           gap->high);
}

static voxel_box gap_box(const label_runs *labels, slicefill_gap gap) {
    return shape_on_slices(label_runs_find(labels, 0, gap.label), gap.axis, gap.low, gap.high).box;
}

static sheet *draw_gap(const evaluation_settings *settings, const trial *run,
                       const scored_gap *scored) {
    g_autofree char *title = describe_gap(run, scored);
    sheet *page = sheet_new(title, true);
    /* One box for all rows, which holds the truth and every fill. */
    const slicefill_gap gap = scored->gap;
    slice_span span = {gap.label, gap.axis, gap.low, gap.high,
                       .box = gap_box(run->truth_runs, gap)};
    for (int method = 0; method < settings->method_count; method++)
        if (run->filled[method])
            voxel_box_join(&span.box, gap_box(run->filled[method], gap));
    for (int method = 0; method < settings->method_count; method++) {
        if (!run->filled[method])
            continue;
        const slicefill_metrics *metrics = &scored->scores[method].metrics;
        g_autofree char *heading =
            g_strdup_printf("%s: Dice %.3f in this gap, 95%% of the contour within %.1f mm",
                            settings->methods[method], metrics->dice, metrics->in_space.p95);
        const scene shown = {&run->pair->labels->grid, study_image(run->pair, run->frame),
                             run->filled[method], run->drawn, .truth = run->truth_runs};
        sheet_add_heading(page, heading);
        sheet_add_span(page, &shown, &span, true);
    }
    return page;
}

/* The first method that took this case. */
static int leading_method(const trial *run) {
    int method = 0;
    while (!run->filled[method])
        method++;
    return method;
}

/* Chosen from the truth alone, so that it flatters no method: a large gap whose shape changes. */
static const scored_gap *telling_gap(const trial *run) {
    const scored_gap *best = run->scored;
    double most = -1;
    for (const scored_gap *scored = run->scored; scored < run->scored + run->gaps->len; scored++) {
        const voxel_box box = gap_box(run->truth_runs, scored->gap);
        const double overlap = scored->scores[leading_method(run)].metrics.overlap;
        double weight = overlap * overlap * (1 - overlap);
        for (int axis = 0; axis < 3; axis++)
            weight *= pow(box.high[axis] - box.low[axis] + 1, axis == scored->gap.axis ? 2 : 0.5);
        if (weight > most) {
            most = weight;
            best = scored;
        }
    }
    return best;
}

typedef struct {
    const scored_gap *scored;
    double distance;
} candidate;

static int compare_candidates(const void *a, const void *b) {
    return COMPARE(((const candidate *)b)->distance, ((const candidate *)a)->distance);
}

/* Each label's worst gap, the worst first. */
static GArray *worst_of_each_label(const trial *run) {
    GArray *worst = g_array_new(FALSE, FALSE, sizeof(candidate));
    for (const scored_gap *scored = run->scored; scored < run->scored + run->gaps->len; scored++) {
        const candidate next = {scored, scored->scores[leading_method(run)].metrics.in_space.p95};
        if (scored == run->scored || scored[-1].gap.label != scored->gap.label)
            g_array_append_val(worst, next);
        else if (next.distance > g_array_index(worst, candidate, worst->len - 1).distance)
            g_array_index(worst, candidate, worst->len - 1) = next;
    }
    g_array_sort(worst, compare_candidates);
    return worst;
}

static void add_worst_gaps(evaluation *results, const trial *run) {
    g_autoptr(GArray) candidates = worst_of_each_label(run);
    GArray *worst = results->worst;
    guint place = 0;
    for (guint n = 0; n < candidates->len; n++) {
        const candidate next = g_array_index(candidates, candidate, n);
        while (place < worst->len &&
               g_array_index(worst, gap_picture, place).distance >= next.distance)
            place++;
        if (place == WORST_GAPS)
            break;
        const gap_picture picture = {describe_gap(run, next.scored), next.distance,
                                     draw_gap(&results->settings, run, next.scored)};
        g_array_insert_val(worst, place, picture);
        g_array_set_size(worst, MIN(worst->len, WORST_GAPS));
    }
}

void gallery_add(evaluation *results, const trial *run) {
    if (results->settings.wants_preview && !results->preview)
        results->preview = draw_gap(&results->settings, run, telling_gap(run));
    if (results->settings.wants_worst_gaps)
        add_worst_gaps(results, run);
}

#include "evaluate/csv.h"

#include "support/text.h"

#include <math.h>

static void append_number(GString *csv, double value) {
    g_string_append_c(csv, ',');
    if (!isnan(value))
        g_string_append_printf(csv, "%.7g", value);
}

char *csv_of_groups(const evaluation *results, const GArray *groups) {
    GString *csv = g_string_new("group,label,method,gaps,seconds");
    for (const metric *column = all_metrics; column < all_metrics + METRIC_COUNT; column++)
        g_string_append_printf(csv, ",%s,%s_sd,%s_p", column->key, column->key, column->key);
    for (guint n = 0; n < groups->len; n++) {
        const gap_group *group = &g_array_index(groups, gap_group, n);
        const char *kind = group->label_name ? "label" : group->is_difficult ? "difficult" : "all";
        for (int method = 0; method < results->settings.method_count; method++) {
            const method_summary *summary = &group->methods[method];
            g_string_append_printf(csv, "\n%s,", kind);
            text_append_csv(csv, group->label_name ? group->label_name : "");
            g_string_append_printf(csv, ",%s,%u", results->settings.methods[method], summary->gaps);
            append_number(csv, summary->seconds);
            for (int index = 0; index < METRIC_COUNT; index++) {
                append_number(csv, summary->mean[index]);
                append_number(csv, summary->deviation[index]);
                append_number(csv, summary->p_value[index]);
            }
        }
    }
    return g_string_free(g_string_append_c(csv, '\n'), FALSE);
}

char *csv_of_gaps(const evaluation *results) {
    GString *csv = g_string_new("case,label,frame,low,high,difficult,method,overlap");
    for (int index = 0; index < METRIC_COUNT; index++)
        g_string_append_printf(csv, ",%s", all_metrics[index].key);
    for (guint n = 0; n < results->gaps->len; n++) {
        const scored_gap *gap = &g_array_index(results->gaps, scored_gap, n);
        for (int method = 0; method < results->settings.method_count; method++) {
            const gap_score *score = &gap->scores[method];
            if (!score->has_run)
                continue;
            text_append_csv(g_string_append_c(csv, '\n'), gap->case_name);
            text_append_csv(g_string_append_c(csv, ','), gap->label_name);
            g_string_append_printf(csv, ",%d,%d,%d,%d,%s", gap->frame, gap->gap.low, gap->gap.high,
                                   gap->is_difficult, results->settings.methods[method]);
            append_number(csv, score->metrics.overlap);
            for (int index = 0; index < METRIC_COUNT; index++)
                append_number(csv, metric_of(score, index));
        }
    }
    return g_string_free(g_string_append_c(csv, '\n'), FALSE);
}

char *csv_of_curves(const evaluation_settings *settings, const GArray *curves) {
    GString *csv = g_string_new("label,every,method,cases,slices,drawn,dice,volume_ratio");
    for (guint n = 0; n < curves->len; n++)
        for (int pace = 0; pace < settings->pace_count; pace++)
            for (int method = 0; method < settings->method_count; method++) {
                const curve *own = &g_array_index(curves, curve, n);
                const curve_point *point = curve_at(own, settings, pace, method);
                text_append_csv(g_string_append_c(csv, '\n'), own->label_name);
                g_string_append_printf(csv, ",%d,%s,%d", settings->paces[pace],
                                       settings->methods[method], point->cases);
                append_number(csv, point->slices);
                append_number(csv, point->drawn);
                append_number(csv, point->dice);
                append_number(csv, point->volume);
            }
    return g_string_free(g_string_append_c(csv, '\n'), FALSE);
}

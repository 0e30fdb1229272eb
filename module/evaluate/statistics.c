#include "evaluate/statistics.h"

#include <math.h>

#define AT(field) offsetof(slicefill_metrics, field)

const metric all_metrics[METRIC_COUNT] = {
    [DICE] = {"dice", "Dice", AT(dice), 3, true},
    [DTA_2D] = {"dta2d_mean_mm", "2D distance, mean (mm)", AT(in_plane.mean), 2, false},
    {"dta2d_p95_mm", "2D distance, 95% (mm)", AT(in_plane.p95), 2, false},
    {"dta2d_max_mm", "2D distance, max (mm)", AT(in_plane.max), 2, false},
    [DTA_3D] = {"dta3d_mean_mm", "3D distance, mean (mm)", AT(in_space.mean), 2, false},
    [DTA_3D_P95] = {"dta3d_p95_mm", "3D distance, 95% (mm)", AT(in_space.p95), 2, false},
    {"dta3d_max_mm", "3D distance, max (mm)", AT(in_space.max), 2, false},
    {"surface_dice", "Surface Dice", AT(surface_dice), 3, true},
    {"added_path_mm", "Added path (mm)", AT(added_path_length), 1, false},
};

static method_summary summarise_method(const GPtrArray *gaps, int method, int baseline) {
    method_summary summary = {0};
    g_autofree double *own = g_new(double, gaps->len), *base = g_new(double, gaps->len);
    for (int index = 0; index < METRIC_COUNT; index++) {
        double sum = 0, base_sum = 0, scatter = 0, seconds = 0;
        guint count = 0;
        for (guint n = 0; n < gaps->len; n++) {
            const gap_score *scores = ((const scored_gap *)gaps->pdata[n])->scores;
            if (!scores[method].has_run)
                continue;
            base_sum += base[count] = metric_of(&scores[baseline], index);
            sum += own[count++] = metric_of(&scores[method], index);
            seconds += scores[method].seconds;
        }
        const double mean = count ? sum / count : NAN;
        for (guint n = 0; n < count; n++)
            scatter += (own[n] - mean) * (own[n] - mean);
        summary.gaps = count;
        summary.seconds = count ? seconds : NAN;
        summary.mean[index] = mean;
        summary.difference[index] = mean - base_sum / MAX(count, 1);
        summary.deviation[index] = count > 1 ? sqrt(scatter / (count - 1)) : NAN;
        summary.p_value[index] =
            method == baseline ? NAN : slicefill_paired_t_test(own, base, count);
    }
    return summary;
}

static void clear_group(void *data) {
    gap_group *group = data;
    g_ptr_array_unref(group->gaps);
    g_free(group->methods);
}

static GPtrArray *add_group(GArray *groups, const char *label_name, bool is_difficult) {
    const gap_group group = {label_name, is_difficult, g_ptr_array_new(), NULL};
    g_array_append_val(groups, group);
    return group.gaps;
}

GArray *groups_summarise(const evaluation *results) {
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(gap_group));
    g_array_set_clear_func(groups, clear_group);
    GPtrArray *all = add_group(groups, NULL, false), *difficult = add_group(groups, NULL, true);
    g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint n = 0; n < results->gaps->len; n++) {
        scored_gap *gap = &g_array_index(results->gaps, scored_gap, n);
        if (!g_hash_table_contains(by_label, gap->label_name))
            g_hash_table_insert(by_label, (char *)gap->label_name,
                                add_group(groups, gap->label_name, false));
        g_ptr_array_add(g_hash_table_lookup(by_label, gap->label_name), gap);
        g_ptr_array_add(all, gap);
        if (gap->is_difficult)
            g_ptr_array_add(difficult, gap);
    }
    const evaluation_settings *settings = &results->settings;
    for (guint n = 0; n < groups->len; n++) {
        gap_group *group = &g_array_index(groups, gap_group, n);
        group->methods = g_new(method_summary, settings->method_count);
        for (int method = 0; method < settings->method_count; method++)
            group->methods[method] = summarise_method(group->gaps, method, settings->baseline);
    }
    return groups;
}

char *format_metric(double value, int index) {
    return isnan(value) ? g_strdup("-")
                        : g_strdup_printf("%.*f", all_metrics[index].decimals, value);
}

char *format_p_value(double p_value) {
    return isnan(p_value)    ? g_strdup("-")
           : p_value < 1e-99 ? g_strdup("<1e-99")
           : p_value < 0.001 ? g_strdup_printf("%.0e", p_value)
                             : g_strdup_printf("%.3f", p_value);
}

char *format_seconds(double seconds) {
    return isnan(seconds) ? g_strdup("-") : g_strdup_printf("%.3f", seconds);
}

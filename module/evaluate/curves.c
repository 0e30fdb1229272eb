#include "evaluate/curves.h"

#include <math.h>

static void clear_curve(void *own) {
    g_free(((curve *)own)->points);
}

static void take_mean(curve_point *point) {
    const double cases = point->cases ? (double)point->cases : NAN;
    *point = (curve_point){point->cases, point->slices / cases, point->drawn / cases,
                           point->dice / cases, point->volume / cases};
}

GArray *curves_of(const evaluation *results) {
    const evaluation_settings *settings = &results->settings;
    const int count = settings->pace_count * settings->method_count;
    GArray *curves = g_array_new(FALSE, FALSE, sizeof(curve));
    g_array_set_clear_func(curves, clear_curve);
    g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint n = 0; n < results->wholes->len; n++) {
        const whole_score *score = &g_array_index(results->wholes, whole_score, n);
        curve own = {score->label_name, g_hash_table_lookup(by_label, score->label_name)};
        if (!own.points) {
            own.points = g_new0(curve_point, count);
            g_hash_table_insert(by_label, (char *)own.label_name, own.points);
            g_array_append_val(curves, own);
        }
        curve_point *sum = &own.points[score->pace * settings->method_count + score->method];
        *sum = (curve_point){sum->cases + 1, sum->slices + score->slices, sum->drawn + score->drawn,
                             sum->dice + score->dice, sum->volume + score->volume};
    }
    for (guint n = 0; n < curves->len; n++)
        for (int point = 0; point < count; point++)
            take_mean(&g_array_index(curves, curve, n).points[point]);
    return curves;
}

const char *curves_describe(const evaluation_settings *settings) {
    return settings->extends ? "Dice of each whole structure, filled and extended, by slices drawn"
           : settings->omits_tips
               ? "Dice of each whole structure by slices drawn; --extend would add the tips"
               : "Dice of each whole structure by slices drawn";
}

#include "evaluate/plots.h"

#include "pages/html.h"
#include "support/ordering.h"

#include <math.h>
#include <stdlib.h>

/* The drawing's own units. The data lie between LEFT and RIGHT, TOP and BOTTOM. */
enum { WIDTH = 400, HEIGHT = 300, LEFT = 48, RIGHT = 388, TOP = 12, BOTTOM = 256 };

typedef struct {
    double low, high, step;
} scale;

/* Round numbers that enclose a range, in about five steps. */
static scale scale_for(double low, double high) {
    const double rough = fmax(high - low, 0.01) / 5, power = pow(10, floor(log10(rough)));
    const double step = power * (rough <= power       ? 1
                                 : rough <= 2 * power ? 2
                                 : rough <= 5 * power ? 5
                                                      : 10);
    const double first = floor(low / step + 1e-9), last = ceil(high / step - 1e-9);
    return last > first ? (scale){first * step, last * step, step}
                        : (scale){fmax(first - 1, 0) * step, fmax(first, 1) * step, step};
}

static double place(scale range, double value, int from, int to) {
    return from + (value - range.low) / (range.high - range.low) * (to - from);
}

static double height_of(scale range, double value) {
    return place(range, value, BOTTOM, TOP);
}

static void append_label(GString *html, double x, double y, const char *text) {
    g_string_append_printf(html, "<text x='%.1f' y='%.1f'>%s</text>", x, y, text);
}

static int step_count(scale range) {
    return (int)lround((range.high - range.low) / range.step);
}

static void label_bottom(GString *html, scale range, const char *title) {
    for (int n = 0; n <= step_count(range); n++) {
        const double value = range.low + n * range.step;
        g_autofree char *number = g_strdup_printf("%g", value);
        append_label(html, place(range, value, LEFT, RIGHT), BOTTOM + 18, number);
    }
    append_label(html, (LEFT + RIGHT) / 2.0, BOTTOM + 36, title);
}

static void start_plot(GString *html, const char *caption, scale range) {
    html_append(html,
                "<figure><figcaption>%s</figcaption>"
                "<svg viewBox='0 0 %d %d' role='img' aria-label='%s'>",
                caption, WIDTH, HEIGHT, caption);
    for (int n = 0; n <= step_count(range); n++) {
        const double value = range.low + n * range.step, y = height_of(range, value);
        g_autofree char *number = g_strdup_printf("%g", value);
        g_string_append_printf(html, "<path class='grid' d='M%d %.1fH%d'/>", LEFT, y, RIGHT);
        append_label(html, LEFT - 20, y + 4, number);
    }
}

enum { P5, P25, MEDIAN, P75, P95, QUANTILES };

static bool find_quantiles(const gap_group *group, int method, int metric_index,
                           double quantiles[QUANTILES]) {
    static const double shares[QUANTILES] = {0.05, 0.25, 0.5, 0.75, 0.95};
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint n = 0; n < group->gaps->len; n++) {
        const gap_score *score = &((const scored_gap *)group->gaps->pdata[n])->scores[method];
        if (score->has_run)
            g_array_append_vals(values, &(double){metric_of(score, metric_index)}, 1);
    }
    g_array_sort(values, compare_doubles);
    for (int n = 0; n < QUANTILES && values->len; n++)
        quantiles[n] = g_array_index(values, double, lround(shares[n] * (values->len - 1)));
    return values->len > 0;
}

void plot_boxes(GString *html, const evaluation_settings *settings, const gap_group *group,
                int metric_index) {
    double quantiles[MOST_METHODS][QUANTILES], low = INFINITY, high = 0;
    bool has_run[MOST_METHODS];
    for (int method = 0; method < settings->method_count; method++) {
        has_run[method] = find_quantiles(group, method, metric_index, quantiles[method]);
        if (has_run[method]) {
            low = fmin(low, quantiles[method][P5]);
            high = fmax(high, quantiles[method][P95]);
        }
    }
    const scale range = scale_for(fmin(low, high), high);
    start_plot(html, all_metrics[metric_index].title, range);
    const double column = (double)(RIGHT - LEFT) / settings->method_count;
    const double half = fmin(column * 0.3, 30);
    for (int method = 0; method < settings->method_count; method++) {
        const double x = LEFT + (method + 0.5) * column;
        append_label(html, x, BOTTOM + 18, settings->methods[method]);
        if (!has_run[method])
            continue;
        double y[QUANTILES];
        for (int n = 0; n < QUANTILES; n++)
            y[n] = height_of(range, quantiles[method][n]);
        g_string_append_printf(html,
                               "<path class='box m%d' d='M%.1f %.1fV%.1fM%.1f %.1fV%.1f"
                               "M%.1f %.1fh%.1fV%.1fH%.1fzM%.1f %.1fh%.1f'/>",
                               method, x, y[P5], y[P25], x, y[P75], y[P95], x - half, y[P25],
                               2 * half, y[P75], x - half, x - half, y[MEDIAN], 2 * half);
    }
    g_string_append(html, "</svg></figure>\n");
}

void plot_against_baseline(GString *html, const evaluation_settings *settings,
                           const gap_group *group) {
    enum { MOST_POINTS = 4000 }; /* more would slow the browser and show nothing new */
    double low = 1;
    for (guint n = 0; n < group->gaps->len; n++) {
        const gap_score *scores = ((const scored_gap *)group->gaps->pdata[n])->scores;
        if (scores[0].has_run)
            low = fmin(low, fmin(scores[0].metrics.dice, scores[settings->baseline].metrics.dice));
    }
    const scale range = scale_for(low, 1);
    const char *baseline = settings->methods[settings->baseline];
    g_autofree char *caption =
        g_strdup_printf("Dice of each gap: %s is better above the line", settings->methods[0]);
    start_plot(html, caption, range);
    label_bottom(html, range, baseline);
    g_string_append_printf(html, "<path class='even' d='M%d %dL%d %d'/>", LEFT, BOTTOM, RIGHT, TOP);
    for (guint n = 0; n < group->gaps->len; n += 1 + group->gaps->len / MOST_POINTS) {
        const gap_score *scores = ((const scored_gap *)group->gaps->pdata[n])->scores;
        if (scores[0].has_run)
            g_string_append_printf(
                html, "<circle class='m0' cx='%.1f' cy='%.1f' r='2.5'/>",
                place(range, scores[settings->baseline].metrics.dice, LEFT, RIGHT),
                height_of(range, scores[0].metrics.dice));
    }
    g_string_append(html, "</svg></figure>\n");
}

static int fewest_drawn_first(const void *a, const void *b) {
    return COMPARE(((const curve_point *)a)->drawn, ((const curve_point *)b)->drawn);
}

static void append_line(GString *html, const evaluation_settings *settings, const curve *own,
                        int method, scale across, scale up) {
    curve_point points[MOST_PACES];
    int count = 0;
    for (int pace = 0; pace < settings->pace_count; pace++)
        if (curve_at(own, settings, pace, method)->cases)
            points[count++] = *curve_at(own, settings, pace, method);
    qsort(points, count, sizeof *points, fewest_drawn_first);
    g_autoptr(GString) corners = g_string_new("");
    for (const curve_point *point = points; point < points + count; point++) {
        const double x = place(across, point->drawn, LEFT, RIGHT), y = height_of(up, point->dice);
        g_string_append_printf(corners, "%.1f,%.1f ", x, y);
        g_string_append_printf(
            html,
            "<circle class='point m%d' cx='%.1f' cy='%.1f' r='3.5'><title>%s, %.4g slices: "
            "Dice %.3f, %.0f%% of the volume</title></circle>",
            method, x, y, settings->methods[method], point->drawn, point->dice,
            100 * point->volume);
    }
    g_string_append_printf(html, "<polyline class='m%d' points='%s'/>", method, corners->str);
}

void plot_curve(GString *html, const evaluation_settings *settings, const curve *own) {
    double lowest = 0.9, most = 5; /* so that a flat curve looks flat, and ticks are whole slices */
    for (int n = 0; n < settings->pace_count * settings->method_count; n++) {
        lowest = fmin(lowest, own->points[n].dice);
        most = fmax(most, own->points[n].drawn);
    }
    const scale across = scale_for(0, most), up = scale_for(lowest, 1);
    g_autofree char *caption = g_strconcat("Label ", own->label_name, NULL);
    g_autofree char *title = g_strdup_printf(
        "slices drawn, of %.4g", curve_at(own, settings, 0, settings->baseline)->slices);
    start_plot(html, caption, up);
    label_bottom(html, across, title);
    for (int method = settings->method_count - 1; method >= 0; method--)
        append_line(html, settings, own, method, across, up);
    g_string_append(html, "</svg></figure>\n");
}

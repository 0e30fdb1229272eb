#include "evaluate/page.h"

#include "evaluate/plots.h"
#include "pages/assets.h"
#include "pages/html.h"

static void append_cell(GString *html, char *text) {
    html_append(html, "<td>%s</td>", text);
    g_free(text);
}

static void append_mean(GString *html, const method_summary *own, int index) {
    g_autofree char *mean = format_metric(own->mean[index], index);
    g_autofree char *deviation = format_metric(own->deviation[index], index);
    g_autofree char *p_value = format_p_value(own->p_value[index]);
    const bool is_better = (own->difference[index] > 0) == all_metrics[index].is_higher_better;
    html_append(html, "<td class='%s' title='SD %s, p %s'>%s</td>",
                own->p_value[index] < 0.05 ? is_better ? "better" : "worse" : "", deviation,
                p_value, mean);
}

static void append_table(GString *html, const evaluation_settings *settings,
                         const gap_group *groups, guint count) {
    g_string_append(html, "<div class='wide'><table><thead><tr><th></th>"
                          "<th class='name'>Method</th><th>Gaps</th>");
    for (int index = 0; index < METRIC_COUNT; index++)
        html_append(html, "<th>%s</th>", all_metrics[index].title);
    g_string_append(html, "<th>p of Dice</th><th>Time (s)</th></tr></thead>\n");
    for (const gap_group *group = groups; group < groups + count; group++) {
        html_append(html, "<tbody><tr><th class='name' rowspan='%d'>%s</th>",
                    settings->method_count,
                    group->label_name     ? group->label_name
                    : group->is_difficult ? "Difficult gaps"
                                          : "All gaps");
        for (int method = 0; method < settings->method_count; method++) {
            const method_summary *own = &group->methods[method];
            html_append(html, "<td class='name m%d'>%s</td><td>%u</td>", method,
                        settings->methods[method], own->gaps);
            for (int index = 0; index < METRIC_COUNT; index++)
                append_mean(html, own, index);
            append_cell(html, format_p_value(own->p_value[DICE]));
            append_cell(html, format_seconds(own->seconds));
            g_string_append(html, method + 1 < settings->method_count ? "</tr>\n<tr>" : "</tr>\n");
        }
        g_string_append(html, "</tbody>");
    }
    g_string_append(html, "</table></div>\n");
}

static void append_plots(GString *html, const evaluation_settings *settings, const gap_group *all) {
    g_string_append(html, "<h2>Spread over the gaps</h2><p>Boxes hold the middle half of the gaps, "
                          "and whiskers the middle nine tenths.</p><div class='plots'>\n");
    plot_boxes(html, settings, all, DICE);
    plot_boxes(html, settings, all, DTA_3D_P95);
    if (settings->baseline != 0 && all->methods[0].gaps)
        plot_against_baseline(html, settings, all);
    g_string_append(html, "</div>\n");
}

static void append_worst_gaps(GString *html, const GArray *worst) {
    g_string_append(html, "<h2>The worst gaps</h2><p>By the first row's 95th percentile of 3D "
                          "distance, and at most one from each label of a case. The last picture "
                          "in a row shows the whole label from the side.</p>\n");
    for (guint n = 0; n < worst->len; n++) {
        const gap_picture *picture = &g_array_index(worst, gap_picture, n);
        g_autoptr(GBytes) png = sheet_to_png(picture->page);
        g_autofree char *encoded =
            g_base64_encode(g_bytes_get_data(png, NULL), g_bytes_get_size(png));
        html_append(html, "<img alt='%s'", picture->caption);
        g_string_append_printf(html, " src='data:image/png;base64,%s'>\n", encoded);
    }
}

static void append_curves(GString *html, const evaluation_settings *settings,
                          const GArray *curves) {
    html_append(html,
                "<h2>How few slices can I draw?</h2><p>%s. Each point is a mean over the cases.",
                curves_describe(settings));
    for (int method = 0; method < settings->method_count; method++)
        html_append(html, " <b class='m%d'>&#9679;&nbsp;%s</b>", method, settings->methods[method]);
    g_string_append(html, "</p><div class='plots'>\n");
    for (guint n = 0; n < curves->len; n++)
        plot_curve(html, settings, &g_array_index(curves, curve, n));
    g_string_append(html, "</div>\n");
}

static void append_gaps(GString *html, const evaluation *results, const GArray *groups) {
    const evaluation_settings *settings = &results->settings;
    const gap_group *group = (const gap_group *)groups->data;
    g_autofree char *description = evaluation_describe(results);

    html_append(html,
                "<p>%s. Each figure is a mean over gaps, scored on the hidden slices only. "
                "Surface Dice and added path allow %g mm. Difficult gaps are the fifth whose "
                "drawn contours overlap each other least. Shading marks a method as "
                "<span class='better'>better</span> or <span class='worse'>worse</span> than %s "
                "(paired t-test, p &lt; 0.05).</p>\n",
                description, settings->tolerance, settings->methods[settings->baseline]);
    append_table(html, settings, group, FIRST_LABEL_GROUP);

    append_plots(html, settings, &group[GROUP_ALL]);
    append_worst_gaps(html, results->worst);
    g_string_append(html, "<h2>By label</h2>\n");
    append_table(html, settings, group + FIRST_LABEL_GROUP, groups->len - FIRST_LABEL_GROUP);
}

GBytes *page_of(const evaluation *results, const GArray *groups, const GArray *curves,
                const char *source) {
    g_autofree char *title = g_strdup_printf("slicefill on %s", source);
    g_autoptr(GString) html = g_string_new("");
    for (guint n = 0; n < results->skipped->len; n++)
        html_append(html, "<p>Skipped %s</p>\n", (const char *)results->skipped->pdata[n]);
    if (curves->len)
        append_curves(html, &results->settings, curves);
    if (curves->len && results->gaps->len)
        g_string_append(html, "<h2>The gaps</h2>");
    if (results->gaps->len)
        append_gaps(html, results, groups);
    return html_page(title, evaluate_css, html, NULL);
}

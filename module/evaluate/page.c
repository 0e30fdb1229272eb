#include "evaluate/page.h"

#include "evaluate/plots.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy'"
    " content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1d2430;max-width:1240px;margin:2em auto;"
    "padding:0 1em}\n"
    "h1{margin-bottom:0;overflow-wrap:anywhere}h2{margin:1.6em 0 .3em}\n"
    "p{color:#4a5463;max-width:60em}img{width:100%;border-radius:6px;margin:.4em 0}\n"
    ".wide{overflow-x:auto}\n"
    "table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:3px 8px;text-align:right}td{white-space:nowrap}\n"
    "thead th{vertical-align:bottom;font-size:13px}tbody{border-top:1px solid #d5dae1}\n"
    ".name{text-align:left;vertical-align:top}thead .name{vertical-align:bottom}\n"
    ".better{background:#dcf3e3;font-weight:600}.worse{background:#fde3df;font-style:italic}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fit,minmax(300px,1fr));gap:1em}\n"
    "figure{margin:0;max-width:520px}figcaption{text-align:center;font-weight:600;font-size:14px}\n"
    "svg text{font-size:12px;text-anchor:middle;fill:#4a5463}\n"
    ".grid{stroke:#e4e8ed}.even{stroke:#4a5463;stroke-dasharray:4 3}\n"
    ".box{stroke:currentColor;stroke-width:2;fill:currentColor;fill-opacity:.2}\n"
    "circle{fill:currentColor;fill-opacity:.4}\n"
    ".m0{color:#0072b2}.m1{color:#d55e00}.m2{color:#009e73}.m3{color:#cc79a7}.m4{color:#b88400}\n"
    "</style>\n";

/* Everything that is put in for a %s is escaped. */
G_GNUC_PRINTF(2, 3) static void append_escaped(GString *html, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(markup, -1); /* file names can be any bytes */
    g_string_append(html, valid);
}

static void append_cell(GString *html, char *text) {
    append_escaped(html, "<td>%s</td>", text);
    g_free(text);
}

static void append_mean(GString *html, const method_summary *own, int index) {
    g_autofree char *mean = format_metric(own->mean[index], index);
    g_autofree char *deviation = format_metric(own->deviation[index], index);
    g_autofree char *p_value = format_p_value(own->p_value[index]);
    const bool is_better = (own->difference[index] > 0) == all_metrics[index].is_higher_better;
    append_escaped(html, "<td class='%s' title='SD %s, p %s'>%s</td>",
                   own->p_value[index] < 0.05 ? is_better ? "better" : "worse" : "", deviation,
                   p_value, mean);
}

static void append_table(GString *html, const evaluation_settings *settings,
                         const gap_group *groups, guint count) {
    g_string_append(html, "<div class='wide'><table><thead><tr><th></th>"
                          "<th class='name'>Method</th><th>Gaps</th>");
    for (int index = 0; index < METRIC_COUNT; index++)
        append_escaped(html, "<th>%s</th>", all_metrics[index].title);
    g_string_append(html, "<th>p of Dice</th><th>Time (s)</th></tr></thead>\n");
    for (const gap_group *group = groups; group < groups + count; group++) {
        append_escaped(html, "<tbody><tr><th class='name' rowspan='%d'>%s</th>",
                       settings->method_count,
                       group->label_name     ? group->label_name
                       : group->is_difficult ? "Difficult gaps"
                                             : "All gaps");
        for (int method = 0; method < settings->method_count; method++) {
            const method_summary *own = &group->methods[method];
            append_escaped(html, "<td class='name m%d'>%s</td><td>%u</td>", method,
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
        append_escaped(html, "<img alt='%s'", picture->caption);
        g_string_append_printf(html, " src='data:image/png;base64,%s'>\n", encoded);
    }
}

char *page_of(const evaluation *results, const GArray *groups, const char *source) {
    const evaluation_settings *settings = &results->settings;
    const gap_group *group = (const gap_group *)groups->data;
    g_autofree char *description = evaluation_describe(results);
    GString *html = g_string_new(head);
    append_escaped(html, "<title>slicefill on %s</title></head><body>\n<h1>slicefill on %s</h1>\n",
                   source, source);
    append_escaped(html,
                   "<p>%s. Each figure is a mean over gaps, scored on the hidden slices only. "
                   "Surface Dice and added path allow %g mm. Difficult gaps are the fifth whose "
                   "drawn contours overlap each other least. Shading marks a method as "
                   "<span class='better'>better</span> or <span class='worse'>worse</span> than %s "
                   "(paired t-test, p &lt; 0.05).</p>\n",
                   description, settings->tolerance, settings->methods[settings->baseline]);
    append_table(html, settings, group, FIRST_LABEL_GROUP);
    for (guint n = 0; n < results->skipped->len; n++)
        append_escaped(html, "<p>Skipped %s</p>\n", (const char *)results->skipped->pdata[n]);
    append_plots(html, settings, &group[GROUP_ALL]);
    append_worst_gaps(html, results->worst);
    g_string_append(html, "<h2>By label</h2>\n");
    append_table(html, settings, group + FIRST_LABEL_GROUP, groups->len - FIRST_LABEL_GROUP);
    append_escaped(html,
                   "<p>Made by slicefill %s, which is not a medical device. Review filled contours "
                   "before you use them.</p></body></html>\n",
                   slicefill_version());
    return g_string_free(html, FALSE);
}

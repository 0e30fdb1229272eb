#include "evaluate/table.h"

#include "support/text.h"

enum { TITLE_WIDTH = 28, CELL_WIDTH = 11, FEW_LABELS = 12 };

static void start_row(FILE *stream, const char *title) {
    g_autofree char *printable = text_printable(title);
    const int padding = TITLE_WIDTH - (int)g_utf8_strlen(printable, -1);
    fprintf(stream, "%s%*s", printable, MAX(padding, 0), "");
}

/* Frees the text. */
static void print_cell(FILE *stream, char *text) {
    fprintf(stream, "%*s", CELL_WIDTH, text);
    g_free(text);
}

static void print_heading(FILE *stream, const evaluation_settings *settings, const char *title) {
    fputc('\n', stream);
    start_row(stream, title);
    for (int method = 0; method < settings->method_count; method++)
        print_cell(stream, g_strdup(settings->methods[method]));
    fputc('\n', stream);
}

static void print_means(FILE *stream, const evaluation_settings *settings, const char *title,
                        const gap_group *group, int index) {
    start_row(stream, title);
    for (int method = 0; method < settings->method_count; method++)
        print_cell(stream, format_metric(group->methods[method].mean[index], index));
    fputc('\n', stream);
}

static void print_p_values(FILE *stream, const evaluation_settings *settings,
                           const gap_group *group) {
    if (settings->method_count == 1)
        return;
    g_autofree char *title =
        g_strdup_printf("  t-test against %s, p", settings->methods[settings->baseline]);
    start_row(stream, title);
    for (int method = 0; method < settings->method_count; method++)
        print_cell(stream, format_p_value(group->methods[method].p_value[DICE]));
    fputc('\n', stream);
}

static void print_group(FILE *stream, const evaluation_settings *settings, const char *title,
                        const gap_group *group, bool is_brief) {
    print_heading(stream, settings, title);
    for (int index = 0; index < METRIC_COUNT; index++) {
        if (!is_brief || index == DICE || index == DTA_3D)
            print_means(stream, settings, all_metrics[index].title, group, index);
        if (index == DICE)
            print_p_values(stream, settings, group);
    }
    bool is_uneven = false;
    for (int method = 0; method < settings->method_count; method++)
        is_uneven |= group->methods[method].gaps != group->gaps->len;
    if (is_uneven) {
        start_row(stream, "Gaps scored");
        for (int method = 0; method < settings->method_count; method++)
            print_cell(stream, g_strdup_printf("%u", group->methods[method].gaps));
        fputc('\n', stream);
    }
    if (is_brief)
        return;
    start_row(stream, "Time to fill (s)");
    for (int method = 0; method < settings->method_count; method++)
        print_cell(stream, format_seconds(group->methods[method].seconds));
    fputc('\n', stream);
}

void table_print(FILE *stream, const evaluation *results, const GArray *groups,
                 bool wants_every_label) {
    const evaluation_settings *settings = &results->settings;
    const gap_group *group = (const gap_group *)groups->data;
    g_autofree char *description = evaluation_describe(results);
    print_line(stream, "%s", description);
    if (!results->gaps->len)
        return;
    print_group(stream, settings, "Mean of all gaps", &group[GROUP_ALL], false);
    g_autofree char *difficult =
        g_strdup_printf("Difficult gaps (%u)", group[GROUP_DIFFICULT].gaps->len);
    print_group(stream, settings, difficult, &group[GROUP_DIFFICULT], !wants_every_label);

    const guint labels = groups->len - FIRST_LABEL_GROUP;
    if (wants_every_label) {
        for (guint n = FIRST_LABEL_GROUP; n < groups->len; n++) {
            g_autofree char *title = g_strconcat("Label ", group[n].label_name, NULL);
            print_group(stream, settings, title, &group[n], false);
        }
    } else if (labels > FEW_LABELS) {
        fputc('\n', stream);
        print_line(stream, "For each of the %u labels, add --per-label, --csv or --html.", labels);
    } else if (labels > 1) {
        print_heading(stream, settings, "Dice by label");
        for (guint n = FIRST_LABEL_GROUP; n < groups->len; n++)
            print_means(stream, settings, group[n].label_name, &group[n], DICE);
    }
}

void table_print_curves(FILE *stream, const evaluation_settings *settings, const GArray *curves) {
    if (!curves->len)
        return;
    fputc('\n', stream);
    print_line(stream, "%s", curves_describe(settings));
    for (guint n = 0; n < curves->len; n++) {
        const curve *own = &g_array_index(curves, curve, n);
        g_autofree char *title =
            g_strdup_printf("Label %s, of %.4g slices", own->label_name,
                            curve_at(own, settings, 0, settings->baseline)->slices);
        print_heading(stream, settings, title);
        for (int pace = 0; pace < settings->pace_count; pace++) {
            g_autofree char *row =
                g_strdup_printf("  every %d: %.4g drawn", settings->paces[pace],
                                curve_at(own, settings, pace, settings->baseline)->drawn);
            start_row(stream, row);
            for (int method = 0; method < settings->method_count; method++)
                print_cell(stream,
                           format_metric(curve_at(own, settings, pace, method)->dice, DICE));
            fputc('\n', stream);
        }
    }
}

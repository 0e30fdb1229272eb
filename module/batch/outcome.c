#include "batch/outcome.h"

#include "fill/summary.h"
#include "pages/assets.h"
#include "pages/html.h"
#include "support/ordering.h"
#include "support/text.h"

enum { MOST_PRINTED = 20 };

typedef struct {
    json_int_t slices, voxels, gaps_left, doubts, troubles;
    double doubt, weight, cc;
    char *note;
} tally;

static void add_axis(tally *sum, const json_t *axis) {
    size_t n;
    json_t *entry;
    json_array_foreach(json_object_get(axis, "gaps"), n, entry) {
        sum->gaps_left += !report_number(entry, "filled_voxels");
    }
    json_array_foreach(json_object_get(axis, "generated"), n, entry) {
        const json_t *doubt = json_object_get(entry, "doubt");
        sum->slices++;
        sum->doubts += doubt != NULL;
        sum->doubt += json_number_value(doubt);
    }
}

static void add_label(tally *sum, const json_t *label, const GArray *findings,
                      const volume_file *labels, int frame) {
    size_t n;
    json_t *axis;
    json_array_foreach(json_object_get(label, "axes"), n, axis) {
        add_axis(sum, axis);
    }
    sum->voxels += report_number(label, "filled_voxels");
    sum->cc += json_number_value(json_object_get(label, "filled_cc"));
    if (sum->note || !json_array_size(json_object_get(label, "notes")))
        return;
    g_autofree char *name = volume_describe_label(labels, frame, report_number(label, "label"));
    g_autoptr(GPtrArray) notes = label_notes(label, frame, findings, labels, NULL);
    sum->note = notes->len ? g_strdup_printf("%s: %s", name, (char *)notes->pdata[0]) : NULL;
}

/* Takes `line`. The first trouble is the note. */
static void add_trouble(tally *sum, double weight, char *line) {
    sum->troubles++;
    sum->weight = MAX(sum->weight, weight);
    if (sum->note)
        g_free(line);
    else
        sum->note = line;
}

static void add_troubles(tally *sum, const GArray *findings, const volume_file *labels) {
    const double warning_weight = 0.5; /* of something in the file that was left out */
    for (guint n = 0; n < findings->len; n++) {
        const finding *found = &g_array_index(findings, finding, n);
        if (finding_is_trouble(found))
            add_trouble(sum, found->weight, sum->note ? NULL : finding_line(found, labels, NULL));
    }
    for (guint n = 0; n < labels->warnings->len; n++)
        add_trouble(sum, warning_weight, g_strdup(labels->warnings->pdata[n]));
    for (guint n = 0; n < labels->names->len; n++) {
        const named_label *named = &g_array_index(labels->names, named_label, n);
        if (named->warning)
            add_trouble(sum, warning_weight,
                        g_strdup_printf("\"%s\" %s", named->name, named->warning));
    }
}

/* Each once, the gravest first. */
static char *codes_of(const GArray *findings) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GString *codes = g_string_new("");
    for (guint n = 0; n < findings->len; n++) {
        const char *code = g_array_index(findings, finding, n).code;
        if (g_hash_table_add(seen, (char *)code))
            g_string_append_printf(codes, "%s%s", codes->len ? " " : "", code);
    }
    return g_string_free(codes, FALSE);
}

/* JSON takes only UTF-8, which a name from a file need not be. Takes `text`, which may be NULL. */
static json_t *json_of_text(char *text) {
    g_autofree char *own = text, *valid = own ? g_utf8_make_valid(own, -1) : NULL;
    return json_string(valid);
}

json_t *outcome_figures(json_t *report, const volume_file *labels, const char *absent) {
    tally sum = {0};
    g_autoptr(GArray) findings = findings_of(report, labels);
    add_troubles(&sum, findings, labels);
    if (absent) {
        g_autofree char *trouble = sum.note;
        sum.note = g_strdup_printf("%s%sit has no label named \"%s\"", trouble ? trouble : "",
                                   trouble ? "; " : "", absent);
    }
    for (int frame = 0; frame < labels->frames; frame++) {
        const json_t *part = report_of_frame(report, frame);
        size_t n;
        json_t *label;
        json_array_foreach(json_object_get(part, "labels"), n, label) {
            add_label(&sum, label, findings, labels, frame);
        }
        if (!sum.note && !labels->is_layered)
            sum.note =
                g_strdup(json_string_value(json_array_get(json_object_get(part, "notes"), 0)));
    }
    if (!sum.note && findings->len)
        sum.note = finding_line(&g_array_index(findings, finding, 0), labels, NULL);
    return json_pack("{s:o*, s:I, s:I, s:f, s:I, s:I, s:f, s:o, s:o*, s:o*}", "doubt",
                     sum.doubts ? json_real(sum.doubt / (double)sum.doubts) : NULL, "filled_slices",
                     sum.slices, "filled_voxels", sum.voxels, "filled_cc", sum.cc, "gaps_left",
                     sum.gaps_left, "troubles", sum.troubles, "weight", sum.weight, "findings",
                     json_of_text(codes_of(findings)), "draw_next",
                     json_of_text(summary_next_slice(report, labels, NULL)), "note",
                     json_of_text(sum.note));
}

static double figure(const outcome *own, const char *key) {
    return json_number_value(json_object_get(own->figures, key));
}

/* An edited case has been looked at, and its figures are no longer its own. */
static int urgency(const outcome *own) {
    return own->failure ? 2 : own->is_edited ? -1 : figure(own, "troubles") > 0;
}

static int compare_outcomes(const void *a, const void *b) {
    const outcome *first = a, *second = b;
    static const char *const keys[] = {"weight", "troubles", "doubt", "gaps_left"};
    int order = COMPARE(urgency(second), urgency(first));
    for (size_t n = 0; n < G_N_ELEMENTS(keys) && !order; n++)
        order = COMPARE(figure(second, keys[n]), figure(first, keys[n]));
    return order ? order : strcmp(first->name, second->name);
}

void outcomes_rank(outcome *outcomes, size_t count) {
    qsort(outcomes, count, sizeof *outcomes, compare_outcomes);
}

static const char *text_of(const outcome *own, const char *key) {
    const char *text = json_string_value(json_object_get(own->figures, key));
    return text ? text : "";
}

static const char *note_of(const outcome *own) {
    if (own->is_edited)
        return "it was saved after its fill, and is kept; fill it again with --refill, or replace "
               "it with --force";
    return own->failure ? own->failure->message : text_of(own, "note");
}

static const char *status_of(const outcome *own) {
    return own->failure                    ? "failed"
           : own->is_edited                ? "edited"
           : !figure(own, "filled_voxels") ? "unfilled"
           : figure(own, "troubles")       ? "check"
                                           : "filled";
}

static char *doubt_of(const outcome *own) {
    return json_object_get(own->figures, "doubt") ? g_strdup_printf("%.4f", figure(own, "doubt"))
                                                  : g_strdup("");
}

char *outcomes_csv(const outcome *outcomes, size_t count) {
    GString *csv = g_string_new("case,status,doubt,filled_slices,filled_voxels,gaps_left,draw_next,"
                                "note,findings,filled_cc\n");
    for (const outcome *own = outcomes; own < outcomes + count; own++) {
        g_autofree char *doubt = doubt_of(own);
        text_append_csv(csv, own->name);
        g_string_append_printf(csv, ",%s,%s,%" PRId64 ",%" PRId64 ",%" PRId64 ",", status_of(own),
                               doubt, report_number(own->figures, "filled_slices"),
                               report_number(own->figures, "filled_voxels"),
                               report_number(own->figures, "gaps_left"));
        text_append_csv(csv, text_of(own, "draw_next"));
        g_string_append_c(csv, ',');
        text_append_csv(csv, note_of(own));
        g_string_append_printf(csv, ",%s,%.6g\n", text_of(own, "findings"),
                               figure(own, "filled_cc"));
    }
    return g_string_free(csv, FALSE);
}

/* A failed case may still have the page of an earlier run. */
static void append_case_name(GString *html, const outcome *own, const char *folder) {
    g_autofree char *file = g_strconcat(own->name, ".html", NULL);
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autofree char *link = g_uri_escape_string(file, "/", FALSE);
    if (!own->failure && g_file_test(path, G_FILE_TEST_EXISTS))
        html_append(html, "<a href='%s'>%s</a>", link, own->name);
    else
        html_append(html, "%s", own->name);
}

GBytes *outcomes_page(const outcome *outcomes, size_t count, const char *folder) {
    g_autoptr(GString) html = g_string_new(
        "<p>Failures come first, then the gravest findings, then the most doubt.</p>\n"
        "<table><thead><tr><th class='name'>Case</th><th class='name'>Status</th><th>Doubt</th>"
        "<th>Generated slices</th><th>Gaps left</th><th class='name'>Note</th></tr></thead>\n");
    for (const outcome *own = outcomes; own < outcomes + count; own++) {
        g_autofree char *doubt = doubt_of(own);
        html_append(html, "<tbody class='%s'><tr><td class='name'>", status_of(own));
        append_case_name(html, own, folder);
        html_append(html,
                    "</td><td class='name'>%s</td><td>%s</td><td>%" PRId64 "</td><td>%" PRId64
                    "</td><td class='name'>%s</td></tr></tbody>\n",
                    status_of(own), doubt, report_number(own->figures, "filled_slices"),
                    report_number(own->figures, "gaps_left"), note_of(own));
    }
    g_string_append(html, "</table>\n");
    g_autofree char *title =
        g_strdup_printf("Review of %zu case%s", count, plural((long long)count));
    return html_page(title, cases_css, html, NULL);
}

void outcomes_print(FILE *stream, const outcome *outcomes, size_t count) {
    print_line(stream, "status    doubt  slices  gaps left  case");
    for (const outcome *own = outcomes; own < outcomes + MIN(count, MOST_PRINTED); own++) {
        g_autofree char *doubt = doubt_of(own);
        print_line(stream, "%-8s %6s %7" PRId64 " %10" PRId64 "  %s%s%s", status_of(own), doubt,
                   report_number(own->figures, "filled_slices"),
                   report_number(own->figures, "gaps_left"), own->name, *note_of(own) ? ": " : "",
                   note_of(own));
    }
    if (count > MOST_PRINTED)
        print_line(stream, "and %zu more", count - MOST_PRINTED);
}

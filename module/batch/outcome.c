#include "batch/outcome.h"

#include "fill/summary.h"
#include "support/ordering.h"
#include "support/text.h"

enum { MOST_PRINTED = 20 };

typedef struct {
    json_int_t slices, voxels, gaps_left, doubts;
    double doubt;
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

static const char *first_note(const json_t *owner) {
    return json_string_value(json_array_get(json_object_get(owner, "notes"), 0));
}

static void add_label(tally *sum, const json_t *label, const volume_file *labels, int frame) {
    g_autofree char *name = volume_describe_label(labels, frame, report_number(label, "label"));
    size_t n;
    json_t *axis;
    json_array_foreach(json_object_get(label, "axes"), n, axis) {
        add_axis(sum, axis);
    }
    sum->voxels += report_number(label, "filled_voxels");
    if (!sum->note && first_note(label))
        sum->note = g_strdup_printf("%s: %s", name, first_note(label));
}

json_t *outcome_figures(json_t *report, const volume_file *labels) {
    tally sum = {0};
    for (guint n = 0; n < labels->names->len && !sum.note; n++) {
        const named_label *named = &g_array_index(labels->names, named_label, n);
        sum.note =
            named->warning ? g_strdup_printf("\"%s\" %s", named->name, named->warning) : NULL;
    }
    for (int frame = 0; frame < labels->frames; frame++) {
        const json_t *part = report_of_frame(report, frame);
        size_t n;
        json_t *label;
        json_array_foreach(json_object_get(part, "labels"), n, label) {
            add_label(&sum, label, labels, frame);
        }
        if (!sum.note && !labels->is_layered)
            sum.note = g_strdup(first_note(part));
    }
    g_autofree char *next = summary_next_slice(report, labels, NULL), *note = sum.note;
    return json_pack("{s:o*, s:I, s:I, s:I, s:s*, s:s*}", "doubt",
                     sum.doubts ? json_real(sum.doubt / (double)sum.doubts) : NULL, "filled_slices",
                     sum.slices, "filled_voxels", sum.voxels, "gaps_left", sum.gaps_left,
                     "draw_next", next, "note", note);
}

static double urgency(const outcome *own) {
    return own->failure ? INFINITY : json_number_value(json_object_get(own->figures, "doubt"));
}

static int compare_outcomes(const void *a, const void *b) {
    const outcome *first = a, *second = b;
    const int order = COMPARE(urgency(second), urgency(first));
    const int gaps = COMPARE(report_number(second->figures, "gaps_left"),
                             report_number(first->figures, "gaps_left"));
    return order ? order : gaps ? gaps : strcmp(first->name, second->name);
}

void outcomes_rank(outcome *outcomes, size_t count) {
    qsort(outcomes, count, sizeof *outcomes, compare_outcomes);
}

static const char *text_of(const outcome *own, const char *key) {
    const char *text = json_string_value(json_object_get(own->figures, key));
    return text ? text : "";
}

static const char *note_of(const outcome *own) {
    return own->failure ? own->failure->message : text_of(own, "note");
}

static const char *status_of(const outcome *own) {
    return own->failure                                   ? "failed"
           : report_number(own->figures, "filled_voxels") ? "filled"
                                                          : "unfilled";
}

static char *doubt_of(const outcome *own) {
    return json_object_get(own->figures, "doubt") ? g_strdup_printf("%.4f", urgency(own))
                                                  : g_strdup("");
}

char *outcomes_csv(const outcome *outcomes, size_t count) {
    GString *csv =
        g_string_new("case,status,doubt,filled_slices,filled_voxels,gaps_left,draw_next,note\n");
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
        g_string_append_c(csv, '\n');
    }
    return g_string_free(csv, FALSE);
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

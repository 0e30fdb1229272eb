#include "fill/summary.h"

#include "fill/edit_notes.h"
#include "support/number_list.h"
#include "support/text.h"

enum { MOST_FINDINGS = 12, MOST_LABELS = 20, MOST_NOTES = 4, LIST_WIDTH = 40 };

static int first_slice_of(const wording *words) {
    return words ? words->first_slice : 0;
}

static void print_rest(FILE *stream, const char *indent, size_t count, size_t printed,
                       const wording *words) {
    if (count > printed)
        print_line(stream, "%sand %zu more%s", indent, count - printed,
                   !words || words->has_options ? "; --report has them all" : "");
}

static void print_findings(FILE *stream, const GArray *findings, const volume_file *labels,
                           const wording *words) {
    for (guint n = 0; n < MIN(findings->len, MOST_FINDINGS); n++) {
        const finding *found = &g_array_index(findings, finding, n);
        g_autofree char *line = finding_line(found, labels, words);
        print_line(stream, "%s: %s", finding_is_trouble(found) ? "Check" : "Note", line);
    }
    print_rest(stream, "", findings->len, MOST_FINDINGS, words);
}

static void print_label(FILE *stream, const json_t *label, const volume_file *volume, int frame,
                        const GArray *findings, const wording *words) {
    g_autofree char *name = volume_describe_label(volume, frame, report_number(label, "label"));
    g_autoptr(GString) line = g_string_new("");
    long long slices = 0;
    size_t n, index;
    json_t *axis, *slice;
    json_array_foreach(json_object_get(label, "axes"), n, axis) {
        g_autoptr(GArray) drawn = g_array_new(FALSE, FALSE, sizeof(int64_t));
        json_array_foreach(json_object_get(axis, "drawn"), index, slice) {
            g_array_append_vals(drawn,
                                &(int64_t){json_integer_value(slice) + first_slice_of(words)}, 1);
        }
        g_string_append_printf(line, "%s %c ", n ? " and" : "drawn on",
                               "xyz"[report_number(axis, "axis")]);
        number_list_format((const int64_t *)drawn->data, drawn->len, LIST_WIDTH, line);
        slices += (long long)json_array_size(json_object_get(axis, "generated"));
    }
    const long long voxels = report_number(label, "filled_voxels");
    g_string_append(line, line->len ? "; " : "");
    g_autofree char *cc = cc_text((double)voxels * affine_volume(&volume->grid.to_lps) / 1000);
    if (voxels)
        g_string_append_printf(line, "filled %lld slice%s, %lld voxel%s (%s)", slices,
                               plural(slices), voxels, plural(voxels), cc);
    print_line(stream, "  %s: %s%s", name, line->str, voxels ? "" : "nothing filled");
    g_autoptr(GPtrArray) edits = edit_notes(label, words);
    for (guint note = 0; note < edits->len; note++)
        print_line(stream, "    %s", (const char *)edits->pdata[note]);
    g_autoptr(GPtrArray) notes = label_notes(label, frame, findings, volume, words);
    for (guint note = 0; note < MIN(notes->len, MOST_NOTES); note++)
        print_line(stream, "    %s", (const char *)notes->pdata[note]);
    print_rest(stream, "    ", notes->len, MOST_NOTES, words);
}

char *summary_next_slice(json_t *report, const volume_file *labels, const wording *words) {
    const json_t *best = NULL;
    int best_frame = 0;
    for (int frame = 0; frame < labels->frames; frame++) {
        const json_t *next = json_object_get(report_of_frame(report, frame), "next_slice");
        if (json_real_value(json_object_get(next, "dice_gain")) >
            json_real_value(json_object_get(best, "dice_gain"))) {
            best = next;
            best_frame = frame;
        }
    }
    if (!best)
        return NULL;
    g_autofree char *name = volume_describe_label(labels, best_frame, report_number(best, "label"));
    const int64_t slice = report_number(best, "slice");
    g_autofree char *place =
        slices_text(labels, (int)report_number(best, "axis"), slice, slice, words);
    return g_strdup_printf("%s on %s", name, place);
}

static bool has_notes(const json_t *label) {
    const json_t *edits = json_object_get(label, "edits");
    return json_array_size(json_object_get(label, "notes")) > 0 ||
           (edits && !json_is_true(json_object_get(edits, "idle")));
}

/* A structure on another scan has no voxels here, but it is drawn. */
static bool is_unseen(const volume_file *labels, int frame) {
    return labels->is_separated && (guint)frame < labels->names->len &&
           g_array_index(labels->names, named_label, frame).is_elsewhere;
}

void summary_print(FILE *stream, json_t *report, const volume_file *labels, const char *output,
                   double seconds, const wording *words) {
    long long voxels = 0, count = 0, noted = 0;
    const char *method = NULL;
    size_t n;
    json_t *label;
    for (int frame = 0; frame < labels->frames; frame++) {
        const json_t *part = report_of_frame(report, frame);
        voxels += report_number(part, "filled_voxels");
        method = part ? json_string_value(json_object_get(part, "method")) : method;
        json_array_foreach(json_object_get(part, "labels"), n, label) {
            count++;
            noted += has_notes(label);
        }
    }
    g_autoptr(GArray) findings = findings_of(report, labels);
    print_findings(stream, findings, labels, words);
    if (voxels)
        print_line(stream, "Filled %lld voxel%s with %s in %.2f s and wrote %s", voxels,
                   plural(voxels), method, seconds, output);
    else
        print_line(stream, "Filled nothing, and wrote %s", output);

    if (volume_loses_names(labels, output))
        print_line(stream, "  this format holds no segment names or colours; .seg.nrrd keeps them");

    /* Where not all labels fit, those with notes come first. */
    long long room[2] = {MAX(MOST_LABELS - noted, 0), MOST_LABELS};
    for (int frame = 0; frame < labels->frames; frame++) {
        const json_t *part = report_of_frame(report, frame);
        const char *name =
            labels->is_separated ? volume_label_name(labels, frame, frame + 1) : NULL;
        g_autofree char *indent =
            name ? g_strdup_printf("  %s: ", name)
                 : g_strdup_printf("  %s %d: ", volume_frame_noun(labels), frame);
        const char *start = labels->frames > 1 ? indent : "  ";
        const json_t *notes = is_unseen(labels, frame) ? NULL : json_object_get(part, "notes");
        for (n = 0; n < MIN(json_array_size(notes), MOST_NOTES); n++)
            print_line(stream, "%s%s", start, json_string_value(json_array_get(notes, n)));
        print_rest(stream, start, json_array_size(notes), MOST_NOTES, words);
        json_array_foreach(json_object_get(part, "labels"), n, label) {
            if (room[has_notes(label)]-- > 0)
                print_label(stream, label, labels, frame, findings, words);
        }
    }
    if (count > MOST_LABELS)
        print_line(stream, "  and %lld more, %lld of them with notes; --report has them all",
                   count - MOST_LABELS, MAX(noted - MOST_LABELS, 0));
    g_autofree char *next = summary_next_slice(report, labels, words);
    if (next)
        print_line(stream, "Most worth drawing next: %s", next);
}

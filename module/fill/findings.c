#include "fill/findings.h"

#include "support/number_list.h"
#include "support/ordering.h"

const wording command_line_wording = {.has_options = true};

static const wording *or_default(const wording *words) {
    return words ? words : &command_line_wording;
}

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static int gravest_first(const void *a, const void *b) {
    return COMPARE(((const finding *)b)->weight, ((const finding *)a)->weight);
}

GArray *findings_of(json_t *report, const volume_file *labels) {
    GArray *findings = g_array_new(FALSE, FALSE, sizeof(finding));
    g_autoptr(GHashTable) general = g_hash_table_new(g_str_hash, g_str_equal);
    for (int frame = 0; frame < labels->frames; frame++) {
        size_t n;
        json_t *json;
        json_array_foreach(json_object_get(report_of_frame(report, frame), "findings"), n, json) {
            const finding found = {json, frame, text_at(json, "code"),
                                   json_number_value(json_object_get(json, "weight"))};
            if (json_object_get(json, "label") ||
                g_hash_table_add(general, (char *)text_at(json, "what")))
                g_array_append_val(findings, found);
        }
    }
    g_array_sort(findings, gravest_first); /* which is stable */
    return findings;
}

bool finding_is_trouble(const finding *found) {
    return !g_str_equal(found->code, "no-scan");
}

char *cc_text(double cc) {
    const int decimals = cc > 0 ? (int)CLAMP(2 - floor(log10(cc)), 0, 3) : 0;
    return cc > 0 && cc < 1e-3 ? g_strdup_printf("%.2g cc", cc)
                               : g_strdup_printf("%.*f cc", decimals, cc);
}

/* Along the axis, signed as the patient's direction that it mostly follows. */
static double position_of(const voxel_grid *grid, int axis, int64_t slice) {
    double index[3] = {0}, point[3], along = 0;
    index[axis] = (double)slice;
    grid_locate(grid, index, point);
    for (int row = 0; row < 3; row++)
        along += point[row] * grid->to_lps.m[row][axis];
    const bool is_reversed = grid->to_lps.m[grid_leading_direction(grid, axis)][axis] < 0;
    return (is_reversed ? -along : along) / grid_spacing(grid, axis) + 0; /* not -0 */
}

/* Viewers agree on the sign towards the head, but not on the two others, which are named. */
static char *millimetres_text(const voxel_grid *grid, int axis, int64_t first, int64_t last) {
    static const char *const directions[] = {" left", " posterior", ""};
    const char *direction = grid->is_placed ? directions[grid_leading_direction(grid, axis)] : "";
    const int decimals = (int)CLAMP(ceil(-log10(2 * grid_spacing(grid, axis))) + 1, 1, 9);
    const double from = position_of(grid, axis, first), to = position_of(grid, axis, last);
    return first == last
               ? g_strdup_printf("%.*f mm%s", decimals, from, direction)
               : g_strdup_printf("%.*f to %.*f mm%s", decimals, from, decimals, to, direction);
}

static char *numbers_text(int64_t first, int64_t last, const wording *words) {
    const int start = or_default(words)->first_slice;
    return first == last ? g_strdup_printf("%" PRId64, first + start)
                         : g_strdup_printf("%" PRId64 "-%" PRId64, first + start, last + start);
}

char *slices_text(const volume_file *volume, int axis, int64_t first, int64_t last,
                  const wording *words) {
    g_autofree char *numbers = numbers_text(first, last, words);
    g_autofree char *millimetres = millimetres_text(&volume->grid, axis, first, last);
    return g_strdup_printf("%c %s (%s)", "xyz"[axis], numbers, millimetres);
}

char *structure_name(const volume_file *labels, int frame, int64_t label) {
    const char *name = volume_label_name(labels, frame, label);
    return name && (labels->frames == 1 || labels->is_layered)
               ? g_strdup(name)
               : volume_describe_label(labels, frame, label);
}

char *finding_text(const finding *found, const volume_file *labels, const wording *words) {
    const json_t *json = found->json, *cc = json_object_get(json, "cc");
    GString *text = g_string_new("");
    if (json_object_get(json, "label")) {
        g_autofree char *name = structure_name(labels, found->frame, report_number(json, "label"));
        g_string_append(text, name);
    }
    if (json_object_get(json, "axis") && json_object_get(json, "first")) {
        const int64_t first = report_number(json, "first");
        g_autofree char *slices = slices_text(labels, (int)report_number(json, "axis"), first,
                                              MAX(report_number(json, "last"), first), words);
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", slices);
    }
    g_string_append_printf(text, "%s%s", text->len ? ": " : "", text_at(json, "what"));
    if (cc) {
        g_autofree char *volume = cc_text(json_number_value(cc));
        g_string_append_printf(text, " (%s)", volume);
    }
    return g_string_free(text, FALSE);
}

/* As it is typed after an option: its name, unless that would be read as numbers. */
static char *label_word(const volume_file *labels, int frame, int64_t label) {
    const char *name = volume_label_name(labels, frame, label);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (!name || !*name || number_list_parse(name, numbers))
        return g_strdup_printf("%" PRId64, label);
    return g_regex_match_simple("^[\\w.+-]+\\z", name, G_REGEX_RAW, 0) ? g_strdup(name)
                                                                       : g_shell_quote(name);
}

/* In each, LABEL is the structure that the remedy acts on. */
static const struct {
    const char *code, *plain, *option, *field;
} remedies[] = {
    {"join", "if it is one structure, draw a slice in between and fill again",
     "if it is one structure, add --join LABEL", "if it is one structure, enter LABEL under Join"},
    {"draw", "draw it there and fill again", "draw it there, and fill again with --refill", NULL},
    {"extend", "draw its tip and fill again", "draw its tip, or add --extend",
     "draw its tip, or tick Extend"},
    {"erase", "erase it, unless it is meant", NULL, NULL},
    {"scan", "give the scan too", "give it with --image", "choose it under Scan"},
    {"over", "erase LABEL there and fill again", "allow painting over it with --over LABEL",
     "enter LABEL under Paint over"},
    {"align", "align the view with the scan's slices, and draw again", NULL, NULL},
    {"review", "look at it, and correct it if need be", NULL, NULL}};

static char *remedy_text(const char *code, const volume_file *labels, int frame, int64_t label,
                         const wording *given) {
    const wording *words = or_default(given);
    for (size_t n = 0; n < G_N_ELEMENTS(remedies); n++) {
        if (!g_str_equal(code, remedies[n].code))
            continue;
        const char *own = words->has_options  ? remedies[n].option
                          : words->has_fields ? remedies[n].field
                                              : NULL;
        g_autofree char *subject =
            !label               ? g_strdup(words->has_options ? "LABEL" : "the other structure")
            : words->has_options ? label_word(labels, frame, label)
            : words->has_fields  ? g_strdup_printf("%" PRId64, label)
                                 : structure_name(labels, frame, label);
        GString *text = g_string_new(own ? own : remedies[n].plain);
        g_string_replace(text, "LABEL", subject, 1);
        return g_string_free(text, FALSE);
    }
    return NULL;
}

char *finding_remedy(const finding *found, const volume_file *labels, const wording *words) {
    const char *code = text_at(found->json, "remedy");
    const char *subject = g_str_equal(code, "over") ? "blocked_by" : "label";
    return remedy_text(code, labels, found->frame, report_number(found->json, subject), words);
}

char *finding_line(const finding *found, const volume_file *labels, const wording *words) {
    g_autofree char *text = finding_text(found, labels, words);
    g_autofree char *remedy = finding_remedy(found, labels, words);
    return g_strjoin("; ", text, remedy, NULL);
}

static int axis_of_gap(const json_t *label, int64_t first, int64_t last) {
    const json_t *axes = json_object_get(label, "axes");
    for (size_t n = 1; n < json_array_size(axes); n++) {
        size_t index;
        json_t *gap;
        json_array_foreach(json_object_get(json_array_get(axes, n), "gaps"), index, gap) {
            if (report_number(gap, "low") + 1 == first && report_number(gap, "high") - 1 == last)
                return (int)report_number(json_array_get(axes, n), "axis");
        }
    }
    return (int)report_number(json_array_get(axes, 0), "axis");
}

static const char *remedy_of_cause(const char *code) {
    static const char *const known[][2] = {
        {"blocked", "over"}, {"tilted", "align"}, {"tilted-planes", "align"},
        {"empty", "draw"},   {"no-gaps", ""},     {"declined", ""}};
    for (size_t n = 0; n < G_N_ELEMENTS(known); n++)
        if (g_str_equal(code, known[n][0]))
            return known[n][1];
    return "join"; /* one of the verdicts that part two things */
}

static bool is_found(const GArray *findings, int frame, int64_t label, const char *remedy,
                     int64_t first, int64_t last) {
    for (guint n = 0; n < findings->len; n++) {
        const finding *found = &g_array_index(findings, finding, n);
        if (found->frame == frame && report_number(found->json, "label") == label &&
            g_str_equal(text_at(found->json, "remedy"), remedy) &&
            (!json_object_get(found->json, "first") ||
             (report_number(found->json, "first") <= first &&
              report_number(found->json, "last") >= last)))
            return true;
    }
    return false;
}

GPtrArray *label_notes(const json_t *label, int frame, const GArray *findings,
                       const volume_file *labels, const wording *words) {
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    /* The slices, what became of them, and the reason up to the library's own advice. */
    g_autoptr(GRegex) form = g_regex_new("^(slices?) (\\d+)-?(\\d*) ([^:]*): ([^;]*)", 0, 0, NULL);
    const int64_t value = report_number(label, "label");
    size_t n;
    json_t *note;
    json_array_foreach(json_object_get(label, "notes"), n, note) {
        const json_t *cause = json_array_get(json_object_get(label, "causes"), n);
        const char *code = remedy_of_cause(text_at(cause, "code"));
        g_auto(GStrv) parts = g_regex_split(form, json_string_value(note), 0);
        if (g_strv_length(parts) < 6) {
            if (!is_found(findings, frame, value, code, INT64_MAX, 0))
                g_ptr_array_add(lines, g_strdup(json_string_value(note)));
            continue;
        }
        const int64_t first = g_ascii_strtoll(parts[2], NULL, 10);
        const int64_t last = MAX(g_ascii_strtoll(parts[3], NULL, 10), first);
        if (is_found(findings, frame, value, code, first, last))
            continue;
        const int64_t blocker = report_number(cause, "blocked_by");
        g_autofree char *numbers = numbers_text(first, last, words);
        g_autofree char *place =
            millimetres_text(&labels->grid, axis_of_gap(label, first, last), first, last);
        g_autofree char *remedy =
            remedy_text(code, labels, frame, blocker ? blocker : value, words);
        g_ptr_array_add(lines,
                        g_strdup_printf("%s %s %s (%s): %s%s%s", parts[1], numbers, parts[4], place,
                                        parts[5], remedy ? "; " : "", remedy ? remedy : ""));
    }
    return lines;
}

#include "node/remarks.h"

#include "node/marking.h"

const wording node_wording = {0};

char *without_paths(const char *text, const char *set_path, const char *series_folder) {
    g_autofree char *folder = g_regex_escape_string(series_folder, -1);
    g_autofree char *pattern = g_strconcat(folder, ".\\w+\\.dcm", NULL);
    g_autoptr(GRegex) image = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *fewer = g_regex_replace_literal(image, text, -1, 0, "an image", 0, NULL);
    GString *plain = g_string_new(fewer);
    const char *const places[][2] = {{set_path, "the structure set"}, {series_folder, "the scan"}};
    for (size_t n = 0; n < G_N_ELEMENTS(places); n++) {
        g_autofree char *as_subject = g_strconcat(places[n][0], ":", NULL);
        g_string_replace(plain, as_subject, places[n][1], 0);
        g_string_replace(plain, places[n][0], places[n][1], 0);
    }
    g_string_replace(plain, "an image:", "an image", 0);
    return g_string_free(plain, FALSE);
}

/* NULL if the structure was read whole, or is not wanted. */
static char *warning_of(const named_label *named, const bool *is_left) {
    return is_left[named->frame] ? NULL
           : named->flaw    ? g_strdup_printf("%s is not filled: it %s", named->name, named->flaw)
           : named->warning ? g_strdup_printf("%s %s", named->name, named->warning)
                            : NULL;
}

GStrv remarks_warnings(const study *pair, const bool *is_left) {
    GPtrArray *warnings = g_ptr_array_new();
    const volume_file *files[] = {pair->image, pair->labels};
    for (size_t index = 0; index < G_N_ELEMENTS(files); index++)
        for (guint n = 0; n < files[index]->warnings->len; n++)
            g_ptr_array_add(warnings, without_paths(files[index]->warnings->pdata[n],
                                                    pair->labels->path, pair->image->path));
    for (guint n = 0; n < pair->labels->names->len; n++) {
        char *text = warning_of(&g_array_index(pair->labels->names, named_label, n), is_left);
        if (text)
            g_ptr_array_add(warnings, text);
    }
    g_ptr_array_add(warnings, NULL);
    return (GStrv)g_ptr_array_free(warnings, FALSE);
}

/* Takes the sentence over. */
static void append_sentence(GString *text, char *sentence) {
    g_string_append_printf(text, "%s%s%s", text->len ? " " : "", sentence,
                           g_str_has_suffix(sentence, ".") ? "" : ".");
    g_free(sentence);
}

/* Returns whether there is something to check. */
static bool describe_structure(dicom_item *filled, const volume_file *labels,
                               const named_label *named, const GArray *findings,
                               const bool *is_left) {
    g_autoptr(GString) text = g_string_new("");
    char *warning = warning_of(named, is_left);
    if (warning)
        append_sentence(text, warning);
    for (guint n = 0; n < findings->len; n++) {
        const finding *found = &g_array_index(findings, finding, n);
        if (found->frame == named->frame && finding_is_trouble(found))
            append_sentence(text, finding_line(found, labels, &node_wording));
    }
    marking_describe_structure(filled, named->frame, text->str);
    return text->len > 0;
}

const char *remarks_write(dicom_item *filled, dicom_item *input, const study *pair, json_t *report,
                          const bool *is_left, bool is_changed) {
    const volume_file *labels = pair->labels;
    g_autoptr(GArray) findings = findings_of(report, labels);
    g_autoptr(GString) names = g_string_new(""), text = g_string_new("");
    for (guint n = 0; n < labels->names->len; n++) {
        const named_label *named = &g_array_index(labels->names, named_label, n);
        if (describe_structure(filled, labels, named, findings, is_left))
            g_string_append_printf(names, "%s%s", names->len ? ", " : " ", named->name);
    }
    g_auto(GStrv) warnings = remarks_warnings(pair, is_left);
    for (char **warning = warnings; *warning; warning++)
        append_sentence(text, g_strdup(*warning));
    for (guint n = 0; n < findings->len; n++)
        if (finding_is_trouble(&g_array_index(findings, finding, n)))
            append_sentence(
                text, finding_text(&g_array_index(findings, finding, n), labels, &node_wording));

    const char *verdict = text->len ? "CHECK" : is_changed ? "FILLED" : "NO GAPS";
    g_autoptr(GString) summary = g_string_new(is_changed ? "filled" : NOTHING_ADDED);
    if (text->len)
        g_string_append_printf(summary, "; CHECK%s", names->len ? names->str : " the scan");
    if (!is_changed)
        g_string_prepend(text, NOTHING_ADDED ". ");
    g_autofree char *label = dicom_utf8(input, input, "StructureSetLabel");
    marking_describe_set(filled, verdict, label, summary->str, text->str);
    return verdict;
}

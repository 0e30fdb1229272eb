#include "ducts/tree_summary.h"

#include "record/record.h"
#include "support/text.h"
#include "surface/surfaces.h"

enum { MOST_FINDINGS = 10 };

static double millilitres_of(const duct_tree *tree, const json_t *label) {
    return tree_millilitres(tree, json_number_value(json_object_get(label, "mm3")));
}

static void append_findings(GString *text, const duct_tree *tree) {
    const json_t *findings = json_object_get(tree->report, "findings");
    const size_t first = tree_doubts_liver(tree), count = json_array_size(findings);
    g_auto(GStrv) notes = tree_notes(tree);
    if (first)
        g_string_append_printf(text, "%s\n", notes[0]);
    for (size_t n = first; n < MIN(count, MOST_FINDINGS); n++) {
        const json_t *found = json_array_get(findings, n);
        g_autofree char *heading = tree_finding_heading(tree, found),
                        *what = tree_finding_text(found);
        g_string_append_printf(text, "Check: %s: %s\n", heading, what);
    }
    if (count > MOST_FINDINGS)
        g_string_append_printf(text, "and %zu more; --html and --report have them all\n",
                               count - MOST_FINDINGS);
}

static void append_blockages(GString *text, const duct_tree *tree) {
    const char *joint = ", with";
    for (const char *const *code = (const char *[]){"stone", "interruption", NULL}; *code; code++) {
        long long count = 0;
        size_t n;
        json_t *found;
        json_array_foreach(json_object_get(tree->report, "findings"), n, found) {
            count += g_str_equal(json_string_value(json_object_get(found, "code")), *code);
        }
        if (count) {
            g_string_append_printf(text, "%s %lld %s%s", joint, count, *code, plural(count));
            joint = " and";
        }
    }
}

char *tree_headline(const duct_tree *tree, const char *noun) {
    GString *text = g_string_new("");
    append_findings(text, tree);
    const int64_t pieces = tree->summary->pieces;
    g_autofree char *volume = describe_millilitres(tree_millilitres(tree, tree->summary->tree_mm3));
    if (pieces)
        g_string_append_printf(text, "Found %s of %s in %" PRId64 " piece%s", volume, noun, pieces,
                               plural(pieces));
    else
        g_string_append_printf(text, "Found no %s", noun);
    append_blockages(text, tree);
    return g_string_free(text, FALSE);
}

char *tree_label_volumes(const duct_tree *tree) {
    GString *text = g_string_new("");
    size_t n;
    json_t *label;
    json_array_foreach(json_object_get(tree->report, "labels"), n, label) {
        g_autofree char *volume = describe_millilitres(millilitres_of(tree, label));
        g_autofree char *name =
            volume_describe_label(tree->labels, 0, report_number(label, "value"));
        if (n && millilitres_of(tree, label) > 0)
            g_string_append_printf(text, "%s%s has %s", text->len ? "; " : "", name, volume);
    }
    return g_string_free(text, !text->len);
}

void tree_add_to_report(const duct_tree *tree, json_t *report) {
    json_object_update_new(report, json_deep_copy(tree->report));
    size_t n;
    json_t *entry;
    json_array_foreach(json_object_get(report, "labels"), n, entry) {
        json_object_set_new(entry, "volume_ml", json_real(millilitres_of(tree, entry)));
    }
    json_array_foreach(json_object_get(report, "findings"), n, entry) {
        const int slice = tree_slice_of(tree, entry);
        if (slice < 0)
            continue;
        double lps[3];
        tree_place(tree, json_object_get(entry, "at"), lps);
        json_object_update_new(entry,
                               json_pack("{s:i, s:[fff]}", "slice", tree_real_slice(tree, slice),
                                         "at_lps", lps[0], lps[1], lps[2]));
    }
    const slicefill_summary *summary = tree->summary;
    json_object_update_new(report, json_pack("{s:f, s:I, s:f, s:s}", "volume_ml",
                                             tree_millilitres(tree, summary->tree_mm3), "pieces",
                                             (json_int_t)summary->pieces, "liver_ml",
                                             tree_millilitres(tree, summary->liver_mm3),
                                             "validation", summary->validation));
}

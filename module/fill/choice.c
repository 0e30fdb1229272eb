#include "fill/choice.h"

#include "support/number_list.h"
#include "support/text.h"

static void add_meaning(const char *word, const volume_file *volume, int frame, GArray *labels) {
    if (number_list_parse(word, labels)) {
        for (guint n = labels->len; volume->is_separated && n-- > 0;) {
            const int64_t label = g_array_index(labels, int64_t, n);
            if (frame == EVERY_FRAME ? label < 1 || label > volume->frames : label != frame + 1)
                g_array_remove_index_fast(labels, n);
        }
        return;
    }
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (g_str_equal(word, named->name) && is_named_in(named, frame))
            g_array_append_val(labels, named->label);
    }
}

bool choice_check(const GPtrArray *words, const volume_file *volume, GError **error) {
    for (guint n = 0; n < words->len; n++) {
        const char *word = words->pdata[n];
        g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(int64_t));
        add_meaning(word, volume, EVERY_FRAME, labels);
        if (!labels->len)
            return FAIL(error, "%s: has no label named \"%s\"", volume->path, word);
    }
    return true;
}

GArray *choice_in_frame(const GPtrArray *words, const volume_file *volume, int frame) {
    GArray *labels = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint n = 0; n < words->len; n++)
        add_meaning(words->pdata[n], volume, frame, labels);
    return labels;
}

static bool is_chosen(const GPtrArray *words, const volume_file *volume, const named_label *named) {
    g_autoptr(GArray) labels = choice_in_frame(words, volume, named->frame);
    return !words->len || number_list_has(labels, named->label);
}

bool choice_check_flaws(const GPtrArray *words, const volume_file *volume, GError **error) {
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (named->flaw && is_chosen(words, volume, named))
            return FAIL(error, "%s: \"%s\" %s; pick other structures with --label", volume->path,
                        named->name, named->flaw);
    }
    return true;
}

void choice_print_warnings(const GPtrArray *words, const volume_file *volume) {
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (named->warning && is_chosen(words, volume, named))
            print_line(stderr, "slicefill: %s: \"%s\" %s", volume->path, named->name,
                       named->warning);
    }
}

#include "fill/choice.h"

#include "support/number_list.h"

static void add_meaning(const char *word, const volume_file *volume, int frame, GArray *labels) {
    if (number_list_parse(word, labels))
        return;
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

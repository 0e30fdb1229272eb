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

/* For a message. Those that differ from the word only in case or by more letters come first. */
static char *list_names(const volume_file *volume, const char *word) {
    enum { MOST_NAMES = 40 };
    if (!volume->names->len)
        return g_strdup("its labels have only numbers");
    GString *text = g_string_new("it has ");
    guint listed = 0;
    for (int is_like = 1; is_like >= 0; is_like--)
        for (guint n = 0; n < volume->names->len && listed < MOST_NAMES; n++) {
            const char *name = g_array_index(volume->names, named_label, n).name;
            if (is_like == !g_ascii_strncasecmp(name, word, strlen(word)))
                g_string_append_printf(text, "%s\"%s\"", listed++ ? ", " : "", name);
        }
    if (listed < volume->names->len)
        g_string_append_printf(text, " and %u more", volume->names->len - listed);
    return g_string_free(text, FALSE);
}

bool choice_check(const GPtrArray *words, const volume_file *volume, GError **error) {
    for (guint n = 0; words && n < words->len; n++) {
        const char *word = words->pdata[n];
        g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(int64_t));
        add_meaning(word, volume, EVERY_FRAME, labels);
        if (!labels->len) {
            g_autofree char *names = list_names(volume, word);
            return FAIL(error, "%s: has no label named \"%s\"; %s", volume->path, word, names);
        }
    }
    return true;
}

GArray *choice_in_frame(const GPtrArray *words, const volume_file *volume, int frame) {
    GArray *labels = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint n = 0; words && n < words->len; n++)
        add_meaning(words->pdata[n], volume, frame, labels);
    return labels;
}

static bool is_meant(const GPtrArray *words, const volume_file *volume, const named_label *named) {
    g_autoptr(GArray) labels = choice_in_frame(words, volume, named->frame);
    return number_list_has(labels, named->label);
}

static bool is_chosen(const GPtrArray *words, const volume_file *volume, const named_label *named) {
    return !words || !words->len || is_meant(words, volume, named);
}

bool choice_check_flaws(const GPtrArray *words, const volume_file *volume, GError **error) {
    return choice_check_flaws_but(words, NULL, volume, error);
}

bool choice_check_flaws_but(const GPtrArray *words, const GPtrArray *excluded,
                            const volume_file *volume, GError **error) {
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (named->flaw && is_chosen(words, volume, named) && !is_meant(excluded, volume, named))
            return FAIL(error, "%s: \"%s\" %s; pick other structures with --label", volume->path,
                        named->name, named->flaw);
    }
    return true;
}

char **choice_warnings(const GPtrArray *words, const volume_file *volume) {
    g_autoptr(GStrvBuilder) warnings = g_strv_builder_new();
    for (guint n = 0; n < volume->warnings->len; n++)
        g_strv_builder_add(warnings, volume->warnings->pdata[n]);
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (!named->warning || !is_chosen(words, volume, named))
            continue;
        g_autofree char *text =
            g_strdup_printf("%s: \"%s\" %s", volume->path, named->name, named->warning);
        g_strv_builder_add(warnings, text);
    }
    return g_strv_builder_end(warnings);
}

void choice_print_warnings(const GPtrArray *words, const volume_file *volume) {
    g_auto(GStrv) warnings = choice_warnings(words, volume);
    for (char **warning = warnings; *warning; warning++)
        print_line(stderr, "slicefill: %s", *warning);
}

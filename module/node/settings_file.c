#include "node/settings_file.h"

#include <string.h>

static void complain(settings_file *file, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void complain(settings_file *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!file->mistake)
        (void)FAIL(&file->mistake, "%s", text);
}

/* GKeyFile would merge a repeated section and keep a repeated key's last value, without a word. */
static void check_repeats(settings_file *file, const char *text) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *section = "";
    for (int n = 0; lines[n]; n++) {
        char *line = g_strstrip(lines[n]);
        if (*line == '[')
            section = line;
        else
            line[strcspn(line, "=")] = '\0';
        if (*g_strchomp(line) && *line != '#' &&
            !g_hash_table_add(seen, g_strconcat(section, "\n", line, NULL)))
            complain(file, "line %d: %s is given twice", n + 1, line);
    }
}

void settings_file_open(settings_file *file, const char *text, const char *folder) {
    *file =
        (settings_file){g_key_file_new(), folder, NULL, g_ptr_array_new(), g_string_new(""), NULL};
    text += g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0; /* as Notepad saves it */
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "\r\n", "\n", 0);
    g_string_replace(plain, "\r", "\n", 0);
    g_string_replace(plain, "\u00a0", " ", 0); /* pasted from a web page */
    if (g_key_file_load_from_data(file->keys, plain->str, plain->len, G_KEY_FILE_NONE,
                                  &file->mistake))
        check_repeats(file, plain->str);
}

void settings_file_clear(settings_file *file) {
    g_key_file_unref(file->keys);
    g_ptr_array_unref(file->asked);
    g_string_free(file->listing, TRUE);
    g_clear_error(&file->mistake);
}

void section_begin(settings_file *file, const char *section) {
    file->section = section;
    g_ptr_array_set_size(file->asked, 0);
    g_string_append_printf(file->listing, "[%s]\n", section);
}

void section_end(settings_file *file) {
    g_auto(GStrv) keys = g_key_file_get_keys(file->keys, file->section, NULL, NULL);
    g_ptr_array_add(file->asked, NULL);
    g_autofree char *known = g_strjoinv(", ", (char **)file->asked->pdata);
    for (char **key = keys; key && *key; key++)
        if (!g_strv_contains((const char *const *)file->asked->pdata, *key))
            section_complain(file, "has no setting \"%s\"; it has %s", *key, known);
}

void section_complain(settings_file *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    complain(file, "[%s] %s", file->section, text);
}

static char *unquote(char *text) {
    const size_t length = strlen(g_strstrip(text));
    if (length > 1 && strchr("\"'", *text) && strchr(text + 1, *text) == text + length - 1) {
        memmove(text, text + 1, length - 2);
        text[length - 2] = '\0';
    }
    return text;
}

/* Raw, so that a backslash in a path is no escape. */
static char *read_value(settings_file *file, const char *key, const char *otherwise) {
    g_ptr_array_add(file->asked, (char *)key);
    g_autofree char *value = g_key_file_get_value(file->keys, file->section, key, NULL);
    if (value && g_regex_match_simple("(^|\\s)#|[“”‘’]", value, 0, 0))
        section_complain(file,
                         "%s = %s: put a comment on a line of its own, and use no curly quotes",
                         key, value);
    return value && *unquote(value) ? g_steal_pointer(&value) : g_strdup(otherwise);
}

static void list(settings_file *file, const char *key, const char *value) {
    if (value && *value)
        g_string_append_printf(file->listing, "%s = %s\n", key, value);
}

char *setting_text(settings_file *file, const char *key, const char *otherwise) {
    char *value = read_value(file, key, otherwise);
    list(file, key, value);
    return value;
}

char *setting_path(settings_file *file, const char *key) {
    g_autofree char *value = read_value(file, key, NULL);
    if (value &&
        (*value == '~' || strstr(value, " ;") || (G_DIR_SEPARATOR == '/' && strchr(value, '\\'))))
        section_complain(file, "%s = %s: give a path of this computer, with no ~ and no comment",
                         key, value);
    char *path = value ? g_canonicalize_filename(value, file->folder) : NULL;
    list(file, key, path);
    return path;
}

GStrv setting_list(settings_file *file, const char *key, const char *otherwise) {
    g_autofree char *value = read_value(file, key, otherwise);
    g_auto(GStrv) parts = g_strsplit_set(value ? value : "", ",;", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **part = parts; *part; part++)
        if (*unquote(*part))
            g_strv_builder_add(builder, *part);
    GStrv items = g_strv_builder_end(builder);
    g_autofree char *joined = g_strjoinv(", ", items);
    list(file, key, joined);
    return items;
}

int setting_number(settings_file *file, const char *key, int least, int most, int otherwise) {
    g_autofree char *value = read_value(file, key, NULL);
    gint64 number = otherwise;
    if (value && !g_ascii_string_to_signed(value, 10, least, most, &number, NULL))
        section_complain(file, "%s takes a whole number from %d to %d, not \"%s\"", key, least,
                         most, value);
    g_string_append_printf(file->listing, "%s = %d\n", key, (int)number);
    return value && file->mistake ? otherwise : (int)number;
}

static int read_choice(settings_file *file, const char *key, const char *const *choices,
                       int otherwise) {
    g_autofree char *value = read_value(file, key, choices[otherwise]);
    for (int n = 0; choices[n]; n++)
        if (!g_ascii_strcasecmp(value, choices[n]))
            return n;
    g_autofree char *known = g_strjoinv(", ", (char **)choices);
    section_complain(file, "%s takes one of %s, not \"%s\"", key, known, value);
    return otherwise;
}

int setting_choice(settings_file *file, const char *key, const char *const *choices,
                   int otherwise) {
    const int index = read_choice(file, key, choices, otherwise);
    list(file, key, choices[index]);
    return index;
}

bool setting_switch(settings_file *file, const char *key) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    const bool is_on = read_choice(file, key, words, 0) % 2;
    list(file, key, words[is_on]);
    return is_on;
}

#include "support/text.h"

#include <string.h>

char *text_printable(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *printable = g_string_new("");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(printable, g_unichar_iscntrl(character) ? '?' : character);
    }
    return g_string_free(printable, FALSE);
}

void text_append_csv(GString *csv, const char *text) {
    g_autofree char *printable = text_printable(text);
    g_autoptr(GString) cell = g_string_new(printable);
    const char first = printable[strspn(printable, " ")];
    if (first && strchr("=+-@", first) &&
        !g_ascii_string_to_signed(printable, 10, G_MININT64, -1, NULL, NULL))
        g_string_prepend_c(cell, '\'');
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_printf(csv, "\"%s\"", cell->str);
}

void print_line(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(line);
    fprintf(stream, "%s\n", printable);
}

bool has_ending(const char *path, const char *ending) {
    size_t length = strlen(path), wanted = strlen(ending);
    return length >= wanted && !g_ascii_strcasecmp(path + length - wanted, ending);
}

char *canonical_path(const char *path, const char *folder) {
    return g_strdelimit(g_canonicalize_filename(path, folder), G_DIR_SEPARATOR_S, '/');
}

char *text_take_from(FILE *scratch) {
    const long length = fflush(scratch) || ferror(scratch) ? -1 : ftell(scratch);
    char *text = length < 0 || fseek(scratch, 0, SEEK_SET) ? NULL : g_malloc0(length + 1);
    if (text && fread(text, 1, length, scratch) != (size_t)length)
        g_clear_pointer(&text, g_free);
    fclose(scratch);
    return text;
}

#include "batch/list_table.h"

#include "storage/payload.h"

#include <csv.h>

list_column list_column_of(const char *heading) {
    static const char *const names[] = {"label", "image", "output"};
    g_autofree char *lower = g_ascii_strdown(heading, -1);
    for (list_column column = 0; column < COLUMN_OTHER; column++)
        if (g_str_has_prefix(lower, names[column]) &&
            g_regex_match_simple("^s?([ _-]?(path|file|file ?name)s?)?$",
                                 lower + strlen(names[column]), G_REGEX_RAW, 0))
            return column;
    return COLUMN_OTHER;
}

/* Text that was pasted into a cell brings spaces that cannot be seen, and Windows copies a path
 * with quotes around it. */
static char *trimmed(const char *text, size_t length) {
    static const char *const blanks[] = {" ", "\t", "\r", "\n", "\u00a0", "\u200b", "\ufeff"};
    const char *end = text + length;
    for (size_t before = 0; before != (size_t)(end - text);) {
        before = end - text;
        for (size_t n = 0; n < G_N_ELEMENTS(blanks); n++) {
            const ptrdiff_t size = (ptrdiff_t)strlen(blanks[n]);
            text += end - text >= size && !memcmp(text, blanks[n], size) ? size : 0;
            end -= end - text >= size && !memcmp(end - size, blanks[n], size) ? size : 0;
        }
    }
    const bool is_quoted = end - text > 1 && *text == '"' && end[-1] == '"';
    return g_strndup(text + is_quoted, end - text - 2 * is_quoted);
}

static void end_cell(void *text, size_t length, void *data) {
    GPtrArray *rows = data;
    g_ptr_array_add(rows->pdata[rows->len - 1], trimmed(length ? text : "", length));
}

static void start_row(G_GNUC_UNUSED int ending, void *rows) {
    g_ptr_array_add(rows, g_ptr_array_new_with_free_func(g_free));
}

/* As far as the first stray quote, if there is one. */
static GPtrArray *parse(const char *text, char mark, bool *is_whole) {
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    start_row(0, rows);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL); /* so that rows keep count */
    csv_set_delim(&parser, mark);
    *is_whole = csv_parse(&parser, text, strlen(text), end_cell, start_row, rows) == strlen(text) &&
                !csv_fini(&parser, end_cell, start_row, rows);
    csv_free(&parser);
    return rows;
}

static guint find_headings(const GPtrArray *rows) {
    for (guint n = 0; n < rows->len; n++) {
        const GPtrArray *row = rows->pdata[n];
        for (guint cell = 0; cell < row->len; cell++)
            if (list_column_of(row->pdata[cell]) == COLUMN_LABELS)
                return n;
    }
    return G_MAXUINT;
}

/* The mark between cells is the one that gives the earliest headings. */
static GPtrArray *parse_by_best_mark(const char *text, guint *headings, GError **error) {
    const bool is_stated = !g_ascii_strncasecmp(text, "sep=", 4) && text[4];
    const char stated[] = {is_stated ? text[4] : '\0', '\0'};
    g_autoptr(GPtrArray) best = NULL;
    bool is_best_whole = false;
    *headings = G_MAXUINT;
    for (const char *mark = is_stated ? stated : ",;\t"; *mark; mark++) {
        bool is_whole;
        g_autoptr(GPtrArray) rows = parse(text, *mark, &is_whole);
        if (find_headings(rows) >= *headings)
            continue;
        *headings = find_headings(rows);
        is_best_whole = is_whole;
        g_clear_pointer(&best, g_ptr_array_unref);
        best = g_steal_pointer(&rows);
    }
    const bool is_read =
        (best || FAIL(error, "must have the columns' names in its first row: labels, and perhaps "
                             "image and output, with commas, semicolons or tabs between them")) &&
        (is_best_whole || FAIL(error, "has a stray quote in row %u", best->len));
    return is_read ? g_steal_pointer(&best) : NULL;
}

GPtrArray *list_table_read(const char *path, guint *headings, GError **error) {
    g_autoptr(GBytes) bytes = payload_map(path, 0, error);
    if (!bytes)
        return NULL;
    const size_t size = g_bytes_get_size(bytes);
    g_autoptr(GString) text = g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)size);
    if (strlen(text->str) < size) {
        (void)FAIL(error, "is UTF-16, or not text; " SAVE_AS_UTF8);
        return NULL;
    }
    g_string_replace(text, "\r\n", "\n", 0);
    return parse_by_best_mark(text->str + (g_str_has_prefix(text->str, "\ufeff") ? 3 : 0), headings,
                              error);
}

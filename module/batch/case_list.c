#include "batch/case_list.h"

#include "files/volume_file.h"
#include "storage/payload.h"

#include <csv.h>

static void end_cell(void *text, size_t length, void *data) {
    GPtrArray *rows = data;
    g_ptr_array_add(rows->pdata[rows->len - 1], g_strndup(length ? text : "", length));
}

static void start_row(G_GNUC_UNUSED int ending, void *rows) {
    g_ptr_array_add(rows, g_ptr_array_new_with_free_func(g_free));
}

/* Arrays of cells. Spreadsheets part them with the first of these marks that the file has. */
static GPtrArray *read_rows(const char *path, GError **error) {
    g_autoptr(GBytes) bytes = payload_map(path, 0, error);
    if (!bytes)
        return NULL;
    g_autofree char *whole = g_strndup(voxels_in(bytes), g_bytes_get_size(bytes));
    const char *text = !whole ? "" : whole + (g_str_has_prefix(whole, "\xef\xbb\xbf") ? 3 : 0);
    const char mark = text[strcspn(text, ",;\t\r\n")];
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    start_row(0, rows);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, mark == ';' || mark == '\t' ? mark : ',');
    const bool is_read =
        (csv_parse(&parser, text, strlen(text), end_cell, start_row, rows) == strlen(text) &&
         !csv_fini(&parser, end_cell, start_row, rows)) ||
        FAIL(error, "has a stray quote in row %u", rows->len);
    csv_free(&parser);
    return is_read ? g_steal_pointer(&rows) : NULL;
}

/* The cell under a heading, which may be plural; NULL if it is empty. */
static const char *cell_of(const GPtrArray *headings, const GPtrArray *row, const char *heading) {
    g_autofree char *several = g_strconcat(heading, "s", NULL);
    for (guint n = 0; n < MIN(headings->len, row->len); n++)
        if (!g_ascii_strcasecmp(headings->pdata[n], heading) ||
            !g_ascii_strcasecmp(headings->pdata[n], several))
            return *(char *)row->pdata[n] ? row->pdata[n] : NULL;
    return NULL;
}

/* Cases often share a file name, so theirs starts below the folder that holds them all. */
static void name_by_path(GArray *cases) {
    case_files *all = (case_files *)cases->data;
    size_t shared = strlen(all->labels_path);
    for (guint n = 0; n < cases->len; n++)
        while (shared > 1 && (all->labels_path[shared - 1] != '/' ||
                              strncmp(all->labels_path, all[n].labels_path, shared) != 0))
            shared--;
    for (case_files *files = all; files < all + cases->len; files++) {
        g_autofree char *stem = volume_stem(files->labels_path);
        const bool lacks_ending = !stem && is_dicom(files->labels_path);
        if (!files->name)
            files->name =
                g_strconcat(files->labels_path + shared, lacks_ending ? ".dcm" : "", NULL);
    }
}

static bool check_names(const GArray *cases, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint n = 0; n < cases->len; n++) {
        const char *name = g_array_index(cases, case_files, n).name;
        if (g_path_is_absolute(name) || g_regex_match_simple("(^|/)\\.\\./", name, G_REGEX_RAW, 0))
            return FAIL(error, "its output %s must be a name within --output", name);
        if (!g_hash_table_add(seen, g_canonicalize_filename(name, "/")))
            return FAIL(error, "has two cases with the output %s", name);
    }
    return true;
}

static bool add_cases(GArray *cases, const GPtrArray *rows, const char *folder, GError **error) {
    const GPtrArray *headings = rows->pdata[0];
    if (!cell_of(headings, headings, "label"))
        return FAIL(error, "must be UTF-8 with the columns' names in its first row: labels, and "
                           "perhaps image and output");
    for (guint n = 1; n < rows->len; n++) {
        const GPtrArray *row = rows->pdata[n];
        const char *labels = cell_of(headings, row, "label"),
                   *image = cell_of(headings, row, "image");
        const char *output = cell_of(headings, row, "output");
        if (!labels && (image || output))
            return FAIL(error, "has no labels in row %u", n + 1);
        if (labels)
            g_array_append_vals(
                cases,
                &(case_files){.name = g_strdup(output),
                              .labels_path = g_canonicalize_filename(labels, folder),
                              .image_path = image ? g_canonicalize_filename(image, folder) : NULL},
                1);
    }
    return cases->len || FAIL(error, "lists no cases");
}

GArray *case_list_read(const char *path, GError **error) {
    g_autoptr(GPtrArray) rows = read_rows(path, error);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    g_autoptr(GArray) cases = cases_new();
    if (!rows || !add_cases(cases, rows, folder, error))
        return NULL;
    name_by_path(cases);
    return check_names(cases, error) ? g_steal_pointer(&cases) : NULL;
}

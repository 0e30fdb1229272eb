#include "batch/case_list.h"

#include "batch/list_table.h"
#include "files/volume_file.h"
#include "support/text.h"

typedef struct {
    GPtrArray *rows;
    guint headings;              /* the row that has them */
    guint columns[COLUMN_OTHER]; /* NO_COLUMN for one that it lacks */
    const char *folder;
} case_table;

#define NO_COLUMN G_MAXUINT

/* NULL if it is empty. */
static const char *cell_at(const case_table *table, guint row, guint column) {
    const GPtrArray *cells = table->rows->pdata[row];
    return column < cells->len && *(char *)cells->pdata[column] ? cells->pdata[column] : NULL;
}

static bool exists(const char *path) {
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* A list from Windows parts folders with backslashes, and one from a Mac may spell an accented
 * letter as two. Free it with g_free. */
static char *path_of(const case_table *table, const char *cell) {
    g_autofree char *slashed = g_strdelimit(g_strdup(cell), "\\", '/');
    const bool is_utf8 = g_utf8_validate(cell, -1, NULL);
    g_autofree char *composed = is_utf8 ? g_utf8_normalize(slashed, -1, G_NORMALIZE_NFC) : NULL;
    g_autofree char *decomposed = is_utf8 ? g_utf8_normalize(slashed, -1, G_NORMALIZE_NFD) : NULL;
    const char *spellings[] = {cell, slashed, composed, decomposed};
    for (size_t n = 0; n < G_N_ELEMENTS(spellings) && spellings[n]; n++) {
        g_autofree char *path = canonical_path(spellings[n], table->folder);
        if (exists(path))
            return g_steal_pointer(&path);
    }
    return canonical_path(slashed, table->folder);
}

/* Why a file is not there, if its cell shows that; or else NULL. */
static char *explain_absence(const char *cell, const char *path) {
    if (!cell || exists(path))
        return NULL;
    if (!g_utf8_validate(cell, -1, NULL))
        return g_strdup_printf("%s: is not found, and the list is not UTF-8; " SAVE_AS_UTF8, cell);
    if (g_regex_match_simple("^([A-Za-z]:[\\\\/]|\\\\\\\\)", cell, G_REGEX_RAW, 0))
        return g_strdup_printf("%s: is on a Windows drive or share that is not here; give the "
                               "path from the list's folder",
                               cell);
    return NULL;
}

/* A case's own folder is rather its name than its scan. */
static bool may_be_scan(const case_table *table, guint row, guint column) {
    const char *cell = cell_at(table, row, column);
    const char *labels = cell_at(table, row, table->columns[COLUMN_LABELS]);
    if (!cell || !labels)
        return false;
    g_autofree char *stem = volume_stem(cell), *path = path_of(table, cell);
    g_autofree char *labels_path = path_of(table, labels), *inside = g_strconcat(path, "/", NULL);
    if (g_str_equal(path, labels_path) || g_str_has_prefix(labels_path, inside))
        return false;
    return stem || (exists(path) && is_dicom(path));
}

/* Without a column for them, scans under another heading would be lost unnoticed. */
static bool find_scans(case_table *table, GError **error) {
    for (guint row = table->headings + 1; row < table->rows->len; row++)
        for (guint column = 0; column < ((GPtrArray *)table->rows->pdata[row])->len; column++) {
            const char *heading = cell_at(table, table->headings, column);
            if ((heading && list_column_of(heading) != COLUMN_OTHER) ||
                !may_be_scan(table, row, column))
                continue;
            if (!heading ||
                !g_regex_match_simple("^scans?$", heading, G_REGEX_CASELESS | G_REGEX_RAW, 0))
                return FAIL(
                    error,
                    "has no column image, but column %u (\"%s\") names files such as %s; "
                    "head it image if they are the scans, or else add an empty column image",
                    column + 1, heading ? heading : "", cell_at(table, row, column));
            table->columns[COLUMN_IMAGE] = column;
            return true;
        }
    return true;
}

/* Of "labels" and "label", the second is rather a structure's name. */
static bool find_columns(case_table *table, GError **error) {
    static const char *const usual[] = {"labels", "image", "output"};
    const GPtrArray *headings = table->rows->pdata[table->headings];
    for (list_column column = 0; column < COLUMN_OTHER; column++)
        for (int is_usual = 1; is_usual >= 0 && table->columns[column] == NO_COLUMN; is_usual--)
            for (guint n = 0; n < headings->len; n++) {
                const char *heading = headings->pdata[n];
                if (is_usual ? g_ascii_strcasecmp(heading, usual[column]) != 0
                             : list_column_of(heading) != column)
                    continue;
                if (table->columns[column] != NO_COLUMN)
                    return FAIL(error, "has two columns for %s, %u and %u; rename one",
                                usual[column], table->columns[column] + 1, n + 1);
                table->columns[column] = n;
            }
    return table->columns[COLUMN_IMAGE] != NO_COLUMN || find_scans(table, error);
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
        if (!g_hash_table_add(seen, canonical_path(name, "/")))
            return FAIL(error, "has two cases with the output %s", name);
    }
    return true;
}

static bool add_case(GArray *cases, const case_table *table, guint row, GError **error) {
    const char *labels = cell_at(table, row, table->columns[COLUMN_LABELS]);
    const char *image = cell_at(table, row, table->columns[COLUMN_IMAGE]);
    const char *output = cell_at(table, row, table->columns[COLUMN_OUTPUT]);
    if (!labels)
        return !(image || output) || FAIL(error, "has no labels in row %u", row + 1);
    if (g_str_equal(labels, cell_at(table, table->headings, table->columns[COLUMN_LABELS])))
        return true; /* the headings again, as where lists were joined */
    if (output && !g_utf8_validate(output, -1, NULL))
        return FAIL(error, "is not UTF-8 in row %u; " SAVE_AS_UTF8, row + 1);
    case_files files = {.name = output ? g_strdelimit(g_strdup(output), "\\", '/') : NULL,
                        .labels_path = path_of(table, labels),
                        .image_path = image ? path_of(table, image) : NULL};
    files.problem = explain_absence(labels, files.labels_path);
    if (!files.problem)
        files.problem = explain_absence(image, files.image_path);
    g_array_append_val(cases, files);
    return true;
}

GArray *case_list_read(const char *path, GError **error) {
    g_autofree char *absolute = canonical_path(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    case_table table = {.columns = {NO_COLUMN, NO_COLUMN, NO_COLUMN}, .folder = folder};
    g_autoptr(GPtrArray) rows = table.rows = list_table_read(path, &table.headings, error);
    if (!rows || !find_columns(&table, error))
        return NULL;
    g_autoptr(GArray) cases = cases_new();
    for (guint row = table.headings + 1; row < rows->len; row++)
        if (!add_case(cases, &table, row, error))
            return NULL;
    if (!cases->len) {
        (void)FAIL(error, "lists no cases");
        return NULL;
    }
    name_by_path(cases);
    return check_names(cases, error) ? g_steal_pointer(&cases) : NULL;
}

bool case_list_print(const GArray *cases, GError **error) {
    g_autoptr(GString) csv = g_string_new("labels,image,output\n");
    for (guint n = 0; n < cases->len; n++) {
        const case_files *files = &g_array_index(cases, case_files, n);
        if (files->problem)
            return FAIL(error, "%s", files->problem);
        const char *paths[] = {files->labels_path, files->image_path};
        for (size_t column = 0; column < G_N_ELEMENTS(paths); column++) {
            g_autofree char *whole = paths[column] ? canonical_path(paths[column], NULL) : NULL;
            text_append_csv(csv, whole ? whole : "");
            g_string_append_c(csv, ',');
        }
        text_append_csv(csv, files->name);
        g_string_append_c(csv, '\n');
    }
    fputs(csv->str, stdout);
    return true;
}

#include "dicom/export_folder.h"

#include "dicom/matching.h"
#include "files/cases.h"
#include "files/volume_file.h"
#include "storage/folders.h"
#include "support/text.h"

static void add_case(GArray *cases, const char *folder, const char *path, char *image_path,
                     char *problem) {
    const char *name = path + strlen(folder);
    name += strspn(name, G_DIR_SEPARATOR_S);
    const case_files files = {.name =
                                  g_strconcat(name, has_ending(name, ".dcm") ? "" : ".dcm", NULL),
                              .labels_path = g_strdup(path),
                              .image_path = image_path,
                              .problem = problem};
    g_array_append_val(cases, files);
}

/* `labels` and `cases` are NULL for a folder in which only images are wanted. */
static bool read_folder(const char *folder, GHashTable *catalogue, GPtrArray *labels, GArray *cases,
                        GError **error) {
    g_autoptr(GPtrArray) paths = folder_files(folder, error);
    for (guint n = 0; paths && n < paths->len; n++) {
        const char *path = paths->pdata[n];
        g_autofree char *stem = volume_stem(path);
        if (stem && !is_dicom(path))
            continue;
        g_autoptr(GError) damage = NULL;
        g_autoptr(dicom_item) file = dicom_open(path, &damage);
        g_autoptr(dicom_instance) instance = file ? instance_describe(file, path) : NULL;
        if (!file && cases && is_dicom(path)) /* it may have been a structure set */
            add_case(cases, folder, path, NULL, g_strdup_printf("%s: %s", path, damage->message));
        else if (file && instance->kind == INSTANCE_IMAGE)
            catalogue_add(catalogue, g_steal_pointer(&instance));
        else if (file && instance->references && labels)
            g_ptr_array_add(labels, g_steal_pointer(&instance));
    }
    return paths != NULL;
}

/* What series_read needs: one of the files if they lie together, or else a folder above them. */
static char *path_of(const image_series *series) {
    g_autoptr(GList) images = g_hash_table_get_values(series->images);
    const char *first = ((dicom_instance *)images->data)->path;
    size_t shared = strlen(first);
    bool is_together = true;
    for (const GList *link = images; link; link = link->next) {
        const char *path = ((dicom_instance *)link->data)->path;
        while (shared &&
               (!G_IS_DIR_SEPARATOR(first[shared - 1]) || strncmp(first, path, shared) != 0))
            shared--;
    }
    for (const GList *link = images; link; link = link->next) {
        const char *path = ((dicom_instance *)link->data)->path;
        is_together &= !strchr(path + shared, G_DIR_SEPARATOR);
        first = strcmp(path, first) < 0 ? path : first;
    }
    return is_together && is_dicom(first) ? g_strdup(first) : g_strndup(first, shared);
}

static void add_labels(GArray *cases, const char *folder, GHashTable *catalogue,
                       const dicom_instance *labels) {
    const scan_match match = catalogue_match(catalogue, labels);
    const char *problem =
        match.is_ambiguous ? "could be drawn on several series there; name one file of the right "
                             "one with --image"
        : !match.series && labels->kind == INSTANCE_STRUCTURE_SET
            ? "the series that it was drawn on is not there; export it too, or give --image"
            : NULL;
    add_case(cases, folder, labels->path, match.series && !problem ? path_of(match.series) : NULL,
             problem ? g_strdup_printf("%s: %s", labels->path, problem) : NULL);
}

/* Of a set and its filled successor, the UID of the one that is not wanted. */
static GHashTable *find_passed_over(const GPtrArray *labels, bool wants_filled) {
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *passed_over = g_hash_table_new(g_str_hash, g_str_equal);
    dicom_instance **all = (dicom_instance **)labels->pdata;
    for (guint n = 0; n < labels->len; n++)
        g_hash_table_add(present, all[n]->uid);
    for (guint n = 0; n < labels->len; n++)
        if (all[n]->is_filled && all[n]->predecessor_uid && *all[n]->predecessor_uid &&
            g_hash_table_contains(present, all[n]->predecessor_uid))
            g_hash_table_add(passed_over, wants_filled ? all[n]->predecessor_uid : all[n]->uid);
    return passed_over;
}

GArray *export_folder_find(const char *folder, const char *image_folder, bool wants_filled,
                           GError **error) {
    g_autoptr(GHashTable) catalogue = catalogue_new();
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func((GDestroyNotify)instance_free);
    g_autoptr(GArray) cases = cases_new();
    if (!read_folder(folder, catalogue, labels, cases, error) ||
        (image_folder && !read_folder(image_folder, catalogue, NULL, NULL, error)))
        return NULL;
    g_autoptr(GHashTable) passed_over = find_passed_over(labels, wants_filled);
    for (guint n = 0; n < labels->len; n++) {
        const dicom_instance *own = labels->pdata[n];
        if (!g_hash_table_contains(passed_over, own->uid))
            add_labels(cases, folder, catalogue, own);
    }
    return g_steal_pointer(&cases);
}

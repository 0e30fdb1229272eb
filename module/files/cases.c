#include "files/cases.h"

#include "files/volume_file.h"
#include "formats/dicom.h"
#include "storage/folders.h"
#include "support/plugin.h"

#include <string.h>

static void clear_case(void *data) {
    case_files *files = data;
    g_free(files->name);
    g_free(files->labels_path);
    g_free(files->image_path);
    g_free(files->problem);
}

GArray *cases_new(void) {
    GArray *cases = g_array_new(FALSE, FALSE, sizeof(case_files));
    g_array_set_clear_func(cases, clear_case);
    return cases;
}

/* The volume called `stem`, or `stem`_0000 as nnU-Net names a case's first channel. */
static const char *find_volume(const GPtrArray *paths, const char *stem) {
    for (guint n = 0; n < paths->len; n++) {
        g_autofree char *own = strstr(paths->pdata[n], stem) ? volume_stem(paths->pdata[n]) : NULL;
        if (own && g_str_has_prefix(own, stem) &&
            (!own[strlen(stem)] || g_str_equal(own + strlen(stem), "_0000")))
            return paths->pdata[n];
    }
    return NULL;
}

static void add_case(GArray *cases, const char *root, const char *labels, const char *image) {
    const char *name = labels + strlen(root);
    case_files files = {
        g_strdelimit(g_strdup(name + strspn(name, "/" G_DIR_SEPARATOR_S)), G_DIR_SEPARATOR_S, '/'),
        g_strdup(labels), g_strdup(image), NULL};
    g_array_append_val(cases, files);
}

/* A case's own folder holds labels.*, perhaps labels2.* and so on, and perhaps image.*. */
static bool add_case_folder(GArray *cases, const char *root, const GPtrArray *paths) {
    if (!find_volume(paths, "labels"))
        return false;
    for (guint n = 0; n < paths->len; n++) {
        g_autofree char *stem = volume_stem(paths->pdata[n]);
        if (stem && g_str_has_prefix(stem, "labels"))
            add_case(cases, root, paths->pdata[n], find_volume(paths, "image"));
    }
    return true;
}

static bool add_folder(GArray *cases, const char *root, const char *image_folder, GError **error) {
    g_autoptr(GPtrArray) paths = folder_entries(root, error);
    g_autoptr(GPtrArray) images =
        paths && image_folder ? folder_entries(image_folder, error) : NULL;
    if (!paths || (image_folder && !images))
        return false;
    if (!images && add_case_folder(cases, root, paths))
        return true;
    for (guint n = 0; n < paths->len; n++) {
        const char *path = paths->pdata[n];
        g_autofree char *stem = volume_stem(path);
        if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
            g_autoptr(GPtrArray) inside = images ? g_ptr_array_new() : folder_entries(path, error);
            if (!inside)
                return false;
            add_case_folder(cases, root, inside);
        } else if (stem) {
            const char *image = images ? find_volume(images, stem) : NULL;
            add_case(cases, root, path, image);
            if (images && !image)
                g_array_index(cases, case_files, cases->len - 1).problem =
                    g_strdup_printf("%s: has no scan for %s", image_folder, path);
        }
    }
    return true;
}

static GArray *find_exports(const char *folder, const char *image_folder, bool wants_filled,
                            GError **error) {
    const dicom_plugin *plugin = plugin_load(DICOM_PLUGIN, error);
    return plugin ? plugin->find_exports(folder, image_folder, wants_filled, error) : NULL;
}

/* DICOM files say what they are and belong to, so their names do not count. */
static bool is_all_dicom(const GArray *cases) {
    for (guint n = 0; n < cases->len; n++) {
        const case_files *files = &g_array_index(cases, case_files, n);
        if (!is_dicom(files->labels_path) || (files->image_path && !is_dicom(files->image_path)))
            return false;
    }
    return true;
}

GArray *cases_find(const char *labels_path, const char *image_path, bool wants_filled,
                   GError **error) {
    /* A data set of nnU-Net or the Decathlon. */
    g_autofree char *labels = g_build_filename(labels_path, "labelsTr", NULL);
    g_autofree char *images = g_build_filename(labels_path, "imagesTr", NULL);
    if (g_file_test(labels, G_FILE_TEST_IS_DIR)) {
        labels_path = labels;
        image_path = !image_path && g_file_test(images, G_FILE_TEST_IS_DIR) ? images : image_path;
    }
    g_autoptr(GArray) cases = cases_new();
    if (!g_file_test(labels_path, G_FILE_TEST_IS_DIR)) {
        case_files files = {g_path_get_basename(labels_path), g_strdup(labels_path),
                            g_strdup(image_path), NULL};
        g_array_append_val(cases, files);
    } else if (!add_folder(cases, labels_path, image_path, error)) {
        return NULL;
    } else if (is_all_dicom(cases)) {
        g_array_unref(cases);
        cases = find_exports(labels_path, image_path, wants_filled, error);
    }
    return cases && (cases->len ||
                     FAIL(error, "%s: holds no label maps or structure sets", labels_path))
               ? g_steal_pointer(&cases)
               : NULL;
}

static bool check_only_one(const GArray *cases, const char *folder, GError **error) {
    enum { MOST_LISTED = 8 };
    g_autoptr(GString) list = g_string_new("");
    for (guint n = 0; n < MIN(cases->len, MOST_LISTED); n++) {
        const case_files *files = &g_array_index(cases, case_files, n);
        g_string_append_printf(list, "%s %s", n ? ";" : "",
                               files->problem ? files->problem : files->labels_path);
    }
    return cases->len == 1 || FAIL(error,
                                   "%s: holds %u files that may be labels; fill them all with "
                                   "slicefill batch, or name one and "
                                   "give the folder as --image:%s",
                                   folder, cases->len, list->str);
}

GArray *cases_find_one(const char *folder, const char *image_path, bool wants_filled,
                       GError **error) {
    const bool is_scan_named = image_path && !g_file_test(image_path, G_FILE_TEST_IS_DIR);
    g_autoptr(GArray) cases =
        cases_find(folder, is_scan_named ? NULL : image_path, wants_filled, error);
    if (!cases || !check_only_one(cases, folder, error))
        return NULL;
    case_files *files = (case_files *)cases->data;
    if (is_scan_named) {
        g_free(files->image_path);
        files->image_path = g_strdup(image_path);
    }
    return is_scan_named || !files->problem || FAIL(error, "%s", files->problem)
               ? g_steal_pointer(&cases)
               : NULL;
}

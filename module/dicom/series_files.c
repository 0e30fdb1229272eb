#include "dicom/series_files.h"

#include "dicom/instance.h"

enum { DEEPEST_FOLDER = 4, MOST_LISTED = 8 };

static void clear_file(void *data) {
    series_file *own = data;
    g_free(own->path);
    g_clear_pointer(&own->file, dicom_close);
}

/* A damaged file may be the series' first or last slice, which nothing else would miss. */
static bool add_file(GArray *files, const char *path, GError **error) {
    const bool is_marked = has_dicom_mark(path) || has_ending(path, ".dcm");
    g_autoptr(dicom_item) file = dicom_open(path, is_marked ? error : NULL);
    if (!file)
        return !is_marked || BLAME(error, path);
    const bool is_slice = dicom_is(file, "SOPClassUID", CT_IMAGE_CLASS) ||
                          dicom_is(file, "SOPClassUID", MR_IMAGE_CLASS);
    if (is_slice && !dicom_integer(file, "Rows", 0))
        return FAIL(error, "%s: is truncated: it has no pixels", path);
    if (is_image(file))
        g_array_append_vals(
            files, &(series_file){.path = g_strdup(path), .file = g_steal_pointer(&file)}, 1);
    return true;
}

static bool add_folder(GArray *files, const char *folder, int depth, GError **error) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    bool done = entries != NULL;
    for (const char *name; done && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (name[0] == '.')
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            done = add_file(files, path, error);
        else if (depth && g_file_test(path, G_FILE_TEST_IS_DIR))
            done = add_folder(files, path, depth - 1, error);
    }
    return done;
}

static dicom_item *file_at(const GArray *files, guint index) {
    return g_array_index(files, series_file, index).file;
}

/* Keeps the files that have that value. If none has it, keeps all and returns false. */
static bool narrow(GArray *files, const char *keyword, const char *wanted) {
    bool is_found = false;
    for (guint n = 0; n < files->len; n++)
        is_found |= dicom_is(file_at(files, n), keyword, wanted);
    for (guint n = files->len; is_found && n-- > 0;)
        if (!dicom_is(file_at(files, n), keyword, wanted))
            g_array_remove_index_fast(files, n);
    return is_found;
}

static bool check_single(const GArray *files, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) list = g_string_new("");
    for (guint n = 0; n < files->len; n++) {
        dicom_item *file = file_at(files, n);
        if (!g_hash_table_add(seen, dicom_text(file, "SeriesInstanceUID")) ||
            g_hash_table_size(seen) > MOST_LISTED)
            continue;
        g_autofree char *modality = dicom_text(file, "Modality");
        g_autofree char *description = dicom_utf8(file, file, "SeriesDescription");
        g_string_append_printf(list, "%s %s (%s \"%s\")", list->len ? "," : "",
                               g_array_index(files, series_file, n).path, modality, description);
    }
    return g_hash_table_size(seen) == 1 ||
           FAIL(error, "holds %u series; name one file of the one that you mean:%s",
                g_hash_table_size(seen), list->str);
}

static bool list_files(GArray *files, const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        if (!add_folder(files, path, DEEPEST_FOLDER, error))
            return false;
    } else {
        g_autoptr(dicom_item) named = dicom_open(path, error);
        g_autofree char *uid = dicom_text(named, "SeriesInstanceUID");
        g_autofree char *folder = g_path_get_dirname(path);
        if (!named || !add_folder(files, folder, 0, error))
            return false;
        if (!narrow(files, "SeriesInstanceUID", uid))
            return FAIL(error, "is DICOM, but not a slice of a scan");
    }
    return files->len || FAIL(error, "holds no DICOM images");
}

/* As typed in two systems: "Doe^Jane^^" is "DOE JANE". Free it with g_free. */
static char *plain_text(dicom_item *file, const char *keyword) {
    g_autofree char *text = dicom_utf8(file, file, keyword);
    return g_utf8_casefold(g_strstrip(g_strdelimit(text, "^=", ' ')), -1);
}

static bool disagree(dicom_item *a, dicom_item *b, const char *keyword) {
    g_autofree char *first = plain_text(a, keyword), *second = plain_text(b, keyword);
    return *first && *second && !g_str_equal(first, second);
}

/* A name may have been corrected since, so it counts only where the labels do not name the series.
 * The message holds no patient's data, since it may be logged. */
static bool check_patient(const GArray *files, dicom_item *labels, bool is_named, GError **error) {
    static const char *const marks[][2] = {{"PatientID", "ID"},
                                           {"IssuerOfPatientID", "issuer of the ID"},
                                           {"PatientName", "name"},
                                           {"PatientBirthDate", "birth date"}};
    for (size_t mark = 0; mark < (is_named ? 1 : G_N_ELEMENTS(marks)); mark++)
        for (guint n = 0; n < files->len; n++)
            if (disagree(file_at(files, n), labels, marks[mark][0]))
                return FAIL(error, "is another patient's scan: its patient's %s is not the labels'",
                            marks[mark][1]);
    return true;
}

static void warn_of_stand_in(const volume_file *scan, dicom_item *image, const char *named_uid) {
    g_autofree char *uid = dicom_text(image, "SeriesInstanceUID");
    g_autofree char *description = dicom_utf8(image, image, "SeriesDescription");
    volume_warn(scan,
                "%s: the labels were drawn on series %s, which is not there; series %s (\"%s\") "
                "has the same frame of reference, and is used",
                scan->path, named_uid, uid, description);
}

static bool narrow_to_labels(GArray *files, const volume_file *scan, dicom_item *labels,
                             GError **error) {
    g_autofree char *patient = dicom_text(labels, "PatientID");
    if (*patient)
        narrow(files, "PatientID", patient);
    g_autoptr(dicom_instance) drawn = instance_describe(labels, scan->labels_path);
    const scan_reference *first = (const scan_reference *)drawn->references->data;
    const scan_reference *end = first + drawn->references->len, *wanted;
    for (wanted = first; wanted < end; wanted++)
        if (*wanted->series_uid && narrow(files, "SeriesInstanceUID", wanted->series_uid))
            return check_patient(files, labels, true, error);
    /* Another series will do if it has the same coordinates, or if the labels name no scan. */
    for (wanted = first; wanted < end; wanted++)
        if (*wanted->frame_uid ? narrow(files, "FrameOfReferenceUID", wanted->frame_uid)
                               : !*wanted->series_uid)
            break;
    if (!check_patient(files, labels, false, error))
        return false;
    if (wanted < end && *wanted->series_uid)
        warn_of_stand_in(scan, file_at(files, 0), wanted->series_uid);
    if (wanted == end && !*first->frame_uid)
        return FAIL(error,
                    "is not the scan that the labels refer to: their series, %s, is not there, and "
                    "they name no frame of reference by which another could be matched",
                    first->series_uid);
    return wanted < end ||
           FAIL(error,
                "is not the scan that the labels refer to: no series there has their frame "
                "of reference, %s",
                first->frame_uid);
}

GArray *series_files_find(const volume_file *scan, dicom_item *labels, GError **error) {
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(series_file));
    g_array_set_clear_func(files, clear_file);
    return list_files(files, scan->path, error) &&
                   (!labels || narrow_to_labels(files, scan, labels, error)) &&
                   check_single(files, error)
               ? g_steal_pointer(&files)
               : NULL;
}

#include "batch/receipt.h"

#include "files/volume_file.h"
#include "storage/payload.h"
#include "support/ordering.h"

#include <libdeflate.h>

/* CRC-32 runs at the speed of memory, and has only accidents to tell. */
static char *checksum_of(GBytes *head, GBytes *tail) {
    uint32_t sum = 0;
    size_t total = 0;
    GBytes *parts[] = {head, tail};
    for (int n = 0; n < 2 && parts[n]; n++) {
        size_t size;
        const void *data = g_bytes_get_data(parts[n], &size);
        sum = size ? libdeflate_crc32(sum, data, size) : sum;
        total += size;
    }
    return g_strdup_printf("%zu %08x", total, sum);
}

/* NULL if the file cannot be read. */
static char *checksum_of_file(const char *path) {
    g_autoptr(GBytes) bytes = path ? payload_map(path, 0, NULL) : NULL;
    return bytes ? checksum_of(bytes, NULL) : NULL;
}

static void stamp_add(char **stamp, const void *data, size_t size) {
    g_autofree char *before = *stamp;
    *stamp = g_compute_hmac_for_data(G_CHECKSUM_SHA1, (const guchar *)before, strlen(before), data,
                                     size);
}

static void stamp_add_text(char **stamp, const char *text) {
    stamp_add(stamp, text ? text : "", text ? strlen(text) : 0);
}

void stamp_add_file(char **stamp, const char *path) {
    g_autofree char *checksum = checksum_of_file(path);
    stamp_add_text(stamp, checksum);
}

char *stamp_of_settings(const fill_settings *settings, const char *more) {
    char *stamp = g_strdup_printf("%s %s %d %d %d %d %d %s", slicefill_version(),
                                  settings->method ? settings->method : slicefill_method_name(0),
                                  settings->axis, settings->is_refill, settings->redoes_erased,
                                  settings->has_new_options, settings->extends, more);
    const GPtrArray *lists[] = {settings->labels, settings->over, settings->join,
                                settings->exclude};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint n = 0; lists[list] && n < lists[list]->len; n++)
            stamp_add_text(&stamp, lists[list]->pdata[n]);
        stamp_add_text(&stamp, NULL);
    }
    stamp_add(&stamp, settings->slices->data, settings->slices->len * sizeof(int64_t));
    stamp_add(&stamp, settings->intensity_range,
              settings->intensity_range ? 2 * sizeof(double) : 0);
    stamp_add_file(&stamp, settings->model);
    return stamp;
}

bool stamp_add_other_files(char **stamp, const volume_file *volume) {
    if (!volume)
        return false;
    if (volume->voxel_path)
        stamp_add_file(stamp, volume->voxel_path);
    /* A series is whichever files of its folder belong to it, so only reading it tells. */
    const bool is_series = volume->role != ROLE_LABELS && is_dicom(volume->path);
    g_autoptr(GPtrArray) checksums = g_ptr_array_new_with_free_func(g_free);
    for (guint n = 0; n < volume->other_paths->len; n++)
        g_ptr_array_add(checksums, checksum_of_file(volume->other_paths->pdata[n]));
    g_ptr_array_sort(checksums, compare_texts);
    for (guint n = 0; n < checksums->len; n++)
        stamp_add_text(stamp, checksums->pdata[n]);
    if (is_series)
        stamp_add_text(stamp, "series");
    return volume->voxel_path || checksums->len || is_series;
}

static char *receipt_path(const char *output_path) {
    g_autofree char *folder = g_path_get_dirname(output_path);
    g_autofree char *name = g_path_get_basename(output_path);
    g_autofree char *hidden = g_strconcat(".", name, ".batch.json", NULL);
    return g_build_filename(folder, hidden, NULL);
}

receipt_state receipt_check(const char *output_path, const char *stamp, json_t **figures) {
    g_autofree char *path = receipt_path(output_path), *folder = g_path_get_dirname(output_path);
    g_autofree char *text = NULL;
    g_autoptr(json_t) receipt =
        g_file_get_contents(path, &text, NULL, NULL) ? json_loads(text, 0, NULL) : NULL;
    json_t *row = json_object_get(receipt, "figures"), *written;
    if (!row || g_strcmp0(json_string_value(json_object_get(receipt, "stamp")), stamp) != 0)
        return RECEIPT_VOID;
    receipt_state state = RECEIPT_HOLDS;
    const char *key;
    json_object_foreach(json_object_get(receipt, "files"), key, written) {
        g_autofree char *name = g_uri_unescape_string(key, "/");
        g_autofree char *file = g_build_filename(folder, name, NULL);
        g_autofree char *checksum = checksum_of_file(file);
        if (!g_strcmp0(checksum, json_string_value(written)))
            continue;
        if (!checksum || g_str_has_suffix(file, RECORD_ENDING) || g_str_has_suffix(file, ".html"))
            return RECEIPT_VOID;
        state = RECEIPT_EDITED;
    }
    *figures = json_incref(row);
    return state;
}

/* Names are escaped, since they need not be UTF-8. */
static void list_file(void *files, const char *path, GBytes *head, GBytes *tail) {
    g_autofree char *name = g_path_get_basename(path), *checksum = checksum_of(head, tail);
    g_autofree char *key = g_uri_escape_string(name, NULL, TRUE);
    json_object_set_new(files, key, json_string(checksum));
}

void receipt_add(output_set *outputs, const char *output_path, const char *stamp, json_t *figures) {
    g_autoptr(json_t) receipt =
        json_pack("{s:s, s:{}, s:O}", "stamp", stamp, "files", "figures", figures);
    outputs_each(outputs, list_file, json_object_get(receipt, "files"));
    g_autofree char *path = receipt_path(output_path), *text = json_dumps(receipt, JSON_COMPACT);
    outputs_add_text(outputs, path, text);
}

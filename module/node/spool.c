#include "node/spool.h"

#include "node/disk.h"
#include "node/log.h"
#include "storage/folders.h"
#include "support/ordering.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#define MARK "slicefill-spool-1" /* locked by the node; the number is the layout's version */
#define USED ".used"

/* The node deletes what it finds in its spool, so it takes no folder that is in other use. */
static bool claim(const char *folder, GError **error) {
    if (g_mkdir_with_parents(folder, 0700))
        return disk_failure(error);
    g_autoptr(GPtrArray) entries = disk_list(folder);
    if (!disk_has(folder, MARK) && entries->len > (guint)disk_has(folder, "lost+found"))
        return FAIL(error, "holds other files; the spool needs a folder of its own");
    g_autofree char *mark = g_build_filename(folder, MARK, NULL);
    const int descriptor = g_open(mark, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor >= 0 && !flock(descriptor, LOCK_EX | LOCK_NB))
        return true;
    return errno == EWOULDBLOCK ? FAIL(error, "another node is using it") : disk_failure(error);
}

static bool make_folders(spool *store, GError **error) {
    const char *top = store->settings->spool;
    const struct {
        char **path;
        const char *name;
    } folders[] = {{&store->scratch, "scratch"},
                   {&store->images, "images"},
                   {&store->cases_folder, "cases"},
                   {&store->outbox, "outbox"},
                   {&store->done, "done"}};
    for (size_t n = 0; n < G_N_ELEMENTS(folders); n++)
        if (g_mkdir_with_parents(*folders[n].path = g_build_filename(top, folders[n].name, NULL),
                                 0700))
            return disk_failure(error);
    g_autoptr(GPtrArray) leftovers = disk_list(store->scratch);
    for (guint n = 0; n < leftovers->len; n++)
        remove_tree(leftovers->pdata[n]);
    return disk_sync(top, error);
}

stored_series *spool_add_image(spool *store, dicom_instance *image, int64_t gained_bytes) {
    const image_series *series = catalogue_add(store->catalogue, image);
    stored_series *own = g_hash_table_lookup(store->series, series->key);
    if (!own) {
        own = g_new(stored_series, 1);
        *own = (stored_series){.series = series, .folder = g_path_get_dirname(image->path)};
        own->is_used = disk_has(own->folder, USED);
        g_hash_table_insert(store->series, series->key, own);
    }
    own->arrived.last = g_get_monotonic_time();
    own->bytes += gained_bytes;
    store->bytes += gained_bytes;
    return own;
}

void spool_remove_series(spool *store, stored_series *own) {
    remove_tree(own->folder);
    store->bytes -= own->bytes;
    g_hash_table_remove(store->series, own->series->key);
    g_hash_table_remove(store->catalogue, own->series->key);
    g_free(own->folder);
    g_free(own);
}

void series_set_used(stored_series *own, bool is_used) {
    if (own->is_used == is_used)
        return;
    g_autofree char *mark = g_build_filename(own->folder, USED, NULL);
    if (is_used) /* without the mark, a restart only keeps the images longer */
        disk_write(own->folder, USED, NULL, NULL);
    else
        g_remove(mark);
    own->is_used = is_used;
}

char *spool_case_path(const spool *store, const char *id, const char *source_section) {
    g_autofree char *escaped = g_uri_escape_string(source_section, NULL, TRUE);
    g_autofree char *name = g_strconcat(id, ".", escaped, ".dcm", NULL);
    return g_build_filename(store->cases_folder, name, NULL);
}

stored_case *spool_add_case(spool *store, dicom_instance *set) {
    const char *name = name_of(set->path), *first = strchr(name, '.'), *last = strrchr(name, '.');
    stored_case *own = g_new(stored_case, 1);
    *own = (stored_case){.arrived.last = g_get_monotonic_time(),
                         .id = g_strndup(name, first - name),
                         .source_section = g_uri_unescape_segment(first + 1, last, NULL),
                         .set = set,
                         .bytes = disk_size(set->path)};
    store->bytes += own->bytes;
    g_ptr_array_add(store->cases, own);
    return own;
}

stored_case *spool_find_case(const spool *store, const char *id) {
    for (guint n = 0; n < store->cases->len; n++)
        if (g_str_equal(id, ((stored_case *)store->cases->pdata[n])->id))
            return store->cases->pdata[n];
    return NULL;
}

void spool_remove_case(spool *store, stored_case *own) {
    g_remove(own->set->path);
    store->bytes -= own->bytes;
    g_ptr_array_remove(store->cases, own);
    instance_free(own->set);
    g_clear_pointer(&own->first_points, g_array_unref);
    g_free(own->id);
    g_free(own->source_section);
    g_free(own);
}

/* A file was whole when it was stored, so only the disk can be at fault. */
static dicom_instance *read_stored(const spool *store, const char *path, instance_kind kind) {
    g_autoptr(dicom_item) file = dicom_open(path, NULL);
    g_autoptr(dicom_instance) instance = file ? instance_describe(file, path) : NULL;
    if (instance && instance->kind == kind)
        return g_steal_pointer(&instance);
    node_log("%s: cannot be read", path);
    if (disk_age(path) > store->settings->keep_seconds)
        g_remove(path);
    return NULL;
}

static void load_images(spool *store) {
    g_autoptr(GPtrArray) folders = disk_list(store->images);
    for (guint index = 0; index < folders->len; index++) {
        g_autoptr(GPtrArray) paths = disk_list(folders->pdata[index]);
        if (!paths->len)
            remove_tree(folders->pdata[index]);
        for (guint n = 0; n < paths->len; n++) {
            dicom_instance *image = read_stored(store, paths->pdata[n], INSTANCE_IMAGE);
            if (image)
                spool_add_image(store, image, disk_size(paths->pdata[n]))->arrived.is_cut_short =
                    true;
        }
    }
}

static int compare_ages(const void *a, const void *b) {
    return COMPARE(disk_age(*(char *const *)b), disk_age(*(char *const *)a));
}

static void load_cases(spool *store) {
    g_autoptr(GPtrArray) paths = disk_list(store->cases_folder);
    g_ptr_array_sort(paths, compare_ages);
    for (guint n = 0; n < paths->len; n++) {
        const char *path = paths->pdata[n];
        const bool is_ours =
            g_regex_match_simple("^\\w+\\.(caller|watch)%20.+\\.dcm$", name_of(path), 0, 0);
        dicom_instance *set = is_ours ? read_stored(store, path, INSTANCE_STRUCTURE_SET) : NULL;
        if (set)
            spool_add_case(store, set);
    }
}

spool *spool_open(const node_settings *settings, GError **error) {
    static spool store;
    store = (spool){.settings = settings,
                    .catalogue = catalogue_new(),
                    .series = g_hash_table_new(g_str_hash, g_str_equal),
                    .cases = g_ptr_array_new()};
    if (!claim(settings->spool, error) || !make_folders(&store, error)) {
        (void)BLAME(error, settings->spool);
        return NULL;
    }
    load_images(&store);
    load_cases(&store);
    store.opened = g_get_monotonic_time();
    return &store;
}

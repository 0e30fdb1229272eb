#include "node/case_fill.h"

#include "fill/filling.h"
#include "fill/review_page.h"
#include "node/attempt.h"
#include "node/disk.h"
#include "node/marking.h"
#include "node/outbox.h"
#include "node/remarks.h"
#include "program/arguments.h"

#include <unistd.h>

typedef struct {
    const node_settings *settings;
    const char *folder;
    study *pair;
    bool *is_left; /* for each structure */
    json_t *report;
    char *title;
    label_runs *drawn; /* NULL unless a page is wanted */
} filled_case;

static void *end_with_input(G_GNUC_UNUSED void *user) {
    while (read(STDIN_FILENO, &(char){0}, 1) > 0)
        continue;
    _Exit(EXIT_FAILURE);
}

static node_settings *receive_settings(GError **error) {
    g_autoptr(GString) text = g_string_new("");
    for (int letter; (letter = getchar()) > 0;)
        g_string_append_c(text, (char)letter);
    g_thread_unref(g_thread_new("input", end_with_input, NULL));
    return settings_parse(text->str, NULL, error);
}

static bool fill_by_rules(filled_case *own, GError **error) {
    const node_settings *settings = own->settings;
    const volume_file *labels = own->pair->labels;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) joined = g_ptr_array_new(), none = g_ptr_array_new();
    g_autoptr(GArray) no_slices = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autofree const char **methods = g_new0(const char *, labels->frames);
    g_autofree bool *extends = g_new0(bool, labels->frames);
    for (guint n = 0; n < labels->names->len; n++) {
        const named_label *named = &g_array_index(labels->names, named_label, n);
        const structure_rule *rule =
            rules_find(settings->rules, named->name, named->type ? named->type : "");
        methods[named->frame] = rule ? rule->method : settings->method;
        extends[named->frame] = rule && rule->extends;
        own->is_left[named->frame] = rule && rule->action == ACTION_LEAVE;
        if (own->is_left[named->frame] || named->flaw)
            continue;
        char *number = g_strdup_printf("%" PRId64, named->label);
        g_ptr_array_add(chosen, number);
        if (rule && rule->action == ACTION_JOIN)
            g_ptr_array_add(joined, number);
    }
    if (!chosen->len) /* which would mean all */
        return (own->report = json_pack("{s:[]}", "frames")) != NULL;
    const fill_settings wanted = {.method = settings->method,
                                  .frame_methods = methods,
                                  .frame_extends = extends,
                                  .device = settings->device,
                                  .axis = SLICEFILL_FIND_AXIS,
                                  .labels = chosen,
                                  .over = none,
                                  .join = joined,
                                  .slices = no_slices,
                                  .is_refill = labels->record != NULL,
                                  .has_new_options = true,
                                  .drawn = own->drawn};
    g_autoptr(slicefill_context) context =
        open_context(&(processor_arguments){settings->device, settings->threads}, error);
    progress_bar silent = progress_bar_start("", true);
    return context && (own->report = fill_study(context, own->pair, &wanted, &silent, error));
}

/* From here on only the disk can fail, and the node tries again later. */
static void hand_over(const filled_case *own, const char *kind, GBytes *set, GBytes *page) {
    g_autofree char *parcel = parcel_pack(own->folder, own->title, set, page, NULL);
    g_autofree char *path = g_build_filename(own->folder, kind, NULL);
    if (!parcel || !disk_move(parcel, path, NULL))
        _Exit(EXIT_NO_ROOM);
}

static bool make_result(filled_case *own, GError **error) {
    g_autofree char *path = g_build_filename(own->folder, "filled.dcm", NULL);
    g_autoptr(output_set) outputs = outputs_new();
    if (!volume_write(own->pair->labels, path, outputs, error))
        return false;
    if (!outputs_commit(outputs, NULL))
        _Exit(EXIT_NO_ROOM);
    g_autoptr(dicom_item) input = dicom_open(own->pair->labels->path, error);
    g_autoptr(dicom_item) filled = input ? dicom_open(path, error) : NULL;
    if (!filled)
        return false;
    g_autofree char *before = contours_digest(input), *after = contours_digest(filled);
    const bool is_changed = !g_str_equal(before, after);
    const char *verdict =
        remarks_write(filled, input, own->pair, own->report, own->is_left, is_changed);
    /* A router that gives each file a new UID would otherwise send it round for ever. */
    const bool is_echo = !is_changed && marking_added_nothing(input);
    own->title = title_of(input, is_echo ? "UNCHANGED" : verdict);
    g_autoptr(GBytes) set = is_echo ? NULL : marking_seal(filled, after, error);
    if (!set && !is_echo)
        return false;
    hand_over(own, PARCEL_RESULT, set, NULL);
    return true;
}

static GBytes *make_page(const filled_case *own) {
    const int threads = own->settings->threads;
    g_auto(GStrv) warnings = remarks_warnings(own->pair, own->is_left);
    g_auto(review) seen = review_of(own->pair, own->drawn, own->report, threads);
    return review_page(&seen, &(review_page_options){.title = own->title,
                                                     .warnings = (const char *const *)warnings,
                                                     .words = &node_wording,
                                                     .threads = threads});
}

static bool fill_case(const char *set_path, const char *series_folder, const char *folder,
                      GError **error) {
    g_autoptr(node_settings) settings = receive_settings(error);
    g_autoptr(study) pair =
        settings ? study_read(set_path, series_folder, settings->threads, error) : NULL;
    if (!pair)
        return false;
    g_autoptr(label_runs) drawn =
        settings->review_folder ? label_runs_of_file(pair->labels, settings->threads) : NULL;
    g_autofree bool *is_left = g_new0(bool, pair->labels->frames);
    filled_case own = {
        .settings = settings, .folder = folder, .pair = pair, .is_left = is_left, .drawn = drawn};
    const bool done = fill_by_rules(&own, error) && make_result(&own, error);
    g_autoptr(GBytes) page = done && drawn ? make_page(&own) : NULL;
    if (done)
        hand_over(&own, PARCEL_REVIEW, NULL, page);
    json_decref(own.report);
    g_free(own.title);
    return done;
}

int case_fill(const char *set_path, const char *series_folder, const char *folder) {
    g_autoptr(GError) error = NULL;
    if (fill_case(set_path, series_folder, folder, &error))
        return EXIT_SUCCESS;
    char *reason = without_paths(error->message, set_path, series_folder);
    g_autoptr(GBytes) bytes = g_bytes_new_take(reason, strlen(reason));
    return disk_publish(folder, REASON_FILE, bytes, NULL) ? EXIT_FAILURE : EXIT_NO_ROOM;
}

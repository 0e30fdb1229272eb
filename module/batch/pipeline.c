#include "batch/pipeline.h"

#include "support/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    fill_arguments arguments; /* with this case's paths */
    const case_files *files;
    const GArray *cases;
    char *output_path, *stamp;
    study *pair; /* NULL once there is no more to do */
    output_set *outputs;
    outcome *result;
} job;

/* Nanoseconds; 0 if there is no such file. */
static int64_t changed_at(const char *path) {
    struct stat status;
    return path && !stat(path, &status)
               ? status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec
               : 0;
}

static void append_words(GString *text, const GPtrArray *words) {
    for (guint n = 0; n < words->len; n++)
        g_string_append_printf(text, "%s\n", (const char *)words->pdata[n]);
    g_string_append_c(text, '\0');
}

/* Changes with anything that the output depends on. */
static char *stamp_of(const fill_arguments *arguments) {
    const shared_arguments *shared = &arguments->shared;
    g_autoptr(GString) text = g_string_new(slicefill_version());
    g_string_append_printf(text, " %s %d %d %d %a %a %" PRId64 " %" PRId64 " %" PRId64 "\n",
                           arguments->method ? arguments->method : slicefill_method_name(0),
                           shared->axis, arguments->is_refill, arguments->has_intensity_range,
                           arguments->intensity_range[0], arguments->intensity_range[1],
                           changed_at(shared->labels_path), changed_at(shared->image_path),
                           changed_at(shared->model));
    append_words(text, shared->labels);
    append_words(text, arguments->join);
    append_words(text, arguments->exclude);
    append_words(text, arguments->over);
    g_string_append_len(text, arguments->slices->data, arguments->slices->len * sizeof(int64_t));
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, text->str, text->len);
}

/* The record is the last file to appear, so it vouches for the output. */
static bool resume(job *own) {
    g_autoptr(json_t) record = record_beside(own->output_path);
    json_t *figures = json_object_get(record, "batch");
    own->result->is_resumed =
        changed_at(own->output_path) &&
        !g_strcmp0(json_string_value(json_object_get(figures, "stamp")), own->stamp);
    own->result->figures = own->result->is_resumed ? json_incref(figures) : NULL;
    return own->result->is_resumed;
}

static bool check_output(const job *own, GError **error) {
    const char *path = own->output_path;
    g_autofree char *record = g_strconcat(path, RECORD_ENDING, NULL),
                    *folder = g_path_get_dirname(path);
    const bool is_in_place = is_same_file(path, own->files->labels_path);
    if (changed_at(record) && changed_at(path) > changed_at(record) && !is_in_place)
        return FAIL(error, "%s: has been changed since it was filled; refill it, or delete it",
                    path);
    for (guint n = 0; n < own->cases->len && changed_at(path); n++) {
        const case_files *other = &g_array_index(own->cases, case_files, n);
        if (other != own->files) {
            outputs_protect(own->outputs, other->labels_path);
            outputs_protect(own->outputs, other->image_path);
        }
    }
    if (g_mkdir_with_parents(folder, 0777))
        return FAIL(error, "%s: cannot be made: %s", folder, strerror(errno));
    return fill_check_outputs(&own->arguments, own->pair, own->outputs, error);
}

static bool read_study(job *own, GError **error) {
    if (own->files->problem)
        return FAIL(error, "%s", own->files->problem);
    own->pair = study_read_unmatched(own->files->labels_path, ROLE_LABELS, own->files->image_path,
                                     1, error);
    if (!own->pair)
        return false;
    /* The Decathlon stacks a case's modalities; the first is taken, as it is from nnU-Net's. */
    volume_file *image = own->pair->image;
    if (image && !image->is_layered &&
        (own->pair->labels->frames == 1 || own->pair->labels->is_layered))
        image->frames = 1;
    own->outputs = outputs_new();
    return study_match(own->pair, 1, error) && check_output(own, error);
}

static void end_job(job *own) {
    g_clear_pointer(&own->pair, study_free);
    g_clear_pointer(&own->outputs, outputs_free);
    g_clear_pointer(&own->output_path, g_free);
    g_clear_pointer(&own->stamp, g_free);
}

static void *read_case(void *data) {
    job *own = data;
    own->output_path = g_build_filename(own->arguments.output_path, own->files->name, NULL);
    own->arguments.output_path = own->output_path;
    own->arguments.shared.labels_path = own->files->labels_path;
    own->arguments.shared.image_path = own->files->image_path;
    own->stamp = stamp_of(&own->arguments);
    if (resume(own) || !read_study(own, &own->result->failure))
        end_job(own);
    return NULL;
}

static void fill_case(slicefill_context *context, job *own) {
    const fill_settings settings = fill_settings_of(&own->arguments);
    progress_bar silent = progress_bar_start("", true);
    g_autoptr(json_t) report =
        fill_study(context, own->pair, &settings, &silent, &own->result->failure);
    if (!report) {
        end_job(own);
        return;
    }
    json_t *figures = own->result->figures = outcome_figures(report, own->pair->labels);
    json_object_set_new(figures, "stamp", json_string(own->stamp));
    json_object_set(own->pair->labels->record, "batch", figures);
}

static void *write_case(void *data) {
    job *own = data;
    GError **error = &own->result->failure;
    if (own->pair && !(volume_write(own->pair->labels, own->output_path, own->outputs, error) &&
                       outputs_commit(own->outputs, error)))
        json_decref(g_steal_pointer(&own->result->figures));
    end_job(own);
    return NULL;
}

/* A log gets a line for each case, and a terminal a bar. */
static void show_progress(progress_bar *bar, const outcome *own, guint done, guint count) {
    if (bar->is_wanted)
        progress_bar_update(bar, (double)done / count);
    else if (!own->is_resumed)
        print_line(stdout, "[%u/%u] %s%s", done, count, own->name, own->failure ? ": failed" : "");
    fflush(stdout);
}

void pipeline_run(slicefill_context *context, const fill_arguments *arguments, const GArray *cases,
                  const GArray *chosen, outcome *outcomes) {
    const guint count = chosen->len;
    g_autofree job *jobs = g_new(job, count);
    for (guint n = 0; n < count; n++) {
        const case_files *files =
            &g_array_index(cases, case_files, g_array_index(chosen, guint, n));
        outcomes[n] = (outcome){.name = files->name};
        jobs[n] =
            (job){.arguments = *arguments, .files = files, .cases = cases, .result = &outcomes[n]};
    }
    progress_bar bar = progress_bar_start("Cases", arguments->shared.is_quiet);
    for (guint step = 0; step < count + 2; step++) {
        GThread *reader = step < count ? g_thread_new("read", read_case, &jobs[step]) : NULL;
        GThread *writer = step >= 2 ? g_thread_new("write", write_case, &jobs[step - 2]) : NULL;
        if (step >= 1 && step <= count && jobs[step - 1].pair)
            fill_case(context, &jobs[step - 1]);
        g_clear_pointer(&reader, g_thread_join);
        g_clear_pointer(&writer, g_thread_join);
        if (step >= 2 && !arguments->shared.is_quiet)
            show_progress(&bar, &outcomes[step - 2], step - 1, count);
    }
    progress_bar_erase(&bar);
}

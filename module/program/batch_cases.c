#include "program/batch_cases.h"

#include "batch/pipeline.h"
#include "batch/receipt.h"
#include "fill/choice.h"
#include "fill/replacing.h"
#include "fill/review_page.h"
#include "support/text.h"

#include <errno.h>

typedef struct {
    fill_arguments arguments; /* with this case's paths */
    const case_files *files;
    char *output_path, *stamp;
    bool is_in_place;
    study *pair;       /* NULL once there is no more to do */
    label_runs *drawn; /* for the page, like the report */
    json_t *report;
    output_set *outputs;
    outcome *result;
} job;

typedef struct {
    slicefill_context *context;
    job *jobs;
    guint count;
    bool wants_pages;
    char *stamp;        /* of the settings */
    GHashTable *owners; /* from each input's identity to its case, or to NULL if it has several */
    progress_bar bar;
} batch;

static void add_owner(GHashTable *owners, const char *path, const case_files *files) {
    char *identity = path ? file_identity(path) : NULL;
    if (!identity)
        return;
    const bool is_shared =
        g_hash_table_contains(owners, identity) && g_hash_table_lookup(owners, identity) != files;
    g_hash_table_insert(owners, identity, is_shared ? NULL : (void *)files);
}

static GHashTable *find_owners(const GArray *cases) {
    GHashTable *owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint n = 0; n < cases->len; n++) {
        const case_files *files = &g_array_index(cases, case_files, n);
        add_owner(owners, files->labels_path, files);
        add_owner(owners, files->image_path, files);
    }
    return owners;
}

static bool check_output(const batch *all, const job *own, GError **error) {
    g_autofree char *identity = file_identity(own->output_path);
    g_autofree char *folder = g_path_get_dirname(own->output_path);
    void *owner;
    if (identity && g_hash_table_lookup_extended(all->owners, identity, NULL, &owner) &&
        owner != own->files)
        outputs_protect(own->outputs, own->output_path);
    if (g_mkdir_with_parents(folder, 0777))
        return FAIL(error, "%s: cannot be made: %s", folder, strerror(errno));
    return fill_check_outputs(&own->arguments, own->pair, own->outputs, error);
}

/* An edited output is passed over too, unless it is what is to be filled, or to be replaced. */
static bool resume(job *own) {
    outcome *result = own->result;
    g_autoptr(json_t) figures = NULL;
    const receipt_state state = receipt_check(own->output_path, own->stamp, &figures);
    result->is_edited = state == RECEIPT_EDITED && !own->is_in_place && !own->arguments.is_forced;
    result->is_resumed = state == RECEIPT_HOLDS || result->is_edited;
    result->figures = result->is_resumed ? g_steal_pointer(&figures) : NULL;
    return result->is_resumed;
}

static bool match_study(const job *own, GError **error) {
    study_take_first_modality(own->pair);
    return fill_match(&own->arguments, own->pair, 1, error);
}

/* False if the case has failed, or is done already. */
static bool prepare(const batch *all, job *own, GError **error) {
    const case_files *files = own->files;
    if (files->problem)
        return FAIL(error, "%s", files->problem);
    /* Labels that the output replaces are in the receipt as that output. */
    own->is_in_place = is_same_file(own->output_path, files->labels_path);
    const bool reads_record = own->arguments.is_refill && !own->is_in_place;
    g_autofree char *record = g_strconcat(files->labels_path, RECORD_ENDING, NULL);
    own->stamp = g_strdup(all->stamp);
    stamp_add_file(&own->stamp, own->is_in_place ? NULL : files->labels_path);
    stamp_add_file(&own->stamp, reads_record ? record : NULL);
    stamp_add_file(&own->stamp, files->image_path);
    if (resume(own))
        return false;
    own->pair = study_read_unmatched(files->labels_path, ROLE_LABELS, files->image_path, 1, error);
    if (!own->pair)
        return false;
    bool has_more = stamp_add_other_files(&own->stamp, own->pair->image);
    has_more |= stamp_add_other_files(&own->stamp, own->is_in_place ? NULL : own->pair->labels);
    if (has_more && resume(own))
        return false;
    own->outputs = outputs_new();
    if (!match_study(own, error) || !check_output(all, own, error))
        return false;
    own->drawn = all->wants_pages ? label_runs_of_file(own->pair->labels, 1) : NULL;
    return true;
}

static void end_job(job *own) {
    if (own->result->failure)
        json_decref(g_steal_pointer(&own->result->figures));
    json_decref(g_steal_pointer(&own->report));
    g_clear_pointer(&own->drawn, label_runs_free);
    g_clear_pointer(&own->pair, study_free);
    g_clear_pointer(&own->outputs, outputs_free);
    g_clear_pointer(&own->output_path, g_free);
    g_clear_pointer(&own->stamp, g_free);
}

static void read_case(void *user, guint index) {
    const batch *all = user;
    job *own = &all->jobs[index];
    own->output_path = g_build_filename(own->arguments.output_path, own->files->name, NULL);
    own->arguments.output_path = own->output_path;
    own->arguments.shared.labels_path = own->files->labels_path;
    own->arguments.shared.image_path = own->files->image_path;
    if (!prepare(all, own, &own->result->failure))
        end_job(own);
}

/* Not every case has every structure. Sets `absent` to a word that is left out. */
static GPtrArray *words_present(const GPtrArray *words, const volume_file *labels,
                                const char **absent) {
    GPtrArray *present = g_ptr_array_new();
    for (guint n = 0; n < words->len; n++) {
        if (choice_check(&(GPtrArray){&words->pdata[n], 1}, labels, NULL))
            g_ptr_array_add(present, words->pdata[n]);
        else
            *absent = words->pdata[n];
    }
    return present;
}

static void fill_case(void *user, guint index) {
    const batch *all = user;
    job *own = &all->jobs[index];
    if (!own->pair)
        return;
    fill_settings settings = fill_settings_of(&own->arguments);
    const char *absent = NULL;
    g_autoptr(GPtrArray) join = words_present(settings.join, own->pair->labels, &absent);
    g_autoptr(GPtrArray) exclude = words_present(settings.exclude, own->pair->labels, &absent);
    settings.join = join;
    settings.exclude = exclude;
    settings.drawn = own->drawn;
    progress_bar silent = progress_bar_start("", true);
    own->report = fill_study(all->context, own->pair, &settings, &silent, &own->result->failure);
    if (own->report)
        own->result->figures = outcome_figures(own->report, own->pair->labels, absent);
    else
        end_job(own);
}

static void add_page(const job *own) {
    g_auto(review) seen = review_of(own->pair, own->drawn, own->report, 1);
    g_auto(GStrv) warnings = choice_warnings(own->arguments.shared.labels, own->pair->labels);
    const review_page_options options = {own->files->name, (const char *const *)warnings,
                                         &command_line_wording, .threads = 1};
    g_autoptr(GBytes) page = review_page(&seen, &options);
    g_autofree char *path = g_strconcat(own->output_path, ".html", NULL);
    outputs_add(own->outputs, path, page, NULL);
}

static bool write_outputs(job *own, GError **error) {
    if (!replacing_write(own->pair->labels, own->output_path, NULL, own->arguments.is_forced,
                         own->outputs, error))
        return false;
    if (own->drawn)
        add_page(own);
    receipt_add(own->outputs, own->output_path, own->stamp, own->result->figures);
    return outputs_commit(own->outputs, error);
}

static void write_case(void *user, guint index) {
    job *own = &((batch *)user)->jobs[index];
    if (own->pair && write_outputs(own, &own->result->failure))
        volume_print_warnings(own->pair->labels);
    end_job(own);
}

/* A log gets a line for each case, and a terminal a bar. */
static void show_progress(void *user, guint index) {
    batch *all = user;
    const job *own = &all->jobs[index];
    if (all->bar.is_wanted)
        progress_bar_update(&all->bar, (index + 1.0) / all->count);
    else if (!own->result->is_resumed && !own->arguments.shared.is_quiet)
        print_line(stdout, "[%u/%u] %s%s", index + 1, all->count, own->files->name,
                   own->result->failure ? ": failed" : "");
    fflush(stdout);
}

void batch_fill_cases(slicefill_context *context, const fill_arguments *arguments, bool wants_pages,
                      const GArray *cases, const GArray *chosen, outcome *outcomes) {
    g_autofree job *jobs = g_new(job, chosen->len);
    for (guint n = 0; n < chosen->len; n++) {
        const case_files *files =
            &g_array_index(cases, case_files, g_array_index(chosen, guint, n));
        outcomes[n] = (outcome){.name = files->name};
        jobs[n] = (job){.arguments = *arguments, .files = files, .result = &outcomes[n]};
    }
    const fill_settings settings = fill_settings_of(arguments);
    g_autofree char *stamp = stamp_of_settings(&settings, wants_pages ? "pages" : "");
    g_autoptr(GHashTable) owners = find_owners(cases);
    batch all = {context,
                 jobs,
                 chosen->len,
                 wants_pages,
                 stamp,
                 owners,
                 progress_bar_start("Cases", arguments->shared.is_quiet)};
    pipeline_run(&(pipeline_stages){read_case, fill_case, write_case, show_progress}, &all,
                 chosen->len);
    progress_bar_erase(&all.bar);
}

#include "program/fill_files.h"

#include "files/volume_file.h"
#include "fill/choice.h"
#include "fill/fill_preview.h"
#include "fill/replacing.h"
#include "fill/review_page.h"
#include "fill/summary.h"
#include "program/report_file.h"
#include "support/text.h"

bool fill_check_outputs(const fill_arguments *arguments, const study *pair, output_set *outputs,
                        GError **error) {
    const shared_arguments *shared = &arguments->shared;
    outputs_protect(outputs, shared->model);
    /* A refill may replace the earlier output, and so its record. */
    if (arguments->refill_path && !g_str_has_suffix(arguments->refill_path, RECORD_ENDING) &&
        !is_same_file(arguments->refill_path, arguments->output_path))
        outputs_protect(outputs, arguments->refill_path);
    volume_protect(pair->image, outputs);
    /* The labels may be replaced by the output alone, and only if it names them. */
    g_autoptr(output_set) others = outputs_new();
    volume_protect(pair->labels, others);
    if (!is_same_file(shared->labels_path, arguments->output_path))
        volume_protect(pair->labels, outputs);
    const char *extras[] = {arguments->report_path, shared->preview_path, arguments->html_path,
                            arguments->uncertainty_path};
    for (size_t n = 0; n < G_N_ELEMENTS(extras); n++)
        if (!outputs_check(others, extras[n], error) || !outputs_check(outputs, extras[n], error))
            return false;
    /* Only the structure set itself can carry a structure that could not be read. */
    g_autoptr(GPtrArray) every_label = g_ptr_array_new();
    if ((!is_dicom(arguments->output_path) || has_ending(arguments->output_path, ".seg.dcm")) &&
        !choice_check_flaws(every_label, pair->labels, error))
        return false;
    return outputs_check(outputs, arguments->output_path, error) &&
           volume_check_writable(pair->labels, arguments->output_path, error);
}

static void add_pictures(const fill_arguments *arguments, const study *pair,
                         const label_runs *drawn, json_t *report, output_set *outputs) {
    const int threads = arguments->shared.processor.threads;
    g_auto(review) seen = review_of(pair, drawn, report, threads);
    if (arguments->shared.preview_path) {
        g_autoptr(GBytes) png = fill_preview(&seen);
        outputs_add(outputs, arguments->shared.preview_path, png, NULL);
    }
    if (arguments->html_path) {
        g_auto(GStrv) warnings = choice_warnings(arguments->shared.labels, pair->labels);
        const review_page_options options = {NULL, (const char *const *)warnings, arguments->words,
                                             threads};
        g_autoptr(GBytes) page = review_page(&seen, &options);
        outputs_add(outputs, arguments->html_path, page, NULL);
    }
}

/* `drawn` is NULL unless pictures are wanted. */
static bool write_outputs(const fill_arguments *arguments, const study *pair,
                          const label_runs *drawn, json_t *report, output_set *outputs,
                          GError **error) {
    if (!replacing_write(pair->labels, arguments->output_path, arguments->refill_path,
                         arguments->is_forced, outputs, error))
        return false;
    report_add(outputs, arguments->report_path, report);
    if (drawn)
        add_pictures(arguments, pair, drawn, report, outputs);
    return outputs_commit(outputs, error);
}

fill_settings fill_settings_of(const fill_arguments *arguments) {
    const shared_arguments *shared = &arguments->shared;
    return (fill_settings){.method = arguments->method,
                           .model = shared->model,
                           .device = shared->processor.device,
                           .axis = shared->axis,
                           .labels = shared->labels,
                           .join = arguments->join,
                           .exclude = arguments->exclude,
                           .over = arguments->over,
                           .slices = arguments->slices,
                           .intensity_range =
                               arguments->has_intensity_range ? arguments->intensity_range : NULL,
                           .is_refill = arguments->is_refill,
                           .extends = arguments->extends,
                           .redoes_erased = arguments->redoes_erased,
                           .has_new_options = arguments->has_new_options,
                           .refill_path = arguments->refill_path};
}

/* Options that were not typed must not limit a refill unseen. */
static void print_recalled_options(const fill_arguments *arguments, const json_t *earlier_record) {
    const struct {
        const char *key, *option;
        bool is_given;
    } limits[] = {
        {"only_recorded", "--label", arguments->shared.labels->len},
        {"exclude", "--exclude", arguments->exclude->len || arguments->shared.labels->len},
        {"over", "--over", arguments->over->len},
        {"slices", "--slices", arguments->slices->len},
        {"intensity_range", "--intensity-range", arguments->has_intensity_range}};
    g_autoptr(GString) list = g_string_new("");
    for (size_t n = 0; n < G_N_ELEMENTS(limits) && !arguments->has_new_options; n++)
        if (!limits[n].is_given &&
            json_object_get(json_object_get(earlier_record, "options"), limits[n].key))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", limits[n].option);
    if (list->len)
        print_line(arguments->summary, "Kept from the earlier fill: %s; --new-options drops that",
                   list->str);
}

bool fill_and_write(const fill_arguments *arguments, const study *pair, output_set *outputs,
                    GError **error) {
    const shared_arguments *shared = &arguments->shared;
    g_autoptr(slicefill_context) context = open_context(&shared->processor, error);
    if (!context || !fill_check_outputs(arguments, pair, outputs, error))
        return false;
    g_autoptr(volume_file) uncertainty = NULL;
    if (arguments->uncertainty_path &&
        !(uncertainty = volume_new_bytes(pair->labels, arguments->uncertainty_path, error)))
        return false;
    fill_settings settings = fill_settings_of(arguments);
    settings.uncertainty = uncertainty;
    const bool was_filled = pair->labels->record && !arguments->is_refill;
    g_autoptr(label_runs) drawn = shared->preview_path || arguments->html_path
                                      ? label_runs_of_file(pair->labels, shared->processor.threads)
                                      : NULL;
    settings.drawn = drawn;
    progress_bar bar = progress_bar_start("Filling", shared->is_quiet);
    bar.is_tagged = arguments->wants_progress_tags;
    g_autoptr(json_t) report = fill_study(context, pair, &settings, &bar, error);
    progress_bar_erase(&bar);
    if (!report || (uncertainty && !volume_write(uncertainty, uncertainty->path, outputs, error)) ||
        !write_outputs(arguments, pair, drawn, report, outputs, error))
        return false;
    choice_print_warnings(shared->labels, pair->labels);
    if (!shared->is_quiet)
        summary_print(arguments->summary, report, pair->labels, arguments->output_path,
                      (double)(g_get_monotonic_time() - arguments->started) / G_USEC_PER_SEC,
                      arguments->words);
    if (!shared->is_quiet)
        print_recalled_options(arguments, pair->labels->earlier_record);
    if (!shared->is_quiet && was_filled)
        fputs("These labels were filled before; --refill redoes the slices generated then\n",
              arguments->summary);
    return true;
}

/* So that the record is of the output's own slices. An earlier record, or listed slices, are of the
 * input's. */
bool fill_match(const fill_arguments *arguments, study *pair, int threads, GError **error) {
    return (arguments->is_refill || arguments->slices->len ||
            volume_fit_to_format(pair->labels, arguments->output_path, error) ||
            BLAME(error, arguments->output_path)) &&
           study_match(pair, threads, error);
}

bool fill_files(const fill_arguments *arguments, GError **error) {
    const shared_arguments *shared = &arguments->shared;
    const int threads = shared->processor.threads;
    g_autoptr(study) pair =
        study_read_unmatched(shared->labels_path, ROLE_LABELS, shared->image_path, threads, error);
    g_autoptr(output_set) outputs = outputs_new();
    return pair && fill_match(arguments, pair, threads, error) &&
           fill_and_write(arguments, pair, outputs, error);
}

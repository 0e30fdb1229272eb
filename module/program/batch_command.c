#include "batch/case_list.h"
#include "program/batch_cases.h"
#include "program/commands.h"
#include "support/text.h"

#include <errno.h>

#define SUMMARY_NAME "summary.csv"
#define SUMMARY_PAGE_NAME "summary.html"

enum { SHARD = 3000, PAGES, LIST };

typedef struct {
    fill_arguments fill;
    bool wants_pages, wants_list;
    guint shard, shards; /* the first counts from 1; no shards means every case and the summary */
} batch_arguments;

static const command_option options[] = {
    {"output", 'o', "FOLDER", "Where the filled labels and " SUMMARY_NAME " go"},
    {"list", LIST, NULL, "Print which scan each case has, as a CSV list, and fill nothing"},
    {"html", PAGES, NULL, "Write a page to review beside each output, and " SUMMARY_PAGE_NAME},
    {"shard", SHARD, "K/N", "Fill only every Nth case from the Kth on, and write no summary"},
    {0}};

static const char help[] =
    "Fills every case in LABELS: a folder, a data set of nnU-Net or the Decathlon, or a CSV file "
    "with the columns labels, image and output. Run it again to resume.\v"
    "Examples:\n"
    "  slicefill batch labels/ --image scans/ --output filled/\n"
    "  slicefill batch Dataset003_Liver/ --output filled/\n"
    "  slicefill batch cases.csv --output filled/\n"
    "  slicefill batch filled/ --image scans/ --output refilled/ --refill";

static void parse_shard(const char *text, batch_arguments *arguments) {
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    if (g_strv_length(parts) != 2)
        wrong_usage("--shard takes K/N such as 2/8, not '%s'", text);
    arguments->shard = argument_as_count("--shard", parts[0], 1);
    arguments->shards = argument_as_count("--shard", parts[1], (int)arguments->shard);
}

static void parse(void *target, int key, char *text) {
    batch_arguments *arguments = target;
    const shared_arguments *shared = &arguments->fill.shared;
    if (key == 'o')
        arguments->fill.output_path = text;
    else if (key == PAGES)
        arguments->wants_pages = true;
    else if (key == LIST)
        arguments->wants_list = true;
    else if (key == SHARD)
        parse_shard(text, arguments);
    else if (key != OPTIONS_END)
        return;
    else if (!arguments->fill.output_path && !arguments->wants_list)
        wrong_usage("--output is missing");
    else if (shared->image_path && has_ending(shared->labels_path, ".csv"))
        wrong_usage("a list names its scans in the column image, not with --image");
}

static GArray *find_cases(const fill_arguments *fill, GError **error) {
    const shared_arguments *shared = &fill->shared;
    const char *path = shared->labels_path;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return cases_find(path, shared->image_path, fill->is_refill, error);
    GArray *cases = has_ending(path, ".csv") || FAIL(error, "is neither a folder nor a .csv file")
                        ? case_list_read(path, error)
                        : NULL;
    if (!cases)
        (void)BLAME(error, path);
    return cases;
}

static void add_summary_page(const char *folder, const outcome *outcomes, guint count,
                             output_set *outputs) {
    g_autofree char *path = g_build_filename(folder, SUMMARY_PAGE_NAME, NULL);
    g_autoptr(GBytes) page = outcomes_page(outcomes, count, folder);
    outputs_add(outputs, path, page, NULL);
}

static bool summarise(const batch_arguments *arguments, outcome *outcomes, guint count,
                      const char *summary, output_set *outputs, GError **error) {
    guint failed = 0, resumed = 0;
    for (guint n = 0; n < count; n++) {
        failed += outcomes[n].failure != NULL;
        resumed += outcomes[n].is_resumed;
    }
    if (count)
        outcomes_rank(outcomes, count);
    if (!arguments->shards) {
        g_autofree char *csv = outcomes_csv(outcomes, count);
        outputs_add_text(outputs, summary, csv);
        if (arguments->wants_pages)
            add_summary_page(arguments->fill.output_path, outcomes, count, outputs);
        if (!outputs_commit(outputs, error))
            return false;
    }
    if (!arguments->fill.shared.is_quiet) {
        outcomes_print(stdout, outcomes, count);
        print_line(stdout, "%u done now, %u before, %u failed%s%s", count - resumed - failed,
                   resumed, failed, arguments->shards ? "" : "; wrote ",
                   arguments->shards ? "" : summary);
        fflush(stdout);
    }
    return !failed || FAIL(error, "%u of %u cases failed; the first: %s", failed, count,
                           outcomes->failure->message);
}

static bool run_batch(const batch_arguments *arguments, GError **error) {
    const fill_arguments *fill = &arguments->fill;
    g_autoptr(GArray) cases = find_cases(fill, error);
    if (!cases)
        return false;
    if (arguments->wants_list)
        return case_list_print(cases, error);
    if (g_mkdir_with_parents(fill->output_path, 0777))
        return FAIL(error, "%s: cannot be made: %s", fill->output_path, strerror(errno));
    g_autofree char *summary = g_build_filename(fill->output_path, SUMMARY_NAME, NULL);
    g_autoptr(output_set) outputs = outputs_new();
    outputs_protect(outputs, fill->shared.labels_path);
    g_autoptr(slicefill_context) context = open_context(&fill->shared.processor, error);
    if (!context || !outputs_check(outputs, summary, error))
        return false;

    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint n = MAX(arguments->shard, 1) - 1; n < cases->len; n += MAX(arguments->shards, 1))
        g_array_append_val(chosen, n);
    g_autofree outcome *outcomes = g_new(outcome, chosen->len);
    outputs_say_when_cancelled("\nslicefill: cancelled; the same command resumes\n");
    batch_fill_cases(context, fill, arguments->wants_pages, cases, chosen, outcomes);
    const bool done = summarise(arguments, outcomes, chosen->len, summary, outputs, error);
    for (guint n = 0; n < chosen->len; n++) {
        json_decref(outcomes[n].figures);
        g_clear_error(&outcomes[n].failure);
    }
    return done;
}

bool batch_command(int argc, char **argv, GError **error) {
    const option_parser parser = {
        options, parse, .parts = {{&fill_setting_parser, offsetof(batch_arguments, fill)}},
        .operands = "LABELS --output FOLDER", .help = help};
    batch_arguments arguments = {0};
    options_parse(&parser, argc, argv, &arguments);
    const bool done = run_batch(&arguments, error);
    fill_arguments_clear(&arguments.fill);
    return done;
}

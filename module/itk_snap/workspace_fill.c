#include "itk_snap/workspace_fill.h"

#include "itk_snap/workspace.h"
#include "support/system.h"
#include "support/text.h"

#include <string.h>

static char *real_folder_of(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    char *real = system_real_path(folder);
    return real ? real : canonical_path(folder, NULL);
}

static bool is_stem_taken(const char *folder, const char *stem) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autofree char *start = g_strconcat(stem, ".", NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (!g_ascii_strncasecmp(name, start, strlen(start)))
            return true;
    return false;
}

/* The user has not named this file, so it replaces none. It keeps the format of the drawn labels,
 * for which the workspace may hold hints. Only DICOM is read without a known ending. */
static char *name_filled_labels(const char *output, const char *folder, const char *drawn) {
    g_autofree char *base = g_path_get_basename(output);
    base[strlen(base) - strlen(WORKSPACE_ENDING)] = '\0';
    g_autofree char *stem = g_strconcat(base, "-labels", NULL);
    for (int n = 2; is_stem_taken(folder, stem); n++) {
        g_free(stem);
        stem = g_strdup_printf("%s-labels-%d", base, n);
    }
    g_autofree char *drawn_name = g_path_get_basename(drawn), *drawn_stem = volume_stem(drawn);
    return g_strconcat(stem, drawn_stem ? drawn_name + strlen(drawn_stem) : ".dcm", NULL);
}

/* ITK-SNAP lays a segmentation on a main image of its size voxel for voxel, whatever its header. */
static study *read_on_main_image(const char *labels, const char *scan, int threads,
                                 GError **error) {
    g_autoptr(study) pair = study_read_unmatched(labels, ROLE_LABELS, scan, threads, error);
    if (!pair)
        return NULL;
    if (!memcmp(pair->labels->grid.size, pair->image->grid.size, sizeof pair->image->grid.size))
        pair->labels->grid = pair->image->grid;
    return study_match(pair, threads, error) ? g_steal_pointer(&pair) : NULL;
}

/* ITK-SNAP opens more kinds of scan than this program does, and the methods can do without one. */
static study *read_layers(workspace *project, const shared_arguments *shared, GError **warning,
                          GError **error) {
    const int threads = shared->processor.threads;
    if (shared->image_path)
        return study_read(shared->labels_path, shared->image_path, threads, error);
    g_autoptr(GPtrArray) mains = workspace_role_files(project, "MainRole");
    g_autofree char *scan = file_entry_path(mains->pdata[0]);
    study *pair = read_on_main_image(shared->labels_path, scan, threads, warning);
    return pair ? pair : study_read(shared->labels_path, NULL, threads, error);
}

/* Takes the labels that ITK-SNAP shows, which drops the fractions that resampling leaves in a
 * layer. Returns how many voxels had one. A value that only its storage has put off a whole number
 * is that number, as in any other file. */
static long long drop_fractions(const volume_file *labels) {
    const size_t voxel = slicefill_type_size(labels->type);
    char *at = voxels_in(labels->voxels), *end = at + g_bytes_get_size(labels->voxels);
    long long count = 0;
    for (; labels->type >= SLICEFILL_FLOAT32 && at < end; at += voxel) {
        const double value = voxel_value(at, labels->type), whole = trunc(value) + 0; /* not -0 */
        int64_t label;
        if (fabs(value) > fabs(whole) && !slicefill_label_read(at, labels->type, &label)) {
            voxels_put(at, labels->type, 1, &whole);
            count++;
        }
    }
    return count;
}

static void protect_inputs(workspace *project, const fill_arguments *arguments,
                           output_set *outputs) {
    g_autoptr(GPtrArray) entries = workspace_files(project);
    for (guint n = 0; n < entries->len; n++) {
        g_autofree char *path = file_entry_path(entries->pdata[n]);
        outputs_protect(outputs, path);
    }
    if (!is_same_file(arguments->shared.labels_path, arguments->output_path))
        outputs_protect(outputs, arguments->shared.labels_path);
}

/* The service asks for progress tags. Its users can give no option, and see no file of ours. */
static bool is_for_dialog(const fill_arguments *arguments) {
    return arguments->wants_progress_tags;
}

static bool fill_layer(workspace *project, xmlNode *layer, const fill_arguments *arguments,
                       GError **error) {
    g_autoptr(output_set) outputs = outputs_new();
    protect_inputs(project, arguments, outputs);
    if (!outputs_check(outputs, arguments->output_path, error))
        return false;
    fill_arguments of_layer = *arguments;
    /* ITK-SNAP counts slices from 1. */
    const wording words = {.first_slice = 1, .has_options = !is_for_dialog(arguments)};
    of_layer.words = &words;
    g_autofree char *drawn = file_entry_path(layer);
    of_layer.shared.labels_path = drawn;
    g_autoptr(GError) warning = NULL;
    g_autoptr(study) pair = read_layers(project, &of_layer.shared, &warning, error);
    if (!pair)
        return false;
    if (warning && arguments->has_intensity_range)
        return FAIL(error, "%s", warning->message);
    const long long fractions = drop_fractions(pair->labels);
    workspace_name_labels(project, pair->labels);

    g_autofree char *folder = real_folder_of(arguments->output_path);
    g_autofree char *name = name_filled_labels(arguments->output_path, folder, drawn);
    g_autofree char *filled = g_build_path("/", folder, name, NULL);
    of_layer.output_path = filled;
    file_entry_set_path(layer, filled);
    g_autofree char *text = workspace_to_text(project, folder, error);
    if (!text)
        return false;
    outputs_add_text(outputs, arguments->output_path, text);
    if (!fill_and_write(&of_layer, pair, outputs, error))
        return false;
    if (fractions)
        print_line(stderr,
                   "slicefill: %s: dropped the fractions of %lld label value%s, as ITK-SNAP does",
                   drawn, fractions, plural(fractions));
    if (warning)
        print_line(stderr, "slicefill: filled without the scan, because %s", warning->message);
    return true;
}

bool workspace_fill(const fill_arguments *arguments, GError **error) {
    const char *path = arguments->shared.labels_path;
    g_autoptr(workspace) project = workspace_read(path, error);
    if (!project)
        return BLAME(error, path);
    g_autofree char *folder = real_folder_of(path);
    workspace_follow_move(project, folder);
    g_autoptr(GPtrArray) layers = workspace_role_files(project, "SegmentationRole");
    const int chosen = workspace_choose_layer(layers, arguments->layer, error);
    if (chosen < 0)
        return BLAME(error, path);
    if (!fill_layer(project, layers->pdata[chosen], arguments, error))
        return false;
    if (!arguments->shared.is_quiet && !is_for_dialog(arguments))
        print_line(arguments->summary, "Wrote %s, with these labels as segmentation layer %d of %u",
                   arguments->output_path, chosen + 1, layers->len);
    return true;
}

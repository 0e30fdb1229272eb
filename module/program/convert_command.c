#include "files/study.h"
#include "files/volume_file.h"
#include "fill/choice.h"
#include "formats/format.h"
#include "program/commands.h"
#include "record/record.h"
#include "support/options.h"
#include "support/text.h"
#include "volume/layers.h"
#include "volume/overlay.h"
#include "volume/regrid.h"

typedef struct {
    const char *input, *output, *image;
    GPtrArray *labels;
    bool wants_new_header;
} convert_arguments;

enum { NEW_HEADER = 1000 };

static const command_option options[] = {
    {"image", 'i', "SCAN", "The scan of the labels, whose grid they take; DICOM labels need it"},
    {"label", 'l', "LABELS", "Keep only these: numbers, or a name. May be repeated"},
    {"new-header", NEW_HEADER, NULL, NULL}, /* for Python, which reads only one form of NRRD */
    {0}};

static const char help[] =
    "Writes a scan or labels in the format that OUTPUT's ending names.\v"
    "Examples:\n"
    "  slicefill convert dicom/ scan.nii.gz\n"
    "  slicefill convert rtstruct.dcm labels.seg.nrrd --image dicom/\n"
    "  slicefill convert rtstruct.dcm tumour.nii.gz --image dicom/ --label GTV\n"
    "  slicefill convert labels.nii.gz rtstruct.dcm --image dicom/\n"
    "  slicefill convert labels.nii.gz labels.seg.dcm --image dicom/";

static void parse(void *target, int key, char *text) {
    convert_arguments *arguments = target;
    if (key == 'i')
        arguments->image = text;
    else if (key == 'l')
        g_ptr_array_add(arguments->labels, text);
    else if (key == NEW_HEADER)
        arguments->wants_new_header = true;
    else if (key == OPERAND)
        take_only_operand(arguments->input ? &arguments->output : &arguments->input, text);
    else if (key == OPTIONS_END && !arguments->output)
        wrong_usage("give an input and an output");
}

static bool keep_chosen(volume_file *volume, const GPtrArray *words, GError **error) {
    if (!choice_check(words, volume, error) || !choice_check_flaws(words, volume, error))
        return false;
    if (!words->len)
        return true;
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int frame = 0; frame < volume->frames; frame++)
        g_ptr_array_add(kept, choice_in_frame(words, volume, frame));
    record_keep_only(volume, kept);
    for (int frame = 0; frame < volume->frames; frame++)
        layers_keep_only(volume, frame, kept->pdata[frame]);
    if (volume->names->len || volume->format == &dicom_format)
        volume_forget_header(volume); /* which lists the others too */
    return true;
}

static bool move_onto_scan(volume_file *labels, GError **error) {
    const grid_map map = overlay_find(labels, &labels->scan->grid);
    const bool is_exact = overlay_is_on_voxels(&map);
    if (is_exact && grid_equals(&map.from, &map.to))
        return true;
    if (!is_exact && !overlay_check_coverage(labels, &map, error))
        return BLAME(error, labels->scan->path);
    if (!is_exact)
        volume_warn(labels,
                    "%s: is not on its scan's voxels, so each of these takes the nearest label",
                    labels->path);
    labels->generated = (generated_slices){0};
    return volume_regrid(labels, &map, error) || BLAME(error, labels->path);
}

bool convert_command(int argc, char **argv, GError **error) {
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    convert_arguments arguments = {.labels = words};
    const option_parser parser = {options, parse, .operands = "INPUT OUTPUT", .help = help};
    options_parse(&parser, argc, argv, &arguments);
    const bool is_labels = words->len || has_ending(arguments.output, ".seg.nrrd");
    g_autoptr(study) pair = study_read_unmatched(
        arguments.input, is_labels ? ROLE_LABELS : ROLE_EITHER, arguments.image, 1, error);
    if (!pair || !keep_chosen(pair->labels, words, error))
        return false;
    /* DICOM's writers do that themselves, and more strictly. */
    if (pair->image && pair->labels->role != ROLE_IMAGE && !is_dicom(arguments.output) &&
        !move_onto_scan(pair->labels, error))
        return false;
    if (arguments.wants_new_header)
        volume_forget_header(pair->labels);
    g_autoptr(output_set) outputs = outputs_new();
    volume_protect(pair->image, outputs);
    if (!is_same_file(arguments.input, arguments.output))
        volume_protect(pair->labels, outputs);
    if (!volume_write(pair->labels, arguments.output, outputs, error) ||
        !outputs_commit(outputs, error))
        return false;
    choice_print_warnings(words, pair->labels);
    if (!volume_loses_names(pair->labels, arguments.output))
        return true;
    print_line(stdout, "%s holds no names or colours; .seg.nrrd keeps them", arguments.output);
    g_autoptr(volume_file) packed = layers_pack(pair->labels, true, NULL);
    for (guint n = 0; packed && n < packed->names->len; n++) {
        const named_label *named = &g_array_index(packed->names, named_label, n);
        print_line(stdout, "  label %" PRId64 ": %s", named->label, named->name);
    }
    return true;
}

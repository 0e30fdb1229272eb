#include "fill/fill_preview.h"

#include "pictures/sheet.h"

typedef struct {
    GArray *gaps; /* the filled ones */
    slicefill_gap largest;
    int64_t largest_voxels;
} frame_gaps;

static frame_gaps gaps_in(const json_t *report) {
    frame_gaps found = {g_array_new(FALSE, FALSE, sizeof(slicefill_gap)), {.axis = 2}, 0};
    size_t i, j, k;
    json_t *label, *axis, *entry;
    json_array_foreach(json_object_get(report, "labels"), i, label) {
        json_array_foreach(json_object_get(label, "axes"), j, axis) {
            json_array_foreach(json_object_get(axis, "gaps"), k, entry) {
                const slicefill_gap gap = {report_number(label, "label"),
                                           (int)report_number(axis, "axis"),
                                           (int)report_number(entry, "low"),
                                           (int)report_number(entry, "high"), SLICEFILL_GAP_FILL};
                const int64_t voxels = report_number(entry, "filled_voxels");
                if (voxels)
                    g_array_append_val(found.gaps, gap);
                if (voxels > found.largest_voxels)
                    found = (frame_gaps){found.gaps, gap, voxels};
            }
        }
    }
    return found;
}

static int busiest_frame(const study *pair, json_t *report) {
    int busiest = 0;
    for (int frame = 1; frame < pair->labels->frames; frame++)
        if (report_number(report_of_frame(report, frame), "filled_voxels") >
            report_number(report_of_frame(report, busiest), "filled_voxels"))
            busiest = frame;
    return busiest;
}

GBytes *fill_preview(const study *pair, json_t *report) {
    const int frame = busiest_frame(pair, report);
    const json_t *part = report_of_frame(report, frame);
    const frame_gaps found = gaps_in(part);
    g_autoptr(GArray) gaps = found.gaps;
    const slicefill_gap gap = found.largest;
    scene shown = {.grid = &pair->labels->grid,
                   .image = study_image(pair, frame),
                   .labels = volume_frame(pair->labels, frame),
                   .gaps = gaps};

    g_autofree char *file = g_path_get_basename(pair->labels->path);
    g_autofree char *title =
        gaps->len ? g_strdup_printf("%s, filled with %s", file,
                                    json_string_value(json_object_get(part, "method")))
                  : g_strdup_printf("%s: nothing was filled", file);
    g_autoptr(sheet) page = sheet_new(title, false);
    if (gaps->len) {
        g_autofree char *name = volume_describe_label(pair->labels, frame, gap.label);
        g_autofree char *heading = g_strdup_printf("The largest gap, in %s", name);
        sheet_add_heading(page, heading);
        sheet_add_gap(page, &shown, gap, gap_box(&shown.labels, gap), false);
    }
    sheet_add_heading(page, "All labels, in a slice and from two sides");
    sheet_add_overview(page, &shown, gap);
    return sheet_to_png(page);
}

#include "node/readiness.h"

enum { BROKEN_SECONDS = 20 }; /* of silence, where a series has holes that the set does not mind */

typedef struct {
    double normal[3];
    double lowest, highest, thinnest; /* mm */
    bool is_unbroken;                 /* its numbers follow each other, or its slabs touch */
} stack;

static stack stack_of(const image_series *series) {
    stack own = {.lowest = INFINITY, .highest = -INFINITY, .thinnest = INFINITY};
    int64_t first = G_MAXINT, last = G_MININT;
    GHashTableIter all;
    g_hash_table_iter_init(&all, series->images);
    for (void *data; g_hash_table_iter_next(&all, NULL, &data);) {
        const dicom_instance *image = data;
        first = MIN(first, image->number);
        last = MAX(last, image->number);
        memcpy(own.normal, image->normal, sizeof own.normal);
        own.lowest = MIN(own.lowest, image->place);
        own.highest = MAX(own.highest, image->place);
        own.thinnest = MIN(own.thinnest, image->thickness);
    }
    const int64_t steps = (int64_t)g_hash_table_size(series->images) - 1;
    own.is_unbroken =
        last - first == steps ||
        fabs(own.highest - own.lowest - (double)steps * own.thinnest) < own.thinnest / 2;
    return own;
}

/* Three numbers for each closed contour. */
static GArray *read_first_points(const char *path) {
    GArray *points = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(dicom_item) file = dicom_open(path, NULL);
    g_autoptr(GPtrArray) drawings = dicom_children(file, "ROIContourSequence");
    for (guint roi = 0; roi < drawings->len; roi++) {
        g_autoptr(GPtrArray) contours = dicom_children(drawings->pdata[roi], "ContourSequence");
        for (guint n = 0; n < contours->len; n++) {
            g_autofree char *type = dicom_text(contours->pdata[n], "ContourGeometricType");
            g_autofree char *text = dicom_text(contours->pdata[n], "ContourData");
            g_auto(GStrv) numbers = g_strsplit(text, "\\", 4);
            if (g_str_has_prefix(type, "CLOSED") && g_strv_length(numbers) > 3)
                for (int axis = 0; axis < 3; axis++)
                    g_array_append_vals(points, &(double){g_ascii_strtod(numbers[axis], NULL)}, 1);
        }
    }
    return points;
}

static bool spans_contours(const stack *images, stored_case *own) {
    const double margin = MAX(images->thinnest / 2, 0.5); /* mm */
    if (!own->first_points)
        own->first_points = read_first_points(own->set->path);
    for (guint n = 0; n < own->first_points->len; n += 3) {
        double place = 0;
        for (int axis = 0; axis < 3; axis++)
            place += images->normal[axis] * g_array_index(own->first_points, double, n + axis);
        if (place < images->lowest - margin || place > images->highest + margin)
            return false;
    }
    return true;
}

bool is_all_there(const node_settings *settings, stored_case *own, const scan_match *match,
                  const stored_series *images) {
    /* Tools that anonymise or crop a series give its images new UIDs, and leave the set's list. */
    const bool is_list_stale = match->listed && match->missing == match->listed;
    if (match->kind < MATCH_FRAME || match->is_ambiguous || (match->missing && !is_list_stale))
        return false;
    /* Some programs list only the images that have contours, and some only an image or two. */
    const stack arrived = stack_of(match->series);
    const guint count = g_hash_table_size(match->series->images);
    if (arrived.is_unbroken && !is_list_stale && match->listed > 2 && match->listed == count)
        return true;
    const int longest = settings->wait_seconds;
    const int seconds = images->arrived.is_cut_short ? longest
                        : arrived.is_unbroken        ? SETTLING_SECONDS
                                                     : BROKEN_SECONDS;
    if (!is_quiet_for(&images->arrived, MIN(seconds, longest)))
        return false;
    const bool is_multi_frame = !arrived.normal[0] && !arrived.normal[1] && !arrived.normal[2];
    if (is_multi_frame || spans_contours(&arrived, own))
        return true;
    return !is_list_stale && (match->listed > 2 || is_quiet_for(&images->arrived, longest));
}

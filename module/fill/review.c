#include "fill/review.h"

#include "record/record.h"
#include "support/ordering.h"

/* Where parts are drawn on different slices, every slice is a generated one. Past this length, a
 * stretch ends at the next slice that also holds drawn voxels. */
enum { LONG_STRETCH = 8 };

static slice_span span_around(const review *own, int frame, int64_t label, int axis, int first,
                              int last) {
    slice_span span = {label, axis, MAX(first - 1, 0),
                       .high = MIN(last + 1, (int)own->pair->labels->grid.size[axis] - 1)};
    const label_shape *shape = label_runs_find(own->filled, frame, label);
    span.box = shape_on_slices(shape, axis, span.low, span.high).box;
    return span;
}

static void add_stretches(review *own, int frame, int64_t label, const json_t *stack) {
    const int axis = (int)report_number(stack, "axis");
    const json_t *entries = json_object_get(stack, "generated");
    const label_shape *filled = label_runs_find(own->filled, frame, label),
                      *drawn = label_runs_find(own->drawn, frame, label);
    for (size_t start = 0, end; start < json_array_size(entries); start = end) {
        const int first = (int)report_number(json_array_get(entries, start), "slice");
        stretch next = {frame, first, first, .entries = entries, .start = start};
        for (end = start; end < json_array_size(entries); end++) {
            const json_t *entry = json_array_get(entries, end);
            const int slice = (int)report_number(entry, "slice"), length = (int)(end - start);
            if (slice != first + length ||
                (length >= LONG_STRETCH && shape_on_slices(drawn, axis, slice, slice).voxels))
                break;
            next.last = slice;
            next.doubt = fmax(next.doubt, json_number_value(json_object_get(entry, "doubt")));
        }
        next.voxels = shape_on_slices(filled, axis, first, next.last).voxels -
                      shape_on_slices(drawn, axis, first, next.last).voxels;
        next.span = span_around(own, frame, label, axis, first, next.last);
        if (!voxel_box_is_empty(next.span.box))
            g_array_append_val(own->stretches, next);
    }
}

static int compare_stretches(const void *a, const void *b) {
    const stretch *first = a, *second = b;
    return first->doubt != second->doubt ? COMPARE(second->doubt, first->doubt)
                                         : COMPARE(second->voxels, first->voxels);
}

review review_of(const study *pair, const label_runs *drawn, json_t *report, int threads) {
    review own = {pair,
                  label_runs_of_file(pair->labels, threads),
                  drawn,
                  report,
                  .findings = findings_of(report, pair->labels),
                  .stretches = g_array_new(FALSE, FALSE, sizeof(stretch))};
    for (int frame = 0; frame < pair->labels->frames; frame++) {
        const json_t *part = report_of_frame(report, frame);
        const char *method = json_string_value(json_object_get(part, "method"));
        own.method = method ? method : own.method;
        size_t i, j;
        json_t *label, *stack;
        json_array_foreach(json_object_get(part, "labels"), i, label) {
            json_array_foreach(json_object_get(label, "axes"), j, stack) {
                add_stretches(&own, frame, report_number(label, "label"), stack);
            }
        }
    }
    g_array_sort(own.stretches, compare_stretches);
    return own;
}

void review_clear(review *own) {
    label_runs_free(own->filled);
    g_array_unref(own->findings);
    g_array_unref(own->stretches);
}

bool review_span_of(const review *own, const finding *found, slice_span *span) {
    const json_t *json = found->json, *at = json_object_get(json, "at");
    if (!json_object_get(json, "axis") || !json_object_get(json, "first"))
        return false;
    *span = span_around(own, found->frame, report_number(json, "label"),
                        (int)report_number(json, "axis"), (int)report_number(json, "first"),
                        (int)report_number(json, "last"));
    if (voxel_box_is_empty(span->box))
        return false;
    span->has_mark = at != NULL;
    for (int axis = 0; axis < 3 && at; axis++)
        span->mark[axis] = (int)json_number_value(json_array_get(at, axis));
    if (at)
        voxel_box_add(&span->box, (voxel_run){0, {span->mark[0], span->mark[1], span->mark[2]}, 1});
    return true;
}

#include "dicom/spans.h"

#include "support/ordering.h"

GArray *spans_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(span));
}

void spans_add(GArray *spans, span added) {
    if (added.start < added.end)
        g_array_append_val(spans, added);
}

void spans_add_all(GArray *spans, const GArray *added) {
    g_array_append_vals(spans, added->data, added->len);
}

int spans_compare(const void *a, const void *b) {
    const span *first = a, *second = b;
    return first->y != second->y ? COMPARE(first->y, second->y)
                                 : COMPARE(first->start, second->start);
}

void spans_unite(GArray *spans) {
    g_array_sort(spans, spans_compare);
    span *all = (span *)spans->data;
    guint count = 0;
    for (guint n = 0; n < spans->len; n++)
        if (count && all[count - 1].y == all[n].y && all[count - 1].end >= all[n].start)
            all[count - 1].end = MAX(all[count - 1].end, all[n].end);
        else
            all[count++] = all[n];
    g_array_set_size(spans, count);
}

int64_t spans_area(const GArray *spans) {
    int64_t area = 0;
    for (guint n = 0; n < spans->len; n++)
        area += g_array_index(spans, span, n).end - g_array_index(spans, span, n).start;
    return area;
}

/* The first that shares a pixel with `wanted`; NULL if none does. */
static const span *first_met(const GArray *spans, span wanted) {
    const span *all = (const span *)spans->data;
    guint low = 0, high = spans->len;
    while (low < high) {
        const guint middle = (low + high) / 2;
        if (all[middle].y < wanted.y ||
            (all[middle].y == wanted.y && all[middle].end <= wanted.start))
            low = middle + 1;
        else
            high = middle;
    }
    return low < spans->len && all[low].y == wanted.y && all[low].start < wanted.end ? &all[low]
                                                                                     : NULL;
}

GArray *spans_subtract(const GArray *from, const GArray *taken) {
    GArray *left = spans_new();
    for (guint n = 0; n < from->len; n++) {
        span rest = g_array_index(from, span, n);
        for (const span *met; rest.start < rest.end && (met = first_met(taken, rest));) {
            spans_add(left, (span){rest.y, rest.start, met->start});
            rest.start = met->end;
        }
        spans_add(left, rest);
    }
    return left;
}

bool spans_lie_within(const GArray *part, const GArray *whole) {
    g_autoptr(GArray) outside = spans_subtract(part, whole);
    return !outside->len;
}

bool spans_touch(const GArray *part, const GArray *other) {
    for (guint n = 0; n < part->len; n++) {
        const span own = g_array_index(part, span, n);
        for (int y = own.y - 1; y <= own.y + 1; y++)
            if (first_met(other, (span){y, own.start - 1, own.end + 1}))
                return true;
    }
    return false;
}

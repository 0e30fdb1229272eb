#include "record/voxel_text.h"

#include <string.h>

/* Each digit holds five bits of a number, the lowest first. The last 32 say that more follow. */
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
enum { BITS = 5, MORE = 1 << BITS, MOST_DIGITS = 7, NEW_BLOCK = ',' };

static char *put_number(char *text, int64_t number) {
    uint64_t bits = number < 0 ? 2 * (uint64_t)-number - 1 : 2 * (uint64_t)number;
    for (; bits >= MORE; bits >>= BITS)
        *text++ = digits[MORE + bits % MORE];
    *text++ = digits[bits];
    return text;
}

static int digit_value(char digit) {
    if (digit >= 'A' && digit <= 'Z')
        return digit - 'A';
    const char *found = digit ? strchr(digits, digit) : NULL;
    return found ? (int)(found - digits) : -1;
}

static bool take_number(const char **text, int64_t *number) {
    int64_t bits = 0;
    for (int place = 0, digit; place < MOST_DIGITS && (digit = digit_value(**text)) >= 0; place++) {
        bits |= (int64_t)(digit % MORE) << BITS * place;
        ++*text;
        if (digit < MORE) {
            *number = bits % 2 ? -(bits + 1) / 2 : bits / 2;
            return true;
        }
    }
    return false;
}

/* The row before, from which each span is told as a difference. */
typedef struct {
    int64_t row; /* v + 65536 * slice */
    const sf_voxel_span *spans;
    size_t count;
} last_row;

static sf_voxel_span guide(last_row last, size_t index) {
    if (!last.count)
        return (sf_voxel_span){0, 0};
    const sf_voxel_span *span = &last.spans[index < last.count ? index : last.count - 1];
    return (sf_voxel_span){sf_place_u(span->start), sf_place_u(span->end)};
}

const char *sf_set_to_text(sf_arena *arena, sf_voxel_set set) {
    char *text = sf_arena_alloc(arena, set.count + 1, 1 + 4 * MOST_DIGITS), *next = text;
    last_row last = {0};
    for (size_t first = 0, count; first < set.count; first += count) {
        const sf_voxel_span *spans = &set.spans[first];
        const int64_t row = spans->start / SF_NEXT_ROW;
        for (count = 1; first + count < set.count && spans[count].start / SF_NEXT_ROW == row;)
            count++;
        if (row != last.row + 1 || count != last.count) {
            *next++ = NEW_BLOCK;
            next = put_number(put_number(next, row - last.row), (int64_t)count);
        }
        for (size_t i = 0; i < count; i++) {
            next = put_number(next, sf_place_u(spans[i].start) - guide(last, i).start);
            next = put_number(next, sf_place_u(spans[i].end) - guide(last, i).end);
        }
        last = (last_row){row, spans, count};
    }
    *next = '\0';
    return text;
}

bool sf_set_from_text(sf_arena *arena, const char *text, int axis, const int64_t size[3],
                      sf_voxel_set *set) {
    text = text ? text : "";
    *set = sf_set_empty(axis);
    set->spans = SF_NEW(arena, sf_voxel_span, strlen(text) / 2 + 1);
    for (last_row last = {0}; *text;) {
        int64_t step = 1, count = (int64_t)last.count;
        if (*text == NEW_BLOCK) {
            text++;
            if (!take_number(&text, &step) || !take_number(&text, &count))
                return false;
        }
        const int64_t row = last.row + step;
        if (step < (last.count ? 1 : 0) || count < 1 || row % SF_NEXT_ROW >= size[set->axes[1]] ||
            row / SF_NEXT_ROW >= size[axis])
            return false;
        for (int64_t i = 0, start, end, last_end = -1; i < count; i++, last_end = end) {
            if (!take_number(&text, &start) || !take_number(&text, &end))
                return false;
            start += guide(last, (size_t)i).start;
            end += guide(last, (size_t)i).end;
            if (start <= last_end || end <= start || end > size[set->axes[0]])
                return false;
            set->spans[set->count++] =
                (sf_voxel_span){row * SF_NEXT_ROW + start, row * SF_NEXT_ROW + end};
        }
        last = (last_row){row, set->spans + set->count - count, (size_t)count};
    }
    return true;
}

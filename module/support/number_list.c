#include "support/number_list.h"

#include <errno.h>
#include <inttypes.h>
#include <slicefill.h>

static bool take_number(const char **text, int64_t *number) {
    char *end;
    errno = 0;
    *number = g_ascii_strtoll(*text, &end, 10);
    bool taken = end != *text && !errno;
    for (*text = end; **text == ' ';)
        ++*text;
    return taken;
}

static bool take_mark(const char **text, char mark) {
    bool taken = **text == mark;
    *text += taken;
    return taken;
}

static bool take_range(const char **text, GArray *numbers) {
    int64_t first, last, step = 1;
    if (!take_number(text, &first))
        return false;
    last = first;
    if (take_mark(text, '-') &&
        (!take_number(text, &last) || (take_mark(text, ':') && !take_number(text, &step))))
        return false;
    if (last < first || step < 1)
        return false;
    const uint64_t steps = ((uint64_t)last - (uint64_t)first) / (uint64_t)step;
    if (steps >= SLICEFILL_MAX_LABELS - numbers->len)
        return false;
    for (uint64_t n = 0; n <= steps; n++) {
        int64_t number = (int64_t)((uint64_t)first + n * (uint64_t)step);
        g_array_append_val(numbers, number);
    }
    return true;
}

bool number_list_parse(const char *text, GArray *numbers) {
    const guint before = numbers->len;
    while (take_range(&text, numbers)) {
        if (!*text)
            return true;
        if (!take_mark(&text, ','))
            break;
    }
    g_array_set_size(numbers, before);
    return false;
}

bool number_list_has(const GArray *numbers, int64_t number) {
    for (guint n = 0; n < numbers->len; n++)
        if (g_array_index(numbers, int64_t, n) == number)
            return true;
    return false;
}

void number_list_format(const int64_t *numbers, size_t count, size_t width, GString *text) {
    const size_t start = text->len;
    for (size_t n = 0; n < count; n++) {
        if (text->len - start > width) {
            g_string_append(text, ",...");
            return;
        }
        g_string_append_printf(text, "%s%" PRId64, n ? "," : "", numbers[n]);
        const int64_t step = n + 1 < count ? numbers[n + 1] - numbers[n] : 0;
        size_t last = n;
        while (last + 1 < count && numbers[last + 1] - numbers[last] == step)
            last++;
        if (last - n < (step == 1 ? 2 : 3)) /* shorter as a list */
            continue;
        g_string_append_printf(text, "-%" PRId64, numbers[last]);
        if (step > 1)
            g_string_append_printf(text, ":%" PRId64, step);
        n = last;
    }
}

/* The sentence by which a header tells a denser scan's real slices from the generated ones. */
#include "slicefill.h"

#include <stdio.h>
#include <string.h>

#define START "slicefill: along "

void slicefill_generated_mark_write(int axis, int step, char text[SLICEFILL_MARK_SIZE]) {
    *text = '\0';
    if (axis >= 0 && axis < 3 && step > 0 && step <= SLICEFILL_MAX_SIZE)
        snprintf(text, SLICEFILL_MARK_SIZE,
                 START "%c, slices 0, %d, %d... are real, the others generated", "xyz"[axis], step,
                 2 * step);
}

int slicefill_generated_mark_find(const char *text, int *axis) {
    static const char middle[] = ", slices 0, ";
    enum { MOST_DIGITS = 5 };
    while (text && (text = strstr(text, START))) {
        text += strlen(START);
        if (*text < 'x' || *text > 'z' || strncmp(text + 1, middle, strlen(middle)) != 0)
            continue;
        const char *number = text + 1 + strlen(middle);
        int step = 0, digits = 0;
        for (; digits < MOST_DIGITS && number[digits] >= '0' && number[digits] <= '9'; digits++)
            step = 10 * step + (number[digits] - '0');
        if (step && number[digits] == ',') {
            *axis = *text - 'x';
            return step;
        }
    }
    return 0;
}

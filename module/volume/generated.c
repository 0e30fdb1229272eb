#include "volume/generated.h"

#include <glib.h>
#include <slicefill.h>

char *generated_to_text(generated_slices generated) {
    char text[SLICEFILL_MARK_SIZE];
    slicefill_generated_mark_write(generated.axis, generated.step, text);
    return *text ? g_strdup(text) : NULL;
}

generated_slices generated_from_text(const char *text) {
    generated_slices found = {0};
    found.step = slicefill_generated_mark_find(text, &found.axis);
    return found;
}

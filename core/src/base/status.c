#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

void sf_set_message(slicefill_error *error, const char *format, ...) {
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    /* The analyser loses track of va_start in a file that two targets compile. */
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized)
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

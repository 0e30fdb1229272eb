/* Every fallible function of the program returns false or NULL and sets a GError. */
#ifndef FAILURE_H
#define FAILURE_H

#include <glib.h>
#include <stdbool.h>

/* Sets the message and yields false: `return FAIL(error, "has no voxels")`. */
#define FAIL(error, ...)                                                                           \
    (g_set_error(error, g_quark_from_static_string("slicefill"), 0, __VA_ARGS__), false)

/* Puts a file's name before the message that is already set, and yields false. */
#define BLAME(error, path) (g_prefix_error(error, "%s: ", path), false)

#endif

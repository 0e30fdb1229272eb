/* Gives a fuzzer's input a path, since the parsers read files. */
#ifndef INPUT_FILE_H
#define INPUT_FILE_H

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* The file lies in memory, and is replaced by the next call. */
static inline const char *input_file(const void *data, size_t size) {
    static int descriptor;
    static char *path;
    if (!path) {
        descriptor = memfd_create("input", 0);
        path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    }
    if (ftruncate(descriptor, 0) || pwrite(descriptor, data, size, 0) != (ssize_t)size)
        g_error("the input cannot be stored");
    return path;
}

#endif

/* The bytes of a file, plain or deflated. The formats' own libraries handle only headers: they
 * inflate through the slower zlib, and nifticlib and MetaIO let some short files pass. */
#ifndef PAYLOAD_H
#define PAYLOAD_H

#include "support/failure.h"

typedef enum { PACKING_NONE, PACKING_GZIP, PACKING_ZLIB } packing;

/* A private, writable map of a file from byte `start` on. */
GBytes *payload_map(const char *path, size_t start, GError **error);
GBytes *payload_map_open_file(int descriptor, size_t start, GError **error);

bool payload_is_gzip(GBytes *bytes);

/* All that `packed` holds. Fails if that is less than `least` bytes, or is damaged. */
GBytes *payload_unpack(GBytes *packed, packing how, size_t least, GError **error);

GBytes *payload_pack(GBytes *plain, packing how, GError **error);

#endif

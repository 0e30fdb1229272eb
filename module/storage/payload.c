#include "storage/payload.h"

#include "support/system.h"
#include "support/voxels.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BEST_RATIO = 1032 }; /* deflate's limit */

GBytes *payload_map_open_file(int descriptor, size_t start, GError **error) {
    struct stat status;
    if (fstat(descriptor, &status) || !S_ISREG(status.st_mode)) {
        (void)FAIL(error, "is not a plain file");
        return NULL;
    }
    g_autoptr(GBytes) whole = system_map(descriptor);
    if (!whole) {
        (void)FAIL(error, "cannot be mapped into memory");
        return NULL;
    }
    size_t size = g_bytes_get_size(whole);
    return start < size ? g_bytes_new_from_bytes(whole, start, size - start) : g_bytes_new("", 0);
}

GBytes *payload_map(const char *path, size_t start, GError **error) {
    int descriptor = system_open_to_read(path);
    if (descriptor < 0) {
        (void)FAIL(error, "%s", strerror(errno));
        return NULL;
    }
    GBytes *bytes = payload_map_open_file(descriptor, start, error);
    close(descriptor);
    return bytes;
}

bool payload_is_gzip(GBytes *bytes) {
    return g_bytes_get_size(bytes) >= 2 && !memcmp(voxels_in(bytes), "\x1f\x8b", 2);
}

/* Parallel compressors write a gzip file as several members, one after another. */
static enum libdeflate_result inflate_members(GBytes *packed, packing how, GBytes *plain,
                                              size_t *written) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        g_error("out of memory");
    const char *in = voxels_in(packed);
    size_t left = g_bytes_get_size(packed);
    enum libdeflate_result result;
    *written = 0;
    do {
        size_t used = 0, made = 0;
        result =
            (how == PACKING_GZIP ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
                inflater, in, left, (char *)voxels_in(plain) + *written,
                g_bytes_get_size(plain) - *written, &used, &made);
        in += used;
        left -= used;
        *written += made;
    } while (result == LIBDEFLATE_SUCCESS && left >= 2 && !memcmp(in, "\x1f\x8b", 2));
    libdeflate_free_decompressor(inflater);
    return result;
}

static GBytes *inflate_all(GBytes *packed, packing how, size_t least, GError **error) {
    const size_t most = g_bytes_get_size(packed) * BEST_RATIO;
    /* libdeflate needs room for everything, and a file may hold more than its header says. */
    for (size_t room = least + 4096; least <= most && room <= 2 * most + 4096; room *= 2) {
        g_autoptr(GBytes) plain = voxels_allocate(room, error);
        if (!plain)
            return NULL;
        size_t written;
        enum libdeflate_result result = inflate_members(packed, how, plain, &written);
        if (result == LIBDEFLATE_SUCCESS)
            return g_bytes_new_from_bytes(plain, 0, written);
        if (result != LIBDEFLATE_INSUFFICIENT_SPACE)
            break;
    }
    (void)FAIL(error,
               "is truncated or damaged: its compressed data do not unpack to the %zu bytes "
               "that its header promises",
               least);
    return NULL;
}

GBytes *payload_unpack(GBytes *packed, packing how, size_t least, GError **error) {
    g_autoptr(GBytes) plain =
        how == PACKING_NONE ? g_bytes_ref(packed) : inflate_all(packed, how, least, error);
    if (plain && g_bytes_get_size(plain) < least) {
        (void)FAIL(error, "is truncated: it has %zu of the %zu bytes that its header promises",
                   g_bytes_get_size(plain), least);
        return NULL;
    }
    return g_steal_pointer(&plain);
}

static size_t deflate_at(int level, packing how, const char *plain, size_t size, GBytes *packed) {
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(level);
    if (!deflater)
        g_error("out of memory");
    const size_t used = (how == PACKING_GZIP ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
        deflater, plain, size, voxels_in(packed), g_bytes_get_size(packed));
    libdeflate_free_compressor(deflater);
    return used;
}

/* On label maps level 6 is as quick as level 1, and a quarter smaller. On noisy scans it is several
 * times slower, and gains little. A few samples tell them apart. */
static int choose_level(const char *plain, size_t size, GBytes *spare) {
    enum { SAMPLES = 13, SAMPLE_BYTES = 16384 };
    size_t packed = 0;
    for (size_t n = 0; n < SAMPLES && size / SAMPLES > (size_t)4 * SAMPLE_BYTES; n++)
        packed += deflate_at(1, PACKING_ZLIB, plain + size / (2 * SAMPLES + 1) * (2 * n + 1),
                             SAMPLE_BYTES, spare);
    return packed > SAMPLES * SAMPLE_BYTES / 10 ? 1 : 6;
}

GBytes *payload_pack(GBytes *plain, packing how, GError **error) {
    if (how == PACKING_NONE)
        return g_bytes_ref(plain);
    const size_t size = g_bytes_get_size(plain);
    /* The gzip wrapper is the longer one. */
    const size_t room = libdeflate_gzip_compress_bound(NULL, size);
    g_autoptr(GBytes) packed = voxels_allocate(room, error);
    if (!packed)
        return NULL;
    const int level = choose_level(voxels_in(plain), size, packed);
    return g_bytes_new_from_bytes(packed, 0,
                                  deflate_at(level, how, voxels_in(plain), size, packed));
}

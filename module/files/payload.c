#include "files/payload.h"

#include "support/voxels.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BEST_RATIO = 1032, /* deflate's limit */
    LEVEL = 6          /* on label maps, as quick as level 1 and a quarter smaller */
};

GBytes *payload_map_open_file(int descriptor, size_t start, GError **error) {
    struct stat status;
    if (fstat(descriptor, &status) || !S_ISREG(status.st_mode)) {
        (void)FAIL(error, "is not a plain file");
        return NULL;
    }
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(descriptor, TRUE, NULL);
    if (!map) {
        (void)FAIL(error, "cannot be mapped into memory");
        return NULL;
    }
    g_autoptr(GBytes) whole = g_mapped_file_get_bytes(map);
    size_t size = g_bytes_get_size(whole);
    return start < size ? g_bytes_new_from_bytes(whole, start, size - start) : g_bytes_new("", 0);
}

GBytes *payload_map(const char *path, size_t start, GError **error) {
    int descriptor = open(path, O_RDONLY | O_NONBLOCK); /* a pipe would wait for a writer */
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

GBytes *payload_pack(GBytes *plain, packing how, GError **error) {
    if (how == PACKING_NONE)
        return g_bytes_ref(plain);
    const size_t size = g_bytes_get_size(plain);
    /* The gzip wrapper is the longer one. */
    const size_t room = libdeflate_gzip_compress_bound(NULL, size);
    g_autoptr(GBytes) packed = voxels_allocate(room, error);
    if (!packed)
        return NULL;
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(LEVEL);
    if (!deflater)
        g_error("out of memory");
    size_t used = (how == PACKING_GZIP ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
        deflater, voxels_in(plain), size, voxels_in(packed), room);
    libdeflate_free_compressor(deflater);
    return g_bytes_new_from_bytes(packed, 0, used);
}

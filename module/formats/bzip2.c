#include "formats/bzip2.h"

#include "storage/payload.h"
#include "support/voxels.h"

#include <bzlib.h>
#include <errno.h>

static bool append(FILE *plain, const char *bytes, size_t count, GError **error) {
    return (plain && fwrite(bytes, 1, count, plain) == count && !fflush(plain)) ||
           FAIL(error, "cannot be unpacked: %s", strerror(errno));
}

static bool unpack(char *packed, size_t size, FILE *plain, GError **error) {
    bz_stream stream = {.next_in = packed, .avail_in = (unsigned)MIN(size, G_MAXUINT)};
    int status = BZ2_bzDecompressInit(&stream, 0, 0);
    bool is_written = true;
    while (status == BZ_OK && is_written && !stream.avail_out) {
        char chunk[1 << 16];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = BZ2_bzDecompress(&stream);
        is_written = append(plain, chunk, sizeof chunk - stream.avail_out, error);
    }
    BZ2_bzDecompressEnd(&stream);
    return is_written &&
           (status == BZ_STREAM_END || FAIL(error, "is truncated or damaged in its bzip2 data"));
}

bool bzip2_unpack_nrrd(const char *path, FILE **plain, GError **error) {
    static const char joint[] = "\n\nBZh"; /* the header's end, and the stream's mark */
    *plain = NULL;
    g_autoptr(GBytes) file = payload_map(path, 0, error);
    if (!file)
        return false;
    char *start = voxels_in(file);
    const size_t size = g_bytes_get_size(file);
    const char *end = g_strstr_len(start, (gssize)size, joint);
    g_autoptr(GString) header = g_string_new_len(start, end ? end + 2 - start : 0);
    const size_t header_bytes = header->len;
    if (!g_string_replace(header, "\nencoding: bzip2\n", "\nencoding: raw\n", 1) &&
        !g_string_replace(header, "\nencoding: bz2\n", "\nencoding: raw\n", 1))
        return true;
    *plain = tmpfile();
    return append(*plain, header->str, header->len, error) &&
           unpack(start + header_bytes, size - header_bytes, *plain, error) &&
           !fseek(*plain, 0, SEEK_SET);
}

#include "dicom/jpeg2000.h"

#include <openjpeg.h>
#include <string.h>

typedef struct {
    const GByteArray *bytes;
    size_t at;
} reader;

static bool is_bare_codestream(const guint8 *bytes, size_t size) {
    return size >= 4 && !memcmp(bytes, "\xff\x4f\xff\x51", 4);
}

/* The standard forbids a JP2 file around the codestream, but some programs write one. */
bool jpeg2000_starts_frame(const guint8 *fragment, size_t size) {
    return is_bare_codestream(fragment, size) || (size >= 8 && !memcmp(fragment + 4, "jP  ", 4));
}

static OPJ_SIZE_T read_bytes(void *to, OPJ_SIZE_T wanted, void *user) {
    reader *from = user;
    const size_t count = MIN(wanted, from->bytes->len - from->at);
    memcpy(to, from->bytes->data + from->at, count);
    from->at += count;
    return count ? count : (OPJ_SIZE_T)-1;
}

static OPJ_BOOL seek(OPJ_OFF_T to, void *user) {
    reader *from = user;
    if (to < 0 || to > from->bytes->len)
        return false;
    from->at = (size_t)to;
    return true;
}

static OPJ_OFF_T skip(OPJ_OFF_T count, void *user) {
    return seek((OPJ_OFF_T)((reader *)user)->at + count, user) ? count : -1;
}

static bool has_form(const opj_image_t *image, frame_form form) {
    return image->numcomps == 1 && image->comps->w == form.columns &&
           image->comps->h == form.rows && image->comps->prec <= 31;
}

static void append_samples(const opj_image_comp_t *grey, frame_form form, GString *pixels) {
    const size_t count = (size_t)grey->w * grey->h, bytes = (form.bits_allocated + 7) / 8;
    /* Some encoders take signed samples for unsigned ones of the same bits. */
    const int32_t sign = form.is_signed && !grey->sgnd ? 1 << (grey->prec - 1) : 0;
    const size_t start = pixels->len;
    char *to = g_string_set_size(pixels, start + count * bytes)->str + start;
    for (size_t n = 0; n < count; n++) {
        const int32_t value = (grey->data[n] ^ sign) - sign;
        if (bytes == 1)
            to[n] = (char)value;
        else if (bytes == 2)
            ((int16_t *)to)[n] = (int16_t)value;
        else
            ((int32_t *)to)[n] = value;
    }
}

bool jpeg2000_decode(const GByteArray *packed, frame_form form, GString *pixels) {
    const unsigned bits = form.bits_allocated;
    if (!packed->len || (bits != 8 && bits != 16 && bits != 32))
        return false;
    const bool is_bare = is_bare_codestream(packed->data, packed->len);
    opj_codec_t *codec = opj_create_decompress(is_bare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    opj_stream_t *stream = opj_stream_create(packed->len, true);
    if (!codec || !stream)
        g_error("out of memory");
    reader from = {packed, 0};
    opj_stream_set_user_data(stream, &from, NULL);
    opj_stream_set_user_data_length(stream, packed->len);
    opj_stream_set_read_function(stream, read_bytes);
    opj_stream_set_seek_function(stream, seek);
    opj_stream_set_skip_function(stream, skip);
    opj_dparameters_t settings;
    opj_set_default_decoder_parameters(&settings);
    opj_image_t *image = NULL;
    const bool done = opj_setup_decoder(codec, &settings) &&
                      opj_read_header(stream, codec, &image) && has_form(image, form) &&
                      opj_decode(codec, stream, image) && opj_end_decompress(codec, stream) &&
                      has_form(image, form) && image->comps->data;
    if (done)
        append_samples(image->comps, form, pixels);
    opj_image_destroy(image);
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    return done;
}

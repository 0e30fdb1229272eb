#include "formats/segment_tags.h"

#include "record/record.h"
#include "storage/payload.h"

/* Its value is a version, a space, and JSON that is deflated and then in base64. */
#define TAG "SliceFill.Record:"
enum { OLDEST_VERSION = 2, VERSION = 4 };

static char *tags_key(guint segment) {
    return g_strdup_printf("Segment%u_Tags", segment);
}

static GStrv tags_of(const Nrrd *header, guint segment) {
    g_autofree char *key = tags_key(segment), *tags = nrrdKeyValueGet(header, key);
    return g_strsplit(tags ? tags : "", "|", -1);
}

static slicefill_structure structure_of(const volume_file *volume, guint segment) {
    const named_label *named = &g_array_index(volume->names, named_label, segment);
    return (slicefill_structure){named->frame, named->label, named->name};
}

/* A tag that is damaged is passed over: all of its segment's slices then count as drawn. */
static bool read_tag(slicefill_record *record, const char *value, slicefill_structure whose,
                     bool *is_newer) {
    char *packed;
    const guint64 version = g_ascii_strtoull(value, &packed, 10);
    *is_newer |= version > VERSION;
    if (version < OLDEST_VERSION || version > VERSION || !whose.label)
        return false;
    gsize size;
    guchar *decoded = g_base64_decode(packed, &size);
    g_autoptr(GBytes) deflated = g_bytes_new_take(decoded, size);
    g_autoptr(GBytes) plain = size ? payload_unpack(deflated, PACKING_ZLIB, 1, NULL) : NULL;
    g_autofree char *text = plain ? g_strndup(voxels_in(plain), g_bytes_get_size(plain)) : NULL;
    return text && slicefill_record_read(record, text, &whose, NULL) == SLICEFILL_OK;
}

void segment_tags_read(const Nrrd *header, volume_file *volume) {
    if (!volume->names->len || volume->role == ROLE_IMAGE)
        return;
    g_autoptr(json_t) own =
        volume->record ? json_incref(volume->record) : record_beside(volume->path);
    g_autoptr(slicefill_record) record = record_open(own, volume, NULL);
    g_autoptr(json_t) before = record ? record_json(record) : NULL;
    bool has_tag = false, is_newer = false;
    for (guint n = 0; record && n < volume->names->len; n++) {
        g_auto(GStrv) tags = tags_of(header, n);
        for (char **tag = tags; *tag; tag++)
            if (g_str_has_prefix(*tag, TAG))
                has_tag |= read_tag(record, *tag + strlen(TAG), structure_of(volume, n), &is_newer);
    }
    g_autoptr(json_t) after = has_tag || is_newer ? record_json(record) : NULL;
    if (is_newer) /* so that a refill names the cause */
        json_object_set_new(after, "version", json_integer(report_number(after, "version") + 1));
    /* What the program noted in its own record stays true only while the tags agree with it. */
    if (after && !json_equal(before, after)) {
        json_decref(volume->record);
        volume->record = g_steal_pointer(&after);
    }
}

static char *tag_of(slicefill_record *record, slicefill_structure whose) {
    const char *text;
    if (!whose.label || slicefill_record_text(record, &whose, &text, NULL) != SLICEFILL_OK ||
        strstr(text, "\"labels\":[]"))
        return NULL;
    g_autoptr(GBytes) plain = g_bytes_new_static(text, strlen(text));
    g_autoptr(GBytes) deflated = payload_pack(plain, PACKING_ZLIB, NULL);
    if (!deflated)
        g_error("out of memory");
    g_autofree char *packed =
        g_base64_encode(g_bytes_get_data(deflated, NULL), g_bytes_get_size(deflated));
    return g_strdup_printf(TAG "%d %s", VERSION, packed);
}

void segment_tags_write(Nrrd *header, const volume_file *volume) {
    g_autoptr(slicefill_record) record =
        volume->record && volume->names->len ? record_open(volume->record, volume, NULL) : NULL;
    for (guint n = 0; record && n < volume->names->len; n++) {
        g_autofree char *own = tag_of(record, structure_of(volume, n));
        if (!own)
            continue;
        g_auto(GStrv) tags = tags_of(header, n);
        g_autoptr(GString) text = g_string_new("");
        for (char **tag = tags; *tag; tag++)
            if (**tag && !g_str_has_prefix(*tag, TAG))
                g_string_append_printf(text, "%s|", *tag);
        g_string_append_printf(text, "%s|", own);
        g_autofree char *key = tags_key(n);
        nrrdKeyValueAdd(header, key, text->str);
    }
}

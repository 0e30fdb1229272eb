/* The library's record of a fill (docs/record.md), as files carry it: inside, where the format has
 * room, and always beside, since most viewers drop what they do not know. */
#ifndef RECORD_H
#define RECORD_H

#include "volume/volume.h"

#define RECORD_ENDING ".slicefill.json"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(slicefill_record, slicefill_record_free)

/* A whole number from a report or a record; 0 if it is absent. */
static inline int64_t report_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* One frame's part of a report of fill_study; NULL if there is none. */
json_t *report_of_frame(json_t *report, size_t frame);

/* Both give NULL for NULL. The text is one line of ASCII; free it with g_free. */
json_t *record_from_text(const char *text);
char *record_to_text(const json_t *record);

/* The record beside `path`; NULL if there is none. */
json_t *record_beside(const char *path);

/* From a record's own file, or a report's. */
json_t *record_load(const char *path, const volume_file *volume, GError **error);

/* Hands a record, which may be NULL, to the library, with the volume's grid and names. */
slicefill_record *record_open(const json_t *record, const volume_file *volume, GError **error);

/* What the library's record holds now. */
json_t *record_json(slicefill_record *record);

/* Takes all other structures out of the volume's record, if it has one. `kept` holds a GArray of
 * int64_t labels for each frame. The volume must still have all its names, and its format. */
void record_keep_only(volume_file *volume, const GPtrArray *kept);

/* The int64_t slices along z on which a structure of that name was generated. */
GArray *record_generated_slices(const json_t *record, const volume_file *volume,
                                const named_label *named);

#endif

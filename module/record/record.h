/* Which slices of each label were drawn and which generated. It is kept in the labels' file where
 * the format has room, and always beside it, since most viewers drop what they do not know. */
#ifndef RECORD_H
#define RECORD_H

#include "volume/volume.h"

#define RECORD_ENDING ".slicefill.json"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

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

/* From a record's file, the labels that it lies beside, or a report. */
json_t *record_load(const char *path, const volume_file *volume, GError **error);

/* The record of a fill. Labels that it passed over keep their entries in `earlier`. */
json_t *record_from_report(json_t *report, const volume_file *volume, const json_t *earlier,
                           bool was_refill);

/* False if the record's slices are not the volume's, as after a crop or a flip. */
bool record_fits(const json_t *record, const volume_file *volume);

/* What slicefill_options.refill takes for one frame. Free it with g_free. */
char *record_for_library(const json_t *record, const volume_file *volume, int frame);

/* The int64_t slices along z on which a label was generated. */
GArray *record_generated_slices(const json_t *record, const volume_file *volume,
                                const named_label *named);

/* Warns of each filled label of the record that the volume no longer has. */
void record_print_lost_labels(const json_t *record, const volume_file *volume);

#endif

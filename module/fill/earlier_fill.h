/* The program's side of a refill: it finds the earlier record, and puts the next one together. */
#ifndef EARLIER_FILL_H
#define EARLIER_FILL_H

#include "record/record.h"

/* Labels that were written from `like`, or from labels on its scan. */
volume_file *labels_read_like(const volume_file *like, const char *path, GError **error);

/* Sets the labels' `earlier_record`: their own, or that which `path` leads to if it is not NULL. */
slicefill_record *earlier_fill_open(volume_file *labels, const char *path, GError **error);

/* Fails if a refill could not make out any of the earlier fill in the labels. */
bool earlier_fill_check_followed(const volume_file *labels, json_t *report, GError **error);

/* Gives the labels the record of the fill that `report` tells of. */
bool record_fill(slicefill_context *context, volume_file *labels, json_t *report,
                 bool keeps_options, GError **error);

/* What the library finds when it holds all frames against their record. */
typedef struct {
    uint64_t checksum; /* of the labels' shapes */
    uint64_t drawing;  /* of what is not still generated */
    size_t followed;   /* labels that were filled, and have not changed since */
    size_t erased;     /* slices */
} labels_survey;

bool labels_survey_take(slicefill_context *context, const volume_file *labels,
                        labels_survey *survey, GError **error);

/* The value of such a field, which is in hexadecimal; 0 if it is absent. */
uint64_t report_checksum(const json_t *object, const char *key);

#endif

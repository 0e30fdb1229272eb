/* A report's findings and notes, in the words of whoever shows them. Free texts with g_free. */
#ifndef FINDINGS_H
#define FINDINGS_H

#include "record/record.h"

typedef struct {
    int first_slice;  /* the number that the user sees on the first slice */
    bool has_options; /* remedies may name the command line's options */
    bool has_fields;  /* or the fields of the Slicer module */
} wording;

/* Also what NULL stands for. */
extern const wording command_line_wording;

typedef struct {
    const json_t *json; /* the report's own */
    int frame;
    const char *code;
    double weight;
} finding;

/* An array of `finding` from all frames, the gravest first. What each frame says alike, of no
 * label, is listed once. */
GArray *findings_of(json_t *report, const volume_file *labels);

/* False for one that says how the fill was asked for, and not that something looks wrong. */
bool finding_is_trouble(const finding *found);

/* "Liver, z 12-15 (-34.5 to -27.0 mm): what was found (1.2 cc)" */
char *finding_text(const finding *found, const volume_file *labels, const wording *words);

/* What to do about it; NULL if the library names no remedy that is known here. */
char *finding_remedy(const finding *found, const volume_file *labels, const wording *words);

/* Both in one line. */
char *finding_line(const finding *found, const volume_file *labels, const wording *words);

/* The notes of a label's entry in a report that no finding says already, each with its remedy. */
GPtrArray *label_notes(const json_t *label, int frame, const GArray *findings,
                       const volume_file *labels, const wording *words);

/* Its name alone, where that tells a structure. */
char *structure_name(const volume_file *labels, int frame, int64_t label);

/* "z 12 (-34.5 mm)", from slices counted from 0. */
char *slices_text(const volume_file *volume, int axis, int64_t first, int64_t last,
                  const wording *words);

/* "1.23 cc": three digits, or all before the point. */
char *cc_text(double cc);

#endif

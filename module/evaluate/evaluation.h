/* The results of thinning and filling some cases. */
#ifndef EVALUATION_H
#define EVALUATION_H

#include "pictures/sheet.h"

enum { MOST_METHODS = 16, MOST_PACES = 16 };

typedef struct {
    const char *methods[MOST_METHODS]; /* the first is the one under test */
    int method_count;
    int baseline;      /* the index of the method that the others are tested against */
    const char *model; /* for the first method */
    const char *device;
    int axis;
    int paces[MOST_PACES]; /* the values of --every; gaps are scored at the first */
    int pace_count;
    bool omits_tips, extends;
    double tolerance;        /* mm */
    const GPtrArray *labels; /* words, as choice.h reads them */
    bool wants_preview, wants_worst_gaps, wants_curves;
} evaluation_settings;

typedef struct {
    bool has_run;
    slicefill_metrics metrics;
    double seconds; /* an equal share of its fill's */
} gap_score;

typedef struct {
    const char *case_name;
    const char *label_name; /* its name in the file, or else its number; equal names are pooled */
    int frame;
    slicefill_gap gap;
    bool is_difficult;
    gap_score *scores; /* one for each method */
} scored_gap;

/* One label of one case, thinned at one pace and filled by one method. */
typedef struct {
    const char *label_name;
    int pace, method;    /* indices */
    int slices, drawn;   /* that it has, and that were kept */
    double dice, volume; /* of the whole label; the volume is a share of the true one */
} whole_score;

typedef struct {
    char *caption;
    double distance; /* mm */
    sheet *page;
} gap_picture;

typedef struct {
    evaluation_settings settings;
    int case_count;     /* those that could be thinned */
    GArray *gaps;       /* of scored_gap */
    GArray *wholes;     /* of whole_score; empty unless there are curves */
    GPtrArray *skipped; /* sentences on cases, and on methods that refused a case */
    GArray *worst;      /* of gap_picture, the worst first */
    sheet *preview;     /* NULL unless it is wanted */
    GStringChunk *names;
} evaluation;

/* Whether whole labels are scored against the number of slices drawn. */
static inline bool has_curves(const evaluation_settings *settings) {
    return settings->pace_count > 1 || settings->omits_tips || settings->extends ||
           settings->wants_curves;
}

evaluation *evaluation_new(const evaluation_settings *settings);
void evaluation_free(evaluation *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(evaluation, evaluation_free)

/* Marks the fifth of the gaps whose drawn contours overlap each other least. */
void evaluation_mark_difficult(evaluation *results);

/* One sentence on what was thinned, and how. Free it with g_free. */
char *evaluation_describe(const evaluation *results);

#endif

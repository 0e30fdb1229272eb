/* What there is to look at after a fill, the most pressing first. */
#ifndef REVIEW_H
#define REVIEW_H

#include "files/study.h"
#include "fill/findings.h"
#include "pictures/label_runs.h"
#include "pictures/span.h"

/* Generated slices of one label that follow each other. */
typedef struct {
    int frame, first, last;
    slice_span span;       /* with one more slice on either side */
    const json_t *entries; /* the report's `generated`, where `first` has the index `start` */
    size_t start;
    double doubt; /* the highest; 0 for a method that has none */
    int64_t voxels;
} stretch;

typedef struct {
    const study *pair;
    label_runs *filled;
    const label_runs *drawn;
    json_t *report;
    const char *method;
    GArray *findings;  /* of finding, the gravest first */
    GArray *stretches; /* the most doubtful first, and then the one that gained most */
} review;

/* `drawn` are the labels as they were before the fill. All three must outlast the review. */
review review_of(const study *pair, const label_runs *drawn, json_t *report, int threads);

void review_clear(review *own);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(review, review_clear)

/* The slices of a finding, and one more on either side. False if it has no place to show. */
bool review_span_of(const review *own, const finding *found, slice_span *span);

#endif

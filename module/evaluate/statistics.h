/* Means and t-tests over groups of gaps. */
#ifndef STATISTICS_H
#define STATISTICS_H

#include "evaluate/evaluation.h"

typedef struct {
    const char *key;   /* in CSV */
    const char *title; /* in tables */
    size_t offset;     /* in slicefill_metrics */
    int decimals;
    bool is_higher_better;
} metric;

enum { DICE, DTA_2D, DTA_3D = 4, DTA_3D_P95, METRIC_COUNT = 9 };
extern const metric all_metrics[METRIC_COUNT];

static inline double metric_of(const gap_score *score, int index) {
    return *(const double *)((const char *)&score->metrics + all_metrics[index].offset);
}

/* NaN wherever there are too few gaps, and for the baseline's own p-values. */
typedef struct {
    guint gaps; /* that this method filled */
    double seconds;
    double mean[METRIC_COUNT], deviation[METRIC_COUNT];
    double difference[METRIC_COUNT], p_value[METRIC_COUNT]; /* from the baseline, gap by gap */
} method_summary;

typedef struct {
    const char *label_name; /* NULL for all labels together */
    bool is_difficult;      /* only the difficult gaps */
    GPtrArray *gaps;        /* of scored_gap */
    method_summary *methods;
} gap_group;

enum { GROUP_ALL, GROUP_DIFFICULT, FIRST_LABEL_GROUP };

/* An array of gap_group: all gaps, the difficult ones, then each label's. */
GArray *groups_summarise(const evaluation *results);

/* These give "-" for NaN. Free them with g_free. */
char *format_metric(double value, int index);
char *format_p_value(double p_value);
char *format_seconds(double seconds);

#endif

/* Plots as inline SVG. The page's style gives the classes m0, m1... the methods' colours. */
#ifndef PLOTS_H
#define PLOTS_H

#include "evaluate/curves.h"
#include "evaluate/statistics.h"

/* A box for each method: quartiles, and whiskers to the 5th and 95th percentiles. */
void plot_boxes(GString *html, const evaluation_settings *settings, const gap_group *group,
                int metric_index);

/* Each gap's Dice by the first method against the baseline's. */
void plot_against_baseline(GString *html, const evaluation_settings *settings,
                           const gap_group *group);

/* A line for each method: one structure's Dice against the slices drawn. */
void plot_curve(GString *html, const evaluation_settings *settings, const curve *own);

#endif

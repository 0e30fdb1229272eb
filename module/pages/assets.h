/* The texts in assets/, which the build turns into strings (embed.cmake). */
#ifndef ASSETS_H
#define ASSETS_H

extern const char page_css[], cases_css[], evaluate_css[], review_css[], tiles_css[], tree_css[];
extern const char tree_js[], three_licence_js[];

/* The viewer library, from where the system keeps it. */
extern const char three_js[], orbit_controls_js[];

#endif

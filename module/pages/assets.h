/* The texts in assets/, which the build turns into strings (embed.cmake). */
#ifndef ASSETS_H
#define ASSETS_H

extern const char page_css[], cases_css[], evaluate_css[], review_css[], tiles_css[];

#endif

/* The process that fills one case, as attempt.h describes it. */
#ifndef CASE_FILL_H
#define CASE_FILL_H

/* Returns its exit status. */
int case_fill(const char *set_path, const char *series_folder, const char *folder);

#endif

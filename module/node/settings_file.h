/* Sections of `key = value` lines, as people type them. Reading goes on after a mistake, and the
 * first one is kept. */
#ifndef SETTINGS_FILE_H
#define SETTINGS_FILE_H

#include "support/failure.h"

typedef struct {
    GKeyFile *keys;
    const char *folder;  /* where relative paths start */
    const char *section; /* the one that is being read */
    GPtrArray *asked;    /* its keys so far */
    GString *listing;    /* every value that was read, defaults included */
    GError *mistake;
} settings_file;

void settings_file_open(settings_file *file, const char *text, const char *folder);
void settings_file_clear(settings_file *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(settings_file, settings_file_clear)

/* A key of the section that is not asked for between these two is a mistake. */
void section_begin(settings_file *file, const char *section);
void section_end(settings_file *file);

void section_complain(settings_file *file, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `otherwise` stands for a value that is absent or empty, and may be NULL. Free the results. */
char *setting_text(settings_file *file, const char *key, const char *otherwise);
char *setting_path(settings_file *file, const char *key);
GStrv setting_list(settings_file *file, const char *key, const char *otherwise);
int setting_number(settings_file *file, const char *key, int least, int most, int otherwise);
bool setting_switch(settings_file *file, const char *key);
/* The index among the choices, in any letter case. */
int setting_choice(settings_file *file, const char *key, const char *const *choices, int otherwise);

#endif

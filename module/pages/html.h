/* What all pages share. Each is one file, and its policy forbids it to load anything. */
#ifndef HTML_H
#define HTML_H

#include <glib.h>

/* Everything that is put in for a %s is escaped. */
void html_append(GString *html, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A whole page: its title, `body`, and the caution. `style` adds to the common one. `script` is the
 * only one that may run; without it (NULL), none does. */
GBytes *html_page(const char *title, const char *style, const GString *body, const char *script);

/* A box for each of the sentences, which end with NULL. NULL adds none. */
void html_append_warnings(GString *html, const char *const *sentences);

#endif

/* Tells the dosimetrist why no result comes. Each notice is posted once. Both need the spool's
 * lock. */
#ifndef NOTICE_H
#define NOTICE_H

#include "node/spool.h"

/* A structure set for the case's destinations, and a page. `brief` has room for 50 characters. */
bool notice_post(spool *store, const stored_case *own, const source *from, const char *brief,
                 const char *reason, GError **error);

/* Only a page, if there is a review folder. `set_path` names the patient, and may be NULL. */
void notice_post_page(spool *store, const char *id, const char *kind, const char *set_path,
                      const char *verdict, const char *text);

#endif

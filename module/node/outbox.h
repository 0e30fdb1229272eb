/* What is to be sent. A parcel is a folder, outbox/ID.KIND, with a structure set, a page or both,
 * and an empty file for each recipient that has not had it yet. When there is none left, it is
 * emptied and moved to done/, where it stands for the parcel so that none is made twice. */
#ifndef OUTBOX_H
#define OUTBOX_H

#include "node/spool.h"

/* Kinds, besides the notices. */
#define PARCEL_RESULT "result"
#define PARCEL_REVIEW "review"

/* A parcel's files. */
#define PARCEL_SET "set.dcm"
#define PARCEL_PAGE "page.html"
#define PARCEL_TITLE "title"
#define FOR_ANYONE "for-"
#define FOR_DESTINATION FOR_ANYONE "destination-" /* and its name */
#define FOR_REVIEW_FOLDER FOR_ANYONE "review"

/* Makes a parcel within `parent`, with no recipients yet, and returns its path. `set` and `page`
 * may be NULL. */
char *parcel_pack(const char *parent, const char *title, GBytes *set, GBytes *page, GError **error);

/* The rest need the spool's lock. */
bool outbox_has(const spool *store, const char *id, const char *kind);

/* Lets a case be answered again, once its answers were delivered more than repeat-minutes ago. */
void outbox_forget(const spool *store, const char *id);

/* Addresses a packed parcel, and moves it in. `from` may be NULL if it has no set. */
bool outbox_post(spool *store, const char *parcel, const char *id, const char *kind,
                 const source *from, GError **error);

/* Clears away what has been delivered or has had its time, and reports what is late. */
void outbox_tidy(spool *store);

#endif

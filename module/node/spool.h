/* What the node has received. Every change is one rename, so the folders are all that a restart
 * needs:
 *   scratch/              files on their way in, and fills under way; emptied at the start
 *   images/SERIES/IMAGE   named by checksums
 *   cases/ID.SOURCE       a structure set that is still to be filled
 *   outbox/, done/        see outbox.h */
#ifndef SPOOL_H
#define SPOOL_H

#include "dicom/matching.h"
#include "node/settings.h"

/* What has lately arrived of a series or a case. */
typedef struct {
    int senders;       /* that have added to it and are not finished */
    int64_t last;      /* monotonic microseconds */
    bool is_cut_short; /* a sender broke off, or the node did */
} arrivals;

typedef struct {
    arrivals arrived;
    const image_series *series;
    char *folder;
    int64_t bytes;
    bool is_used; /* a case was filled on it, and nothing was added since */
} stored_series;

typedef struct {
    arrivals arrived;
    char *id; /* the same for the same file from the same source under the same rules */
    char *source_section;
    dicom_instance *set;
    int64_t bytes;
    GArray *first_points;    /* of its contours, once readiness.c has needed them */
    struct attempt *attempt; /* the fill under way, or NULL */
    int crashes;
    int64_t not_before, failed_at; /* monotonic microseconds, or 0 */
    bool is_finished;              /* its result and its page are in the outbox */
    bool is_reported;              /* a notice has said why it is not filled */
} stored_case;

typedef struct {
    const node_settings *settings;
    char *scratch, *images, *cases_folder, *outbox, *done;
    int64_t opened; /* monotonic microseconds */
    GMutex lock;    /* for the rest */
    GHashTable *catalogue;
    GHashTable *series; /* from key to stored_series */
    GPtrArray *cases;   /* of stored_case, the oldest first */
    int64_t bytes;
} spool;

static inline double seconds_since(int64_t monotonic) {
    return (double)(g_get_monotonic_time() - monotonic) / G_USEC_PER_SEC;
}

/* Fails if another node has it. It lasts as long as the process. */
spool *spool_open(const node_settings *settings, GError **error);

/* The next four need the lock. The first two take over an instance whose file is in place. */
stored_series *spool_add_image(spool *store, dicom_instance *image, int64_t gained_bytes);
stored_case *spool_add_case(spool *store, dicom_instance *set);
void spool_remove_series(spool *store, stored_series *own);
void spool_remove_case(spool *store, stored_case *own);

void series_set_used(stored_series *own, bool is_used);

/* NULL if there is none. Needs the lock. */
stored_case *spool_find_case(const spool *store, const char *id);

/* Free it with g_free. */
char *spool_case_path(const spool *store, const char *id, const char *source_section);

#endif

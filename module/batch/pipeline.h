/* Fills cases one by one, while the next is read and the last is written. */
#ifndef PIPELINE_H
#define PIPELINE_H

#include <glib.h>

/* Each is called once for each case, in this order. `read` and `write` get threads of their own. */
typedef struct {
    void (*read)(void *user, guint index);
    void (*fill)(void *user, guint index);
    void (*write)(void *user, guint index);
    void (*show)(void *user, guint index);
} pipeline_stages;

void pipeline_run(const pipeline_stages *stages, void *user, guint count);

#endif

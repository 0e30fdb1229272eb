/* Moves the cases on: from waiting for images, to being filled, to the outbox. */
#ifndef SCHEDULE_H
#define SCHEDULE_H

#include "node/spool.h"

/* Each needs the spool's lock, and none waits for a fill. */
void schedule_advance(spool *store);
void schedule_delete_images(spool *store);
void schedule_stop(spool *store);

#endif

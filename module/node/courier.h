/* Delivers the outbox. Each recipient has a thread, so one that is down holds up no other. */
#ifndef COURIER_H
#define COURIER_H

#include "node/spool.h"

void couriers_start(spool *store);

/* Waits for deliveries under way, and lets no other begin. */
void couriers_stop(void);

#endif

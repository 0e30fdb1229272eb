/* Takes the files that appear in watched folders. It looks, and waits for no event, since network
 * shares give none. */
#ifndef WATCHER_H
#define WATCHER_H

#include "node/spool.h"

void watchers_start(spool *store);

#endif

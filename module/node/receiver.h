/* The DICOM port: who may call, and a thread for each association. */
#ifndef RECEIVER_H
#define RECEIVER_H

#include "node/spool.h"

/* Opens no port unless the settings list a caller. */
bool receiver_start(spool *store, GError **error);

#endif

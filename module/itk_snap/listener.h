/* HTTP on the loopback address, through libmicrohttpd. It has no thread: MHD_run_wait serves. */
#ifndef LISTENER_H
#define LISTENER_H

#include "itk_snap/exchange.h"

typedef struct MHD_Daemon listener;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(listener, MHD_stop_daemon)

/* If the server's port is 0, a free one is put in its place. */
listener *listener_start(service *server, GError **error);

#endif

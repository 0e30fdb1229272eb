/* The C face of DCMTK's network library. Messages hold nothing from a data set. */
#ifndef NETWORK_H
#define NETWORK_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

G_BEGIN_DECLS

enum { CONNECT_SECONDS = 10, SILENT_SECONDS = 60 };

/* Files in PEM format. Both sides must show a certificate that the other trusts. */
typedef struct {
    char *certificate, *key, *trusted;
} tls_files;

/* Before anything else, and before there are threads. */
void network_start(void);

bool tls_check(const tls_files *tls, GError **error);

/* ---- Receiving ---- */

typedef struct association association;

/* Reads the request from a connected, blocking socket, which stays the caller's. `tls` may be NULL.
 */
association *association_receive(int socket, const tls_files *tls, GError **error);
void association_close(association *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(association, association_close)

/* Free these with g_free. */
char *association_calling_title(const association *link);
char *association_called_title(const association *link);

typedef enum { REJECT_CALLING_TITLE, REJECT_CALLED_TITLE, REJECT_BUSY } rejection;
void association_reject(association *link, rejection reason);
/* For verification and for every storage class of the standard. */
bool association_accept(association *link);

/* Answers C-ECHO until something else comes. */
typedef enum { NEXT_INSTANCE, NEXT_RELEASE, NEXT_BREAK } next_event;
next_event association_next(association *link);

/* Hands the instance over as the bytes of a file, piece by piece. */
typedef void byte_sink(void *user, const void *bytes, size_t count);
bool association_read_instance(association *link, byte_sink *sink, void *user);

enum { STORE_DONE = 0, STORE_OUT_OF_RESOURCES = 0xA700, STORE_NOT_UNDERSTOOD = 0xC000 };
/* `comment` may be NULL. */
bool association_answer(association *link, uint16_t status, const char *comment);

/* ---- Sending ---- */

typedef struct {
    char *title, *host;
    int port;
    const tls_files *tls; /* NULL for none. Its certificate must name `host`. */
} dicom_peer;

typedef enum { SEND_DONE, SEND_REFUSED, SEND_UNREACHABLE } send_result;
/* `on_stored` is called as soon as the peer has the file, since taking leave of it may be slow. */
send_result network_send(const char *own_title, const dicom_peer *peer, const char *path,
                         void (*on_stored)(void *user), void *user, GError **error);

G_END_DECLS
#endif

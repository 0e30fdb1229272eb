#include "node/receiver.h"

#include "node/intake.h"
#include "node/log.h"

#include <glib-unix.h>

typedef struct {
    spool *store;
    GSocket *socket;
    GInetSocketAddress *peer; /* NULL for the listening socket */
} connection;

static gint connections, associations;

static bool is_at(const source *caller, GInetAddress *address) {
    for (guint n = 0; n < caller->addresses->len; n++)
        if (g_inet_address_mask_matches(caller->addresses->pdata[n], address))
            return true;
    return false;
}

static bool is_listed(const node_settings *settings, GInetAddress *address) {
    for (guint n = 0; n < settings->sources->len; n++)
        if (is_at(&g_array_index(settings->sources, source, n), address))
            return true;
    return false;
}

static void receive_instances(spool *store, const source *caller, association *link) {
    intake *files = intake_begin(store, caller);
    next_event next;
    while ((next = association_next(link)) == NEXT_INSTANCE) {
        intake_start_file(files);
        if (!association_read_instance(link, intake_write, files))
            break;
        const intake_result result = intake_end_file(files);
        const char *refusal = intake_refusal(result);
        const uint16_t status = !refusal                      ? STORE_DONE
                                : result == INTAKE_UNREADABLE ? STORE_NOT_UNDERSTOOD
                                                              : STORE_OUT_OF_RESOURCES;
        if (!association_answer(link, status, refusal))
            break;
    }
    intake_end(files, next != NEXT_RELEASE);
}

static void answer(spool *store, association *link, GInetAddress *address, const char *place) {
    const node_settings *settings = store->settings;
    g_autofree char *calling = association_calling_title(link);
    g_autofree char *called = association_called_title(link);
    g_autofree char *section = g_strconcat("caller ", calling, NULL);
    const source *caller = settings_source(settings, section);
    if (!caller || !is_at(caller, address)) {
        node_log("%s: refused: there is no [%s] with this address", place, section);
        association_reject(link, REJECT_CALLING_TITLE);
    } else if (!g_str_equal(called, settings->title)) {
        node_log("%s: refused: it calls %s, but the node's title is %s", place, called,
                 settings->title);
        association_reject(link, REJECT_CALLED_TITLE);
    } else {
        if (g_atomic_int_add(&associations, 1) >= settings->associations) {
            node_log("%s: refused for now: the limit of associations is reached", place);
            association_reject(link, REJECT_BUSY);
        } else if (association_accept(link)) {
            receive_instances(store, caller, link);
        }
        g_atomic_int_add(&associations, -1);
    }
}

static void close_connection(connection *own) {
    g_object_unref(own->socket);
    g_clear_object(&own->peer);
    g_free(own);
    g_atomic_int_add(&connections, -1);
}

static void *serve(void *data) {
    connection *own = data;
    const node_settings *settings = own->store->settings;
    GInetAddress *address = g_inet_socket_address_get_address(own->peer);
    g_autofree char *place = g_inet_address_to_string(address);
    const int socket = g_socket_get_fd(own->socket);
    g_autoptr(GError) error = NULL;
    g_autoptr(association) link =
        g_unix_set_fd_nonblocking(socket, FALSE, &error)
            ? association_receive(socket, settings->uses_tls ? &settings->tls : NULL, &error)
            : NULL;
    if (link)
        answer(own->store, link, address, place);
    else
        node_log("%s: %s", place, error->message);
    g_clear_pointer(&link, association_close);
    close_connection(own);
    return NULL;
}

/* Nothing is read from an address that is not listed. */
static void admit(spool *store, GSocket *socket) {
    enum { SPARE_CONNECTIONS = 32 }; /* to tell callers that the node is busy */
    connection *own = g_new(connection, 1);
    *own = (connection){store, socket,
                        (GInetSocketAddress *)g_socket_get_remote_address(socket, NULL)};
    const bool has_room =
        g_atomic_int_add(&connections, 1) < store->settings->associations + SPARE_CONNECTIONS;
    GInetAddress *address = own->peer ? g_inet_socket_address_get_address(own->peer) : NULL;
    const bool is_known = address && is_listed(store->settings, address);
    GThread *thread =
        is_known && has_room ? g_thread_try_new("association", serve, own, NULL) : NULL;
    if (thread) {
        g_thread_unref(thread);
        return;
    }
    g_autofree char *place = address ? g_inet_address_to_string(address) : NULL;
    if (place)
        node_log("%s: refused: %s", place,
                 is_known ? "too many connections" : "no [caller] has this address");
    close_connection(own);
}

static void *accept_calls(void *data) {
    const connection *port = data;
    for (;;) {
        GSocket *socket = g_socket_accept(port->socket, NULL, NULL);
        if (socket)
            admit(port->store, socket);
        else
            g_usleep(G_USEC_PER_SEC / 10); /* out of descriptors */
    }
    return NULL;
}

static bool has_caller(const node_settings *settings) {
    for (guint n = 0; n < settings->sources->len; n++)
        if (!g_array_index(settings->sources, source, n).folder)
            return true;
    return false;
}

bool receiver_start(spool *store, GError **error) {
    enum { BACKLOG = 128 };
    const node_settings *settings = store->settings;
    if (!has_caller(settings))
        return true;
    g_autoptr(GSocketAddress) wanted =
        g_inet_socket_address_new_from_string(settings->address, settings->port);
    g_autoptr(GSocket) socket =
        g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, error);
    if (!socket)
        return false;
    g_socket_set_listen_backlog(socket, BACKLOG);
    g_autoptr(GSocketAddress) bound =
        g_socket_bind(socket, wanted, TRUE, error) && g_socket_listen(socket, error)
            ? g_socket_get_local_address(socket, error)
            : NULL;
    if (!bound)
        return false;
    node_log("%s listens on %s port %d, %s TLS", settings->title, settings->address,
             g_inet_socket_address_get_port((GInetSocketAddress *)bound),
             settings->uses_tls ? "with" : "without");
    const connection port = {store, g_steal_pointer(&socket), NULL};
    g_thread_unref(g_thread_new("port", accept_calls, g_memdup2(&port, sizeof port)));
    return true;
}

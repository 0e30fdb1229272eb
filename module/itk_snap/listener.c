#include "itk_snap/listener.h"

#include "itk_snap/routes.h"
#include "itk_snap/upload.h"

#include <errno.h>
#include <string.h>
#ifdef G_OS_UNIX /* on Windows, microhttpd.h brings the sockets */
#include <netinet/in.h>
#endif

enum { MOST_CONNECTIONS = 64, IDLE_SECONDS = 60, FORM_BUFFER = 64 << 10, MOST_FORM_BYTES = 4096 };

static void free_field(void *field) {
    g_string_free(field, TRUE);
}

static void append_to_field(exchange *call, const char *key, const char *data, size_t size) {
    call->form_bytes += strlen(key) + size;
    if (call->form_bytes > MOST_FORM_BYTES) {
        reply_text(call, MHD_HTTP_CONTENT_TOO_LARGE, "the form is too large");
        return;
    }
    if (!g_hash_table_contains(call->form, key))
        g_hash_table_insert(call->form, g_strdup(key), g_string_new(""));
    g_string_append_len(g_hash_table_lookup(call->form, key), data, (gssize)size);
}

static enum MHD_Result take_piece(void *user, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                  const char *key, const char *file_name,
                                  G_GNUC_UNUSED const char *type,
                                  G_GNUC_UNUSED const char *encoding, const char *data,
                                  uint64_t offset, size_t size) {
    exchange *call = user;
    if (call->reply || !key)
        return MHD_NO;
    if (file_name && g_str_equal(key, "myfile") && route_takes_file(call))
        upload_append(call, file_name, offset, data, size);
    else
        append_to_field(call, key, data, size);
    return call->reply ? MHD_NO : MHD_YES;
}

static void refuse_form(exchange *call) {
    reply_text(call, MHD_HTTP_BAD_REQUEST, "the body is not a whole form");
}

static exchange *begin(service *server, struct MHD_Connection *connection, const char *method,
                       const char *path) {
    exchange *call = g_new(exchange, 1);
    *call = (exchange){.server = server,
                       .connection = connection,
                       .form = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_field)};
    route_find(call, method, path);
    if (!call->reply && g_str_equal(method, MHD_HTTP_METHOD_POST) &&
        !(call->form_parser = MHD_create_post_processor(connection, FORM_BUFFER, take_piece, call)))
        refuse_form(call);
    return call;
}

/* The parser hands over its last field only now. */
static void end_form(exchange *call) {
    if (call->form_parser &&
        MHD_destroy_post_processor(g_steal_pointer(&call->form_parser)) != MHD_YES)
        refuse_form(call);
}

/* Called for the headers, for each piece of the body, and for its end. A refused body is read and
 * dropped, because a client that is still sending would not see the reason. */
static enum MHD_Result handle(void *server, struct MHD_Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              const char *data, size_t *size, void **state) {
    exchange *call = *state;
    if (!call) {
        *state = begin(server, connection, method, path);
        return MHD_YES;
    }
    if (*size) {
        if (!call->reply && MHD_post_process(call->form_parser, data, *size) != MHD_YES)
            refuse_form(call);
        *size = 0;
        return MHD_YES;
    }
    end_form(call);
    if (!call->reply)
        route_answer(call);
    upload_discard(call);
    return MHD_queue_response(connection, call->status, call->reply);
}

/* Also called when the client goes away halfway. */
static void finish(G_GNUC_UNUSED void *user, G_GNUC_UNUSED struct MHD_Connection *connection,
                   void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode cause) {
    exchange *call = g_steal_pointer(state);
    if (!call)
        return;
    end_form(call);
    upload_discard(call);
    g_clear_pointer(&call->reply, MHD_destroy_response);
    g_hash_table_unref(call->form);
    g_free(call->item);
    g_free(call);
}

listener *listener_start(service *server, GError **error) {
    const struct sockaddr_in loopback = {.sin_family = AF_INET,
                                         .sin_port = htons((uint16_t)server->port),
                                         .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    /* Not epoll, with which a client that hangs up right after sending can go unnoticed. */
    listener *http = MHD_start_daemon(MHD_NO_FLAG, (uint16_t)server->port, NULL, NULL, handle,
                                      server, MHD_OPTION_SOCK_ADDR, &loopback,
                                      MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                                      MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                      MHD_OPTION_NOTIFY_COMPLETED, finish, NULL, MHD_OPTION_END);
    if (http)
        server->port = MHD_get_daemon_info(http, MHD_DAEMON_INFO_BIND_PORT)->port;
    else
        (void)FAIL(error, "cannot listen on 127.0.0.1:%d: %s; --port takes another", server->port,
                   strerror(errno));
    return http;
}

#include "itk_snap/serve_command.h"

#include "itk_snap/access.h"
#include "itk_snap/listener.h"
#include "itk_snap/private_folder.h"
#include "itk_snap/routes.h"
#include "itk_snap/ticket_queue.h"

#include <signal.h>
#include <sys/stat.h>

typedef struct {
    service server;
    queue_settings queue;
    const char *token_path;
} serve_arguments;

enum { PORT = FIRST_COMMAND_KEY, TOKEN_FILE, MAX_UPLOAD, TIME_LIMIT };
enum { BUSY_MILLISECONDS = 20, IDLE_MILLISECONDS = 500, FIRST_USER_PORT = 1024 };

#define DEFAULT_PORT 8764
#define DEFAULT_MEGABYTES 2000
#define DEFAULT_SECONDS 1800
#define BY_DEFAULT(value) " (default: " G_STRINGIFY(value) ")"

static const command_option options[] = {
    {"port", PORT, "N", "Listen on this port; 0 takes a free one" BY_DEFAULT(DEFAULT_PORT)},
    {"token-file", TOKEN_FILE, "FILE",
     "Keep the token in this file, so that ITK-SNAP stays logged in after a restart"},
    {"max-upload", MAX_UPLOAD, "MB", "For the files of one ticket" BY_DEFAULT(DEFAULT_MEGABYTES)},
    {"time-limit", TIME_LIMIT, "SECONDS", "For the fill of one ticket" BY_DEFAULT(DEFAULT_SECONDS)},
    {0}};

static const char help[] =
    "Fills workspaces for ITK-SNAP's Distributed Segmentation Service dialog. It can be reached "
    "only from this computer, and only with the token that it prints. Uploads are kept in a "
    "private folder under TMPDIR, and are deleted with their ticket and on exit.\v"
    "Examples:\n"
    "  slicefill serve\n"
    "  slicefill serve --token-file ~/.slicefill-token";

static int argument_as_port(const char *text) {
    guint64 port = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT16, &port, NULL) ||
        (port && port < FIRST_USER_PORT))
        wrong_usage("--port takes 0, or %d to %d, not '%s'", FIRST_USER_PORT, G_MAXUINT16, text);
    return (int)port;
}

static void parse(void *target, int key, char *text) {
    serve_arguments *arguments = target;
    switch (key) {
    case PORT:
        arguments->server.port = argument_as_port(text);
        break;
    case TOKEN_FILE:
        arguments->token_path = text;
        break;
    case MAX_UPLOAD:
        arguments->server.megabytes_allowed = argument_as_count("--max-upload", text, 1);
        break;
    case TIME_LIMIT:
        arguments->queue.seconds_allowed = argument_as_count("--time-limit", text, 1);
        break;
    }
}

static volatile sig_atomic_t must_stop;

static void note_stop(G_GNUC_UNUSED int signal_number) {
    must_stop = true;
}

static bool check_device(const processor_arguments *processor, GError **error) {
    g_autoptr(slicefill_context) context = open_context(processor, error);
    return context != NULL;
}

static bool serve(service *server, const queue_settings *queue, GError **error) {
    on_stop_signals(note_stop);
    umask(S_IRWXG | S_IRWXO);
    g_autoptr(private_folder) folder = private_folder_new(error);
    if (!folder)
        return false;
    g_autoptr(GPtrArray) tickets = g_ptr_array_new_with_free_func((GDestroyNotify)ticket_delete);
    g_autoptr(GPtrArray) patterns = routes_compile();
    server->patterns = patterns;
    server->folder = folder->path;
    server->tickets = tickets;
    g_autoptr(listener) http = listener_start(server, error);
    if (!http)
        return false;
    printf("In ITK-SNAP, open Tools > Distributed Segmentation Service, and enter these:\n"
           "  Server: http://127.0.0.1:%d\n  Token:  %s\n"
           "Ctrl-C stops the service and deletes every ticket.\n",
           server->port, server->token);
    fflush(stdout);
    while (!must_stop)
        if (MHD_run_wait(http, queue_advance(tickets, queue) ? BUSY_MILLISECONDS
                                                             : IDLE_MILLISECONDS) != MHD_YES)
            return FAIL(error, "the service can no longer wait for requests");
    return true;
}

bool serve_command(int argc, char **argv, GError **error) {
    const option_parser parser = {
        options, parse, .parts = {{&processor_parser, offsetof(serve_arguments, queue.processor)}},
        .help = help};
    serve_arguments arguments = {
        .server = {.port = DEFAULT_PORT, .megabytes_allowed = DEFAULT_MEGABYTES},
        .queue.seconds_allowed = DEFAULT_SECONDS};
    options_parse(&parser, argc, argv, &arguments);
    if (!check_device(&arguments.queue.processor, error))
        return false;
    g_autofree char *token = access_token(arguments.token_path, error);
    arguments.server.token = token;
    return token && serve(&arguments.server, &arguments.queue, error);
}

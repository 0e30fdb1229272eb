#include "itk_snap/routes.h"

#include "itk_snap/access.h"
#include "itk_snap/download.h"
#include "itk_snap/ticket_queue.h"
#include "itk_snap/upload.h"
#include "itk_snap/workspace.h"

#include <string.h>

#define ACCOUNT "slicefill@localhost"

enum { MOST_TICKETS = 64, START_OF_2026 = 1767225600 /* Unix time */ };

/* ---- Logging in ---- */

static void explain_token(exchange *call) {
    reply_text(call, MHD_HTTP_OK,
               "Copy the token from the terminal in which slicefill serve runs. It is not shown "
               "here, where every user of this computer could read it.\n");
}

static void show_login(exchange *call) {
    if (g_str_equal(exchange_parameter(call, "format"), "json"))
        reply_json(call, json_pack("{s:{s:s}}", "result", "email", ACCOUNT));
    else
        reply_text(call, MHD_HTTP_OK, "logged in as " ACCOUNT);
}

static void log_in(exchange *call) {
    if (access_check_token(call, exchange_parameter(call, "token"))) {
        show_login(call);
        access_grant(call);
    }
}

/* ---- Services: one for each method, since the protocol has no parameters ---- */

/* ITK-SNAP sorts by name, and offers the first. */
static char *service_name(const char *method) {
    return g_str_equal(method, slicefill_method_name(0)) ? g_strdup("slicefill")
                                                         : g_strconcat("slicefill-", method, NULL);
}

/* ITK-SNAP wants 40 hexadecimal digits. */
static char *service_hash(const char *method) {
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, method, -1);
}

static const char *find_method(exchange *call, const char *hash_or_name) {
    const char *method;
    for (size_t n = 0; (method = slicefill_method_name(n)); n++) {
        g_autofree char *name = service_name(method), *hash = service_hash(method);
        if (g_str_equal(hash_or_name, name) || g_str_equal(hash_or_name, hash))
            return method;
    }
    reply_text(call, MHD_HTTP_NOT_FOUND, "there is no such service");
    return NULL;
}

static void list_services(exchange *call) {
    json_t *rows = json_array();
    const char *method;
    for (size_t n = 0; (method = slicefill_method_name(n)); n++) {
        g_autofree char *name = service_name(method), *hash = service_hash(method);
        json_array_append_new(rows, json_pack("{s:s, s:s, s:s, s:s+}", "name", name, "githash",
                                              hash, "version", slicefill_version(), "shortdesc",
                                              "Fill the slices between contours with ", method));
    }
    reply_listing(call, rows);
}

static json_t *optional_tag(const char *name, const char *type, const char *hint) {
    return json_pack("{s:s, s:s, s:b, s:s}", "name", name, "type", type, "required", false, "hint",
                     hint);
}

static void describe_service(exchange *call) {
    const char *method = find_method(call, call->item);
    if (!method)
        return;
    g_autofree char *description =
        g_strdup_printf("Fills the slices between the contours of every label with the method %s, "
                        "on this computer. "
                        "This is not a medical device. Review filled contours before you use them.",
                        method);
    /* Older ITK-SNAPs cannot assign a SegmentationImage, so requiring one would lock them out. */
    json_t *scan = optional_tag("Scan", "MainImage", "The scan that the contours were drawn on");
    json_t *contours = optional_tag(CONTOURS_TAG, "SegmentationImage",
                                    "The segmentation layer to fill; the first if unassigned");
    reply_json(call, json_pack("{s:s, s:s, s:[o, o]}", "longdesc", description, "url", "", "tags",
                               scan, contours));
}

/* ---- Tickets ---- */

static void create_ticket(exchange *call) {
    service *server = call->server;
    const char *hash = exchange_parameter(call, "githash");
    const char *method = find_method(call, *hash ? hash : exchange_parameter(call, "name"));
    if (server->tickets->len >= MOST_TICKETS)
        reply_text(call, MHD_HTTP_TOO_MANY_REQUESTS, "there are %d tickets; delete some",
                   MOST_TICKETS);
    if (call->reply)
        return;
    /* ITK-SNAP replaces files of the same name without asking, and downloads are named by this
     * number. Taken from the clock, it does not come again after a restart. */
    const int seconds = (int)(g_get_real_time() / G_USEC_PER_SEC - START_OF_2026);
    server->last_id = MAX(server->last_id + 1, seconds);
    g_autoptr(GError) error = NULL;
    ticket *job = ticket_new(server->last_id, method, server->folder, &error);
    if (!job) {
        reply_text(call, MHD_HTTP_INSUFFICIENT_STORAGE, "%s", error->message);
        return;
    }
    g_ptr_array_add(server->tickets, job);
    reply_text(call, MHD_HTTP_OK, "%d", job->id);
}

static void list_tickets(exchange *call) {
    json_t *rows = json_array();
    for (guint n = 0; n < call->server->tickets->len; n++) {
        const ticket *job = call->server->tickets->pdata[n];
        g_autofree char *name = service_name(job->method);
        json_array_append_new(rows, json_pack("{s:i, s:s, s:s}", "id", job->id, "service", name,
                                              "status", ticket_status_name(job)));
    }
    reply_listing(call, rows);
}

static void show_status(exchange *call, ticket *job) {
    reply_text(call, MHD_HTTP_OK, "%s", ticket_status_name(job));
}

static void submit(exchange *call, ticket *job) {
    if (!g_str_equal(exchange_parameter(call, "status"), "ready"))
        reply_text(call, MHD_HTTP_BAD_REQUEST, "the status can only be set to ready");
    else if (job->status != TICKET_INIT)
        reply_text(call, MHD_HTTP_CONFLICT, "the ticket has been submitted already");
    else
        job->status = TICKET_READY;
    show_status(call, job);
}

/* ITK-SNAP appends whatever it gets, so it must not get an entry twice. */
static json_t *new_log_entries(const exchange *call, const ticket *job) {
    const guint64 last_id = g_ascii_strtoull(exchange_parameter(call, "since"), NULL, 10);
    json_t *entries = json_array();
    for (guint64 n = last_id; n < json_array_size(job->log); n++)
        json_array_append(entries, json_array_get(job->log, n));
    return entries;
}

static void show_detail(exchange *call, ticket *job) {
    reply_json(call, json_pack("{s:{s:s, s:f, s:i, s:o}}", "result", "status",
                               ticket_status_name(job), "progress", queue_progress(job),
                               "queue_position", queue_position(call->server->tickets, job), "log",
                               new_log_entries(call, job)));
}

static void show_progress(exchange *call, ticket *job) {
    reply_text(call, MHD_HTTP_OK, "%g", queue_progress(job));
}

static void list_log(exchange *call, ticket *job) {
    reply_listing(call, new_log_entries(call, job));
}

/* No log entry has any. */
static void list_attachments(exchange *call) {
    reply_listing(call, json_array());
}

static void delete_ticket(exchange *call, ticket *job) {
    g_ptr_array_remove(call->server->tickets, job);
    reply_text(call, MHD_HTTP_OK, "deleted");
}

/* ---- The table ---- */

typedef struct route {
    const char *method, *pattern;
    void (*answer)(exchange *call); /* one of these two */
    void (*answer_for_ticket)(exchange *call, ticket *job);
    bool needs_no_cookie;
} route;

#define TICKET "/api/tickets/(?<ticket>[0-9]{1,10})"

static const route routes[] = {
    {"GET", "/(token)?", .answer = explain_token, .needs_no_cookie = true},
    {"POST", "/api/login", .answer = log_in, .needs_no_cookie = true},
    {"GET", "/api/login", .answer = show_login},
    {"GET", "/api/services", .answer = list_services},
    {"GET", "/api/services/(?<item>[0-9a-f]{40})/detail", .answer = describe_service},
    {"POST", "/api/tickets", .answer = create_ticket},
    {"GET", "/api/tickets", .answer = list_tickets},
    {"GET", "/api/tickets/logs/[0-9]+/attachments", .answer = list_attachments},
    {"POST", TICKET "/files/input", .answer = upload_finish},
    {"POST", TICKET "/status", .answer_for_ticket = submit},
    {"GET", TICKET "/status", .answer_for_ticket = show_status},
    {"GET", TICKET "/detail", .answer_for_ticket = show_detail},
    {"GET", TICKET "/progress", .answer_for_ticket = show_progress},
    {"GET", TICKET "/log", .answer_for_ticket = list_log},
    {"GET", TICKET "/files/results", .answer_for_ticket = download_start},
    {"GET", TICKET "/files/results/(?<item>[0-9]+)", .answer_for_ticket = download_file},
    {"GET", TICKET "/delete", .answer_for_ticket = delete_ticket}};

GPtrArray *routes_compile(void) {
    GPtrArray *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (size_t n = 0; n < G_N_ELEMENTS(routes); n++) {
        g_autofree char *whole = g_strconcat("\\A", routes[n].pattern, "\\z", NULL);
        g_ptr_array_add(patterns, g_regex_new(whole, G_REGEX_RAW, 0, NULL));
    }
    return patterns;
}

static bool matches(exchange *call, const GRegex *regex, const char *path) {
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, path, 0, &match))
        return false;
    g_autofree char *digits = g_match_info_fetch_named(match, "ticket");
    call->ticket_id = digits ? (int)MIN(g_ascii_strtoll(digits, NULL, 10), G_MAXINT) : 0;
    call->item = g_match_info_fetch_named(match, "item");
    return true;
}

void route_find(exchange *call, const char *method, const char *path) {
    if (!access_check_source(call))
        return;
    for (size_t n = 0; n < G_N_ELEMENTS(routes) && !call->route; n++)
        if (g_str_equal(method, routes[n].method) &&
            matches(call, call->server->patterns->pdata[n], path))
            call->route = &routes[n];
    if (!call->route)
        reply_text(call, MHD_HTTP_NOT_FOUND, "there is no such request");
    else if (!call->route->needs_no_cookie)
        access_check_cookie(call);
}

bool route_takes_file(const exchange *call) {
    return call->route->answer == upload_finish;
}

void route_answer(exchange *call) {
    ticket *job;
    if (call->route->answer)
        call->route->answer(call);
    else if ((job = exchange_ticket(call)))
        call->route->answer_for_ticket(call, job);
}

#include "itk_snap/exchange.h"

#include "support/system.h"
#include "support/text.h"

#include <errno.h>
#include <string.h>

const char *exchange_header(const exchange *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const exchange *call, const char *name) {
    const GString *field = g_hash_table_lookup(call->form, name);
    const char *value =
        field ? field->str
              : MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
    return value ? value : "";
}

ticket *exchange_ticket(exchange *call) {
    ticket *job = ticket_find(call->server->tickets, call->ticket_id);
    if (!job)
        reply_text(call, MHD_HTTP_NOT_FOUND, "there is no such ticket");
    return job;
}

static void set_reply(exchange *call, unsigned status, const char *type,
                      struct MHD_Response *reply) {
    if (!reply)
        g_error("out of memory");
    if (call->reply) {
        MHD_destroy_response(reply);
        return;
    }
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    call->status = status;
    call->reply = reply;
}

static void set_text(exchange *call, unsigned status, const char *type, char *text) {
    set_reply(call, status, type,
              MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY));
}

void reply_text(exchange *call, unsigned status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    set_text(call, status, "text/plain; charset=utf-8", text);
}

void reply_json(exchange *call, json_t *value) {
    g_autofree char *text = json_dumps(value, JSON_COMPACT);
    if (!text)
        g_error("out of memory");
    json_decref(value);
    set_text(call, MHD_HTTP_OK, "application/json", text);
}

/* An array stands for its length, as a log entry's attachments do. */
static void append_cell(GString *csv, const json_t *cell) {
    if (json_is_string(cell))
        text_append_csv(csv, json_string_value(cell));
    else if (json_is_array(cell))
        g_string_append_printf(csv, "%zu", json_array_size(cell));
    else
        g_string_append_printf(csv, "%lld", json_integer_value(cell));
}

void reply_listing(exchange *call, json_t *rows) {
    if (g_str_equal(exchange_parameter(call, "format"), "json")) {
        reply_json(call, json_pack("{s:o}", "result", rows));
        return;
    }
    g_autoptr(GString) csv = g_string_new("");
    for (size_t n = 0; n < json_array_size(rows); n++) {
        const char *key;
        json_t *cell;
        json_object_foreach(json_array_get(rows, n), key, cell) {
            append_cell(csv, cell);
            g_string_append_c(csv, ',');
        }
        /* Without the carriage return, ITK-SNAP loses a row's last cell. */
        g_string_append(g_string_truncate(csv, csv->len - 1), "\r\n");
    }
    json_decref(rows);
    set_text(call, MHD_HTTP_OK, "text/csv; charset=utf-8", csv->str);
}

void reply_file(exchange *call, const char *path) {
    struct stat status;
    const int descriptor = stat(path, &status) ? -1 : system_open_to_read(path);
    if (descriptor < 0)
        reply_text(call, MHD_HTTP_INTERNAL_SERVER_ERROR, "the file cannot be read: %s",
                   strerror(errno));
    else
        set_reply(call, MHD_HTTP_OK, "application/octet-stream",
                  MHD_create_response_from_fd64((uint64_t)status.st_size, descriptor));
}

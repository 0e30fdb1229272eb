#include "itk_snap/access.h"

#include "support/system.h"

#include <errno.h>
#include <string.h>

#define COOKIE "slicefill"

enum { RANDOM_BYTES = 16, COOKIE_SECONDS = 365 * 24 * 3600 };

static char *new_token(GError **error) {
    unsigned char random[RANDOM_BYTES];
    if (!system_random(random, sizeof random)) {
        (void)FAIL(error, "no random numbers for a token: %s", strerror(errno));
        return NULL;
    }
    GString *token = g_string_new("");
    for (size_t n = 0; n < sizeof random; n++)
        g_string_append_printf(token, "%02x", random[n]);
    return g_string_free(token, FALSE);
}

/* ITK-SNAP takes at most 64 characters. */
static bool read_token(const char *path, const struct stat *status, char **token, GError **error) {
    if (!S_ISREG(status->st_mode) || !system_is_private(status))
        return FAIL(error, "%s: must be a plain file that only you can use (chmod 600)", path);
    return g_file_get_contents(path, token, NULL, error) &&
           (g_regex_match_simple("\\A[A-Za-z0-9_-]{20,64}\\z", g_strstrip(*token), G_REGEX_RAW,
                                 0) ||
            FAIL(error, "%s: must hold a token of 20 to 64 letters and digits", path));
}

char *access_token(const char *path, GError **error) {
    g_autofree char *token = NULL;
    struct stat status;
    if (path && !stat(path, &status))
        return read_token(path, &status, &token, error) ? g_steal_pointer(&token) : NULL;
    token = new_token(error);
    if (token && path &&
        !g_file_set_contents_full(path, token, -1, G_FILE_SET_CONTENTS_CONSISTENT,
                                  S_IRUSR | S_IWUSR, error))
        return NULL;
    return g_steal_pointer(&token);
}

static bool is_addressed_to(const exchange *call, const char *name) {
    const char *host = exchange_header(call, MHD_HTTP_HEADER_HOST);
    g_autofree char *own = g_strdup_printf("%s:%d", name, call->server->port);
    return host && !g_ascii_strcasecmp(host, own);
}

bool access_check_source(exchange *call) {
    if (!is_addressed_to(call, "127.0.0.1") && !is_addressed_to(call, "localhost"))
        reply_text(call, MHD_HTTP_FORBIDDEN, "use the address http://127.0.0.1:%d",
                   call->server->port);
    else if (exchange_header(call, MHD_HTTP_HEADER_ORIGIN)) /* only browsers send one */
        reply_text(call, MHD_HTTP_FORBIDDEN, "web pages may not use this service");
    return !call->reply;
}

bool access_check_token(exchange *call, const char *token) {
    /* The time that it takes to compare digests tells nothing of the token. */
    g_autofree char *trimmed = g_strstrip(g_strdup(token));
    g_autofree char *given = g_compute_checksum_for_string(G_CHECKSUM_SHA256, trimmed, -1);
    g_autofree char *wanted =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, call->server->token, -1);
    if (!g_str_equal(given, wanted))
        reply_text(call, MHD_HTTP_UNAUTHORIZED,
                   "log in with the token that slicefill serve printed");
    return !call->reply;
}

bool access_check_cookie(exchange *call) {
    const char *cookie = MHD_lookup_connection_value(call->connection, MHD_COOKIE_KIND, COOKIE);
    return access_check_token(call, cookie ? cookie : "");
}

void access_grant(exchange *call) {
    g_autofree char *cookie =
        g_strdup_printf(COOKIE "=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict",
                        call->server->token, COOKIE_SECONDS);
    MHD_add_response_header(call->reply, MHD_HTTP_HEADER_SET_COOKIE, cookie);
}

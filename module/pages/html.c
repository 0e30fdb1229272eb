#include "pages/html.h"

#include "pages/assets.h"

#include <slicefill.h>

void html_append(GString *html, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(markup, -1); /* file names can be any bytes */
    g_string_append(html, valid);
}

static void append_script_policy(GString *html, const char *script) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)script, -1);
    guint8 digest[32];
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    g_autofree char *encoded = g_base64_encode(digest, sizeof digest);
    g_string_append_printf(html, "; script-src 'sha256-%s'", encoded);
}

GBytes *html_page(const char *title, const char *style, const GString *body, const char *script) {
    GString *html =
        g_string_new("<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
                     "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
                     "<meta http-equiv='Content-Security-Policy'"
                     " content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:");
    if (script)
        append_script_policy(html, script);
    html_append(html, "\">\n<title>%s</title>\n<style>\n", title);
    g_string_append(html, page_css);
    g_string_append(html, style);
    html_append(html, "</style></head><body>\n<h1>%s</h1>\n", title);
    g_string_append_len(html, body->str, (gssize)body->len);
    html_append(html,
                "<footer>Made by slicefill %s, which is not a medical device. Review its results "
                "before you use them.</footer>\n",
                slicefill_version());
    if (script)
        g_string_append_printf(html, "<script>%s</script>\n", script);
    g_string_append(html, "</body></html>\n");
    return g_string_free_to_bytes(html);
}

void html_append_warnings(GString *html, const char *const *sentences) {
    for (; sentences && *sentences; sentences++)
        html_append(html, "<p class='warning'>%s</p>\n", *sentences);
}

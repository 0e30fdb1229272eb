#include "node/log.h"

#include "support/text.h"

void node_log(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");
    print_line(stderr, "%s %s", time, text);
}

void log_trouble(char **last, const char *subject, const char *cause) {
    if (!g_strcmp0(*last, cause))
        return;
    node_log("%s: %s", subject, cause ? cause : "works again");
    g_free(*last);
    *last = g_strdup(cause);
}

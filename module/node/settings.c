#include "node/settings.h"

#include <slicefill.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MEGABYTE = 1000 * 1000 };
enum { LONGEST_FILE = 60000 }; /* bytes; it is handed to each fill through a pipe */

#define LOOPBACK "127.0.0.1"

static void clear_source(void *data) {
    source *own = data;
    g_free(own->section);
    g_strfreev(own->send_to);
    g_ptr_array_unref(own->addresses);
    g_free(own->folder);
}

static void clear_destination(void *data) {
    destination *own = data;
    g_free(own->name);
    g_free(own->folder);
    g_free(own->peer.title);
    g_free(own->peer.host);
}

void settings_free(node_settings *settings) {
    char *texts[] = {settings->text,         settings->listing,     settings->rules_digest,
                     settings->title,        settings->address,     settings->tls.certificate,
                     settings->tls.key,      settings->tls.trusted, settings->spool,
                     settings->review_folder};
    for (size_t n = 0; n < G_N_ELEMENTS(texts); n++)
        g_free(texts[n]);
    g_array_unref(settings->sources);
    g_array_unref(settings->destinations);
    g_array_unref(settings->rules);
    g_free(settings);
}

static void check_title(settings_file *file, const char *title) {
    if (!g_regex_match_simple("^[ -:<-[\\]-~]{1,16}$", title, 0, 0))
        section_complain(file, "\"%s\" is no AE title: 1 to 16 ASCII characters, without \\ or ;",
                         title);
}

static void read_node(node_settings *settings, settings_file *file) {
    static const char *const devices[] = {"auto", "cpu", "cuda", NULL};
    section_begin(file, "node");
    check_title(file, settings->title = setting_text(file, "title", "SLICEFILL"));
    settings->address = setting_text(file, "address", LOOPBACK);
    settings->port = setting_number(file, "port", 0, G_MAXUINT16, 11112);
    settings->uses_tls = setting_switch(file, "tls");
    settings->spool = setting_path(file, "spool");
    settings->review_folder = setting_path(file, "review-folder");
    settings->method = setting_method(file, slicefill_method_name(0));
    settings->device = devices[setting_choice(file, "device", devices, 0)];
    settings->threads = setting_number(file, "threads", 0, 1024, 0);
    section_end(file);
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(settings->address);
    if (!address || g_inet_address_get_family(address) != G_SOCKET_FAMILY_IPV4)
        section_complain(file, "address takes an IPv4 address such as " LOOPBACK ", not \"%s\"",
                         settings->address);
    if (!settings->spool)
        section_complain(file, "needs spool, the folder where it keeps what it has received");
}

static void read_limits(node_settings *settings, settings_file *file) {
    section_begin(file, "limits");
    settings->wait_seconds = setting_number(file, "wait-seconds", 1, DAY, 120);
    settings->keep_images_seconds =
        MINUTE * setting_number(file, "keep-images-minutes", 0, 10000, 10);
    settings->keep_seconds = HOUR * setting_number(file, "keep-hours", 1, 10000, 72);
    settings->retry_seconds = DAY * setting_number(file, "retry-days", 1, 1000, 30);
    settings->repeat_seconds = MINUTE * setting_number(file, "repeat-minutes", 1, 60, 5);
    settings->fill_seconds = setting_number(file, "fill-seconds", 1, DAY, 600);
    settings->fills = setting_number(file, "fills", 1, 64, 2);
    settings->associations = setting_number(file, "associations", 1, 100, 32);
    const int64_t megabyte = MEGABYTE;
    settings->instance_bytes = megabyte * setting_number(file, "instance-megabytes", 1, 4000, 1000);
    settings->spool_bytes = megabyte * setting_number(file, "spool-megabytes", 1, G_MAXINT, 50000);
    settings->free_bytes = megabyte * setting_number(file, "free-megabytes", 0, G_MAXINT, 500);
    section_end(file);
}

static void read_tls(tls_files *tls, settings_file *file) {
    section_begin(file, "tls");
    tls->certificate = setting_path(file, "certificate");
    tls->key = setting_path(file, "key");
    tls->trusted = setting_path(file, "trusted");
    section_end(file);
}

static void check_has_tls(const tls_files *tls, settings_file *file) {
    if (!tls->certificate || !tls->key || !tls->trusted)
        section_complain(file, "uses TLS, so [tls] needs certificate, key and trusted");
}

static void read_destination(node_settings *settings, settings_file *file, const char *name) {
    destination own = {.name = g_strdup(name), .folder = setting_path(file, "folder")};
    if (!own.folder) {
        own.peer.title = setting_text(file, "title", name);
        own.peer.host = setting_text(file, "host", NULL);
        own.peer.port = setting_number(file, "port", 1, G_MAXUINT16, 104);
        own.peer.tls = setting_switch(file, "tls") ? &settings->tls : NULL;
    }
    g_array_append_val(settings->destinations, own);
    section_end(file);
    if (!g_regex_match_simple("^[\\w .-]{1,40}$", name, 0, 0))
        section_complain(file, "must be named with at most 40 letters, digits, spaces and . _ -");
    if (own.folder)
        return;
    check_title(file, own.peer.title);
    /* DCMTK has room for no longer a name. */
    if (!own.peer.host || !g_regex_match_simple("^[A-Za-z0-9._-]{1,57}$", own.peer.host, 0, 0))
        section_complain(file, "needs folder, or host: an IPv4 address or a name of at most 57 "
                               "characters, with no port");
    if (own.peer.tls)
        check_has_tls(own.peer.tls, file);
}

static void read_addresses(GPtrArray *masks, settings_file *file) {
    g_auto(GStrv) addresses = setting_list(file, "address", LOOPBACK);
    for (char **text = addresses; *text; text++) {
        GInetAddressMask *mask = g_inet_address_mask_new_from_string(*text, NULL);
        if (!mask || g_inet_address_mask_get_family(mask) != G_SOCKET_FAMILY_IPV4)
            section_complain(file,
                             "address takes IPv4 addresses such as 10.1.2.3 or 10.1.2.0/24, "
                             "not \"%s\"",
                             *text);
        if (mask)
            g_ptr_array_add(masks, mask);
    }
}

static bool has_destination(const node_settings *settings, const char *name) {
    for (guint n = 0; n < settings->destinations->len; n++)
        if (g_str_equal(name, g_array_index(settings->destinations, destination, n).name))
            return true;
    return false;
}

static bool is_within(const char *path, const char *folder) {
    g_autoptr(GFile) inner = g_file_new_for_path(path), outer = g_file_new_for_path(folder);
    return g_file_equal(inner, outer) || g_file_has_prefix(inner, outer);
}

/* The spool is emptied of what the node does not know, and must not feed itself. */
static void check_apart(const node_settings *settings, settings_file *file, const char *folder) {
    if (folder && settings->spool &&
        (is_within(folder, settings->spool) || is_within(settings->spool, folder)))
        section_complain(file, "%s and the spool must not lie within each other", folder);
}

static void read_source(node_settings *settings, settings_file *file, const char *name,
                        bool is_folder) {
    const GArray *all = settings->destinations;
    source own = {.section = g_strconcat(is_folder ? "watch " : "caller ", name, NULL),
                  .addresses = g_ptr_array_new_with_free_func(g_object_unref)};
    if (is_folder) {
        own.folder = setting_path(file, "folder");
        own.deletes_files = setting_switch(file, "delete");
    } else {
        check_title(file, name);
        read_addresses(own.addresses, file);
    }
    own.send_to = setting_list(file, "send-to",
                               all->len == 1 ? g_array_index(all, destination, 0).name : NULL);
    section_end(file);
    if (settings_source(settings, own.section))
        section_complain(file, "is given twice");
    g_array_append_val(settings->sources, own);
    if (is_folder && !own.folder)
        section_complain(file, "needs folder");
    check_apart(settings, file, own.folder);
    if (!*own.send_to)
        section_complain(file, "needs send-to, the name of a [destination NAME] for its results");
    for (char **to = own.send_to; *to; to++)
        if (!has_destination(settings, *to))
            section_complain(file, "sends to \"%s\", but there is no [destination %s]", *to, *to);
}

/* What follows the kind in a section's name; NULL for another kind. */
static const char *name_after(const char *section, const char *kind) {
    const char *rest = g_str_has_prefix(section, kind) ? section + strlen(kind) : "";
    return *rest == ' ' ? rest + strspn(rest, " ") : NULL;
}

static void read_named_sections(node_settings *settings, settings_file *file) {
    static const char *const single[] = {"node", "limits", "tls", NULL};
    g_auto(GStrv) sections = g_key_file_get_groups(file->keys, NULL);
    g_autoptr(GString) rules = g_string_new(settings->method);
    const char *name;
    for (char **section = sections; *section; section++) {
        if (g_strv_contains(single, *section) || name_after(*section, "caller") ||
            name_after(*section, "watch"))
            continue;
        const size_t start = file->listing->len;
        section_begin(file, *section);
        if ((name = name_after(*section, "destination"))) {
            if (has_destination(settings, name))
                section_complain(file, "is given twice");
            read_destination(settings, file, name);
        } else if (name_after(*section, "rule")) {
            rules_read_one(settings->rules, file, settings->method);
            g_string_append(rules, file->listing->str + start);
        } else {
            section_complain(file, "is not one of [node], [limits], [tls], [caller TITLE], "
                                   "[watch NAME], [destination NAME] and [rule NAME]");
        }
    }
    settings->rules_digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, rules->str, -1);
    for (char **section = sections; *section; section++) {
        const char *title = name_after(*section, "caller");
        if (!(name = title ? title : name_after(*section, "watch")))
            continue;
        section_begin(file, *section);
        read_source(settings, file, name, !title);
    }
    file->section = "node";
}

node_settings *settings_parse(const char *text, const char *folder, GError **error) {
    g_auto(settings_file) file;
    settings_file_open(&file, text, folder);
    g_autoptr(node_settings) settings = g_new(node_settings, 1);
    *settings = (node_settings){.text = g_strdup(text),
                                .sources = g_array_new(FALSE, FALSE, sizeof(source)),
                                .destinations = g_array_new(FALSE, FALSE, sizeof(destination)),
                                .rules = rules_new()};
    g_array_set_clear_func(settings->sources, clear_source);
    g_array_set_clear_func(settings->destinations, clear_destination);
    read_node(settings, &file);
    read_limits(settings, &file);
    read_tls(&settings->tls, &file);
    read_named_sections(settings, &file);
    if (settings->uses_tls)
        check_has_tls(&settings->tls, &file);
    check_apart(settings, &file, settings->review_folder);
    if (!settings->sources->len)
        section_complain(&file, "needs a [caller TITLE] or a [watch NAME] to take patients from");
    if (file.mistake) {
        g_propagate_error(error, g_steal_pointer(&file.mistake));
        return NULL;
    }
    settings->listing = g_strdup(file.listing->str);
    return g_steal_pointer(&settings);
}

node_settings *settings_read(const char *path, GError **error) {
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    const bool is_text =
        (size <= LONGEST_FILE || FAIL(error, "is longer than %d bytes", LONGEST_FILE)) &&
        (g_utf8_validate(text, (gssize)size, NULL) ||
         FAIL(error, "is not UTF-8 text; save it with that encoding"));
    node_settings *settings = is_text ? settings_parse(text, folder, error) : NULL;
    if (!settings)
        (void)BLAME(error, path);
    return settings;
}

const source *settings_source(const node_settings *settings, const char *section) {
    for (guint n = 0; n < settings->sources->len; n++)
        if (g_str_equal(section, g_array_index(settings->sources, source, n).section))
            return &g_array_index(settings->sources, source, n);
    return NULL;
}

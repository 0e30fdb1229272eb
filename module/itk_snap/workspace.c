#include "itk_snap/workspace.h"

#include "storage/payload.h"
#include "support/text.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <string.h>

#define FOLDER(key) "folder[@key='" key "']"
#define ENTRY(key) "entry[@key='" key "']"
#define LAYERS "/registry/" FOLDER("Layers") "/folder"
#define SAVE_LOCATION "/registry/" ENTRY("SaveLocation")
#define LABEL_TABLE FOLDER("ProjectMetaData") "/" FOLDER("IRIS") "/" FOLDER("LabelTable")

enum { MOST_BYTES = 64 << 20 }; /* a table of all 65535 labels takes about 20 MB */

static GPtrArray *select_nodes(xmlNode *from, const char *xpath) {
    xmlXPathContext *context = xmlXPathNewContext(from->doc);
    xmlXPathObject *found = xmlXPathNodeEval(from, BAD_CAST xpath, context);
    if (!found)
        g_error("out of memory");
    GPtrArray *nodes = g_ptr_array_new();
    for (int n = 0; n < xmlXPathNodeSetGetLength(found->nodesetval); n++)
        g_ptr_array_add(nodes, found->nodesetval->nodeTab[n]);
    xmlXPathFreeObject(found);
    xmlXPathFreeContext(context);
    return nodes;
}

static GPtrArray *select_all(workspace *project, const char *xpath) {
    return select_nodes(xmlDocGetRootElement(project), xpath);
}

static char *value_of(xmlNode *entry) {
    xmlChar *value = xmlGetProp(entry, BAD_CAST "value");
    char *copy = g_strdup(value ? (const char *)value : "");
    xmlFree(value);
    return copy;
}

/* Empty if there is no such entry. */
static char *value_at(xmlNode *from, const char *xpath) {
    g_autoptr(GPtrArray) entries = select_nodes(from, xpath);
    return entries->len ? value_of(entries->pdata[0]) : g_strdup("");
}

static void print_nothing(G_GNUC_UNUSED void *user, G_GNUC_UNUSED const char *format, ...) {}

static bool check_content(workspace *project, GError **error) {
    if (project->intSubset && project->intSubset->entities)
        return FAIL(error, "declares XML entities, which ITK-SNAP never does");
    g_autoptr(GPtrArray) location = select_all(project, SAVE_LOCATION);
    g_autoptr(GPtrArray) mains = workspace_role_files(project, "MainRole");
    return (location->len == 1 && mains->len == 1) ||
           FAIL(error, "is not an ITK-SNAP workspace: it needs a SaveLocation and one main image");
}

workspace *workspace_read(const char *path, GError **error) {
    g_autoptr(GBytes) text = payload_map(path, 0, error);
    if (!text)
        return NULL;
    const size_t size = g_bytes_get_size(text);
    if (!size || size > MOST_BYTES) {
        (void)FAIL(error, "is %s", size ? "too large to be an ITK-SNAP workspace" : "empty");
        return NULL;
    }
    xmlSetGenericErrorFunc(NULL, print_nothing);
    /* These options load neither a DTD nor an entity from elsewhere. */
    g_autoptr(workspace) project =
        xmlReadMemory(voxels_in(text), (int)size, NULL, NULL, XML_PARSE_NONET);
    if (project)
        return check_content(project, error) ? g_steal_pointer(&project) : NULL;
    const xmlError *cause = xmlGetLastError();
    g_autofree char *words = g_strdup(cause && cause->message ? cause->message : "");
    (void)FAIL(error, "is truncated, damaged or not XML: line %d: %s", cause ? cause->line : 0,
               g_strchomp(words));
    return NULL;
}

static bool check_path(const char *path, GError **error) {
    g_autofree char *printable = text_printable(path);
    return g_str_equal(path, printable) ||
           FAIL(error, "%s: a workspace cannot hold this name; it must be printable UTF-8", path);
}

char *workspace_to_text(workspace *project, const char *folder, GError **error) {
    g_autoptr(GPtrArray) location = select_all(project, SAVE_LOCATION);
    file_entry_set_path(location->pdata[0], folder);
    g_autoptr(GPtrArray) entries = workspace_files(project);
    g_ptr_array_add(entries, location->pdata[0]);
    for (guint n = 0; n < entries->len; n++) {
        g_autofree char *path = value_of(entries->pdata[n]);
        if (!check_path(path, error))
            return NULL;
    }
    xmlChar *text;
    int length;
    xmlDocDumpMemoryEnc(project, &text, &length, "UTF-8");
    if (!text)
        g_error("out of memory");
    char *copy = g_strdup((const char *)text);
    xmlFree(text);
    return copy;
}

/* The path that lies to `folder` as `path` lay to `saved`. Either may be from Windows. */
static char *moved_path(const char *path, const char *saved, const char *folder) {
    const char *separators = *saved == '/' ? "/" : "/\\";
    g_auto(GStrv) parts = g_strsplit_set(path, separators, -1);
    g_auto(GStrv) saved_parts = g_strsplit_set(saved, separators, -1);
    guint shared = 0;
    while (parts[shared] && !g_strcmp0(parts[shared], saved_parts[shared]))
        shared++;
    g_autoptr(GString) relative = g_string_new(".");
    for (char **part = saved_parts + shared; *part; part++)
        g_string_append(relative, **part ? "/.." : "");
    for (char **part = parts + shared; *part; part++)
        g_string_append_printf(relative, "/%s", *part);
    return canonical_path(relative->str, folder);
}

void workspace_follow_move(workspace *project, const char *folder) {
    g_autofree char *saved = value_at(xmlDocGetRootElement(project), SAVE_LOCATION);
    g_autoptr(GPtrArray) entries = workspace_files(project);
    for (guint n = 0; n < entries->len && !g_str_equal(saved, folder); n++) {
        g_autofree char *path = value_of(entries->pdata[n]);
        g_autofree char *moved = moved_path(path, saved, folder);
        if (g_file_test(moved, G_FILE_TEST_IS_REGULAR))
            file_entry_set_path(entries->pdata[n], moved);
    }
}

GPtrArray *workspace_files(workspace *project) {
    return select_all(project, "//" ENTRY("AbsolutePath"));
}

GPtrArray *workspace_layer_files(workspace *project) {
    return select_all(project, LAYERS "/" ENTRY("AbsolutePath"));
}

GPtrArray *workspace_role_files(workspace *project, const char *role) {
    g_autofree char *xpath =
        g_strdup_printf(LAYERS "[" ENTRY("Role") "/@value='%s']/" ENTRY("AbsolutePath"), role);
    return select_all(project, xpath);
}

char *file_entry_path(xmlNode *entry) {
    return value_of(entry);
}

static char *file_entry_nickname(xmlNode *entry) {
    return value_at(entry, "../" FOLDER("LayerMetaData") "/" ENTRY("CustomNickName"));
}

void file_entry_set_path(xmlNode *entry, const char *path) {
    xmlSetProp(entry, BAD_CAST "value", BAD_CAST path);
}

static GStrv tags_of(xmlNode *entry) {
    g_autofree char *list = value_at(entry, "../" ENTRY("Tags"));
    GStrv tags = g_strsplit(list, ",", -1);
    for (char **each = tags; *each; each++)
        g_strstrip(*each);
    return tags;
}

static bool file_entry_has_tag(xmlNode *entry, const char *tag) {
    g_auto(GStrv) tags = tags_of(entry);
    return g_strv_contains((const char *const *)tags, tag);
}

char *file_entry_find_tag(xmlNode *entry, const char *start) {
    g_auto(GStrv) tags = tags_of(entry);
    char **each = tags;
    while (*each && !g_str_has_prefix(*each, start))
        each++;
    return g_strdup(*each);
}

/* The folder or entry of that key, which is added if it is absent. */
static xmlNode *child_with_key(xmlNode *folder, const char *kind, const char *key) {
    g_autofree char *xpath = g_strdup_printf("%s[@key='%s']", kind, key);
    g_autoptr(GPtrArray) found = select_nodes(folder, xpath);
    xmlNode *child = found->len ? found->pdata[0] : xmlNewChild(folder, NULL, BAD_CAST kind, NULL);
    xmlSetProp(child, BAD_CAST "key", BAD_CAST key);
    return child;
}

static void set_entry(xmlNode *folder, const char *key, const char *value) {
    xmlSetProp(child_with_key(folder, "entry", key), BAD_CAST "value", BAD_CAST value);
}

void file_entry_replace_tag(xmlNode *entry, const char *start, const char *tag) {
    g_auto(GStrv) tags = tags_of(entry);
    g_autoptr(GString) list = g_string_new("");
    for (char **each = tags; *each; each++)
        if (!g_str_has_prefix(*each, start))
            g_string_append_printf(list, "%s,", *each);
    g_string_append(list, tag);
    set_entry(entry->parent, "Tags", list->str);
}

/* Saved workspaces also hold the tag with spaces, or what ITK-SNAP has left of that. */
static int find_tagged_layer(const GPtrArray *layers) {
    static const char *const spellings[] = {CONTOURS_TAG, "Contours to fill", "Contours"};
    for (size_t spelling = 0; spelling < G_N_ELEMENTS(spellings); spelling++)
        for (guint n = 0; n < layers->len; n++)
            if (file_entry_has_tag(layers->pdata[n], spellings[spelling]))
                return (int)n;
    return 0;
}

int workspace_choose_layer(const GPtrArray *layers, const char *wanted, GError **error) {
    if (!layers->len) {
        (void)FAIL(error, "has no segmentation layer; save the segmentation, then the workspace");
        return -1;
    }
    if (!wanted)
        return find_tagged_layer(layers);
    guint64 number;
    if (g_ascii_string_to_unsigned(wanted, 10, 1, layers->len, &number, NULL))
        return (int)number - 1;
    for (guint n = 0; n < layers->len; n++) {
        g_autofree char *nickname = file_entry_nickname(layers->pdata[n]);
        if (g_str_equal(wanted, nickname))
            return (int)n;
    }
    (void)FAIL(error, "has no segmentation layer \"%s\"; give a nickname or a number up to %u",
               wanted, layers->len);
    return -1;
}

/* ITK-SNAP orders layers by their keys, and this file by their places. */
static void swap_layers(xmlNode *earlier, xmlNode *later) {
    xmlChar *keys[] = {xmlGetProp(earlier, BAD_CAST "key"), xmlGetProp(later, BAD_CAST "key")};
    xmlSetProp(earlier, BAD_CAST "key", keys[1]);
    xmlSetProp(later, BAD_CAST "key", keys[0]);
    xmlFree(keys[0]);
    xmlFree(keys[1]);
    xmlAddPrevSibling(earlier, later);
}

void workspace_put_first(workspace *project, xmlNode *layer) {
    g_autoptr(GPtrArray) layers = workspace_role_files(project, "SegmentationRole");
    guint place = 0;
    g_ptr_array_find(layers, layer, &place);
    while (place--)
        swap_layers(((xmlNode *)layers->pdata[place])->parent, layer->parent);
}

static void name_role(workspace *project, const char *role, const char *noun) {
    g_autoptr(GPtrArray) layers = workspace_role_files(project, role);
    for (guint n = 0; n < layers->len; n++) {
        xmlNode *layer = layers->pdata[n];
        g_autofree char *nickname = file_entry_nickname(layer);
        g_autofree char *name = n ? g_strdup_printf("%s %u", noun, n + 1) : g_strdup(noun);
        if (!*nickname)
            set_entry(child_with_key(layer->parent, "folder", "LayerMetaData"), "CustomNickName",
                      name);
    }
}

void workspace_name_layers(workspace *project) {
    name_role(project, "MainRole", "Scan");
    name_role(project, "OverlayRole", "Overlay");
    name_role(project, "SegmentationRole", "Segmentation");
}

void workspace_name_labels(workspace *project, volume_file *labels) {
    g_autoptr(GPtrArray) rows = select_all(project, LAYERS "/" LABEL_TABLE "/folder");
    for (guint n = 0; n < rows->len; n++) {
        g_autofree char *index = value_at(rows->pdata[n], ENTRY("Index"));
        named_label named = {.name = value_at(rows->pdata[n], ENTRY("Label")),
                             .frame = EVERY_FRAME,
                             .label = g_ascii_strtoll(index, NULL, 10)};
        g_array_append_val(labels->names, named);
    }
}

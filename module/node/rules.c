#include "node/rules.h"

#include <slicefill.h>

static void clear_rule(void *data) {
    structure_rule *rule = data;
    g_strfreev(rule->names);
    g_strfreev(rule->types);
}

GArray *rules_new(void) {
    GArray *rules = g_array_new(FALSE, FALSE, sizeof(structure_rule));
    g_array_set_clear_func(rules, clear_rule);
    return rules;
}

const char *setting_method(settings_file *file, const char *otherwise) {
    g_autoptr(GPtrArray) methods = g_ptr_array_new();
    for (size_t n = 0; slicefill_method_name(n); n++)
        g_ptr_array_add(methods, (char *)slicefill_method_name(n));
    guint usual = 0;
    g_ptr_array_find(methods, otherwise, &usual);
    g_ptr_array_add(methods, NULL);
    return methods
        ->pdata[setting_choice(file, "method", (const char *const *)methods->pdata, (int)usual)];
}

void rules_read_one(GArray *rules, settings_file *file, const char *default_method) {
    static const char *const actions[] = {"fill", "join", "leave", NULL};
    structure_rule rule;
    rule.names = setting_list(file, "names", NULL);
    rule.types = setting_list(file, "types", NULL);
    rule.action = setting_choice(file, "action", actions, ACTION_FILL);
    rule.method = setting_method(file, default_method);
    rule.extends = setting_switch(file, "extend");
    g_array_append_val(rules, rule);
    section_end(file);
    if (!*rule.names && !*rule.types)
        section_complain(file, "needs names or types; names = * is every structure");
    if (rule.extends && rule.action == ACTION_LEAVE)
        section_complain(file, "cannot both leave and extend a structure");
}

static char *fold(const char *text) {
    g_autofree char *folded = g_utf8_casefold(text, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_ALL_COMPOSE);
}

static bool matches(char *const *patterns, const char *text) {
    g_autofree char *folded = fold(text);
    bool is_matched = !*patterns;
    for (; *patterns && !is_matched; patterns++) {
        g_autofree char *pattern = fold(*patterns);
        is_matched = g_pattern_match_simple(pattern, folded);
    }
    return is_matched;
}

const structure_rule *rules_find(const GArray *rules, const char *name, const char *type) {
    for (guint n = 0; n < rules->len; n++) {
        const structure_rule *rule = &g_array_index(rules, structure_rule, n);
        if (matches(rule->names, name) && matches(rule->types, type))
            return rule;
    }
    return NULL;
}

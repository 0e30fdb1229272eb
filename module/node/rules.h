/* What is done with a structure, by its name and type. */
#ifndef RULES_H
#define RULES_H

#include "node/settings_file.h"

typedef enum { ACTION_FILL, ACTION_JOIN, ACTION_LEAVE } rule_action;

typedef struct {
    GStrv names, types; /* patterns; an empty list matches everything */
    rule_action action;
    const char *method;
    bool extends;
} structure_rule;

/* An empty array of structure_rule. */
GArray *rules_new(void);

/* From the section that is being read. */
const char *setting_method(settings_file *file, const char *otherwise);
void rules_read_one(GArray *rules, settings_file *file, const char *default_method);

/* The first rule that matches; NULL if none does. */
const structure_rule *rules_find(const GArray *rules, const char *name, const char *type);

#endif

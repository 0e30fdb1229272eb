#include "ducts/report.h"

#include "base/volume.h"
#include "ducts/labels.h"
#include "ducts/tuning.h"

#include <jansson.h>
#include <stdlib.h>

static const struct {
    const char *name;
    double colour[3];
    const char *code, *what;
    double least_weight, most_weight; /* for the thinnest and the widest ducts */
} LABELS[SF_LABEL_END] = {
    [SF_LABEL_OPEN] = {"Open duct", .colour = {0.35, 0.78, 0.3}},
    [SF_LABEL_STONE] = {"Stone", {1, 0.85, 0.2}, "stone", "a stone blocks the duct", 0.75, 0.95},
    [SF_LABEL_INTERRUPTION] = {"Interruption",
                               {0.92, 0.2, 0.2},
                               "interruption",
                               "the real slices show no lumen here",
                               0.5,
                               0.75},
    [SF_LABEL_BRIDGE] = {"Bridge",
                         {0.78, 0.5, 0.9},
                         "bridge",
                         "a gap was bridged, where the scan shows too little to tell",
                         0,
                         0.25},
    [SF_LABEL_VEINS] = {"Veins", .colour = {0.35, 0.55, 1}}};

typedef struct {
    const sf_tree_results *results;
    json_t *findings, *branches;
    bool incomplete; /* Jansson ran out of memory */
} report;

static void append(report *self, json_t *array, json_t *value) {
    self->incomplete |= json_array_append_new(array, value) != 0;
}

static void merge(report *self, json_t *object, json_t *more) {
    self->incomplete |= json_object_update_new(object, more) != 0;
}

static double tenths(double value) {
    return round(value * 10) / 10;
}

/* From (u, v, slice) to (x, y, z). */
static void turn(const report *self, const double from[3], double to[3]) {
    const int axis = self->results->call->grid.axis;
    to[sf_u_axis(axis)] = from[0];
    to[sf_v_axis(axis)] = from[1];
    to[axis] = from[2];
}

/* The heaviest come first. `voxel` is on the denser grid, or NULL. */
static void add_finding(report *self, const char *code, const char *what, double weight,
                        const int *voxel, json_t *more) {
    json_t *finding = json_pack("{ss ss sf}", "code", code, "what", what, "weight", weight);
    if (voxel) {
        const int factor = self->results->call->options.factor;
        double at[3];
        turn(self, (double[3]){voxel[0], voxel[1], voxel[2]}, at);
        merge(self, finding,
              json_pack("{s[iii] si}", "at", (int)at[0], (int)at[1], (int)at[2], "slice",
                        (voxel[2] + (factor - 1) / 2) / factor));
    }
    merge(self, finding, more);
    size_t place = json_array_size(self->findings);
    while (place && json_real_value(json_object_get(json_array_get(self->findings, place - 1),
                                                    "weight")) < weight)
        place--;
    self->incomplete |= json_array_insert_new(self->findings, place, finding) != 0;
}

static double weight_of(double least, double most, float diameter) {
    return round(1000 * (least + (most - least) * diameter / (diameter + 6))) / 1000;
}

static json_t *size_of(const sf_obstruction *found) {
    if (found->label == SF_LABEL_STONE)
        return json_sprintf("%.1f mm, %.0f HU, duct %.1f mm wide", found->length, found->hounsfield,
                            found->diameter);
    return json_sprintf("%.1f mm long, beside a lumen %.1f mm wide", found->length,
                        found->diameter);
}

static void add_findings(report *self, const sf_tree *tree) {
    const sf_centreline *line = &tree->line;
    for (int i = 0; i < tree->obstruction_count; i++) {
        const sf_obstruction *found = &tree->obstructions[i];
        const int label = found->label;
        const bool is_passed = label == SF_LABEL_STONE && !found->is_complete;
        add_finding(
            self, LABELS[label].code, is_passed ? "a stone lies in the duct" : LABELS[label].what,
            weight_of(LABELS[label].least_weight, LABELS[label].most_weight, found->diameter),
            line->graph.nodes[found->node].at,
            json_pack("{so si si sf sf sf}", "size", size_of(found), "label", label, "branch",
                      line->points[found->point].branch, "length_mm", tenths(found->length),
                      "diameter_mm", tenths(found->diameter), "hu",
                      round((double)found->hounsfield)));
    }
    for (int i = 0; i < line->count && tree->is_ducts; i++) {
        if (!sf_tree_is_cut(tree, i))
            continue;
        const float diameter = sf_tree_diameter(tree, i);
        add_finding(self, "cut",
                    "the duct leaves the liver's outline or the scan, and was followed no further",
                    weight_of(0.25, 0.5, diameter), line->graph.nodes[line->points[i].node].at,
                    json_pack("{so si sf}", "size", json_sprintf("duct %.1f mm wide", diameter),
                              "branch", line->points[i].branch, "diameter_mm", tenths(diameter)));
    }
}

static void add_point(report *self, const sf_tree *tree, int point, json_t *points,
                      json_t *diameters) {
    double voxel[3], at[3];
    for (int axis = 0; axis < 3; axis++)
        voxel[axis] =
            round(100.0 * tree->line.points[point].at[axis] / tree->labels.spacing[axis]) / 100;
    turn(self, voxel, at);
    append(self, points, json_pack("[fff]", at[0], at[1], at[2]));
    append(self, diameters, json_real(tenths(sf_tree_diameter(tree, point))));
}

/* `first_id` is that of the tree's first branch. */
static void add_branch(report *self, const sf_tree *tree, int start, int first_id) {
    const sf_point *all = tree->line.points;
    json_t *points = json_array(), *diameters = json_array();
    const int fork = all[start].before;
    if (fork != SF_NO_POINT)
        add_point(self, tree, fork, points, diameters);
    double length = 0, least = INFINITY, most = 0, sum = 0, open = 0;
    bool is_cut = false;
    for (int i = start; i != SF_NO_POINT && all[i].branch == all[start].branch; i = all[i].after) {
        add_point(self, tree, i, points, diameters);
        length += all[i].before == SF_NO_POINT ? 0 : sf_distance(all[i].at, all[all[i].before].at);
        const double diameter = sf_tree_diameter(tree, i);
        least = fmin(least, diameter);
        most = fmax(most, diameter);
        sum += diameter * tree->open_mm[i];
        open += tree->open_mm[i];
        is_cut |= sf_tree_is_cut(tree, i);
    }
    append(self, self->branches,
           json_pack("{si ss so so so sf s{sf sf sf} sb}", "id", first_id + all[start].branch,
                     "tree", tree->is_ducts ? "ducts" : "vessels", "parent",
                     fork == SF_NO_POINT ? json_null() : json_integer(first_id + all[fork].branch),
                     "points", points, "diameters_mm", diameters, "length_mm", tenths(length),
                     "diameter_mm", "min", tenths(least), "mean", tenths(open ? sum / open : 0),
                     "max", tenths(most), "cut", is_cut));
}

static json_t *describe_labels(report *self) {
    const sf_tree_results *results = self->results;
    json_t *labels = json_array();
    for (int value = SF_LABEL_OPEN; value < SF_LABEL_VEINS + (results->tree_count > 1); value++) {
        const bool is_vessels = !results->trees->is_ducts;
        if (is_vessels && (value == SF_LABEL_STONE || value == SF_LABEL_INTERRUPTION))
            continue;
        const bool are_veins = is_vessels && value == SF_LABEL_OPEN;
        const double *colour = LABELS[are_veins ? SF_LABEL_VEINS : value].colour;
        append(self, labels,
               json_pack("{si ss s[fff] sf}", "value", value, "name",
                         are_veins ? "Vessels" : LABELS[value].name, "colour", colour[0], colour[1],
                         colour[2], "mm3", results->label_mm3[value]));
    }
    return labels;
}

char *sf_tree_report(const sf_tree_results *results) {
    report self = {results, json_array(), json_array(), false};
    const int *at = results->doubted_at;
    if (results->liver_doubt)
        add_finding(&self, "liver-doubtful", results->liver_doubt, 1,
                    at ? (int[3]){at[0], at[1], at[2] * results->call->options.factor} : NULL,
                    json_object());
    add_findings(&self, results->trees);
    for (const sf_tree *tree = results->trees; tree < results->trees + results->tree_count;
         tree++) {
        const int first_id = (int)json_array_size(self.branches);
        for (int i = 0, next = 0; i < tree->line.count; i++)
            if (tree->line.points[i].branch == next) {
                add_branch(&self, tree, i, first_id);
                next++;
            }
    }
    json_t *root =
        json_pack("{so s{sb sb} so so}", "labels", describe_labels(&self), "liver", "given",
                  results->call->options.mask != NULL, "doubtful", results->liver_doubt != NULL,
                  "findings", self.findings, "branches", self.branches);
    char *text = self.incomplete ? NULL : json_dumps(root, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(root);
    return text;
}

/* The record of a fill: an entry for each label, and the options (docs/record.md). */
#ifndef SF_RECORD_H
#define SF_RECORD_H

#include "record/grid.h"

#define SF_RECORD_VERSION 2
#define SF_REPORT_VERSION 1

/* Each holds objects by layer and label: the entries, and the structures that an option names. */
typedef enum { SF_ENTRIES, SF_JOINED, SF_EXCLUDED, SF_PAINTED_OVER, SF_TABLE_COUNT } sf_table;

struct slicefill_record {
    sf_voxel_grid grid; /* its size is 0 until it is known */
    int layer_count;    /* 0 without a layout, when structures stay where they were */
    bool is_renumbered;
    json_t *places; /* by name: a layer and a label, or null if the name is not unique */
    json_t *names;  /* by layer and label */
    json_t *tables[SF_TABLE_COUNT];
    json_t *options;   /* the others; empty if they are not known */
    json_t *unmatched; /* names */
    bool is_report;    /* it was read from one */
    char *text;
    int64_t *recalled;
    double intensity_range[2];
};

extern const char *const sf_table_keys[SF_TABLE_COUNT];

/* An empty record with the layout of `like`; NULL when memory runs out. */
slicefill_record *sf_record_like(const slicefill_record *like);

/* Borrowed; NULL if there is none. A layer is an object of its items. */
json_t *sf_table_layer(const json_t *table, int layer);
json_t *sf_table_get(const json_t *table, int layer, int64_t label);

void sf_table_remove(json_t *table, int layer, int64_t label);

/* Takes `item` over, also if it is NULL. False when memory runs out. */
bool sf_table_put(json_t *table, int layer, int64_t label, json_t *item);

/* Likewise, after giving the item its `frame`, `label` and `name`. */
bool sf_record_put(slicefill_record *record, sf_table table, int layer, int64_t label,
                   json_t *item);

/* The grid that an entry was made on. */
sf_voxel_grid sf_record_grid_of(const slicefill_record *record, const json_t *entry);

/* Makes `json` the record's text, and releases it. */
slicefill_status sf_record_hand_over(slicefill_record *record, json_t *json, const char **text,
                                     slicefill_error *error);

#endif

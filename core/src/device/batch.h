/* Gathers inputs into batches. Those of one size can be stacked. 2D inputs of many sizes are laid
 * side by side on a sheet, with gutters between them that are cleared before each layer that pads,
 * so that each sees the zeros that it would be padded with alone. */
#ifndef SF_BATCH_H
#define SF_BATCH_H

#include "base/arena.h"
#include "device/launch.h"

enum { SF_SHEET_WIDTH = 512 };

typedef struct {
    const void *data;
    size_t bytes;
} sf_source;

/* One input, and room for its output. */
typedef struct {
    sf_input_kind kind;
    sf_source sources[SF_MAX_SOURCES]; /* those that neighbouring requests share are sent once */
    sf_tensor input;                   /* only its sizes */
    sf_tensor output;
    size_t order; /* settles ties when sorting */
} sf_request;

/* What a graph needs of a sheet, in input pixels. */
typedef struct {
    int cell; /* that places and sizes are multiples of; 0 if the graph cannot run on a sheet */
    int gutter;
} sf_sheet_rule;

typedef struct {
    sf_source source;
    size_t offset; /* in the upload */
} sf_block;

typedef struct {
    sf_request *const *requests;
    const sf_placement *placements;
    int count;
    sf_card_tensor shape; /* only its count and size */
    int cell;             /* 0 for a stack */
    size_t owners_offset;
    sf_block *blocks;
    size_t block_count, upload_bytes;
} sf_batch;

/* False if memory runs out. */
bool sf_sheet_rule_find(const sf_graph *graph, sf_sheet_rule *rule);

/* Into the order in which they pack best. */
void sf_requests_sort(sf_request **requests, size_t count);

/* The first of the sorted requests, which are all of one kind, and as many more as fit within about
 * `most_pixels`. */
sf_batch sf_batch_create(sf_arena *arena, sf_sheet_rule rule, sf_request *const *requests,
                         size_t count, size_t most_pixels);

void sf_batch_write_upload(const sf_batch *batch, char *upload);

/* Hands each request its part of the network's output. False if any value is not finite. */
bool sf_batch_read_output(const sf_batch *batch, const sf_card_tensor *shape, const float *values);

#endif

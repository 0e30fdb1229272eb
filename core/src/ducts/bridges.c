#include "ducts/bridges.h"

#include "base/numeric.h"
#include "base/status.h"
#include "ducts/tuning.h"
#include "shapes/regions.h"

#include <limits.h>
#include <stdlib.h>

enum { IN_TREE = 1, GRADES_PER_LOGIT = 16, NEIGHBOURS = 26, NONE = -1 };
_Static_assert(IN_TREE + ((int)SF_BRIDGE_MOST_SHORTFALL + 1) * GRADES_PER_LOGIT <= UINT8_MAX,
               "a grade is a byte");

uint8_t sf_bridge_grade(float shortfall) {
    if (shortfall >= SF_BRIDGE_MOST_SHORTFALL)
        return 0;
    return shortfall < 0 ? IN_TREE : (uint8_t)(IN_TREE + 1 + shortfall * GRADES_PER_LOGIT);
}

/* A voxel that is not 0. Few are, so only these get memory. */
typedef struct {
    int row, u; /* rows are counted through all slices */
    int from;   /* the next node on the cheapest way to a piece */
    int source; /* the node of the tree where that way ends */
    float cost;
    uint8_t grade;
    bool waiting;
} node;

typedef struct {
    const sf_solid *solid;
    int width, height, rows;
    node *nodes;
    int count;
    int *row_starts;
    float lengths[2][2][2]; /* mm, by whether a step moves along the slices, v and u */
    bool built_any;
} trace_graph;

typedef struct {
    int a, b;
    float cost;
} edge;

static uint8_t *voxel_of(const trace_graph *self, int row, int u) {
    return self->solid->voxels + (size_t)row * (size_t)self->width + u;
}

static void list_nodes(trace_graph *self, sf_arena *arena) {
    self->nodes = SF_NEW(arena, node, (size_t)self->count);
    self->row_starts = SF_NEW(arena, int, (size_t)self->rows + 1);
    int count = self->row_starts[0] = 0;
    for (int row = 0; row < self->rows; self->row_starts[++row] = count) {
        uint8_t *voxels = voxel_of(self, row, 0);
        for (int u = 0; u < self->width; u++) {
            if (!voxels[u])
                continue;
            const bool in_tree = voxels[u] == IN_TREE;
            self->nodes[count] =
                (node){row, u, NONE, count, in_tree ? 0 : INFINITY, voxels[u], in_tree};
            voxels[u] = in_tree;
            count++;
        }
    }
}

/* The first node of a row that is at `u` or past it. */
static int first_from(const trace_graph *self, int row, int u) {
    int low = self->row_starts[row], high = self->row_starts[row + 1];
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (self->nodes[middle].u < u)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns how many there are. */
static int edges_of(const trace_graph *self, int index, edge edges[NEIGHBOURS]) {
    const node *own = &self->nodes[index];
    int count = 0;
    for (int dk = -1; dk <= 1; dk++)
        for (int dv = -1; dv <= 1; dv++) {
            const int v = own->row % self->height + dv, row = own->row + dk * self->height + dv;
            if (v < 0 || v >= self->height || row < 0 || row >= self->rows)
                continue;
            for (int i = first_from(self, row, own->u - 1);
                 i < self->row_starts[row + 1] && self->nodes[i].u <= own->u + 1; i++) {
                const node *other = &self->nodes[i];
                const float shortfall =
                    (float)(own->grade + other->grade - 2 * IN_TREE) / (2 * GRADES_PER_LOGIT);
                const float length = self->lengths[dk != 0][dv != 0][other->u != own->u];
                if (i != index)
                    edges[count++] = (edge){index, i, length * (shortfall + SF_BRIDGE_TOLL)};
            }
        }
    return count;
}

/* Finds each node's cheapest way to the tree, and joins the nodes of each piece in `pieces`. */
static void spread(const trace_graph *self, sf_arena *arena, int *pieces) {
    int *ring = SF_NEW(arena, int, (size_t)self->count);
    size_t next = 0, end = 0;
    for (int i = 0; i < self->count; i++)
        if (self->nodes[i].waiting)
            ring[end++] = i;
    while (next < end) {
        const int index = ring[next++ % (size_t)self->count];
        node *own = &self->nodes[index];
        own->waiting = false;
        edge edges[NEIGHBOURS];
        for (int i = edges_of(self, index, edges); i-- > 0;) {
            node *other = &self->nodes[edges[i].b];
            const float cost = own->cost + edges[i].cost;
            if (own->grade == IN_TREE && other->grade == IN_TREE)
                sf_sets_join(pieces, index, edges[i].b);
            /* A node further out than half of a bridge is nearer to its other end. */
            if (cost > SF_BRIDGE_MOST_COST / 2 ||
                !(cost < other->cost || (other->from == index && other->source != own->source)))
                continue;
            if (!other->waiting)
                ring[end++ % (size_t)self->count] = edges[i].b;
            *other = (node){other->row, other->u, index, own->source, cost, other->grade, true};
        }
    }
}

/* Where the ways to two pieces meet. Only counts them if `found` is NULL. */
static size_t find_meetings(const trace_graph *self, int *pieces, edge *found) {
    size_t count = 0;
    for (int index = 0; index < self->count; index++) {
        const node *own = &self->nodes[index];
        edge edges[NEIGHBOURS];
        for (int i = own->cost < INFINITY ? edges_of(self, index, edges) : 0; i-- > 0;) {
            const node *other = &self->nodes[edges[i].b];
            edges[i].cost += own->cost + other->cost;
            if (edges[i].b < index || edges[i].cost > SF_BRIDGE_MOST_COST ||
                sf_sets_root(pieces, own->source) == sf_sets_root(pieces, other->source))
                continue;
            if (found)
                found[count] = edges[i];
            count++;
        }
    }
    return count;
}

static int cheapest_first(const void *first, const void *second) {
    const edge *x = first, *y = second;
    const int by_cost = sf_compare_floats(&x->cost, &y->cost);
    return by_cost ? by_cost : x->a != y->a ? x->a - y->a : x->b - y->b;
}

static void pave(const trace_graph *self, int index) {
    for (; index != NONE; index = self->nodes[index].from)
        *voxel_of(self, self->nodes[index].row, self->nodes[index].u) = IN_TREE;
}

/* Kruskal's spanning forest, so that no bridge closes a loop. */
static slicefill_status build(void *shared, size_t only_task, sf_worker *worker) {
    (void)only_task;
    trace_graph *self = shared;
    sf_arena *arena = &worker->scratch;
    list_nodes(self, arena);
    int *pieces = sf_sets_create(arena, self->count);
    spread(self, arena, pieces);
    const size_t count = find_meetings(self, pieces, NULL);
    edge *meetings = SF_NEW(arena, edge, count);
    find_meetings(self, pieces, meetings);
    qsort(meetings, count, sizeof *meetings, cheapest_first);
    for (const edge *meeting = meetings; meeting < meetings + count; meeting++) {
        const int a = self->nodes[meeting->a].source, b = self->nodes[meeting->b].source;
        if (sf_sets_root(pieces, a) == sf_sets_root(pieces, b))
            continue;
        sf_sets_join(pieces, a, b);
        pave(self, meeting->a);
        pave(self, meeting->b);
        self->built_any = true;
    }
    return SLICEFILL_OK;
}

slicefill_status sf_bridges_build(sf_team team, const sf_solid *graded, bool *built_any,
                                  slicefill_error *error) {
    trace_graph self = {graded, sf_box_width(graded->box), .height = sf_box_height(graded->box)};
    self.rows = self.height * (graded->end - graded->first);
    size_t count = 0;
    for (size_t i = 0; i < (size_t)self.rows * (size_t)self.width; i++)
        count += graded->voxels[i] != 0;
    if (count > INT_MAX)
        return SF_NO_MEMORY(error);
    self.count = (int)count;
    const float *step = graded->spacing;
    for (int moves = 0; moves < 8; moves++)
        self.lengths[moves >> 2][moves >> 1 & 1][moves & 1] = hypotf(
            moves & 4 ? step[2] : 0, hypotf(moves & 2 ? step[1] : 0, moves & 1 ? step[0] : 0));
    if (count)
        SF_TRY(sf_parallel_for(team, 1, build, &self, error));
    *built_any = self.built_any;
    return SLICEFILL_OK;
}

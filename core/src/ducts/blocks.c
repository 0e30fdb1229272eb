#include "ducts/blocks.h"

#include "base/status.h"

/* A worker holds about 150 bytes for each voxel of its block, so this bounds their number. */
enum { MOST_VOXELS_AT_ONCE = 16 << 20 };

typedef struct {
    sf_denser *call;
    const sf_blocks *blocks;
    int counts[3];
} schedule;

static int divided_up(int a, int b) {
    return (a + b - 1) / b;
}

static sf_extent seen_around(const sf_blocks *blocks, sf_extent kept) {
    sf_extent seen;
    for (int axis = 0; axis < 3; axis++) {
        const int first = blocks->whole.low[axis], end = blocks->whole.high[axis];
        const int low = sf_max(kept.low[axis] - blocks->margin[axis], first);
        const int high = sf_min(kept.high[axis] + blocks->margin[axis], end);
        const int side = divided_up(high - low, blocks->multiple[axis]) * blocks->multiple[axis];
        seen.low[axis] = sf_max(sf_min((low + high - side) / 2, end - side), first);
        seen.high[axis] = seen.low[axis] + side;
    }
    return seen;
}

static slicefill_status predict(const schedule *self, const sf_seen_block *block) {
    const sf_blocks *blocks = self->blocks;
    sf_worker *worker = block->worker;
    const sf_extent *seen = &block->seen;
    const sf_tensor input = {
        sf_extent_side(seen, 2), sf_extent_side(seen, 1), sf_extent_side(seen, 0), blocks->inputs,
        SF_NEW(&worker->scratch, float, sf_extent_voxels(seen) * (size_t)blocks->inputs)};
    blocks->fill(block, input.values, blocks->shared);
    sf_tensor output;
    SF_TRY(sf_network_run(self->call->networks[blocks->part], worker->index, &input, &output,
                          &worker->error));
    SF_TRY(sf_denser_check_output(blocks->part, &input, input.depth, &output, &worker->error));
    blocks->take(block, output.values, blocks->shared);
    return SLICEFILL_OK;
}

static slicefill_status run_block(void *shared, size_t task, sf_worker *worker) {
    const schedule *self = shared;
    const sf_blocks *blocks = self->blocks;
    sf_seen_block block = {.view = (int)(task % (size_t)blocks->views), .worker = worker};
    task /= (size_t)blocks->views;
    for (int axis = 0; axis < 3; axis++) {
        const int count = self->counts[axis];
        const int64_t place = (int64_t)(task % (size_t)count);
        const int side = sf_extent_side(&blocks->whole, axis);
        block.kept.low[axis] = blocks->whole.low[axis] + (int)(side * place / count);
        block.kept.high[axis] = blocks->whole.low[axis] + (int)(side * (place + 1) / count);
        task /= (size_t)count;
    }
    block.seen = seen_around(blocks, block.kept);
    SF_TRY(predict(self, &block));
    return sf_progress_add(&self->call->progress, 1, worker->index == 0, &worker->error);
}

slicefill_status sf_blocks_run(sf_denser *call, const sf_blocks *blocks, slicefill_error *error) {
    schedule self = {call, blocks, {0}};
    size_t tasks = (size_t)blocks->views;
    int voxels = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int side = sf_extent_side(&blocks->whole, axis), largest = blocks->largest[axis];
        self.counts[axis] =
            side <= largest ? 1 : divided_up(side, largest - 2 * blocks->margin[axis]);
        tasks *= (size_t)self.counts[axis];
        voxels *= sf_min(side, largest);
    }
    sf_team team = call->team;
    team.count = sf_clamp(MOST_VOXELS_AT_ONCE / voxels, 1, team.count);
    SF_TRY(sf_progress_stage(&call->progress, blocks->ends_at, (double)tasks, error));
    const slicefill_status status = sf_parallel_for(team, tasks, run_block, &self, error);
    sf_network_trim(call->networks[blocks->part]);
    call->summary.backend = sf_network_backend(call->networks[blocks->part]);
    return status;
}

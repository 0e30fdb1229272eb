#include "device/runner.h"

#include "base/status.h"
#include "device/schedule.h"
#include "network/backend.h"

/* Once memory has run short, all workers share one lane. */
static sf_lane *take_lane(sf_runner *runner, int worker) {
    sf_lane *lane = sf_lane_take_any(runner->lanes, worker % SF_LANES);
    if (runner->most_pixels < SF_BATCH_PIXELS) {
        sf_lane_leave(lane);
        sf_lane_take(lane = runner->lanes);
    }
    return lane;
}

static void shrink(sf_runner *runner, const sf_batch *failed) {
    const size_t half = sf_card_pixels(&failed->shape) / 2;
    size_t most = runner->most_pixels;
    while (!atomic_compare_exchange_weak(&runner->most_pixels, &most,
                                         half < most / 2 ? half : most / 2))
        continue;
    sf_lanes_release_memory(runner->lanes);
}

slicefill_status sf_runner_run(sf_runner *runner, sf_card_model *model, sf_network *network,
                               sf_worker *worker, sf_request **requests, size_t count,
                               slicefill_error *error) {
    sf_arena *arena = &worker->scratch;
    for (size_t i = 0; i < count; i++) {
        sf_tensor *output = &requests[i]->output;
        if (output->values)
            continue;
        SF_TRY(sf_network_output_size(network, worker->index, &requests[i]->input, output, error));
        output->values = SF_NEW(arena, float, sf_tensor_pixels(output) * (size_t)output->channels);
    }
    sf_requests_sort(requests, count);
    const sf_arena_mark mark = arena->top;
    bool shrunk = false;
    for (size_t done = 0; done < count; arena->top = mark) {
        const size_t most = runner->most_pixels;
        const sf_batch batch =
            sf_batch_create(arena, model->rule, requests + done, count - done, most);
        sf_lane *lane = take_lane(runner, worker->index);
        const slicefill_status status = sf_batch_run(model, lane, &batch, error);
        sf_lane_leave(lane);
        if (status == SLICEFILL_OK)
            done += (size_t)batch.count;
        else if (status != SLICEFILL_NO_MEMORY || (shrunk && most < SF_SHEET_WIDTH))
            return status;
        else
            shrink(runner, &batch);
        shrunk = status != SLICEFILL_OK;
    }
    return SLICEFILL_OK;
}

double sf_tensor_deviation(const sf_tensor *found, const sf_tensor *expected) {
    const size_t count = sf_tensor_pixels(expected) * (size_t)expected->channels;
    double difference = 0, size = 1e-4 * (double)count; /* the floor serves outputs near zero */
    for (size_t i = 0; i < count; i++) {
        const double wanted = expected->values[i], off = found->values[i] - wanted;
        difference += off * off;
        size += wanted * wanted;
    }
    return sqrt(difference / size);
}

slicefill_status sf_check_answer(sf_card_model *model, const sf_tensor *found,
                                 const sf_tensor *expected, slicefill_error *error) {
    /* The CPU may round to 8 bits, which by itself deviates by 0.01, and now and then by 0.04. */
    const double most = 0.1, deviation = sf_tensor_deviation(found, expected);
    if (!(deviation <= most))
        return SF_FAIL(error, SLICEFILL_FAILED, "its answer is %.0f%% off the CPU's",
                       100 * deviation);
    model->trusted = true;
    return SLICEFILL_OK;
}

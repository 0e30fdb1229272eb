#include "device/operations.h"

#include "base/status.h"
#include "device/kernels/norms.h"
#include "device/kernels/softmax.h"
#include "device/parameters.h"

slicefill_status sf_operation_plan(const sf_lane *lane, const sf_launch *layer, sf_conv_plan **plan,
                                   size_t *workspace_bytes, slicefill_error *error) {
    const sf_card_tensor *output = &layer->output;
    *workspace_bytes = 0;
    if (layer->layer.op == SF_OP_ATTENTION) {
        const size_t row =
            (size_t)sf_groups_for(sf_plane_pixels(output)) * sizeof(sf_channel_group);
        *workspace_bytes = (size_t)sf_score_rows(layer) * row;
    } else if (layer->layer.op == SF_OP_NORM) {
        const size_t sums =
            (size_t)sf_card_planes(output) * sf_norm_runs(layer) * output->groups * SF_GROUP;
        *workspace_bytes =
            (size_t)sf_norm_sets(layer) * sizeof(sf_moments) + sums * sizeof(sf_sums);
    } else if (layer->layer.op == SF_OP_CONV) {
        const sf_launch folded = sf_folded(layer);
        return lane->driver->plan_create(lane->stream, &folded, plan, workspace_bytes, error);
    }
    return SLICEFILL_OK;
}

static slicefill_status start_kernel(const sf_lane *lane, sf_kernel kernel, sf_launch launch,
                                     slicefill_error *error) {
    launch.kernel = kernel;
    return lane->driver->launch(lane->stream, &launch, error);
}

/* A plane's pixels as the rows of matrices, which start `step` channels apart from `first` on. */
static sf_matrices pixel_rows(const sf_card_tensor *tensor, int plane, int first, int step) {
    return (sf_matrices){(sf_half *)sf_groups_at(tensor, 0, plane, 0, 0) + first,
                         tensor->groups * SF_GROUP, (size_t)step};
}

static slicefill_status start_conv(const sf_lane *lane, sf_conv_plan *plan, const sf_launch *conv,
                                   slicefill_error *error) {
    const sf_launch folded = sf_folded(conv);
    bool fused = false;
    SF_TRY(lane->driver->convolve(lane->stream, plan, &folded, &fused, error));
    if (fused && !conv->owners)
        return SLICEFILL_OK;
    return start_kernel(lane, fused ? SF_KERNEL_GUTTERS : SF_KERNEL_LAYER, *conv, error);
}

/* One plane at a time, so that its scores stay in the card's cache. */
static slicefill_status start_attention(const sf_lane *lane, const sf_launch *attention,
                                        slicefill_error *error) {
    const sf_card_tensor *input = attention->inputs, *output = &attention->output;
    const int heads = attention->layer.groups, width = output->channels / heads;
    const int tokens = sf_plane_pixels(output), row = sf_groups_for(tokens) * SF_GROUP;
    const sf_matrices scores = {attention->workspace, row, (size_t)tokens * (size_t)row};
    for (int plane = 0; plane < sf_card_planes(output); plane++) {
        const sf_matrices queries = pixel_rows(input, plane, 0, width),
                          keys = pixel_rows(input, plane, output->channels, width),
                          values = pixel_rows(input, plane, 2 * output->channels, width),
                          mixed = pixel_rows(output, plane, 0, width);
        const sf_product compare = {heads,
                                    tokens,
                                    tokens,
                                    width,
                                    queries,
                                    keys,
                                    scores,
                                    .right_is_turned = true,
                                    .scale = 1 / sqrtf((float)width)};
        const sf_product mix = {heads,  tokens, width, tokens,
                                scores, values, mixed, .scale = 1 / SF_SOFTMAX_TOTAL};
        SF_TRY(lane->driver->multiply(lane->stream, &compare, error));
        SF_TRY(start_kernel(lane, SF_KERNEL_SOFTMAX, *attention, error));
        SF_TRY(lane->driver->multiply(lane->stream, &mix, error));
    }
    if (!attention->addend && !attention->layer.relu && output->channels % SF_GROUP == 0)
        return SLICEFILL_OK;
    return start_kernel(lane, SF_KERNEL_LAYER, *attention, error);
}

slicefill_status sf_operation_start(const sf_lane *lane, sf_conv_plan *plan, const sf_launch *layer,
                                    slicefill_error *error) {
    switch (layer->layer.op) {
    case SF_OP_CONV:
        return start_conv(lane, plan, layer, error);
    case SF_OP_ATTENTION:
        return start_attention(lane, layer, error);
    case SF_OP_LOCAL_SEPARABLE:
        return start_kernel(lane, SF_KERNEL_SEPARABLE, *layer, error);
    case SF_OP_NORM:
        if (layer->layer.over == SF_OVER_GROUP)
            SF_TRY(start_kernel(lane, SF_KERNEL_SUMS, *layer, error));
        if (layer->layer.over != SF_OVER_NOTHING)
            SF_TRY(start_kernel(lane, SF_KERNEL_MOMENTS, *layer, error));
        break;
    default:
        break;
    }
    return start_kernel(lane, SF_KERNEL_LAYER, *layer, error);
}

/* A norm's workspace holds the moments of each set of values, then a group norm's partial sums. */
#ifndef SF_KERNELS_NORMS_H
#define SF_KERNELS_NORMS_H

#include "device/kernels/values.h"
#include "network/elements.h"

enum { SF_RUN_PIXELS = 64 };

typedef struct {
    float values, squares;
} sf_sums;

typedef struct {
    float mean, factor;
} sf_moments;

SF_EITHER int sf_norm_sets(const sf_launch *launch) {
    return launch->layer.over == SF_OVER_PIXEL ? (int)sf_card_pixels(&launch->output)
           : launch->layer.over == SF_OVER_GROUP
               ? sf_card_planes(&launch->output) * launch->layer.groups
               : 0;
}

/* Of pixels, in one plane. */
SF_EITHER int sf_norm_runs(const sf_launch *launch) {
    return launch->layer.over == SF_OVER_GROUP
               ? (sf_plane_pixels(&launch->output) + SF_RUN_PIXELS - 1) / SF_RUN_PIXELS
               : 0;
}

/* [plane][run][padded channel] */
SF_SHARED sf_sums *sf_run_sums(const sf_launch *launch) {
    return (sf_sums *)((sf_moments *)launch->workspace + sf_norm_sets(launch));
}

SF_SHARED void sf_sums_add(sf_sums *sums, float values, float squares) {
    sums->values += values;
    sums->squares += squares;
}

SF_SHARED void sf_sums_element(const sf_launch *launch, int element) {
    const sf_card_tensor *input = launch->inputs;
    const int runs = sf_norm_runs(launch), pixels = sf_plane_pixels(input);
    const int run = element / input->groups, first = run % runs * SF_RUN_PIXELS;
    const sf_channel_group *from =
        sf_groups_at(input, 0, run / runs, 0, 0) + element % input->groups;
    sf_sums sums[SF_GROUP] = {{0, 0}};
    for (int pixel = first; pixel < first + SF_RUN_PIXELS && pixel < pixels; pixel++) {
        float values[SF_GROUP] = {0};
        sf_add_group(values, &from[pixel * input->groups]);
        SF_UNROLLED
        for (int i = 0; i < SF_GROUP; i++)
            sf_sums_add(&sums[i], values[i], values[i] * values[i]);
    }
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++)
        sf_run_sums(launch)[element * SF_GROUP + i] = sums[i];
}

/* One member's share of a set. A pixel's padding is zeros, which add nothing. */
SF_SHARED sf_sums sf_sums_of_set(const sf_launch *launch, int set, int member) {
    const sf_card_tensor *input = launch->inputs;
    sf_sums sums = {0, 0};
    if (launch->layer.over == SF_OVER_PIXEL) {
        for (int group = member; group < input->groups; group += SF_TEAM) {
            float values[SF_GROUP] = {0};
            sf_add_group(values, &input->values[set * input->groups + group]);
            SF_UNROLLED
            for (int i = 0; i < SF_GROUP; i++)
                sf_sums_add(&sums, values[i], values[i] * values[i]);
        }
        return sums;
    }
    const int sets = launch->layer.groups, width = input->channels / sets;
    const int runs = sf_norm_runs(launch), step = input->groups * SF_GROUP;
    const sf_sums *first = sf_run_sums(launch) + set / sets * runs * step + set % sets * width;
    for (int i = member; i < runs * width; i += SF_TEAM) {
        const int run = sf_quotient(i, width);
        const sf_sums part = first[run * step + i - run * width];
        sf_sums_add(&sums, part.values, part.squares);
    }
    return sums;
}

/* A team for each set. Floats resolve any variance that halves can hold, so one pass is enough. */
SF_SHARED void sf_moments_step(const sf_launch *launch, sf_thread self) {
    const int set = self.block * SF_TEAMS + self.thread / SF_TEAM, member = self.thread % SF_TEAM;
    sf_sums *team = (sf_sums *)self.shared + self.thread - member;
    if (set >= sf_norm_sets(launch))
        return;
    if (self.phase == 0) {
        team[member] = sf_sums_of_set(launch, set, member);
    } else if (member == 0) {
        sf_sums all = {0, 0};
        for (int i = 0; i < SF_TEAM; i++)
            sf_sums_add(&all, team[i].values, team[i].squares);
        const float share = (float)sf_norm_sets(launch) /
                            ((float)sf_card_pixels(launch->inputs) * (float)launch->layer.channels);
        const float mean = share * all.values, variance = share * all.squares - mean * mean;
        const sf_moments moments = {mean,
                                    sf_norm_factor(sf_maxf(variance, 0), launch->layer.epsilon)};
        ((sf_moments *)launch->workspace)[set] = moments;
    }
}

SF_SHARED void sf_norm_group(const sf_launch *launch, int plane, int pixel, int group,
                             float values[SF_GROUP]) {
    const sf_layer *layer = &launch->layer;
    const sf_moments *found = (const sf_moments *)launch->workspace;
    const sf_channel_group weights = launch->weights[group];
    const int width =
        layer->over == SF_OVER_GROUP ? sf_quotient(layer->channels, layer->groups) : 1;
    sf_add_group(values, &launch->inputs[0].values[pixel * launch->output.groups + group]);
    SF_UNROLLED
    for (int i = 0; i < SF_GROUP; i++) {
        const int channel = group * SF_GROUP + i;
        sf_moments moments = {0, 1};
        if (layer->over == SF_OVER_PIXEL)
            moments = found[pixel];
        else if (layer->over == SF_OVER_GROUP && channel < layer->channels)
            moments = found[plane * layer->groups + sf_quotient(channel, width)];
        values[i] = (values[i] - moments.mean) * moments.factor * sf_from_half(weights.halves[i]);
    }
    sf_add_group(values, &launch->bias[group]);
}

#endif

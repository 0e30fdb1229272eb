/* Attention's workspace holds one plane's scores, as [head][query][group of keys]. */
#ifndef SF_KERNELS_SOFTMAX_H
#define SF_KERNELS_SOFTMAX_H

#include "device/kernels/values.h"
#include "network/elements.h"

/* What a row's weights add up to. At 1, those among thousands of keys would be subnormal. */
#define SF_SOFTMAX_TOTAL 1024.0f

enum { SF_SOFTMAX_PHASES = 3 };

SF_EITHER int sf_score_rows(const sf_launch *launch) {
    return launch->layer.groups * sf_plane_pixels(&launch->output);
}

/* A team for each row finds its highest score, then the sum of the powers, then the weights. */
SF_SHARED void sf_softmax_step(const sf_launch *launch, sf_thread self) {
    const int row = self.block * SF_TEAMS + self.thread / SF_TEAM, member = self.thread % SF_TEAM;
    const int keys = sf_plane_pixels(&launch->output), groups = sf_groups_for(keys);
    if (row >= sf_score_rows(launch))
        return;
    sf_channel_group *scores = (sf_channel_group *)launch->workspace + (size_t)row * groups;
    float *highests = (float *)self.shared + self.thread - member, *sums = highests + SF_BLOCK;
    float highest = -INFINITY, sum = 0;
    for (int i = 0; self.phase > 0 && i < SF_TEAM; i++)
        highest = sf_maxf(highest, highests[i]);
    for (int i = 0; self.phase > 1 && i < SF_TEAM; i++)
        sum += sums[i];
    const float factor = self.phase > 1 ? SF_SOFTMAX_TOTAL / sum : 0;
    for (int group = member; group < groups; group += SF_TEAM) {
        const int count = keys - group * SF_GROUP;
        float values[SF_GROUP] = {0};
        sf_add_group(values, &scores[group]);
        SF_UNROLLED
        for (int i = 0; i < SF_GROUP; i++) {
            if (self.phase == 0 && i < count)
                highest = sf_maxf(highest, values[i]);
            else if (self.phase == 1 && i < count)
                sum += sf_exp(values[i] - highest);
            else if (self.phase == 2)
                values[i] = factor * sf_exp(values[i] - highest);
        }
        if (self.phase == 2)
            sf_store_group(&scores[group], values, count);
    }
    if (self.phase == 0)
        highests[member] = highest;
    else if (self.phase == 1)
        sums[member] = sum;
}

#endif

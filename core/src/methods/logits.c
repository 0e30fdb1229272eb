#include "methods/logits.h"

enum { LANES = 16 };

static inline void add_score(float score, float *wrong, float *sizes) {
    const float chance = sf_chance_of_error(score);
    *wrong += chance;
    *sizes += score < 0 ? 2 - chance : chance;
}

SF_VECTORISED(void, sf_doubt_count, (sf_doubt * doubt, sf_field scores, sf_box box),
              (doubt, scores, box)) {
    const int width = sf_box_width(box);
    double wrong[LANES] = {0}, sizes[LANES] = {0};
    for (int v = box.v0; v < box.v1; v++) {
        const float *row = scores.values + sf_box_index(scores.box, box.u0, v);
        float row_wrong[LANES] = {0}, row_sizes[LANES] = {0};
        int u = 0;
        for (; u + LANES <= width; u += LANES)
            SF_EACH_LANE (lane, LANES)
                add_score(row[u + lane], &row_wrong[lane], &row_sizes[lane]);
        for (int lane = 0; lane < width - u; lane++)
            add_score(row[u + lane], &row_wrong[lane], &row_sizes[lane]);
        SF_EACH_LANE (lane, LANES) {
            wrong[lane] += row_wrong[lane];
            sizes[lane] += row_sizes[lane];
        }
    }
    for (int lane = 0; lane < LANES; lane++) {
        doubt->wrong += wrong[lane];
        doubt->sizes += sizes[lane];
    }
}

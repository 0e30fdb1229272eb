#include "methods/logits.h"

void sf_doubt_count(sf_doubt *doubt, sf_field scores, sf_box box) {
    for (int v = box.v0; v < box.v1; v++) {
        const float *row = scores.values + sf_box_index(scores.box, box.u0, v);
        float wrong = 0, sizes = 0;
        for (int u = 0; u < sf_box_width(box); u++) {
            const float chance = sf_chance_of_error(row[u]);
            wrong += chance;
            sizes += row[u] < 0 ? 2 - chance : chance;
        }
        doubt->wrong += wrong;
        doubt->sizes += sizes;
    }
}

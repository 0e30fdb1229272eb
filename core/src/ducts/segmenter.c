#include "ducts/segmenter.h"

#include "ducts/interpolate.h"

void sf_segmenter_describe(float share, const double spacing[3], size_t pixels, float *input) {
    for (size_t i = 0; i < pixels; i++)
        input[i * SF_SEGMENTER_CHANNELS + SF_IS_GENERATED] = share > 0 ? 1 : 0;
    sf_describe_gap(share > 0 ? share : 0.5f, spacing, pixels, input + SF_IS_GENERATED + 1,
                    SF_SEGMENTER_CHANNELS);
}

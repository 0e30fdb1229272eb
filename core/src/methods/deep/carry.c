/* Works on small blocks, which stay in the first-level cache. Their rows are rounded up to whole
 * vectors; what that adds stays within the border. */
#include "methods/deep/carry.h"

#include "base/numeric.h"

/* With 8 vectors to a row, votes and weights would lie 4096 bytes apart, which stalls loads. */
enum { ROWS = SF_CARRY_ROWS, LANES = 16, WIDEST = 7 * LANES, REACH = SF_CARRY_PATCH / 2 };

typedef struct {
    _Alignas(64) float votes[ROWS][WIDEST], weights[ROWS][WIDEST];
    float columns[ROWS][WIDEST + LANES]; /* one candidate's misfits, blurred along them */
} ballot;

/* The pointers are at the block's first pixel, moved by the candidate's step if on a drawn slice.
 */
static SF_VECTORISED(void, vote,
                     (const float *restrict hidden, const float *restrict drawn,
                      const float *restrict values, ptrdiff_t width, int count, float nearness,
                      ballot *restrict box),
                     (hidden, drawn, values, width, count, nearness, box)) {
    float(*columns)[WIDEST + LANES] = box->columns;
    for (int u = 0; u < count + 2 * REACH; u += LANES)
        SF_EACH_LANE (lane, LANES) {
            float squares[ROWS + 2 * REACH];
            for (int v = 0; v < ROWS + 2 * REACH; v++) {
                const ptrdiff_t at = (v - REACH) * width + u + lane - REACH;
                squares[v] = sf_carry_difference(hidden[at], drawn[at]);
            }
            for (int v = 0; v < ROWS; v++)
                columns[v][u + lane] = sf_carry_blur(squares + v + REACH, 1);
        }
    for (int v = 0; v < ROWS; v++, values += width)
        for (int u = 0; u < count; u += LANES)
            SF_EACH_LANE (lane, LANES)
                sf_carry_vote(sf_carry_blur(&columns[v][u + lane + REACH], 1), nearness,
                              values[u + lane], &box->votes[v][u + lane],
                              &box->weights[v][u + lane]);
}

static SF_VECTORISED(void, count_votes,
                     (const ballot boxes[2], float *const carried[3], ptrdiff_t start,
                      ptrdiff_t width, int count),
                     (boxes, carried, start, width, count)) {
    for (int v = 0; v < ROWS; v++, start += width)
        for (int u = 0; u < count; u += ROWS)
            SF_EACH_LANE (lane, ROWS) {
                const int i = u + lane;
                const float low = boxes[0].votes[v][i], low_weight = boxes[0].weights[v][i];
                const float high = boxes[1].votes[v][i], high_weight = boxes[1].weights[v][i];
                carried[0][start + i] = low / low_weight;
                carried[1][start + i] = high / high_weight;
                carried[2][start + i] = (low + high) / (low_weight + high_weight);
            }
}

SF_VECTORISED(void, sf_carry_values,
              (const float *restrict contour, size_t count, float *restrict values),
              (contour, count, values)) {
    for (size_t i = 0; i < count; i++)
        values[i] = sf_carry_value(contour[i]);
}

void sf_carry(const sf_carry_planes *planes, int width, int height) {
    sf_carry_step steps[SF_CARRY_CANDIDATES];
    int voters = 0;
    for (int i = 0; i < SF_CARRY_CANDIDATES; i++)
        voters += (steps[voters] = sf_carry_step_at(i)).nearness > 0;
    for (int v = SF_CARRY_BORDER; v < height - SF_CARRY_BORDER; v += ROWS)
        for (int u = SF_CARRY_BORDER; u < width - SF_CARRY_BORDER; u += WIDEST) {
            const int count = sf_min(WIDEST, width - SF_CARRY_BORDER - u);
            const ptrdiff_t start = (ptrdiff_t)v * width + u;
            ballot boxes[2] = {0};
            for (int side = 0; side < 2; side++)
                for (const sf_carry_step *step = steps; step < steps + voters; step++) {
                    const ptrdiff_t from = start + (ptrdiff_t)step->dv * width + step->du;
                    vote(planes->hidden + start, planes->images[side] + from,
                         planes->values[side] + from, width, count, step->nearness, &boxes[side]);
                }
            count_votes(boxes, planes->carried, start, width, count);
        }
}

sf_carry_planes sf_carry_contours(sf_arena *arena, float *const images[2], float *const contours[2],
                                  const float *hidden, int width, int height) {
    const size_t count = (size_t)width * (size_t)height;
    sf_carry_planes planes = {{images[0], images[1]}, .hidden = hidden};
    for (int side = 0; side < 2; side++) {
        float *values = SF_NEW(arena, float, count);
        sf_carry_values(contours[side], count, values);
        planes.values[side] = values;
    }
    for (int i = 0; i < 3; i++)
        planes.carried[i] = SF_NEW(arena, float, count);
    sf_carry(&planes, width, height);
    return planes;
}

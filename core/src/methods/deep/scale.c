#include "methods/deep/scale.h"

#include "shapes/distance.h"

enum { USUAL_SIZE = 384, LANES = 16 };

/* Means over the signed distances of a gap's two contours. */
typedef struct {
    float movement; /* of the outline, over the pixels that it passes */
    float depth;    /* over the pixels inside */
} survey;

enum { MOVEMENTS, PASSED, DEPTHS, INSIDE, SUMS };

static inline void add_pixel(float low, float high, int lane, float sums[][LANES]) {
    sums[MOVEMENTS][lane] += low * high < 0 ? fabsf(low - high) : 0;
    sums[PASSED][lane] += low * high < 0 ? 1 : 0;
    sums[DEPTHS][lane] -= sf_minf(low, 0) + sf_minf(high, 0);
    sums[INSIDE][lane] += (low < 0 ? 1.f : 0) + (high < 0 ? 1.f : 0);
}

static SF_VECTORISED(survey, survey_of, (const float *low, const float *high, size_t count),
                     (low, high, count)) {
    float sums[SUMS][LANES] = {{0}};
    size_t done = 0;
    for (; done + LANES <= count; done += LANES)
        SF_EACH_LANE (lane, LANES)
            add_pixel(low[done + lane], high[done + lane], lane, sums);
    for (; done < count; done++)
        add_pixel(low[done], high[done], 0, sums);
    for (int i = 0; i < SUMS; i++)
        for (int lane = 1; lane < LANES; lane++)
            sums[i][0] += sums[i][lane];
    return (survey){sums[MOVEMENTS][0] / (sums[PASSED][0] + 1),
                    sums[DEPTHS][0] / (sums[INSIDE][0] + 1)};
}

/* Whether the pixel is in a spur, slit, dot or pinhole under five pixels wide. */
static bool is_fine_detail(sf_field map, int u, int v) {
    const int reach = 3;
    const float own = map.values[sf_box_index(map.box, u, v)], thick = 2.9f;
    const sf_box around = sf_box_grow((sf_box){u, v, u + 1, v + 1}, reach, reach);
    const sf_box seen = sf_box_intersection(around, map.box);
    if (own > 0 && sf_box_area(seen) < sf_box_area(around))
        return false;
    for (int y = seen.v0; y < seen.v1; y++)
        for (int x = seen.u0; x < seen.u1; x++)
            if (copysignf(1, own) * map.values[sf_box_index(map.box, x, y)] > thick)
                return false;
    return true;
}

static bool has_fine_detail(sf_field map) {
    const float *value = map.values, outermost = 1.2f; /* pixels beside the outline lie within */
    for (int v = map.box.v0; v < map.box.v1; v++)
        for (int u = map.box.u0; u < map.box.u1; u++, value++)
            if (fabsf(*value) < outermost && is_fine_detail(map, u, v))
                return true;
    return false;
}

/* Half the resolution then does as well, in a third of the time. Detail that only one of the two
 * contours has seldom reaches the slices between them. */
static bool are_thick_and_smooth(const sf_field maps[2], survey found) {
    const float least_mean_depth = 7.5f; /* pixels; that of a disc 45 wide */
    return found.depth > least_mean_depth &&
           !(has_fine_detail(maps[0]) && has_fine_detail(maps[1]));
}

/* Coarse where the outline moves far, so that the network sees both of its positions at once and
 * fine detail is lost anyway, and where there is none; but never so coarse that the structure gets
 * thin. */
float sf_window_scale(const sf_job *job, sf_box box) {
    const float pixels_moved = 9, pixels_deep = 5, coarsest = 16;
    const sf_arena_mark mark = job->scratch->top;
    const sf_mask masks[2] = {job->low.mask, job->high.mask};
    sf_field maps[2];
    for (int i = 0; i < 2; i++)
        maps[i] = sf_signed_distance(
            job->scratch,
            sf_mask_crop(job->scratch, masks[i], sf_box_intersection(masks[i].box, box)), box,
            job->pixel);
    const float depth = sf_maxf(sf_field_depth(maps[0]), sf_field_depth(maps[1]));
    const survey found = survey_of(maps[0].values, maps[1].values, sf_box_area(box));
    const float size = sqrtf((float)sf_box_area(box) * job->pixel[0] * job->pixel[1]);
    float wanted = roundf(sf_maxf(found.movement / pixels_moved, size / USUAL_SIZE));
    if (wanted < 2 && are_thick_and_smooth(maps, found))
        wanted = 2;
    job->scratch->top = mark;
    return sf_clampf(sf_minf(wanted, floorf(depth / pixels_deep)), 1, coarsest);
}

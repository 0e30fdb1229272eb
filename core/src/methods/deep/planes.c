#include "methods/deep/planes.h"

#include "methods/deep/carry.h"
#include "shapes/distance.h"

#include <string.h>

sf_window sf_window_grow(sf_window window, int pixels) {
    window.box = sf_box_grow(window.box, pixels * window.step[0], pixels * window.step[1]);
    window.width += 2 * pixels;
    window.height += 2 * pixels;
    return window;
}

SF_VECTORISED(float *, sf_window_reduce,
              (sf_arena * arena, sf_field field, const sf_window *window, float gain),
              (arena, field, window, gain)) {
    const int step_u = window->step[0], step_v = window->step[1];
    if (step_u == 1 && step_v == 1 && gain == 1 &&
        !memcmp(&field.box, &window->box, sizeof field.box))
        return field.values;
    float *plane = SF_ZEROED(arena, float, sf_window_pixels(window));
    gain /= (float)(step_u * step_v);
    for (int v = 0; v < window->height * step_v; v++) {
        const float *from =
            field.values + sf_box_index(field.box, window->box.u0, window->box.v0 + v);
        float *to = plane + (size_t)(v / step_v) * (size_t)window->width;
        for (int u = 0; step_u == 1 && u < window->width; u++)
            to[u] += gain * from[u];
        for (int u = 0; step_u == 2 && u < window->width; u++)
            to[u] = to[u] + gain * from[2 * u] + gain * from[2 * u + 1];
        for (int i = 0; step_u > 2 && i < step_u; i++)
            for (int u = 0; u < window->width; u++)
                to[u] += gain * from[u * step_u + i];
    }
    return plane;
}

SF_VECTORISED(void, sf_squash,
              (const float *distances, size_t count, float farthest, float *squashed),
              (distances, count, farthest, squashed)) {
    for (size_t i = 0; i < count; i++) {
        float distance = sf_clampf(distances[i], -farthest, farthest);
        squashed[i] = 0.7f * distance / sqrtf(1 + fabsf(distance));
    }
}

float *sf_window_distances(const sf_job *job, const sf_window *padded, sf_mask mask) {
    /* Cutting the mask this far out changes no distance short of saturation. */
    const sf_box box = sf_window_grow(*padded, SF_FARTHEST - SF_CARRY_BORDER).box;
    mask = sf_mask_crop(job->scratch, mask, sf_box_intersection(mask.box, box));
    const sf_field field =
        sf_outline_distance(job->scratch, mask, sf_box_union(mask.box, padded->box), job->pixel);
    return sf_window_reduce(job->scratch, field, padded, 1 / padded->scale);
}

float *sf_window_image(const sf_job *job, const sf_window *window, int slice) {
    return sf_window_reduce(job->scratch, sf_job_image(job, slice, window->box), window, 1);
}

#include "plan/scan_evidence.h"

#include "base/volume.h"

enum { SLICES_READ = 6, RIM = 3 /* pixels around a section's box */ };

typedef struct {
    double count, sum, squares;
} moments;

/* The mean and the standard deviation, in a section and around it. */
typedef struct {
    double inside, inside_spread, outside, outside_spread;
} look;

typedef struct {
    slicefill_volume scan; /* indexed as the sections are */
    const sf_section *section;
    float *row;
} probe;

static void add_values(moments *to, const float *values, int from, int end) {
    const float largest = 1e30f; /* more is padding, or not a number */
    for (int i = from; i < end; i++) {
        const bool counts = fabsf(values[i]) < largest;
        const double value = counts ? values[i] : 0;
        to->count += counts;
        to->sum += value;
        to->squares += value * value;
    }
}

static double mean_of(moments of) {
    return of.sum / fmax(of.count, 1);
}

static double spread_of(moments of) {
    return sqrt(fmax(of.squares / fmax(of.count, 1) - mean_of(of) * mean_of(of), 0));
}

static look look_at(const probe *with, int slice, int du, int dv) {
    const sf_section *section = with->section;
    const sf_box box =
        sf_box_intersection(sf_box_grow(sf_box_move(section->box, du, dv), RIM, RIM),
                            (sf_box){0, 0, (int)with->scan.size[0], (int)with->scan.size[1]});
    const int width = sf_box_width(box);
    const sf_stripe *stripe = section->stripes, *end = stripe + section->stripe_count;
    moments inside = {0}, outside = {0};
    for (int v = box.v0; v < box.v1; v++) {
        sf_volume_read_row(&with->scan, box.u0, v, slice, width, with->row);
        int done = 0;
        for (; stripe < end && stripe->v + dv <= v; stripe++) {
            if (stripe->v + dv < v)
                continue;
            const int from = sf_clamp(stripe->u0 + du - box.u0, 0, width);
            add_values(&outside, with->row, done, from);
            done = sf_clamp(stripe->u1 + du - box.u0, 0, width);
            add_values(&inside, with->row, from, done);
        }
        add_values(&outside, with->row, done, width);
    }
    return (look){mean_of(inside), spread_of(inside), mean_of(outside), spread_of(outside)};
}

static float squashed(double ratio) {
    return (float)log1p(fmin(ratio, 20));
}

/* The first and the last look are at drawn slices, with `count` others between them. */
static sf_scan_evidence compare_looks(const look *looks, int count) {
    const look *first = &looks[0], *last = &looks[count + 1];
    const double usual = (first->inside + last->inside) / 2;
    const double contrast = usual - (first->outside + last->outside) / 2;
    /* A contour of a few pixels has no spread of its own to measure. */
    const double least = (first->outside_spread + last->outside_spread + fabs(contrast)) / 20;
    const double noise = (first->inside_spread + last->inside_spread) / 2 + least;
    if (!(noise > 1e-6 * fabs(usual)))
        return (sf_scan_evidence){0};
    const double change = fabs(first->inside - last->inside);
    const double per_contrast = contrast / (contrast * contrast + noise * noise / 4);
    sf_scan_evidence evidence = {1, squashed(fabs(contrast) / noise), squashed(change / noise),
                                 .worst_loss = -1, .least_contrast_kept = 2};
    for (const look *here = first + 1; here < last; here++) {
        const float departure = squashed(fmax(fabs(here->inside - usual) - change / 2, 0) / noise);
        const float loss = sf_clampf((float)((usual - here->inside) * per_contrast), -1, 2);
        const float kept = sf_clampf((float)((here->inside - here->outside) * per_contrast), -1, 2);
        evidence.worst_departure = sf_maxf(evidence.worst_departure, departure);
        evidence.mean_departure += departure / (float)count;
        evidence.worst_loss = sf_maxf(evidence.worst_loss, loss);
        evidence.mean_loss += loss / (float)count;
        evidence.least_contrast_kept = sf_minf(evidence.least_contrast_kept, kept);
        evidence.mean_contrast_kept += kept / (float)count;
        evidence.worst_unevenness =
            sf_maxf(evidence.worst_unevenness, squashed(here->inside_spread / noise));
    }
    return evidence;
}

static probe probe_of(sf_arena *arena, const slicefill_volume *scan, const sf_sections *cut,
                      const sf_section *section) {
    const int axes[3] = {cut->plane[0], cut->plane[1], cut->axis};
    probe with = {*scan, section,
                  SF_NEW(arena, float, (size_t)(sf_box_width(section->box) + 2 * RIM))};
    for (int i = 0; i < 3; i++) {
        with.scan.size[i] = scan->size[axes[i]];
        with.scan.stride[i] = scan->stride[axes[i]];
    }
    return with;
}

sf_scan_evidence sf_scan_between(sf_arena *arena, const slicefill_volume *scan,
                                 const sf_sections *cut, const sf_section *low,
                                 const sf_section *high) {
    const sf_section *from = low->area <= high->area ? low : high, *to = from == low ? high : low;
    const sf_arena_mark mark = arena->top;
    const probe with = probe_of(arena, scan, cut, from);
    const int steps = high->slice - low->slice, count = sf_min(steps - 1, SLICES_READ);
    const double du = sf_section_offset(from, to, 0), dv = sf_section_offset(from, to, 1);
    look looks[SLICES_READ + 2] = {0};
    for (int i = 0; i <= count + 1; i++) {
        const int step = (int)lround((double)i * steps / (count + 1));
        looks[i] = look_at(&with, from->slice + (from == low ? step : -step),
                           (int)lround(du * step / steps), (int)lround(dv * step / steps));
    }
    arena->top = mark;
    return compare_looks(looks, count);
}

sf_scan_evidence sf_scan_beyond(sf_arena *arena, const slicefill_volume *scan,
                                const sf_sections *cut, const sf_section *section, int slice) {
    const probe with = probe_of(arena, scan, cut, section);
    const look own = look_at(&with, section->slice, 0, 0);
    return compare_looks((look[]){own, look_at(&with, slice, 0, 0), own}, 1);
}

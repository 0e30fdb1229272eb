#include "plan/passages.h"

#include "shapes/regions.h"

static void find_pieces(sf_arena *arena, sf_passages *passages, const sf_sections *cut) {
    const sf_voxel_set set = passages->generated =
        sf_set_ordered_like(arena, passages->generated,
                            (sf_voxel_set){.axes = {cut->plane[0], cut->plane[1], cut->axis}});
    int *pieces = passages->piece_of_span = sf_set_regions_find(arena, set, true).of_span;
    for (sf_span_pairs pair = {0}; sf_set_next_stacked(set, &pair);)
        sf_sets_join(pieces, pair.below, pair.above);
    passages->entered_from = SF_ZEROED(arena, const sf_section *, set.count);
}

/* Goes through the pieces that lie `step` slices from a section. Going up marks them as entered
 * from `low`, and going down returns whether any is so marked. */
static bool visit(const sf_passages *passages, const sf_section *section, int step,
                  const sf_section *low) {
    const sf_voxel_set beside = sf_set_slice(passages->generated, section->slice + step);
    for (int i = 0; i < section->stripe_count; i++) {
        const sf_stripe *stripe = &section->stripes[i];
        const int64_t row = (section->slice + step) * SF_NEXT_SLICE + stripe->v * SF_NEXT_ROW;
        const sf_voxel_set met = sf_set_meeting(beside, row + stripe->u0, row + stripe->u1);
        for (size_t j = 0; j < met.count; j++) {
            const int piece = sf_sets_root(passages->piece_of_span,
                                           (int)(met.spans + j - passages->generated.spans));
            if (step > 0)
                passages->entered_from[piece] = low;
            else if (passages->entered_from[piece] == low)
                return true;
        }
    }
    return false;
}

bool sf_passages_connect(sf_arena *arena, sf_passages *passages, const sf_sections *cut,
                         const sf_section *low, const sf_section *high) {
    if (!passages->generated.count)
        return false;
    if (!passages->piece_of_span)
        find_pieces(arena, passages, cut);
    visit(passages, low, 1, low);
    return visit(passages, high, -1, low);
}

#include "plan/refill.h"

#include "base/status.h"
#include "plan/plan.h"
#include "record/refresh.h"

slicefill_status sf_refill_reconsider(sf_team team, slicefill_plan **plan, sf_refill **again,
                                      slicefill_error *error) {
    bool must_replan;
    const slicefill_status status = sf_refill_check_gaps((*plan)->refill, team, (*plan)->gaps,
                                                         (*plan)->gap_count, &must_replan, error);
    *again = status == SLICEFILL_OK && must_replan ? (*plan)->refill : NULL;
    if (*again)
        (*plan)->refill = NULL;
    if (*again || status != SLICEFILL_OK) {
        slicefill_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

/* The record has a slice's doubt as a share of the two contours that a Dice compares. */
static void restore_doubts(const sf_entry *entry, const slicefill_gap *gap, sf_doubt *doubts) {
    for (int slice = gap->low + 1; slice < gap->high; slice++) {
        const sf_note *note = sf_note_at(&entry->slices[gap->axis], slice);
        const double sizes = gap->axis == entry->axis
                                 ? 2 * (double)sf_set_voxels(sf_set_slice(entry->generated, slice))
                                 : 1;
        doubts[slice - gap->low - 1] = (sf_doubt){note ? fmax(note->doubt, 0) * sizes : 0, sizes};
    }
}

slicefill_status sf_refill_choose(sf_team team, slicefill_plan *plan, const char *method,
                                  const slicefill_volume *image, const slicefill_options *options,
                                  slicefill_error *error) {
    const sf_refresh refresh = {plan->refill, plan->gaps, plan->gap_count, NULL};
    SF_TRY(sf_refresh_choose(&refresh, team, method, image, options, error));
    for (size_t i = 0; i < plan->gap_count; i++)
        plan->places[i].is_kept = sf_refresh_keeps(&refresh, &plan->gaps[i]);
    return SLICEFILL_OK;
}

void sf_refill_restore(slicefill_plan *plan, const slicefill_volume *output) {
    sf_refresh_restore(&(sf_refresh){plan->refill, plan->gaps, plan->gap_count, output});
    for (size_t i = 0; i < plan->gap_count; i++)
        if (plan->places[i].is_kept && plan->places[i].doubts)
            restore_doubts(sf_refill_entry(plan->refill, plan->gaps[i].label), &plan->gaps[i],
                           plan->places[i].doubts);
}

slicefill_status sf_refill_end(sf_team team, slicefill_plan *plan, const slicefill_volume *output,
                               slicefill_error *error) {
    bool is_at_risk = false;
    for (sf_gap_place *place = plan->places; place < plan->places + plan->gap_count; place++) {
        const sf_entry *entry = sf_refill_entry(plan->refill, place->label->label->value);
        const int merged_across = place->label->stack_count > 1 ? 2 : place->stack->axis;
        is_at_risk |= entry && entry->settled.count && merged_across != entry->axis;
        place->gained |= place->is_kept;
    }
    const sf_refresh refresh = {plan->refill, plan->gaps, plan->gap_count, output};
    return is_at_risk ? sf_refresh_take_back(&refresh, team, error) : SLICEFILL_OK;
}

#include "volume/structures.h"

#include "support/ordering.h"

static void clear_structure(void *data) {
    g_array_unref(((structure *)data)->runs);
}

static void add_structure(GArray *structures, named_label named) {
    const structure added = {named, g_array_new(FALSE, FALSE, sizeof(voxel_run)), 0,
                             VOXEL_BOX_EMPTY};
    g_array_append_val(structures, added);
}

typedef struct {
    GArray *structures;
    int frame;
    guint guesses[1024]; /* by a label's low bits: the structure that it was last found in */
} sorting;

static bool takes(const sorting *into, guint n, int64_t label) {
    const named_label *named = &g_array_index(into->structures, structure, n).named;
    return named->label == label && is_named_in(named, into->frame);
}

static void sort_run(void *user, voxel_run run) {
    sorting *into = user;
    const guint count = into->structures->len;
    if (count > MOST_STRUCTURES)
        return;
    guint *guess = &into->guesses[(uint64_t)run.label % G_N_ELEMENTS(into->guesses)], n = *guess;
    if (n >= count || !takes(into, n, run.label))
        for (n = 0; n < count && !takes(into, n, run.label);)
            n++;
    if (n == count)
        add_structure(into->structures, (named_label){.frame = into->frame, .label = run.label});
    *guess = n;
    structure *own = &g_array_index(into->structures, structure, n);
    g_array_append_val(own->runs, run);
    own->voxels += run.length;
    voxel_box_add(&own->box, run);
}

static int compare_structures(const void *a, const void *b) {
    const named_label *first = a, *second = b;
    if (first->frame != second->frame)
        return first->frame - second->frame;
    return COMPARE(first->label, second->label);
}

GArray *structures_find(const volume_file *volume) {
    g_autoptr(GArray) structures = g_array_new(FALSE, FALSE, sizeof(structure));
    g_array_set_clear_func(structures, clear_structure);
    for (guint n = 0; n < volume->names->len; n++)
        add_structure(structures, g_array_index(volume->names, named_label, n));
    for (int frame = 0; frame < volume->frames; frame++) {
        const slicefill_volume labels = volume_frame(volume, frame);
        if (!voxels_each_run(&labels, sort_run, &(sorting){structures, frame, {0}}))
            return NULL;
    }
    g_array_sort(structures, compare_structures);
    return structures->len <= MOST_STRUCTURES ? g_steal_pointer(&structures) : NULL;
}

named_label structure_as_named(const structure *own, guint palette_index) {
    static const double palette[][3] = {{0.9, 0.1, 0.1}, {0.1, 0.8, 0.2}, {0.2, 0.4, 1},
                                        {1, 0.85, 0},    {0, 0.85, 0.9},  {0.9, 0.2, 0.9}};
    const named_label *given = &own->named;
    named_label named = {given->name ? g_strdup(given->name)
                                     : g_strdup_printf(UNNAMED_LABEL, given->label),
                         given->frame,
                         given->label,
                         .has_colour = true,
                         .algorithm = given->algorithm,
                         .is_own_work = given->is_own_work,
                         .type = given->type};
    for (int n = 0; n < 3; n++)
        named.colour[n] = given->has_colour ? fmin(fmax(given->colour[n], 0), 1)
                                            : palette[palette_index % G_N_ELEMENTS(palette)][n];
    return named;
}

double structure_millilitres(const structure *own, const voxel_grid *grid) {
    return (double)own->voxels * affine_volume(&grid->to_lps) / 1000;
}

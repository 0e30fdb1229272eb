#include "surface/chosen_structures.h"

#include "fill/choice.h"
#include "support/number_list.h"

GArray *chosen_structures(const volume_file *labels, const GPtrArray *words, GError **error) {
    if (!choice_check(words, labels, error) || !choice_check_flaws(words, labels, error))
        return NULL;
    GArray *structures = structures_find(labels);
    if (!structures) {
        (void)FAIL(error, "%s: is not a label map, which holds up to %d different whole numbers",
                   labels->path, MOST_STRUCTURES);
        return NULL;
    }
    for (guint n = words->len ? structures->len : 0; n-- > 0;) {
        const named_label *named = &g_array_index(structures, structure, n).named;
        g_autoptr(GArray) meant = choice_in_frame(words, labels, named->frame);
        if (!number_list_has(meant, named->label))
            g_array_remove_index(structures, n);
    }
    return structures;
}

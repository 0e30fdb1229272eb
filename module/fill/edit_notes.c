#include "fill/edit_notes.h"

#include "support/number_list.h"

enum { LIST_WIDTH = 60 };

/* "z 3,7-9", of those slices of a list that `among` has too, unless it is NULL. NULL for none. */
static char *slice_list(const json_t *edits, const char *key, const json_t *among,
                        int first_slice) {
    g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(int64_t));
    size_t n, other = 0;
    const json_t *item;
    json_array_foreach(json_object_get(edits, key), n, item) {
        const int64_t slice = json_integer_value(item);
        while (other < json_array_size(among) &&
               json_integer_value(json_array_get(among, other)) < slice)
            other++;
        if (!among || json_equal(json_array_get(among, other), item))
            g_array_append_vals(slices, &(int64_t){slice + first_slice}, 1);
    }
    if (!slices->len)
        return NULL;
    GString *text = g_string_new("");
    g_string_printf(text, "%c ", "xyz"[report_number(edits, "axis")]);
    number_list_format((const int64_t *)slices->data, slices->len, LIST_WIDTH, text);
    return g_string_free(text, FALSE);
}

GPtrArray *edit_notes(const json_t *label, const wording *words) {
    words = words ? words : &command_line_wording;
    const json_t *edits = json_object_get(label, "edits");
    const int first = words->first_slice;
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *corrected =
        slice_list(edits, "corrected", json_object_get(edits, "changed"), first);
    g_autofree char *erased = slice_list(edits, "erased", NULL, first);
    g_autofree char *removed = slice_list(edits, "removed", NULL, first);
    if (json_object_get(edits, "lost"))
        g_ptr_array_add(notes, g_strdup("it or its grid has changed too much to tell the generated "
                                        "slices, so all now count as drawn"));
    if (corrected)
        g_ptr_array_add(notes, g_strdup_printf("taken as corrected: %s", corrected));
    if (erased)
        g_ptr_array_add(
            notes, g_strdup_printf("erased, and left empty inside the structure: %s; %s", erased,
                                   words->has_options ? "--redo-erased fills it again"
                                                      : "draw there to undo that"));
    if (removed)
        g_ptr_array_add(notes, g_strdup_printf("generated before, and empty now: %s", removed));
    if (json_is_true(json_object_get(edits, "idle")))
        g_ptr_array_add(notes, g_strdup("not edited since the last fill, and left as it was"));
    return notes;
}

/* One label's part of a record (docs/record.md), read onto the grid that the label has now. */
#ifndef SF_ENTRY_H
#define SF_ENTRY_H

#include "record/grid.h"
#include "record/voxel_set.h"

/* What is known of a slice. */
enum {
    SF_NOTE_DRAWN = 1,
    SF_NOTE_IN_GAP = 2, /* in one that was filled */
    SF_NOTE_CORRECTED = 4,
    SF_NOTE_CLEARED = 8,  /* erased, and to stay empty */
    SF_NOTE_CHANGED = 16, /* since the record was made */
    SF_NOTE_REDONE = 32,  /* by the run in hand */
    SF_NOTE_LISTED = 64,  /* for a moment, to make a list */
    SF_NOTE_IN_NEW_PART = 128,
};

typedef struct {
    uint8_t marks;
    float doubt; /* below 0 if there is none */
} sf_note;

/* Slices first <= slice < end across one axis: all that the label has, or had. */
typedef struct {
    int first, end;
    sf_note *notes; /* NULL for an axis that it was not drawn across */
} sf_notes;

typedef struct {
    int axis, low, high;
    int64_t contacts; /* faces that its generated voxels share with other labels, within slices */
    int way; /* 0, or 1 or -1 for the reach beyond a tip, whose far end may be outside the volume */
} sf_filled_gap;

typedef struct {
    int axis;                      /* the first that it was drawn across; the sets lie across it */
    bool is_crossing;              /* it was drawn across others too */
    sf_voxel_set drawn, generated; /* together, the label */
    sf_voxel_set settled;          /* corrected and erased regions, where nothing is generated */
    sf_notes slices[3];
    sf_filled_gap *gaps; /* in order */
    size_t gap_count;
} sf_entry;

/* NULL outside the notes. */
static inline sf_note *sf_note_at(const sf_notes *slices, int64_t slice) {
    return slices->notes && slice >= slices->first && slice < slices->end
               ? &slices->notes[slice - slices->first]
               : NULL;
}

static inline uint8_t sf_marks_at(const sf_notes *slices, int64_t slice) {
    const sf_note *note = sf_note_at(slices, slice);
    return note ? note->marks : 0;
}

/* A list's items are slices, or objects that name one. */
static inline json_int_t sf_listed_slice(const json_t *item) {
    return json_integer_value(json_is_object(item) ? json_object_get(item, "slice") : item);
}

static inline json_int_t sf_json_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* Checks all of an entry but the text of its voxels. The calls below rely on that. */
bool sf_entry_is_sound(const json_t *json, const sf_voxel_grid *grid);

int sf_entry_axis(const json_t *json);

/* Whether it lists a slice with any of the marks. */
bool sf_entry_has(const json_t *json, uint8_t marks);

/* Earlier releases kept checksums of slices in their place. */
static inline bool sf_entry_has_voxels(const json_t *json) {
    return json_is_object(json_object_get(json, "voxels"));
}

/* The three sets, on the entry's own grid. False if their text is damaged. */
bool sf_entry_read_voxels(sf_arena *arena, const json_t *json, const sf_voxel_grid *grid,
                          sf_entry *entry);

/* Moves those sets onto a grid of `size`, and reads the rest. The notes also cover `present`. */
void sf_entry_place(sf_arena *arena, const json_t *json, const slicefill_grid_map *map,
                    const int64_t size[3], const sf_extent *present, sf_entry *entry);

/* The fields `axes` and `voxels`, in a new object; NULL when memory runs out. */
json_t *sf_entry_write(sf_arena *arena, const sf_entry *entry);

/* The slices with any of the marks, as objects with their doubt if `as_objects`; NULL when memory
 * runs out. */
json_t *sf_notes_list(const sf_notes *slices, uint8_t marks, bool as_objects);

/* Each gap's contacts, counted in `labels`. */
int64_t *sf_entry_contacts(sf_arena *arena, const sf_entry *entry, const slicefill_volume *labels);

/* For qsort: by axis, low slice and high slice. */
int sf_compare_gaps(const void *a, const void *b);

/* Copies what the entry points to into one block, for the caller to free; NULL without memory. */
void *sf_entry_keep(sf_entry *entry);

#endif

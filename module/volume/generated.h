/* A header's statement that some of the slices were not measured. */
#ifndef GENERATED_H
#define GENERATED_H

/* Its key in NRRD and MetaImage. NIfTI has it as `descrip`. */
#define GENERATED_KEY "slicefill_generated"

typedef struct {
    int axis;
    int step; /* from one real slice to the next; 0 if all are real */
} generated_slices;

/* Under 80 characters of ASCII, or NULL if all slices are real. Free it with g_free. */
char *generated_to_text(generated_slices generated);

/* Finds that text anywhere in `text`, which may be NULL. */
generated_slices generated_from_text(const char *text);

#endif

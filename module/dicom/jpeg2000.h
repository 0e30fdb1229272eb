/* Through OpenJPEG, since DCMTK has no such codec. */
#ifndef JPEG2000_H
#define JPEG2000_H

#include <glib.h>
#include <stdbool.h>

G_BEGIN_DECLS

/* What the DICOM attributes say of each frame. */
typedef struct {
    unsigned columns, rows, bits_allocated;
    bool is_signed;
} frame_form;

/* A frame may be stored in several fragments. */
bool jpeg2000_starts_frame(const guint8 *fragment, size_t size);

/* Appends a grey frame to `pixels`. False if it is damaged, or not of that form. */
bool jpeg2000_decode(const GByteArray *packed, frame_form form, GString *pixels);

G_END_DECLS

#endif

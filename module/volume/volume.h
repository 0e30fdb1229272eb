/* A scan or a label map in memory, from any of the formats. */
#ifndef VOLUME_H
#define VOLUME_H

#include "storage/outputs.h"
#include "support/voxels.h"
#include "volume/generated.h"
#include "volume/grid.h"

#include <jansson.h>

typedef enum { ROLE_LABELS, ROLE_IMAGE, ROLE_EITHER } volume_role;

enum { EVERY_FRAME = -1 };

/* A label that the file, or its workspace, gives a name. */
typedef struct {
    char *name;
    int frame; /* may be EVERY_FRAME */
    int64_t label;
    bool has_colour;
    double colour[3];  /* sRGB, 0 to 1 */
    const char *flaw;  /* why its voxels could not be read, or NULL */
    char *warning;     /* what its voxels leave out, or NULL */
    bool is_elsewhere; /* it is drawn on another scan, and has no voxels here */
    guint unread;      /* a hash of the contours that its voxels leave out, or 0 */
    /* In DICOM's terms, such as "AUTOMATIC" and "ORGAN"; NULL if unknown. Never freed. */
    const char *algorithm, *type;
    bool is_own_work; /* the algorithm is slicefill's */
} named_label;

/* For a format that needs every label to have a name. */
#define UNNAMED_LABEL "Label %" PRId64

static inline bool is_named_in(const named_label *named, int frame) {
    return named->frame == frame || named->frame == EVERY_FRAME || frame == EVERY_FRAME;
}

typedef struct volume_file {
    char *path;
    char *voxel_path;       /* NULL unless the voxels have a file of their own */
    GPtrArray *other_paths; /* the files of a series */
    volume_role role;
    char modality[17]; /* of a DICOM series, such as "CT"; otherwise empty */
    voxel_grid grid;
    double *slice_places; /* what the grid points to, if this file gave them */
    slicefill_type type;
    int64_t frames;      /* time points, or a segmentation's layers */
    bool is_layered;     /* the frames are layers */
    bool is_separated;   /* layer n holds only the label n + 1 */
    bool is_interleaved; /* the frames run fastest in memory */
    bool is_drawn_on_z;  /* the file holds outlines on those slices, and not voxels */
    bool is_regridded;   /* the header that it kept is that of another grid */
    GBytes *voxels;
    GPtrArray *warnings; /* sentences, which start with a path; writing may add some */
    generated_slices generated;
    GArray *names;                  /* of named_label */
    json_t *record;                 /* see record.h; NULL without one */
    json_t *earlier_record;         /* the one that a refill started from, or NULL */
    const struct volume_file *scan; /* borrowed: what labels were drawn on, or NULL */
    const char *labels_path;        /* while a scan is read: DICOM labels that name its series */

    const struct file_format *format;
    void *header; /* the format's own, kept so that it can be written back as it was */
} volume_file;

typedef struct file_format {
    /* Sets the grid, type, frames, voxels and header. Messages leave out the path. */
    bool (*read)(volume_file *volume, GError **error);
    /* The volume's header is this format's only if its `format` is. */
    bool (*write)(const volume_file *volume, const char *path, output_set *outputs, GError **error);
    void (*free_header)(void *header);
    bool has_no_label_values; /* so only its name tells a structure */
} file_format;

/* With no grid and no voxels yet. */
volume_file *volume_new(const char *path, volume_role role);

/* Puts `factor` - 1 slices into each gap along `axis`, and marks them as generated. This changes
 * the grid and not the voxels. Writers bring the header that they kept into line. */
void volume_make_denser(volume_file *volume, int axis, int factor);

void volume_free(volume_file *volume);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(volume_file, volume_free)

/* The volume is then written as if it came from another format. */
void volume_forget_header(volume_file *volume);

/* The header that it was read with, if that is in `format` and still fits; or else NULL. */
static inline const void *volume_header_for(const volume_file *volume, const file_format *format) {
    return volume->format == format && !volume->is_regridded ? volume->header : NULL;
}

void volume_warn(const volume_file *volume, const char *format, ...) G_GNUC_PRINTF(2, 3);
void volume_print_warnings(const volume_file *volume);

size_t volume_byte_count(const volume_file *volume);

slicefill_volume volume_frame(const volume_file *volume, int frame);
slicefill_volume volume_slice(const volume_file *volume, int frame, int z);

static inline const char *volume_frame_noun(const volume_file *volume) {
    return volume->is_layered ? "layer" : "frame";
}

/* "label 3", with its name, or its layer or frame if there are several. Free with g_free. */
char *volume_describe_label(const volume_file *volume, int frame, int64_t label);

/* NULL if the label has no name. */
const char *volume_label_name(const volume_file *volume, int frame, int64_t label);

#endif

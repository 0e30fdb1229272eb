/* slicefill: fills the slices between drawn contours.
 *
 *     slicefill_error error;
 *     slicefill_context *context = slicefill_context_create(0);
 *     slicefill_options options = SLICEFILL_OPTIONS_INIT;
 *     if (slicefill_fill(context, &labels, &image, &output, &options, &error) != SLICEFILL_OK)
 *         puts(error.message);
 *     slicefill_context_free(context);
 *
 * A context serves one call at a time; separate contexts are independent. No thread outlives a
 * call, so a context keeps working in a forked child. The library never prints, exits or aborts.
 * Axes are numbered 0, 1, 2 for x, y, z, and slices from 0. Strings are UTF-8. */
#ifndef SLICEFILL_H
#define SLICEFILL_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(SLICEFILL_BUILDING)
#define SLICEFILL_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define SLICEFILL_API __attribute__((visibility("default")))
#else
#define SLICEFILL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

SLICEFILL_API const char *slicefill_version(void);

/* ---- Errors ---- */

typedef enum {
    SLICEFILL_OK = 0,
    SLICEFILL_BAD_OPTION,
    SLICEFILL_BAD_LABELS,
    SLICEFILL_BAD_IMAGE,
    SLICEFILL_BAD_MODEL,
    SLICEFILL_NO_MEMORY,
    SLICEFILL_CANCELLED,
    SLICEFILL_FAILED,
    SLICEFILL_NO_DEVICE /* "cuda" was asked for, but there is no usable GPU */
} slicefill_status;

/* Set to one line whenever a call does not return SLICEFILL_OK. Callers may pass NULL. */
typedef struct {
    char message[512];
} slicefill_error;

/* ---- Volumes ---- */

typedef enum {
    SLICEFILL_UINT8 = 0,
    SLICEFILL_INT8,
    SLICEFILL_UINT16,
    SLICEFILL_INT16,
    SLICEFILL_UINT32,
    SLICEFILL_INT32,
    SLICEFILL_UINT64,
    SLICEFILL_INT64,
    SLICEFILL_FLOAT32,
    SLICEFILL_FLOAT64
} slicefill_type;

#define SLICEFILL_MAX_SIZE 32767     /* voxels along one axis */
#define SLICEFILL_MAX_LABELS 1000000 /* different labels in one volume */

/* A view of the caller's voxels, in native byte order and aligned for their type.
 * Labels may have any type, but must be whole numbers that fit int64_t; 0 is the background. */
typedef struct {
    void *data; /* voxel (0, 0, 0) */
    slicefill_type type;
    int64_t size[3];
    int64_t stride[3]; /* bytes; may be negative */
} slicefill_volume;

/* Bytes in one voxel, or 0 for an unknown type. */
SLICEFILL_API size_t slicefill_type_size(slicefill_type type);

/* A view of gapless voxels in which x runs fastest. */
SLICEFILL_API slicefill_volume slicefill_volume_dense(void *data, slicefill_type type, int64_t nx,
                                                      int64_t ny, int64_t nz);

/* Reads one voxel as a label. Returns 0 if it is none: a float must be within 1e-4 of a whole
 * number, since files that store labels with a scale factor give them back slightly off. */
SLICEFILL_API int slicefill_label_read(const void *voxel, slicefill_type type, int64_t *label);

/* ---- Context: loaded models and scratch memory ---- */

typedef struct slicefill_context slicefill_context;

/* `threads` <= 0 means every core. Returns NULL when memory runs out. */
SLICEFILL_API slicefill_context *slicefill_context_create(int threads);
SLICEFILL_API void slicefill_context_free(slicefill_context *context);

/* ---- Devices: where networks run ---- */

typedef struct {
    const char *name; /* as slicefill_options.device takes it */
    int usable;
    char description[512]; /* one line: what was found, or why it cannot be used */
} slicefill_device;

/* Describes device 0, 1, ..., which are "cpu" and "cuda"; returns 0 past the last. Describing a GPU
 * starts and checks it, which can take seconds the first time. */
SLICEFILL_API int slicefill_device_at(slicefill_context *context, size_t index,
                                      slicefill_device *device);

/* ---- Options ---- */

#define SLICEFILL_FIND_AXIS (-1)

/* Called on the caller's own thread with the share done, 0 to 1: at the start, at the end, and
 * between gaps at most 50 times a second. Non-zero cancels. */
typedef int (*slicefill_progress)(void *user, double done);

typedef struct slicefill_record slicefill_record;

/* Start from SLICEFILL_OPTIONS_INIT. Nothing here is kept after the call that it is given to. */
typedef struct {
    size_t struct_size; /* lets later releases add fields */

    /* Read when planning. */
    double spacing[3];     /* mm */
    int axis;              /* SLICEFILL_FIND_AXIS finds it for each label */
    const int64_t *labels; /* fill only these; none means all */
    size_t label_count;
    const int64_t *slices; /* the drawn slices; successive ones that hold a label are joined */
    size_t slice_count;
    const char *refill; /* the report or record of the fill that these labels were corrected from */

    /* Read when filling. */
    const char *method;  /* NULL means "deep" */
    const char *model;   /* a model file to use in place of the method's own */
    const int64_t *over; /* labels that may be painted over */
    size_t over_count;
    const double *intensity_range; /* {lowest, highest}: fill only where the image is within */
    /* Receives 0 (sure) to 100 (a toss-up) for each voxel. It has the labels' size, is
     * SLICEFILL_UINT8, and needs a method with a network. */
    const slicefill_volume *uncertainty;
    int output_is_zero; /* the output is cleared already, which saves a pass over it */
    slicefill_progress progress;
    void *progress_user;
    /* "cpu" or "cuda". NULL or "auto" takes a working GPU for a job that repays starting it. */
    const char *device;

    /* Also read when planning. */
    /* The image, as evidence on whether a structure goes on across a gap. slicefill_fill sets it.
     */
    const slicefill_volume *scan;
    const int64_t *join; /* labels whose gaps are all filled */
    size_t join_count;
    const int64_t *exclude; /* labels that are left alone */
    size_t exclude_count;

    /* For a refill, and read when planning. */
    const slicefill_record *record; /* in place of `refill`; it also gives the next its layout */
    int layer;                      /* of the record, that the labels are */
    int redo_erased;                /* what was erased since a fill is generated again */
    const char *conditions; /* any text on what else shapes the fill; a change redoes every gap */

    /* Read when planning. If slices are unevenly spaced along one axis: the mm of each, rising.
     * Its `spacing` is then the usual step. */
    const double *slice_positions;
    int uneven_axis;

    /* Read when planning. Non-zero carries each part beyond its outermost drawn slices. Each reach
     * is then one more gap, whose far end is not drawn and may be one slice outside the volume. */
    int extend;
} slicefill_options;

#define SLICEFILL_OPTIONS_INIT                                                                     \
    {                                                                                              \
        sizeof(slicefill_options), {1, 1, 1}, SLICEFILL_FIND_AXIS, NULL, 0, NULL, 0, NULL, NULL,   \
            NULL, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 0, NULL, 0, NULL, 0, 0,    \
            NULL, NULL, 0, 0                                                                       \
    }

/* The methods' names, for index 0, 1, ...; NULL past the last. The first is the default. */
SLICEFILL_API const char *slicefill_method_name(size_t index);

/* ---- Filling in one call ---- */

/* Writes the drawn and the filled voxels to `output`, which has the labels' size and type.
 * `image` may be NULL. `output` may be `labels` itself; it is then partly filled on failure. */
SLICEFILL_API slicefill_status slicefill_fill(
    slicefill_context *context, const slicefill_volume *labels, const slicefill_volume *image,
    const slicefill_volume *output, const slicefill_options *options, slicefill_error *error);

/* ---- Filling in steps: plan, look, override, run, report ---- */

typedef struct slicefill_plan slicefill_plan;

typedef enum {
    SLICEFILL_GAP_FILL = 0,
    SLICEFILL_GAP_APART,      /* its two sides do not lie over each other */
    SLICEFILL_GAP_TAPERS,     /* the structure closes before it gets across */
    SLICEFILL_GAP_TOO_LONG,   /* far longer than what is drawn on either side */
    SLICEFILL_GAP_TILTED,     /* the contours are not drawn on the volume's own slices */
    SLICEFILL_GAP_DECLINED,   /* by the caller */
    SLICEFILL_GAP_INTERRUPTED /* the scan shows that the structure does not go on */
} slicefill_verdict;

/* The slices strictly between two successive drawn slices of a label's part, or of several parts
 * that share both. Parts that are drawn on slices of their own give gaps that overlap. */
typedef struct {
    int64_t label;
    int axis;
    int low, high; /* the drawn slices */
    slicefill_verdict verdict;
} slicefill_gap;

/* The plan keeps its own compact copy of the labels. Free it with slicefill_plan_free. */
SLICEFILL_API slicefill_status slicefill_plan_create(slicefill_context *context,
                                                     const slicefill_volume *labels,
                                                     const slicefill_options *options,
                                                     slicefill_plan **plan, slicefill_error *error);
SLICEFILL_API void slicefill_plan_free(slicefill_plan *plan);

/* The gaps, by label, axis and slice. The plan owns them; change a verdict to override it. */
SLICEFILL_API slicefill_gap *slicefill_plan_gaps(slicefill_plan *plan, size_t *count);

/* Fills the plan's gaps, as slicefill_fill does. A plan can be run again with other options. */
SLICEFILL_API slicefill_status slicefill_plan_run(slicefill_context *context, slicefill_plan *plan,
                                                  const slicefill_volume *image,
                                                  const slicefill_volume *output,
                                                  const slicefill_options *options,
                                                  slicefill_error *error);

/* Whether its last run filled any voxel. The report says why not. */
SLICEFILL_API int slicefill_plan_gained(const slicefill_plan *plan);

/* The plan as JSON (docs/report.md), with what its last run wrote to `output` unless that is NULL.
 * The plan owns the text, until its next report. */
SLICEFILL_API slicefill_status slicefill_plan_report(slicefill_context *context,
                                                     slicefill_plan *plan,
                                                     const slicefill_volume *output,
                                                     const char **json, slicefill_error *error);

/* Writes the checksum that a report would give `label` on each slice across `axis`, 0 where it is
 * absent. `labels` may be a box of the report's volume, whose first voxel lies at `corner`. */
SLICEFILL_API slicefill_status slicefill_slice_checksums(slicefill_context *context,
                                                         const slicefill_volume *labels,
                                                         int64_t label, const int64_t corner[3],
                                                         int axis, uint64_t *checksums,
                                                         slicefill_error *error);

/* ---- Structures that overlap: several label volumes, filled one by one ---- */

typedef struct {
    const slicefill_plan *plan; /* run into `output`; NULL for a layer that is not being filled */
    slicefill_volume output;
    int64_t corner[3]; /* where its first voxel lies in a grid that all layers share */
    /* The limit that the plan was run with, or NULL. The image is read only for it. */
    const slicefill_volume *image;
    const double *intensity_range;
    int64_t first_obstacle; /* labels from this one up only stand in the way; 0 if none do */
} slicefill_layer;

/* Mends generated voxels, so that a structure drawn inside one of another layer stays inside it,
 * and two that are drawn abutting do not overlap (docs/planning.md). Call it before reporting. */
SLICEFILL_API slicefill_status slicefill_keep_relations(slicefill_context *context,
                                                        const slicefill_layer *layers, size_t count,
                                                        slicefill_error *error);

/* ---- The record of a fill, from which corrected labels are filled again (docs/record.md) ---- */

/* Voxel i along axis a of one grid is voxel first[a] + step[a] * i along axis[a] of another. */
typedef struct {
    int axis[3];
    int step[3]; /* 1 or -1 */
    int64_t first[3];
} slicefill_grid_map;

/* Each matrix is three rows that take (x, y, z, 1) to millimetres. Returns 0 unless all voxels of
 * the first grid, which has `size`, lie within a tenth of a voxel of the second's or of where it
 * would go on. */
SLICEFILL_API int slicefill_grid_match(const int64_t size[3], const double from[12],
                                       const double to[12], slicefill_grid_map *map);

/* Puts a scan on another grid, trilinearly. `map` is three rows that take the output's (x, y, z, 1)
 * to the image's voxel indices. The output holds floats. The image's edge continues outwards. */
SLICEFILL_API slicefill_status slicefill_resample(const slicefill_volume *image,
                                                  const double map[12],
                                                  const slicefill_volume *output,
                                                  slicefill_error *error);

typedef struct {
    int layer; /* or time point; from 0 */
    int64_t label;
    const char *name; /* or NULL */
} slicefill_structure;

/* The labels as they are now. Start from SLICEFILL_LAYOUT_INIT. */
typedef struct {
    size_t struct_size;
    int64_t size[3];
    const double *to_lps; /* a matrix as above, towards left, posterior and superior; or NULL */
    int layer_count;
    const slicefill_structure *names; /* a name counts for more than a number */
    size_t name_count;
    int is_renumbered;  /* numbers say nothing, so only names are matched */
    int holds_outlines; /* the voxels come from contours, which may have been rounded */
} slicefill_layout;

#define SLICEFILL_LAYOUT_INIT                                                                      \
    { sizeof(slicefill_layout), {0, 0, 0}, NULL, 1, NULL, 0, 0, 0 }

/* An empty record. Without a layout, it takes that of the first text that it reads. */
SLICEFILL_API slicefill_status slicefill_record_create(const slicefill_layout *layout,
                                                       slicefill_record **record,
                                                       slicefill_error *error);
SLICEFILL_API void slicefill_record_free(slicefill_record *record);

/* Takes in a record or a finished report, of this release or an earlier one, and finds its
 * structures in the layout. They replace what was known of them. With `whose`, the text is that one
 * structure's; or, if its label is 0, all that there is to know of its layer. */
SLICEFILL_API slicefill_status slicefill_record_read(slicefill_record *record, const char *text,
                                                     const slicefill_structure *whose,
                                                     slicefill_error *error);

/* The names of filled structures that were read but not found, for index 0, 1, ...; then NULL. */
SLICEFILL_API const char *slicefill_record_unmatched(const slicefill_record *record, size_t index);

/* One line of ASCII: all of it, or the part that `whose` picks as above. The record owns the text,
 * until its next. */
SLICEFILL_API slicefill_status slicefill_record_text(slicefill_record *record,
                                                     const slicefill_structure *whose,
                                                     const char **text, slicefill_error *error);

/* Gives the options that are not set, for options->layer, their values in the earlier fill. These
 * last until the record's next recall. `*is_wanted` is 0 if that fill left the layer alone. */
SLICEFILL_API slicefill_status slicefill_record_recall(slicefill_record *record,
                                                       slicefill_options *options, int *is_wanted,
                                                       slicefill_error *error);
SLICEFILL_API void slicefill_record_forget_options(slicefill_record *record);

/* Sets a flag for each slice across `axis` on which the structure was generated. */
SLICEFILL_API void slicefill_record_generated(const slicefill_record *record,
                                              const slicefill_structure *whose, int axis,
                                              uint8_t *flags);

/* What was done to a layer since the fill, as JSON. The record owns the text, until its next. */
SLICEFILL_API slicefill_status slicefill_record_compare(slicefill_context *context,
                                                        slicefill_record *record, int layer,
                                                        const slicefill_volume *labels,
                                                        const char **json, slicefill_error *error);

/* For a host that changes a fill's result itself: of each label in `labels`, all that was not drawn
 * now counts as generated. */
SLICEFILL_API slicefill_status slicefill_record_amend(slicefill_context *context,
                                                      slicefill_record *record, int layer,
                                                      const slicefill_volume *labels,
                                                      slicefill_error *error);

/* ---- Thick slices: a denser scan, and the tree of ducts or vessels in a liver ---- */

#define SLICEFILL_MARK_SIZE 80 /* fits NIfTI's description */

/* One ASCII sentence for a header: every `step`th slice across `axis` is real, from the first, and
 * the others are generated. It is empty for a step of 0. */
SLICEFILL_API void slicefill_generated_mark_write(int axis, int step,
                                                  char text[SLICEFILL_MARK_SIZE]);

/* Looks for it anywhere in `text`, which may be NULL. Returns the step, or 0 if there is none. */
SLICEFILL_API int slicefill_generated_mark_find(const char *text, int *axis);

#define SLICEFILL_MAX_SLICE_PIXELS (4096 * 4096) /* in one slice of a scan to make denser */

/* Start from SLICEFILL_DENSER_OPTIONS_INIT. Nothing here is kept after the call. */
typedef struct {
    size_t struct_size; /* lets later releases add fields */
    double spacing[3];  /* mm */
    int axis;   /* across the slices; SLICEFILL_FIND_AXIS takes the clearly coarsest, or else z */
    int factor; /* 2 or 4; with 1, no slice is generated */
    const char *model;  /* a model file to use in place of the shipped one */
    const char *device; /* as in slicefill_options */
    slicefill_progress progress;
    void *progress_user;

    /* Read by slicefill_ducts alone. */
    const char *target; /* "ducts" (also NULL), "vessels" (filled with contrast agent) or "both" */
    const slicefill_volume *mask; /* the liver, as non-zero voxels on the scan's grid, or NULL */
    const slicefill_volume *upsampled; /* the denser scan, to save generating its slices again */
    const slicefill_volume *liver;     /* receives the liver as 0 or 1, on the scan's grid */
} slicefill_denser_options;

#define SLICEFILL_DENSER_OPTIONS_INIT                                                              \
    {                                                                                              \
        sizeof(slicefill_denser_options), {1, 1, 1}, SLICEFILL_FIND_AXIS, 2, NULL, NULL, NULL,     \
            NULL, NULL, NULL, NULL, NULL                                                           \
    }

/* Along `axis` there are factor * (n - 1) + 1 slices. The first stays where it was. */
typedef struct {
    int axis;
    int64_t size[3];
    double spacing[3];
} slicefill_grid;

/* The grid of the outputs below. It checks the scan's size and the options, and reads no voxel. */
SLICEFILL_API slicefill_status slicefill_denser_grid(const slicefill_volume *scan,
                                                     const slicefill_denser_options *options,
                                                     slicefill_grid *grid, slicefill_error *error);

/* Start from SLICEFILL_SUMMARY_INIT. Its texts, but for the report, last as long as the library is
 * loaded. */
typedef struct {
    size_t struct_size;
    const char *backend; /* what ran the networks; NULL if none ran */
    char notes[1024];    /* for the user: none or more lines, each ending in a newline */

    /* Set by slicefill_ducts alone. */
    double tree_mm3;  /* of label 1 */
    int64_t pieces;   /* of labels 1 to 4 together, joined by faces, edges or corners */
    double liver_mm3; /* 0 if no liver was found; the tree is then empty, and a note says so */
    const char *validation; /* one line on what the model has, and has not, been checked on */
    /* The labels, findings and branches as JSON (docs/ducts.md). It lasts until the context's next
     * slicefill_ducts, or its end. */
    const char *report;
} slicefill_summary;

#define SLICEFILL_SUMMARY_INIT                                                                     \
    { sizeof(slicefill_summary), NULL, {0}, 0, 0, 0, NULL, NULL }

/* Writes the real slices, bit for bit, and generated ones between them to `output`, which has the
 * scan's type and the denser grid's size. `summary` may be NULL. */
SLICEFILL_API slicefill_status slicefill_upsample(
    slicefill_context *context, const slicefill_volume *scan, const slicefill_volume *output,
    const slicefill_denser_options *options, slicefill_summary *summary, slicefill_error *error);

/* Likewise writes the tree to an `output` of any type: 1 where it is open, 2 for a stone, 3 for an
 * interruption, 4 for a bridge, and 5 for the veins of the target "both". MR is refused. */
SLICEFILL_API slicefill_status slicefill_ducts(slicefill_context *context,
                                               const slicefill_volume *scan,
                                               const slicefill_volume *output,
                                               const slicefill_denser_options *options,
                                               slicefill_summary *summary, slicefill_error *error);

/* The pieces of any volume's non-zero voxels, counted as the summary's are. */
SLICEFILL_API slicefill_status slicefill_count_pieces(slicefill_context *context,
                                                      const slicefill_volume *mask, int64_t *pieces,
                                                      slicefill_error *error);

/* ---- Training: the inputs that a method gives its network ---- */

typedef struct {
    slicefill_gap gap;
    int slice;        /* the hidden slice, or -1 if the sample stands for several */
    double origin[2]; /* low corner of the first pixel, in voxels from the slice's own corner */
    double step[2];   /* voxels in one pixel; both follow the two other axes in rising order */
    int depth, height, width, channels;
    const float *values; /* [depth][height][width][channels], valid during the callback */
} slicefill_sample;

typedef void (*slicefill_sample_sink)(void *user, const slicefill_sample *sample);

/* Calls `sink`, on the caller's thread, with each input of `options->method`'s network. With
 * `options->extend`, they are those of the first steps beyond each tip instead. */
SLICEFILL_API slicefill_status slicefill_plan_sample(slicefill_context *context,
                                                     slicefill_plan *plan,
                                                     const slicefill_volume *image,
                                                     const slicefill_options *options,
                                                     slicefill_sample_sink sink, void *user,
                                                     slicefill_error *error);

/* Pairs of regions that may be successive contours of one part of a label. */
typedef struct {
    int count;
    int pair_values, scan_values, end_values;
    const float
        *evidence;        /* for each: on the pair, from the scan, on the low and on the high end */
    const int *voxels;    /* [count][low, high][x, y, z]: one voxel of each region */
    const int64_t *areas; /* [count][low, high], in pixels */
} slicefill_links;

typedef void (*slicefill_link_sink)(void *user, const slicefill_links *links);

/* Plans the labels, and calls `sink`, on the caller's thread, with what the planner's rule is given
 * for each label and axis. The arrays are valid during the callback. */
SLICEFILL_API slicefill_status slicefill_sample_links(slicefill_context *context,
                                                      const slicefill_volume *labels,
                                                      const slicefill_options *options,
                                                      slicefill_link_sink sink, void *user,
                                                      slicefill_error *error);

/* The version of a method's network input, which its models must name; 0 without a network.
 * "extend" names the network of that option. */
SLICEFILL_API int slicefill_method_features(const char *method);

/* The networks for thick slices are given gain * voxel + offset, which for CT is in Hounsfield
 * units. Other scans are stretched over the soft-tissue window, -160 to 240. */
SLICEFILL_API slicefill_status slicefill_nominal_hounsfield(const slicefill_volume *scan,
                                                            double *gain, double *offset,
                                                            slicefill_error *error);

/* ---- Comparing a fill with finished contours ---- */

typedef struct {
    double mean, p95, max; /* mm */
} slicefill_distances;

typedef struct {
    double dice;
    slicefill_distances in_plane, in_space; /* distance to agreement in 2D and 3D, both ways */
    double surface_dice;                    /* within the tolerance */
    double added_path_length;               /* mm of true contour left to draw */
    double overlap;                         /* Dice between the gap's two drawn contours */
} slicefill_metrics;

/* Scores the hidden slices of each gap into `metrics[gap_count]`. docs/evaluate.md defines them. */
SLICEFILL_API slicefill_status slicefill_compare(
    slicefill_context *context, const slicefill_volume *truth, const slicefill_volume *filled,
    const double spacing[3], double tolerance_mm, const slicefill_gap *gaps, size_t gap_count,
    slicefill_metrics *metrics, slicefill_error *error);

/* Two-sided p-value of Student's paired t-test; NaN for fewer than two pairs. */
SLICEFILL_API double slicefill_paired_t_test(const double *a, const double *b, size_t count);

#ifdef __cplusplus
}
#endif
#endif

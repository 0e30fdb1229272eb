#include "dicom/segmentation.h"

#include "dicom/cielab.h"
#include "record/record.h"

#define UNKNOWN_ALGORITHM "unknown"

dicom_item *segmentation_new(const volume_file *volume) {
    static const char *const fixed[][2] = {{"ImageType", "DERIVED\\PRIMARY"},
                                           {"ContentLabel", "SEGMENTATION"},
                                           {"ContentDescription", ""},
                                           {"SeriesDescription", "Segments"},
                                           {"ContentCreatorName", ""},
                                           {"SegmentationType", "BINARY"},
                                           {"SamplesPerPixel", "1"},
                                           {"PhotometricInterpretation", "MONOCHROME2"},
                                           {"PixelRepresentation", "0"},
                                           {"BitsAllocated", "1"},
                                           {"BitsStored", "1"},
                                           {"HighBit", "0"},
                                           {"LossyImageCompression", "00"}};
    dicom_item *scan = series_slices(volume->scan)->file;
    dicom_item *file = dicom_new_beside(scan, SEGMENTATION_CLASS, "SEG");
    for (size_t n = 0; n < G_N_ELEMENTS(fixed); n++)
        dicom_set(file, fixed[n][0], "%s", fixed[n][1]);
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        dicom_item *segment = dicom_insert(file, "SegmentSequence", DICOM_END);
        dicom_set(segment, "SegmentNumber", "%u", n + 1);
        dicom_set_name(segment, "SegmentLabel", named->name);
        const bool is_computed = !g_strcmp0(named->algorithm, "AUTOMATIC") ||
                                 !g_strcmp0(named->algorithm, "SEMIAUTOMATIC");
        dicom_set(segment, "SegmentAlgorithmType", "%s", is_computed ? named->algorithm : "MANUAL");
        if (is_computed) /* a structure set does not name its own */
            dicom_set(segment, "SegmentAlgorithmName",
                      named->is_own_work ? "slicefill" : UNKNOWN_ALGORITHM);
        dicom_add_code(segment, "SegmentedPropertyCategoryCodeSequence", "SCT", "85756007",
                       "Tissue");
        dicom_add_code(segment, "SegmentedPropertyTypeCodeSequence", "SCT", "85756007", "Tissue");
        double lab[3];
        cielab_from_rgb(named->colour, lab);
        dicom_set(segment, "RecommendedDisplayCIELabValue", "%.0f\\%.0f\\%.0f", lab[0], lab[1],
                  lab[2]);
    }
    return file;
}

static dicom_item *replace_sequence(dicom_item *item, const char *sequence) {
    dicom_remove(item, sequence);
    return dicom_insert(item, sequence, DICOM_END);
}

static void describe_grid(dicom_item *file, const voxel_grid *grid) {
    dicom_set(file, "Columns", "%" PRId64, grid->size[0]);
    dicom_set(file, "Rows", "%" PRId64, grid->size[1]);
    dicom_item *shared = replace_sequence(file, "SharedFunctionalGroupsSequence");
    dicom_set_plane(dicom_insert(shared, "PixelMeasuresSequence", DICOM_END),
                    dicom_insert(shared, "PlaneOrientationSequence", DICOM_END), grid);
}

static void describe_dimensions(dicom_item *file) {
    /* Tags, and those of their groups: the segment's number, and the frame's position. */
    static const char *const pointers[][2] = {{"(0062,000b)", "(0062,000a)"},
                                              {"(0020,0032)", "(0020,9113)"}};
    dicom_item *organization = replace_sequence(file, "DimensionOrganizationSequence");
    dicom_set_new_uid(organization, "DimensionOrganizationUID");
    dicom_remove(file, "DimensionOrganizationType");
    dicom_remove(file, "DimensionIndexSequence");
    for (size_t n = is_label_map(file); n < G_N_ELEMENTS(pointers); n++) {
        dicom_item *index = dicom_insert(file, "DimensionIndexSequence", DICOM_END);
        dicom_copy(index, organization, "DimensionOrganizationUID");
        dicom_set(index, "DimensionIndexPointer", "%s", pointers[n][0]);
        dicom_set(index, "FunctionalGroupPointer", "%s", pointers[n][1]);
    }
}

/* The images that the volume's slices are; NULL if it has another grid than they. */
static const series_slice *source_images(const volume_file *volume) {
    const series_slice *slices = series_slices(volume->scan);
    return slices && volume->grid.slice_places == series_of(volume->scan)->grid.slice_places &&
                   grid_equals(&volume->grid, &series_of(volume->scan)->grid)
               ? slices
               : NULL;
}

/* `ranks` count the segments and the slices that have frames, from 1 and without gaps. */
static dicom_item *describe_frame(dicom_item *file, const volume_file *volume, dicom_item *segment,
                                  int slice, const int ranks[2]) {
    dicom_item *frame = dicom_insert(file, "PerFrameFunctionalGroupsSequence", DICOM_END);
    dicom_item *content = dicom_insert(frame, "FrameContentSequence", DICOM_END);
    if (is_label_map(file)) {
        dicom_set(content, "DimensionIndexValues", "%d", ranks[1]);
    } else {
        dicom_set(content, "DimensionIndexValues", "%d\\%d", ranks[0], ranks[1]);
        dicom_set(dicom_insert(frame, "SegmentIdentificationSequence", DICOM_END),
                  "ReferencedSegmentNumber", "%d", dicom_integer(segment, "SegmentNumber", 0));
    }
    dicom_item *position = dicom_insert(frame, "PlanePositionSequence", DICOM_END);
    const series_slice *images = source_images(volume);
    if (!images) {
        dicom_set_position(position, &volume->grid, slice);
        return frame;
    }
    dicom_copy(position,
               dicom_group(images[slice].file, images[slice].groups, "PlanePositionSequence"),
               "ImagePositionPatient");
    dicom_item *derivation = dicom_insert(frame, "DerivationImageSequence", DICOM_END);
    dicom_add_code(derivation, "DerivationCodeSequence", "DCM", "113076", "Segmentation");
    slice_add_reference(derivation, "SourceImageSequence", &images[slice]);
    dicom_item *source = dicom_child(derivation, "SourceImageSequence", 0);
    dicom_set(source, "SpatialLocationsPreserved", "YES");
    dicom_add_code(source, "PurposeOfReferenceCodeSequence", "DCM", "121322",
                   "Source image for image processing operation");
    return frame;
}

/* One frame of a mask, in which packed frames follow each other without padding. */
typedef struct {
    uint8_t *pixels;
    size_t first, width;
    int full; /* 0 if there is a bit for each pixel */
} mask_frame;

static void mark_run(void *user, voxel_run run) {
    const mask_frame *frame = user;
    const size_t start = frame->first + run.start[1] * frame->width + run.start[0];
    for (size_t at = start; at < start + run.length; at++)
        frame->pixels[frame->full ? at : at / 8] |= frame->full ? frame->full : 1 << at % 8;
}

static void encode_frame(uint8_t *pixels, dicom_item *file, slicefill_volume plane, size_t index) {
    if (is_label_map(file)) {
        memcpy(pixels + index * plane.stride[2], plane.data, plane.stride[2]);
        return;
    }
    const bool is_packed = dicom_integer(file, "BitsAllocated", 0) == 1;
    mask_frame frame = {pixels, index * plane.size[0] * plane.size[1], plane.size[0],
                        is_packed ? 0 : MAX(dicom_integer(file, "MaximumFractionalValue", 1), 1)};
    voxels_each_run(&plane, mark_run, &frame);
}

static void mark_as_interpolated(dicom_item *file, const volume_file *volume,
                                 const GPtrArray *segments) {
    bool is_filled = false;
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        g_autoptr(GArray) slices = record_generated_slices(volume->record, volume, named);
        if (!slices->len)
            continue;
        is_filled = true;
        dicom_item *segment = is_label_map(file) ? dicom_find(file, "SegmentSequence",
                                                              "SegmentNumber", (int)named->label)
                                                 : segments->pdata[named->frame];
        if (dicom_is(segment, "SegmentAlgorithmType", "MANUAL") ||
            dicom_is(segment, "SegmentAlgorithmName", UNKNOWN_ALGORITHM)) {
            dicom_set(segment, "SegmentAlgorithmType", "SEMIAUTOMATIC");
            dicom_set(segment, "SegmentAlgorithmName", "slicefill");
        }
    }
    if (!is_filled)
        return;
    dicom_mark_label(file, "ContentLabel", "_FILLED");
    dicom_mark_description(file, "SeriesDescription");
    dicom_mark_description(file, "ContentDescription");
}

static void refer_to_images(dicom_item *file, const series_slice *images, int64_t count) {
    dicom_item *series = replace_sequence(file, "ReferencedSeriesSequence");
    dicom_copy(series, images->file, "SeriesInstanceUID");
    for (const series_slice *image = images; image < images + count; image++)
        if (image->frame <= 1) {
            dicom_add_reference(series, "ReferencedInstanceSequence", image->file);
            dicom_inherit_loss(file, image->file);
        }
}

typedef struct {
    int layer, slice;
} frame_place;

/* The outermost slices keep the grid whole for a reader without the scan; if it is uneven, all. */
static GArray *choose_frames(const volume_file *volume) {
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(frame_place));
    for (int layer = 0; layer < volume->frames; layer++)
        for (int z = 0; z < volume->grid.size[2]; z++) {
            const slicefill_volume plane = volume_slice(volume, layer, z);
            const bool marks_grid =
                !layer && (volume->grid.slice_places || z == 0 || z == volume->grid.size[2] - 1);
            if (marks_grid || !is_all_zero(plane.data, plane.stride[2]))
                g_array_append_vals(frames, &(frame_place){layer, z}, 1);
        }
    return frames;
}

/* Removes the frames. Returns, for each slice, NULL or what a frame on it was derived from. */
static GPtrArray *take_derivations(dicom_item *file, const voxel_grid *grid) {
    GPtrArray *derivations = g_ptr_array_new_with_free_func((GDestroyNotify)dicom_close);
    g_ptr_array_set_size(derivations, (int)grid->size[2]);
    g_autoptr(GPtrArray) frames = dicom_children(file, "PerFrameFunctionalGroupsSequence");
    for (guint n = 0; n < frames->len; n++) {
        voxel_grid plane;
        double at[3];
        if (!dicom_read_plane(file, frames->pdata[n], &plane, NULL) ||
            !plane_in_grid(&plane, grid, at))
            continue;
        const long slice = lrint(grid_slice_at(grid, at[2]));
        if (slice >= 0 && slice < grid->size[2] && !derivations->pdata[slice])
            dicom_copy(derivations->pdata[slice] = dicom_new(), frames->pdata[n],
                       "DerivationImageSequence");
    }
    dicom_remove(file, "PerFrameFunctionalGroupsSequence");
    return derivations;
}

static bool write_frames(dicom_item *file, const volume_file *volume, const GPtrArray *segments,
                         GError **error) {
    g_autoptr(GArray) chosen = choose_frames(volume);
    const frame_place *frames = (const frame_place *)chosen->data;
    const int64_t *size = volume->grid.size;
    const size_t bytes =
        (size[0] * size[1] * chosen->len * dicom_integer(file, "BitsAllocated", 0) + 7) / 8;
    if (bytes >= G_MAXUINT32 - 1)
        return FAIL(error, "would have over 4 GB of pixels, which DICOM cannot hold");
    g_autoptr(GBytes) pixels = voxels_allocate_zeros(bytes, error);
    if (!pixels)
        return false;
    g_autofree int *slice_ranks = g_new0(int, size[2]);
    for (guint n = 0; n < chosen->len; n++)
        slice_ranks[frames[n].slice] = 1;
    for (int z = 1; z < size[2]; z++)
        slice_ranks[z] += slice_ranks[z - 1];
    g_autoptr(GPtrArray) derivations = take_derivations(file, &volume->grid);
    for (int n = 0, layer_rank = 0; n < (int)chosen->len; n++) {
        const frame_place own = frames[n];
        layer_rank += !n || own.layer != frames[n - 1].layer;
        dicom_item *frame =
            describe_frame(file, volume, is_label_map(file) ? NULL : segments->pdata[own.layer],
                           own.slice, (int[]){layer_rank, slice_ranks[own.slice]});
        if (!source_images(volume))
            dicom_copy(frame, derivations->pdata[own.slice], "DerivationImageSequence");
        encode_frame(voxels_in(pixels), file, volume_slice(volume, own.layer, own.slice), n);
    }
    dicom_set_pixels(file, pixels);
    dicom_set(file, "NumberOfFrames", "%u", chosen->len);
    return true;
}

bool segmentation_update(dicom_item *file, const volume_file *volume, GError **error) {
    g_autoptr(GPtrArray) segments = dicom_children(file, "SegmentSequence");
    describe_grid(file, &volume->grid);
    describe_dimensions(file);
    mark_as_interpolated(file, volume, segments);
    if (source_images(volume))
        refer_to_images(file, source_images(volume), volume->grid.size[2]);
    if (volume->frames > 1) /* they were filled apart */
        dicom_set(file, "SegmentsOverlap", "UNDEFINED");
    dicom_set_now(file, "ContentDate", "ContentTime");
    return write_frames(file, volume, segments, error);
}

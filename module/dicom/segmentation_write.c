#include "dicom/segmentation.h"

#include "dicom/cielab.h"
#include "record/record.h"

static void add_code(dicom_item *item, const char *sequence, const char *scheme, const char *value,
                     const char *meaning) {
    dicom_item *code = dicom_insert(item, sequence, DICOM_END);
    dicom_set(code, "CodeValue", "%s", value);
    dicom_set(code, "CodingSchemeDesignator", "%s", scheme);
    dicom_set(code, "CodeMeaning", "%s", meaning);
}

dicom_item *segmentation_new(const volume_file *volume) {
    static const char *const fixed[][2] = {{"ImageType", "DERIVED\\PRIMARY"},
                                           {"ContentLabel", "SEGMENTATION"},
                                           {"ContentDescription", ""},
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
        dicom_set(segment, "SegmentAlgorithmType", "MANUAL");
        add_code(segment, "SegmentedPropertyCategoryCodeSequence", "SCT", "85756007", "Tissue");
        add_code(segment, "SegmentedPropertyTypeCodeSequence", "SCT", "85756007", "Tissue");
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
    const double(*m)[4] = grid->to_lps.m;
    const double x = grid_spacing(grid, 0), y = grid_spacing(grid, 1), z = grid_spacing(grid, 2);
    dicom_set(file, "Columns", "%" PRId64, grid->size[0]);
    dicom_set(file, "Rows", "%" PRId64, grid->size[1]);
    dicom_item *shared = replace_sequence(file, "SharedFunctionalGroupsSequence");
    dicom_item *measures = dicom_insert(shared, "PixelMeasuresSequence", DICOM_END);
    dicom_set(measures, "PixelSpacing", "%.9g\\%.9g", y, x);
    dicom_set(measures, "SliceThickness", "%.9g", z);
    dicom_set(measures, "SpacingBetweenSlices", "%.9g", z);
    dicom_set(dicom_insert(shared, "PlaneOrientationSequence", DICOM_END),
              "ImageOrientationPatient", "%.9g\\%.9g\\%.9g\\%.9g\\%.9g\\%.9g", m[0][0] / x,
              m[1][0] / x, m[2][0] / x, m[0][1] / y, m[1][1] / y, m[2][1] / y);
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
    return slices && grid_equals(&volume->grid, &volume->scan->grid) ? slices : NULL;
}

static void describe_frame(dicom_item *file, const volume_file *volume, int layer, int slice) {
    dicom_item *frame = dicom_insert(file, "PerFrameFunctionalGroupsSequence", DICOM_END);
    dicom_item *content = dicom_insert(frame, "FrameContentSequence", DICOM_END);
    if (is_label_map(file)) {
        dicom_set(content, "DimensionIndexValues", "%d", slice + 1);
    } else {
        dicom_set(content, "DimensionIndexValues", "%d\\%d", layer + 1, slice + 1);
        dicom_set(dicom_insert(frame, "SegmentIdentificationSequence", DICOM_END),
                  "ReferencedSegmentNumber", "%d",
                  dicom_integer(dicom_child(file, "SegmentSequence", layer), "SegmentNumber", 0));
    }
    dicom_item *position = dicom_insert(frame, "PlanePositionSequence", DICOM_END);
    const series_slice *images = source_images(volume);
    if (!images) {
        double mm[3];
        affine_apply(&volume->grid.to_lps, (double[]){0, 0, slice}, mm);
        dicom_set(position, "ImagePositionPatient", "%.9g\\%.9g\\%.9g", mm[0], mm[1], mm[2]);
        return;
    }
    dicom_copy(position, images[slice].file, "ImagePositionPatient");
    dicom_item *derivation = dicom_insert(frame, "DerivationImageSequence", DICOM_END);
    add_code(derivation, "DerivationCodeSequence", "DCM", "113076", "Segmentation");
    dicom_add_reference(derivation, "SourceImageSequence", images[slice].file);
    dicom_item *source = dicom_child(derivation, "SourceImageSequence", 0);
    dicom_set(source, "SpatialLocationsPreserved", "YES");
    add_code(source, "PurposeOfReferenceCodeSequence", "DCM", "121322",
             "Source image for image processing operation");
}

static void append_pixels(GString *pixels, dicom_item *file, const char *voxels, size_t bytes,
                          size_t frame) {
    if (is_label_map(file)) {
        g_string_append_len(pixels, voxels, (gssize)bytes);
        return;
    }
    const bool is_packed = dicom_integer(file, "BitsAllocated", 0) == 1;
    const int full = dicom_integer(file, "MaximumFractionalValue", 1);
    /* Packed frames follow each other without padding. */
    for (size_t n = 0, at = frame * bytes; n < bytes; n++, at++) {
        if (!is_packed || at % 8 == 0)
            g_string_append_c(pixels, 0);
        if (voxels[n])
            ((uint8_t *)pixels->str)[pixels->len - 1] |= is_packed ? 1 << at % 8 : full;
    }
}

static void mark_as_interpolated(dicom_item *file, const volume_file *volume) {
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        dicom_item *segment =
            is_label_map(file)
                ? dicom_find(file, "SegmentSequence", "SegmentNumber", (int)named->label)
                : dicom_child(file, "SegmentSequence", named->frame);
        g_autoptr(GArray) slices = record_generated_slices(volume->record, volume, named);
        if (slices->len && dicom_is(segment, "SegmentAlgorithmType", "MANUAL")) {
            dicom_set(segment, "SegmentAlgorithmType", "SEMIAUTOMATIC");
            dicom_set(segment, "SegmentAlgorithmName", "slicefill");
        }
    }
}

bool segmentation_update(dicom_item *file, const volume_file *volume, GError **error) {
    describe_grid(file, &volume->grid);
    describe_dimensions(file);
    mark_as_interpolated(file, volume);
    const series_slice *images = source_images(volume);
    if (images) {
        dicom_item *series = replace_sequence(file, "ReferencedSeriesSequence");
        dicom_copy(series, images->file, "SeriesInstanceUID");
        for (int z = 0; z < volume->grid.size[2]; z++)
            dicom_add_reference(series, "ReferencedInstanceSequence", images[z].file);
    }
    dicom_remove(file, "PerFrameFunctionalGroupsSequence");
    g_autoptr(GString) pixels = g_string_new("");
    size_t frames = 0;
    for (int layer = 0; layer < volume->frames; layer++) {
        const slicefill_volume view = volume_frame(volume, layer);
        for (int z = 0; z < view.size[2]; z++) {
            const char *voxels = voxel_at(&view, (int[]){0, 0, z});
            /* The outermost slices keep the grid whole for a reader without the scan. */
            const bool is_end = !layer && (z == 0 || z == view.size[2] - 1);
            if (!is_end && is_all_zero(voxels, view.stride[2]))
                continue;
            describe_frame(file, volume, layer, z);
            append_pixels(pixels, file, voxels, view.stride[2], frames++);
        }
    }
    if (pixels->len >= G_MAXUINT32 - 1)
        return FAIL(error, "would have over 4 GB of pixels, which DICOM cannot hold");
    g_autoptr(GBytes) bytes = g_bytes_new_static(pixels->str, pixels->len);
    dicom_set_pixels(file, bytes);
    dicom_set(file, "NumberOfFrames", "%zu", frames);
    if (volume->frames > 1) /* they were filled apart */
        dicom_set(file, "SegmentsOverlap", "UNDEFINED");
    dicom_set_now(file, "ContentDate", "ContentTime");
    return true;
}

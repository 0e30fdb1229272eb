#include "dicom/structure_set.h"

static void refer_to_series(dicom_item *file, const volume_file *scan) {
    const series_slice *slices = series_slices(scan);
    dicom_item *space = dicom_insert(file, "ReferencedFrameOfReferenceSequence", DICOM_END);
    dicom_copy(space, slices->file, "FrameOfReferenceUID");
    dicom_item *study = dicom_insert(space, "RTReferencedStudySequence", DICOM_END);
    g_autofree char *study_uid = dicom_text(file, "StudyInstanceUID");
    dicom_set(study, "ReferencedSOPClassUID", "1.2.840.10008.3.1.2.3.1"); /* a study */
    dicom_set(study, "ReferencedSOPInstanceUID", "%s", study_uid);
    dicom_item *series = dicom_insert(study, "RTReferencedSeriesSequence", DICOM_END);
    dicom_copy(series, slices->file, "SeriesInstanceUID");
    for (guint z = 0; z < series_of(scan)->slices->len; z++)
        if (slices[z].frame <= 1) /* without a frame's number, it stands for all */
            dicom_add_reference(series, "ContourImageSequence", slices[z].file);
}

/* Planning systems go by the type, and some import no structure without one. */
static const char *type_of(const named_label *named) {
    static const char *const types[][2] = {{"(^|[^a-z])gtv", "GTV"},
                                           {"(^|[^a-z])[ci]tv", "CTV"},
                                           {"(^|[^a-z])ptv", "PTV"},
                                           {"^(body|external|outer.?contour)$", "EXTERNAL"}};
    for (size_t n = 0; n < G_N_ELEMENTS(types) && !named->type; n++)
        if (g_regex_match_simple(types[n][0], named->name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return types[n][1];
    return named->type ? named->type : "ORGAN";
}

dicom_item *structure_set_new(const volume_file *volume) {
    dicom_item *file =
        dicom_new_beside(series_slices(volume->scan)->file, STRUCTURE_SET_CLASS, "RTSTRUCT");
    dicom_set(file, "StructureSetLabel", "slicefill");
    dicom_set(file, "SeriesDescription", "Structures");
    dicom_set(file, "OperatorsName", "%s", "");
    refer_to_series(file, volume->scan);
    g_autofree char *space = dicom_text(file, "FrameOfReferenceUID");
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        dicom_item *structure = dicom_insert(file, "StructureSetROISequence", DICOM_END);
        dicom_set(structure, "ROINumber", "%u", n + 1);
        dicom_set(structure, "ReferencedFrameOfReferenceUID", "%s", space);
        dicom_set_name(structure, "ROIName", named->name);
        dicom_set(structure, "ROIGenerationAlgorithm", "%s",
                  named->algorithm ? named->algorithm : "MANUAL");
        dicom_item *drawing = dicom_insert(file, "ROIContourSequence", DICOM_END);
        dicom_set(drawing, "ReferencedROINumber", "%u", n + 1);
        dicom_set(drawing, "ROIDisplayColor", "%ld\\%ld\\%ld", lrint(255 * named->colour[0]),
                  lrint(255 * named->colour[1]), lrint(255 * named->colour[2]));
        dicom_item *observation = dicom_insert(file, "RTROIObservationsSequence", DICOM_END);
        dicom_set(observation, "ObservationNumber", "%u", n + 1);
        dicom_set(observation, "ReferencedROINumber", "%u", n + 1);
        dicom_set(observation, "RTROIInterpretedType", "%s", type_of(named));
        dicom_set(observation, "ROIInterpreter", "%s", "");
    }
    return file;
}

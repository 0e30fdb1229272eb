#include "dicom/attributes.h"

#include "support/failure.h"

#include <slicefill.h>

GArray *dicom_number_list(dicom_item *item, const char *keyword) {
    g_autofree char *text = dicom_text(item, keyword);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(double));
    for (char *at = text, *end; *at; at = end + (*end == '\\')) {
        const double number = g_ascii_strtod(at, &end);
        if (end == at || !isfinite(number))
            return NULL;
        end += strspn(end, " ");
        if (*end && *end != '\\')
            return NULL;
        g_array_append_val(numbers, number);
    }
    return g_steal_pointer(&numbers);
}

bool dicom_numbers(dicom_item *item, const char *keyword, int count, double *numbers) {
    g_autoptr(GArray) list = dicom_number_list(item, keyword);
    if (!list || list->len != (guint)count)
        return false;
    memcpy(numbers, list->data, count * sizeof *numbers);
    return true;
}

double dicom_number(dicom_item *item, const char *keyword, double otherwise) {
    dicom_numbers(item, keyword, 1, &otherwise);
    return otherwise;
}

int dicom_integer(dicom_item *item, const char *keyword, int otherwise) {
    const double number = dicom_number(item, keyword, otherwise);
    return fabs(number) <= G_MAXINT ? (int)number : otherwise;
}

bool dicom_is(dicom_item *item, const char *keyword, const char *text) {
    g_autofree char *own = dicom_text(item, keyword);
    return g_str_equal(own, text);
}

dicom_item *dicom_find(dicom_item *item, const char *sequence, const char *keyword, int number) {
    dicom_item *child;
    for (int n = 0; (child = dicom_child(item, sequence, n)); n++)
        if (dicom_number(child, keyword, NAN) == number)
            break;
    return child;
}

bool dicom_read_plane(dicom_item *size, dicom_item *spacing, dicom_item *orientation,
                      dicom_item *position, voxel_grid *plane, GError **error) {
    double mm[2], cosines[6], origin[3];
    if (!dicom_numbers(spacing, "PixelSpacing", 2, mm) ||
        !dicom_numbers(orientation, "ImageOrientationPatient", 6, cosines) ||
        !dicom_numbers(position, "ImagePositionPatient", 3, origin))
        return FAIL(error, "lacks its pixel spacing, orientation or position");
    *plane = (voxel_grid){{dicom_integer(size, "Columns", 0), dicom_integer(size, "Rows", 0), 1},
                          .is_placed = true};
    for (int row = 0; row < 3; row++) {
        const int next = (row + 1) % 3, last = (row + 2) % 3;
        double *m = plane->to_lps.m[row];
        m[0] = cosines[row] * mm[1]; /* the spacing between rows comes first */
        m[1] = cosines[3 + row] * mm[0];
        m[2] = cosines[next] * cosines[3 + last] - cosines[last] * cosines[3 + next];
        m[3] = origin[row];
    }
    plane->to_lps.m[3][3] = 1;
    return grid_is_usable(plane) || FAIL(error, "has no usable spacing or orientation");
}

bool plane_in_grid(const voxel_grid *plane, const voxel_grid *grid, double at[3]) {
    const double allowed = 0.1; /* voxels, at the far edge */
    const nifti_dmat44 map = grid_index_map(plane, grid);
    bool is_parallel = !memcmp(plane->size, grid->size, 2 * sizeof *grid->size);
    for (int row = 0; row < 3; row++) {
        at[row] = map.m[row][3];
        for (int axis = 0; axis < 2; axis++)
            is_parallel &= fabs(map.m[row][axis] - (row == axis)) * grid->size[axis] <= allowed;
    }
    return is_parallel;
}

/* Under the root that ISO keeps for UUIDs, so it tells nothing of this machine. */
void dicom_set_new_uid(dicom_item *item, const char *keyword) {
    char digits[39] = {'1'}; /* 38 digits that start with 1 stay under 2^128 */
    for (size_t n = 1; n < sizeof digits - 1; n++)
        digits[n] = (char)g_random_int_range('0', '9' + 1);
    dicom_set(item, keyword, "2.25.%s", digits);
}

void dicom_set_now(dicom_item *item, const char *date_keyword, const char *time_keyword) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%Y%m%d");
    g_autofree char *clock = g_date_time_format(now, "%H%M%S");
    dicom_set(item, date_keyword, "%s", date);
    dicom_set(item, time_keyword, "%s", clock);
}

void dicom_set_name(dicom_item *item, const char *keyword, const char *name) {
    enum { LONGEST = 64 };
    g_autofree char *cut = g_strndup(name, LONGEST);
    const char *end;
    g_utf8_validate(g_strdelimit(cut, "\\\n\r\t", ' '), -1, &end); /* a backslash parts values */
    dicom_set(item, keyword, "%.*s", (int)(end - cut), cut);
}

void dicom_add_reference(dicom_item *item, const char *sequence, dicom_item *referenced) {
    g_autofree char *sop_class = dicom_text(referenced, "SOPClassUID");
    g_autofree char *instance = dicom_text(referenced, "SOPInstanceUID");
    dicom_item *reference = dicom_insert(item, sequence, DICOM_END);
    dicom_set(reference, "ReferencedSOPClassUID", "%s", sop_class);
    dicom_set(reference, "ReferencedSOPInstanceUID", "%s", instance);
}

dicom_item *dicom_new_beside(dicom_item *source, const char *sop_class, const char *modality) {
    g_auto(GStrv) shared = g_strsplit(
        "PatientName PatientID PatientBirthDate PatientSex StudyInstanceUID StudyDate StudyTime "
        "StudyID AccessionNumber ReferringPhysicianName FrameOfReferenceUID "
        "PositionReferenceIndicator",
        " ", -1);
    dicom_item *file = dicom_new();
    dicom_set(file, "SpecificCharacterSet", "ISO_IR 192");
    for (char **keyword = shared; *keyword; keyword++) {
        g_autofree char *text = dicom_utf8(source, source, *keyword);
        dicom_set(file, *keyword, "%s", text);
    }
    dicom_copy(file, source, "IssuerOfPatientID");
    dicom_set(file, "SOPClassUID", "%s", sop_class);
    dicom_set(file, "Modality", "%s", modality);
    dicom_set(file, "SeriesNumber", "1");
    dicom_set(file, "InstanceNumber", "1");
    dicom_set(file, "Manufacturer", "slicefill");
    dicom_set(file, "ManufacturerModelName", "slicefill");
    dicom_set(file, "DeviceSerialNumber", "0");
    dicom_set(file, "SoftwareVersions", "%s", slicefill_version());
    return file;
}

void dicom_renew(dicom_item *file) {
    dicom_set_new_uid(file, "SOPInstanceUID");
    dicom_set_new_uid(file, "SeriesInstanceUID");
    dicom_set_now(file, "InstanceCreationDate", "InstanceCreationTime");
    dicom_set_now(file, "SeriesDate", "SeriesTime");
    dicom_remove(file, "InstanceCreatorUID");
    dicom_remove(file, "DigitalSignaturesSequence");
    dicom_remove(file, "MACParametersSequence");
}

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

const char *dicom_term(dicom_item *item, const char *keyword) {
    g_autofree char *text = dicom_text(item, keyword);
    return *text ? g_intern_string(text) : NULL;
}

bool dicom_is(dicom_item *item, const char *keyword, const char *text) {
    g_autofree char *own = dicom_text(item, keyword);
    return g_str_equal(own, text);
}

dicom_item *dicom_find(dicom_item *item, const char *sequence, const char *keyword, int number) {
    g_autoptr(GPtrArray) children = dicom_children(item, sequence);
    for (guint n = 0; n < children->len; n++)
        if (dicom_number(children->pdata[n], keyword, NAN) == number)
            return children->pdata[n];
    return NULL;
}

dicom_item *dicom_group(dicom_item *file, dicom_item *own_groups, const char *group) {
    dicom_item *found = dicom_child(own_groups, group, 0);
    if (!found)
        found = dicom_child(dicom_child(file, "SharedFunctionalGroupsSequence", 0), group, 0);
    return found ? found : file;
}

bool dicom_read_plane(dicom_item *file, dicom_item *own_groups, voxel_grid *plane, GError **error) {
    dicom_item *spacing = dicom_group(file, own_groups, "PixelMeasuresSequence");
    dicom_item *orientation = dicom_group(file, own_groups, "PlaneOrientationSequence");
    dicom_item *position = dicom_group(file, own_groups, "PlanePositionSequence");
    double mm[2], cosines[6], origin[3];
    if (!dicom_numbers(spacing, "PixelSpacing", 2, mm) ||
        !dicom_numbers(orientation, "ImageOrientationPatient", 6, cosines) ||
        !dicom_numbers(position, "ImagePositionPatient", 3, origin))
        return FAIL(error, "lacks its pixel spacing, orientation or position");
    *plane = (voxel_grid){{dicom_integer(file, "Columns", 0), dicom_integer(file, "Rows", 0), 1},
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

void dicom_set_plane(dicom_item *measures, dicom_item *orientation, const voxel_grid *grid) {
    const double(*m)[4] = grid->to_lps.m;
    const double x = grid_spacing(grid, 0), y = grid_spacing(grid, 1);
    const double z = grid_plane_distance(grid) * grid_least_step(grid);
    dicom_set(measures, "PixelSpacing", "%.9g\\%.9g", y, x);
    dicom_set(measures, "SliceThickness", "%.9g", z);
    if (!grid->slice_places)
        dicom_set(measures, "SpacingBetweenSlices", "%.9g", z);
    dicom_set(orientation, "ImageOrientationPatient", "%.9g\\%.9g\\%.9g\\%.9g\\%.9g\\%.9g",
              m[0][0] / x, m[1][0] / x, m[2][0] / x, m[0][1] / y, m[1][1] / y, m[2][1] / y);
}

void dicom_set_position(dicom_item *item, const voxel_grid *grid, int slice) {
    double mm[3];
    grid_locate(grid, (double[]){0, 0, slice}, mm);
    dicom_set(item, "ImagePositionPatient", "%.9g\\%.9g\\%.9g", mm[0], mm[1], mm[2]);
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

dicom_item *dicom_add_reference(dicom_item *item, const char *sequence, dicom_item *referenced) {
    g_autofree char *sop_class = dicom_text(referenced, "SOPClassUID");
    g_autofree char *instance = dicom_text(referenced, "SOPInstanceUID");
    dicom_item *reference = dicom_insert(item, sequence, DICOM_END);
    dicom_set(reference, "ReferencedSOPClassUID", "%s", sop_class);
    dicom_set(reference, "ReferencedSOPInstanceUID", "%s", instance);
    return reference;
}

void dicom_add_code(dicom_item *item, const char *sequence, const char *scheme, const char *value,
                    const char *meaning) {
    dicom_item *code = dicom_insert(item, sequence, DICOM_END);
    dicom_set(code, "CodeValue", "%s", value);
    dicom_set(code, "CodingSchemeDesignator", "%s", scheme);
    dicom_set(code, "CodeMeaning", "%s", meaning);
}

/* Only ASCII can be cut anywhere, whatever the character set. */
static void set_with_ending(dicom_item *file, const char *keyword, const char *start, size_t length,
                            const char *ending, size_t longest) {
    const size_t room = longest - strlen(ending);
    if (length > room)
        for (length = 0; length < room && g_ascii_isprint(start[length]);)
            length++;
    dicom_set(file, keyword, "%.*s%s", (int)length, start, ending + !length);
}

void dicom_mark_label(dicom_item *file, const char *keyword, const char *mark) {
    enum { LONGEST = 16, MOST_COUNTED = 99 };
    g_autofree char *label = dicom_text(file, keyword);
    const char *earlier = g_strrstr(label, mark + 1);
    char *rest = NULL;
    const gint64 count = earlier ? g_ascii_strtoll(earlier + strlen(mark + 1), &rest, 10) : 0;
    const bool is_marked = earlier && !*rest && (earlier == label || earlier[-1] == *mark);
    g_autofree char *ending =
        is_marked ? g_strdup_printf("%s%d", mark, (int)(MAX(count, 1) % MOST_COUNTED) + 1)
                  : g_strdup(mark);
    set_with_ending(file, keyword, label,
                    is_marked ? MAX(earlier - label - 1, 0) : (gssize)strlen(label), ending,
                    LONGEST);
}

void dicom_mark_description(dicom_item *file, const char *keyword) {
    enum { LONGEST = 64 };
    static const char ending[] = " (filled by slicefill)";
    g_autofree char *text = dicom_text(file, keyword);
    if (!strstr(text, ending + 1))
        set_with_ending(file, keyword, text, strlen(text), ending, LONGEST);
}

void dicom_inherit_loss(dicom_item *file, dicom_item *image) {
    if (!dicom_is(image, "LossyImageCompression", "01"))
        return;
    dicom_copy(file, image, "LossyImageCompression");
    dicom_copy(file, image, "LossyImageCompressionRatio");
    dicom_copy(file, image, "LossyImageCompressionMethod");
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
    g_autofree char *issuer = dicom_utf8(source, source, "IssuerOfPatientID");
    if (*issuer)
        dicom_set(file, "IssuerOfPatientID", "%s", issuer);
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

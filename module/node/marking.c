#include "node/marking.h"

#include "dicom/structure_set.h"

#define SIGN "slicefill: "
#define UID_START "2.25.1"

enum { SHORT_STRING = 16, LONG_STRING = 64, SHORT_TEXT = 1024 };

static void add_text(GChecksum *sum, dicom_item *item, const char *keyword) {
    g_autofree char *text = dicom_text(item, keyword);
    g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

char *contours_digest(dicom_item *file) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5); /* quick, and nothing trusts it */
    g_autoptr(GPtrArray) structures = dicom_children(file, "StructureSetROISequence");
    g_autoptr(GPtrArray) drawings = dicom_children(file, "ROIContourSequence");
    for (guint n = 0; n < structures->len; n++)
        add_text(sum, structures->pdata[n], "ROIName");
    for (guint roi = 0; roi < drawings->len; roi++) {
        g_autoptr(GPtrArray) contours = dicom_children(drawings->pdata[roi], "ContourSequence");
        for (guint n = 0; n < contours->len; n++)
            add_text(sum, contours->pdata[n], "ContourData");
    }
    return g_strdup(g_checksum_get_string(sum));
}

/* It follows from the random series UID and the contours. So it needs no memory and no private
 * attribute, and fails to match where a planning system keeps the UID of a set that is edited. */
static char *own_uid(dicom_item *file, const char *contours) {
    enum { DIGITS = 37 }; /* after a 1, they stay under 2^128 */
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA512);
    g_checksum_update(sum, (const guchar *)contours, -1);
    add_text(sum, file, "SeriesInstanceUID");
    guint8 bytes[64];
    g_checksum_get_digest(sum, bytes, &(gsize){sizeof bytes});
    GString *uid = g_string_new(UID_START);
    for (int n = 0; n < DIGITS; n++)
        g_string_append_c(uid, '0' + bytes[n] % 10);
    return g_string_free(uid, FALSE);
}

static bool says_nothing_added(dicom_item *item, const char *keyword) {
    g_autofree char *text = dicom_text(item, keyword);
    return strstr(text, SIGN NOTHING_ADDED) != NULL;
}

bool marking_is_own(dicom_item *file) {
    if (dicom_is(file, "StructureSetLabel", NOT_FILLED) &&
        dicom_count(file, "StructureSetROISequence") == 1 &&
        !dicom_count(dicom_child(file, "ROIContourSequence", 0), "ContourSequence"))
        return true;
    g_autofree char *stated = dicom_text(file, "SOPInstanceUID");
    if (!g_str_has_prefix(stated, UID_START))
        return false;
    g_autofree char *contours = contours_digest(file), *own = own_uid(file, contours);
    return g_str_equal(stated, own);
}

bool marking_added_nothing(dicom_item *file) {
    return says_nothing_added(file, "SeriesDescription") ||
           says_nothing_added(file, "StructureSetDescription");
}

/* ASCII suits every character set. Free it with g_free. */
static char *fit(const char *text, size_t length) {
    char *plain = g_strdelimit(g_str_to_ascii(text, "C"), "\\\t\n\r", ' ');
    if (strlen(plain) > length) {
        plain[length] = '\0';
        if (length > SHORT_STRING)
            memset(plain + length - 3, '.', 3);
    }
    return g_strchomp(plain);
}

static void set_fitted(dicom_item *item, const char *keyword, size_t length, const char *start,
                       const char *text) {
    g_autofree char *whole = g_strconcat(start, text, NULL), *fitted = fit(whole, length);
    dicom_set(item, keyword, "%s", fitted);
}

/* The node's words go first, in brackets, and the user's own are kept. */
static void set_description(dicom_item *item, const char *keyword, const char *text) {
    g_autofree char *stored = dicom_text(item, keyword);
    const char *end = g_str_has_prefix(stored, "[" SIGN) ? strchr(stored, ']') : NULL;
    const char *users = end ? end + 1 + (end[1] == ' ') : stored;
    const int room = SHORT_TEXT - (int)strlen("[" SIGN "] ") - (int)strlen(users);
    if (*text && room > LONG_STRING) {
        g_autofree char *fitted = g_strdelimit(g_strdelimit(fit(text, room), "[", '('), "]", ')');
        dicom_set(item, keyword, "[" SIGN "%s]%s%s", fitted, *users ? " " : "", users);
    } else if (end) {
        dicom_set(item, keyword, "%s", users);
    }
}

void marking_describe_set(dicom_item *file, const char *verdict, const char *label,
                          const char *summary, const char *text) {
    g_autoptr(GRegex) earlier = g_regex_new("^(FILLED|CHECK|NO GAPS)\\b ?", 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(earlier, label, -1, 0, "", 0, NULL);
    g_autofree char *start = g_strconcat(verdict, " ", NULL);
    set_fitted(file, "StructureSetLabel", SHORT_STRING, start, bare);
    set_fitted(file, "SeriesDescription", LONG_STRING, SIGN, summary);
    set_description(file, "StructureSetDescription", text);
}

void marking_describe_structure(dicom_item *file, int index, const char *text) {
    set_description(dicom_child(file, "StructureSetROISequence", index), "ROIDescription", text);
}

static dicom_item *replace_sequence(dicom_item *file, const char *sequence) {
    dicom_remove(file, sequence);
    return dicom_insert(file, sequence, DICOM_END);
}

void marking_make_notice(dicom_item *file, const char *brief, const char *reason) {
    g_autofree char *frame = dicom_text(dicom_child(file, "StructureSetROISequence", 0),
                                        "ReferencedFrameOfReferenceUID");
    dicom_item *structure = replace_sequence(file, "StructureSetROISequence");
    dicom_set(structure, "ROINumber", "1");
    dicom_set(structure, "ReferencedFrameOfReferenceUID", "%s", frame);
    set_fitted(structure, "ROIName", LONG_STRING, NOT_FILLED ": ", brief);
    set_description(structure, "ROIDescription", reason);
    dicom_set(structure, "ROIGenerationAlgorithm", "AUTOMATIC");
    dicom_set(replace_sequence(file, "ROIContourSequence"), "ReferencedROINumber", "1");
    dicom_item *observation = replace_sequence(file, "RTROIObservationsSequence");
    dicom_set(observation, "ObservationNumber", "1");
    dicom_set(observation, "ReferencedROINumber", "1");
    dicom_set(observation, "RTROIInterpretedType", "%s", "");
    dicom_set(observation, "ROIInterpreter", "%s", "");

    /* It has no predecessor, so that no system lets it replace the user's set. */
    dicom_remove(file, "PredecessorStructureSetSequence");
    dicom_remove(file, "StructureSetName");
    dicom_remove(file, "StructureSetDescription");
    structure_set_renew(file);
    dicom_renew(file);
    g_autofree char *summary = g_strconcat(NOT_FILLED ": ", brief, NULL);
    marking_describe_set(file, NOT_FILLED, "", summary, reason);
}

GBytes *marking_seal(dicom_item *file, const char *contours, GError **error) {
    g_autofree char *uid = own_uid(file, contours);
    dicom_set(file, "SOPInstanceUID", "%s", uid);
    return dicom_encode(file, error);
}

char *title_of(dicom_item *file, const char *verdict) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %H.%M");
    if (!file)
        return g_strjoin(" ", time, verdict, NULL);
    g_autofree char *patient = dicom_utf8(file, file, "PatientID");
    g_autofree char *label = dicom_utf8(file, file, "StructureSetLabel");
    g_autofree char *plain_patient = fit(patient, LONG_STRING),
                    *plain_label = fit(label, SHORT_STRING);
    return g_strcanon(g_strjoin(" ", time, plain_patient, plain_label, verdict, NULL),
                      G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS " .-", '_');
}

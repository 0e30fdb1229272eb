#include "dicom/dataset.h"

#include "dicom/jpeg2000.h"
#include "support/failure.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcostrmb.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcpixseq.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/dcmdata/dcrledrg.h>
#include <dcmtk/dcmdata/dcspchrs.h>
#include <dcmtk/dcmjpeg/djdecode.h>
#include <dcmtk/dcmjpls/djdecode.h>

#include <map>
#include <mutex>
#include <string>
#include <unordered_set>

namespace {

const char private_creator[] = "slicefill";
const Uint16 private_group = 0x0099, private_element = 0x01;
const Uint32 longest_explicit_value = 65534; /* bytes, for a DS */

DcmItem *inner(dicom_item *item) {
    return reinterpret_cast<DcmItem *>(item);
}

DcmDataset *dataset(dicom_item *file) {
    return static_cast<DcmDataset *>(inner(file));
}

dicom_item *outer(DcmItem *item) {
    return reinterpret_cast<dicom_item *>(item);
}

void start_library() {
    static std::once_flag once;
    std::call_once(once, [] {
        OFLog::configure(OFLogger::OFF_LOG_LEVEL);
        dcmEnableUnknownVRConversion.set(OFTrue); /* long contours are stored as UN */
        DJDecoderRegistration::registerCodecs();
        DJLSDecoderRegistration::registerCodecs();
        DcmRLEDecoderRegistration::registerCodecs();
        atexit(DJDecoderRegistration::cleanup);
        atexit(DJLSDecoderRegistration::cleanup);
        atexit(DcmRLEDecoderRegistration::cleanup);
    });
}

/* Remembered, since DCMTK searches its whole dictionary for a keyword. */
DcmTag tag_of(const char *keyword) {
    static std::mutex lock;
    static std::map<std::string, DcmTag> known;
    const std::lock_guard<std::mutex> guard(lock);
    DcmTag &tag = known[keyword];
    if (tag == DCM_UndefinedTagKey && DcmTag::findTagFromName(keyword, tag).bad())
        g_error("DCMTK's dictionary lacks %s", keyword);
    return tag;
}

DcmSequenceOfItems *sequence_of(dicom_item *item, const char *keyword) {
    DcmSequenceOfItems *sequence = nullptr;
    if (item)
        inner(item)->findAndGetSequence(tag_of(keyword), sequence);
    return sequence;
}

/* The block that is ours, or else the first free one. */
Uint16 private_block(dicom_item *file) {
    Uint16 block = 0x10;
    for (OFString creator; block < 0xff; block++)
        if (inner(file)->findAndGetOFString(DcmTagKey(private_group, block), creator).bad() ||
            creator == private_creator)
            break;
    return block;
}

DcmTag private_tag(dicom_item *file) {
    return {private_group, static_cast<Uint16>(private_block(file) << 8 | private_element), EVR_OB};
}

bool has_long_contour(dicom_item *file) {
    g_autoptr(GPtrArray) drawings = dicom_children(file, "ROIContourSequence");
    for (guint roi = 0; roi < drawings->len; roi++) {
        g_autoptr(GPtrArray) contours =
            dicom_children(static_cast<dicom_item *>(drawings->pdata[roi]), "ContourSequence");
        DcmElement *points;
        for (guint n = 0; n < contours->len; n++)
            if (static_cast<DcmItem *>(contours->pdata[n])
                    ->findAndGetElement(DCM_ContourData, points)
                    .good() &&
                points->getLength() > longest_explicit_value)
                return true;
    }
    return false;
}

DcmPixelSequence *fragments_of(DcmDataset *file) {
    DcmElement *element = nullptr;
    DcmPixelSequence *fragments = nullptr;
    file->findAndGetElement(DCM_PixelData, element);
    if (element && element->ident() == EVR_PixelData)
        static_cast<DcmPixelData *>(element)->getEncapsulatedRepresentation(file->getOriginalXfer(),
                                                                            nullptr, fragments);
    return fragments;
}

GBytes *jpeg2000_pixels(DcmDataset *file) {
    const auto number = [=](const DcmTagKey &tag) {
        Uint16 value = 0;
        file->findAndGetUint16(tag, value);
        return value;
    };
    const frame_form form = {number(DCM_Columns), number(DCM_Rows), number(DCM_BitsAllocated),
                             number(DCM_PixelRepresentation) != 0};
    DcmPixelSequence *fragments = fragments_of(file);
    g_autoptr(GByteArray) frame = g_byte_array_new();
    g_autoptr(GString) pixels = g_string_new("");
    DcmObject *item = fragments ? fragments->nextInContainer(nullptr) : nullptr; /* the offsets */
    while (item && (item = fragments->nextInContainer(item))) {
        Uint8 *bytes = nullptr;
        if (static_cast<DcmPixelItem *>(item)->getUint8Array(bytes).bad() || !bytes)
            continue;
        if (frame->len && jpeg2000_starts_frame(bytes, item->getLength())) {
            if (!jpeg2000_decode(frame, form, pixels))
                return nullptr;
            g_byte_array_set_size(frame, 0);
        }
        g_byte_array_append(frame, bytes, item->getLength());
    }
    return jpeg2000_decode(frame, form, pixels) ? g_string_free_to_bytes(g_steal_pointer(&pixels))
                                                : nullptr;
}

/* DICOM stores half-width katakana (IR 13) with the high bit set, whichever set the other bytes are
 * in. ISO-2022-JP-2 wants them in 7 bits, between escapes. NULL if the text is not Japanese. */
char *japanese_to_utf8(dicom_item *file, const char *stored) {
    g_autofree char *declared = dicom_text(file, "SpecificCharacterSet");
    if (!strstr(stored, "\033$") && !strstr(stored, "\033)I") &&
        !g_regex_match_simple("IR 13\\b", declared, GRegexCompileFlags(), GRegexMatchFlags()))
        return nullptr;
    std::string text, escape = "\033(B";
    for (const char *at = stored; *at; at++) {
        const auto byte = static_cast<unsigned char>(*at);
        if (g_str_has_prefix(at, "\033)I")) {
            at += 2;
            continue;
        }
        if (byte >= 0xa1 && byte <= 0xdf)
            text.append("\033(I").append(1, static_cast<char>(byte - 0x80)).append(escape);
        else
            text += *at;
        if (byte == '\033')
            escape.assign(at, strnlen(at, g_str_has_prefix(at, "\033$(") ? 4 : 3));
    }
    return g_convert(text.c_str(), -1, "UTF-8", "ISO-2022-JP-2", nullptr, nullptr, nullptr);
}

} // namespace

dicom_item *dicom_open(const char *path, GError **error) {
    start_library();
    DcmFileFormat file;
    const OFCondition status = file.loadFile(path);
    if (status.good())
        return outer(file.getAndRemoveDataset());
    (void)FAIL(error, "is truncated, damaged or not DICOM: %s", status.text());
    return nullptr;
}

dicom_item *dicom_new(void) {
    start_library();
    return outer(new DcmDataset);
}

dicom_item *dicom_clone(dicom_item *file) {
    return outer(new DcmDataset(*dataset(file)));
}

void dicom_close(dicom_item *file) {
    delete dataset(file);
}

GBytes *dicom_encode(dicom_item *file, GError **error) {
    const bool is_implicit =
        dataset(file)->getOriginalXfer() == EXS_LittleEndianImplicit || has_long_contour(file);
    DcmFileFormat whole(dataset(file));
    char buffer[1 << 16];
    DcmOutputBufferStream stream(buffer, sizeof buffer);
    g_autoptr(GString) bytes = g_string_new("");
    OFCondition status;
    whole.transferInit();
    do {
        status =
            whole.write(stream, is_implicit ? EXS_LittleEndianImplicit : EXS_LittleEndianExplicit,
                        EET_ExplicitLength, nullptr, EGL_withoutGL);
        void *chunk;
        offile_off_t length;
        stream.flushBuffer(chunk, length);
        g_string_append_len(bytes, static_cast<const char *>(chunk), length);
    } while (status == EC_StreamNotifyClient);
    whole.transferEnd();
    if (status.good())
        return g_string_free_to_bytes(g_steal_pointer(&bytes));
    (void)FAIL(error, "cannot be written as DICOM: %s", status.text());
    return nullptr;
}

char *dicom_text(dicom_item *item, const char *keyword) {
    DcmElement *element = nullptr;
    OFString text;
    /* Not normalised, which takes quadratic time for a contour's many values. */
    if (item && inner(item)->findAndGetElement(tag_of(keyword), element).good())
        element->getOFStringArray(text, OFFalse);
    return g_strstrip(g_strdup(text.c_str()));
}

char *dicom_utf8(dicom_item *file, dicom_item *item, const char *keyword) {
    g_autofree char *stored = dicom_text(item, keyword);
    DcmSpecificCharacterSet converter;
    OFString text;
    if (converter.selectCharacterSet(*inner(file)).good() &&
        converter.convertString(stored, text).good())
        return g_utf8_make_valid(text.c_str(), -1);
    /* DCMTK may lack Japanese, and planning systems write Latin-1 without saying so. */
    char *converted = japanese_to_utf8(file, stored);
    if (!converted && !g_utf8_validate(stored, -1, nullptr))
        converted = g_convert(stored, -1, "UTF-8", "ISO-8859-1", nullptr, nullptr, nullptr);
    return converted ? converted : g_utf8_make_valid(stored, -1);
}

int dicom_count(dicom_item *item, const char *sequence) {
    const DcmSequenceOfItems *items = sequence_of(item, sequence);
    return items ? static_cast<int>(items->card()) : 0;
}

dicom_item *dicom_child(dicom_item *item, const char *sequence, int index) {
    return index < dicom_count(item, sequence) ? outer(sequence_of(item, sequence)->getItem(index))
                                               : nullptr;
}

GPtrArray *dicom_children(dicom_item *item, const char *sequence) {
    GPtrArray *children = g_ptr_array_new();
    DcmSequenceOfItems *items = sequence_of(item, sequence);
    for (DcmObject *child = nullptr; items && (child = items->nextInContainer(child));)
        g_ptr_array_add(children, static_cast<DcmItem *>(child));
    return children;
}

void dicom_set(dicom_item *item, const char *keyword, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const OFCondition status = *text ? inner(item)->putAndInsertString(tag_of(keyword), text)
                                     : inner(item)->insertEmptyElement(tag_of(keyword));
    if (status.bad())
        g_error("%s cannot be set: %s", keyword, status.text());
}

bool dicom_copy(dicom_item *to, dicom_item *from, const char *keyword) {
    return from && inner(from)->findAndInsertCopyOfElement(tag_of(keyword), inner(to)).good();
}

void dicom_remove(dicom_item *item, const char *keyword) {
    inner(item)->findAndDeleteElement(tag_of(keyword));
}

dicom_item *dicom_insert(dicom_item *item, const char *sequence, int index) {
    auto *child = new DcmItem;
    if (!sequence_of(item, sequence))
        inner(item)->insertEmptyElement(tag_of(sequence));
    DcmSequenceOfItems *items = sequence_of(item, sequence);
    if (index == DICOM_END || index >= dicom_count(item, sequence))
        items->append(child);
    else
        items->insert(child, index, OFTrue);
    return outer(child);
}

void dicom_keep_children(dicom_item *item, const char *sequence, const GPtrArray *kept) {
    DcmSequenceOfItems *items = sequence_of(item, sequence);
    std::unordered_set<DcmItem *> dropped;
    while (items && items->card())
        dropped.insert(items->remove(0UL));
    for (guint n = 0; items && n < kept->len; n++) {
        items->append(static_cast<DcmItem *>(kept->pdata[n]));
        dropped.erase(static_cast<DcmItem *>(kept->pdata[n]));
    }
    for (DcmItem *child : dropped)
        delete child;
    if (!kept->len) /* an optional sequence may not be empty */
        dicom_remove(item, sequence);
}

char *dicom_private_text(dicom_item *file) {
    const Uint8 *bytes = nullptr;
    unsigned long count = 0;
    inner(file)->findAndGetUint8Array(private_tag(file), bytes, &count);
    return g_strndup(reinterpret_cast<const char *>(bytes), count);
}

void dicom_set_private_text(dicom_item *file, const char *text) {
    inner(file)->putAndInsertString(DcmTag(private_group, private_block(file), EVR_LO),
                                    private_creator);
    inner(file)->putAndInsertUint8Array(private_tag(file), reinterpret_cast<const Uint8 *>(text),
                                        strlen(text));
}

GBytes *dicom_pixels(dicom_item *file, GError **error) {
    const E_TransferSyntax syntax = dataset(file)->getOriginalXfer();
    if (syntax == EXS_JPEG2000 || syntax == EXS_JPEG2000LosslessOnly) {
        GBytes *pixels = jpeg2000_pixels(dataset(file));
        if (!pixels)
            (void)FAIL(error, "its pixels (JPEG 2000) cannot be read");
        inner(file)->findAndDeleteElement(DCM_PixelData);
        return pixels;
    }
    const Uint8 *bytes = nullptr;
    unsigned long count = 0;
    OFCondition status = dataset(file)->chooseRepresentation(EXS_LittleEndianExplicit, nullptr);
    if (status.good())
        status = inner(file)->findAndGetUint8Array(DCM_PixelData, bytes, &count);
    GBytes *pixels = status.good() ? g_bytes_new(bytes, count) : nullptr;
    if (!pixels)
        (void)FAIL(error, "its pixels (%s) cannot be read: %s", DcmXfer(syntax).getXferName(),
                   status.text());
    inner(file)->findAndDeleteElement(DCM_PixelData); /* or a scan would be in memory twice */
    return pixels;
}

void dicom_set_pixels(dicom_item *file, GBytes *pixels) {
    size_t size;
    const auto *bytes = static_cast<const Uint8 *>(g_bytes_get_data(pixels, &size));
    Uint16 bits = 0;
    inner(file)->findAndGetUint16(DCM_BitsAllocated, bits);
    const OFCondition status =
        bits == 16 ? inner(file)->putAndInsertUint16Array(
                         DCM_PixelData, reinterpret_cast<const Uint16 *>(bytes), size / 2)
                   : inner(file)->putAndInsertUint8Array(DCM_PixelData, bytes, size);
    if (status.bad())
        g_error("out of memory");
}

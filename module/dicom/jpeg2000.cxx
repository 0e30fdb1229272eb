#include "dicom/jpeg2000.h"

#include "support/failure.h"

#include <gdcmImageReader.h>

GBytes *jpeg2000_pixels(const char *path, GError **error) {
    gdcm::Trace::WarningOff();
    gdcm::Trace::ErrorOff();
    gdcm::ImageReader reader;
    reader.SetFileName(path);
    const size_t size = reader.Read() ? reader.GetImage().GetBufferLength() : 0;
    g_autofree char *pixels = static_cast<char *>(g_try_malloc(size));
    if (pixels && reader.GetImage().GetBuffer(pixels))
        return g_bytes_new_take(g_steal_pointer(&pixels), size);
    (void)FAIL(error, "its pixels (JPEG 2000) cannot be read");
    return nullptr;
}

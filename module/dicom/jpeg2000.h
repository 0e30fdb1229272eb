/* Through GDCM, since DCMTK has no such codec. */
#ifndef JPEG2000_H
#define JPEG2000_H

#include <glib.h>

GBytes *jpeg2000_pixels(const char *path, GError **error);

#endif

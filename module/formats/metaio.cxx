#include "formats/metaio.h"

#include <metaImage.h>

#include <cstdio>
#include <fstream>
#include <iostream>

namespace {

/* MetaIO prints its complaints, and has no switch for that. */
class Muted {
  public:
    explicit Muted(std::ostream &stream) : stream_(stream), buffer_(stream.rdbuf(nullptr)) {}
    ~Muted() {
        stream_.rdbuf(buffer_);
    }

  private:
    std::ostream &stream_;
    std::streambuf *buffer_;
};

} // namespace

bool metaio_read_fields(const char *path, metaio_fields *fields) try {
    const Muted output(std::cout), errors(std::cerr);
    std::ifstream file(path, std::ios::binary);
    MetaImage image;
    if (!image.ReadStream(0, &file, false) || image.NDims() > METAIO_DIMENSIONS)
        return false;
    file.clear(); /* a detached header ends the file, and tellg fails there */
    fields->header_bytes = file.tellg();
    fields->dimensions = image.NDims();
    fields->channels = image.ElementNumberOfChannels();
    for (int axis = 0; axis < image.NDims(); axis++)
        fields->size[axis] = image.DimSize(axis);
    for (int axis = 0; axis < 3 && image.NDims() >= 3; axis++) {
        fields->origin[axis] = image.Position(axis);
        for (int row = 0; row < 3; row++)
            fields->step[axis][row] = image.TransformMatrix(axis, row) * image.ElementSpacing(axis);
    }
    MET_TypeToString(image.ElementType(), fields->type);
    std::snprintf(fields->voxel_file, sizeof fields->voxel_file, "%s", image.ElementDataFileName());
    fields->is_binary = image.BinaryData();
    fields->is_compressed = image.CompressedData();
    fields->is_swapped = image.BinaryDataByteOrderMSB() != MET_SystemByteOrderMSB();
    fields->skip_bytes = image.HeaderSize();
    return true;
} catch (const std::exception &) {
    return false;
}

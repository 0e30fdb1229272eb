#include "network/safetensors.h"

#include "base/file.h"
#include "base/half.h"
#include "base/status.h"
#include "network/json_numbers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Far above any model of ours; they keep a scan given by mistake from being read whole. */
enum { MAX_HEADER_BYTES = 16 << 20, MAX_DATA_BYTES = 1 << 30, MAX_VALUES = MAX_DATA_BYTES / 2 };
enum { CHUNK_VALUES = 1 << 13 };

#define BAD(...) SF_FAIL(error, SLICEFILL_BAD_MODEL, __VA_ARGS__)

static uint64_t little_endian(const uint8_t *bytes, int count) {
    uint64_t value = 0;
    for (int i = 0; i < count; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static slicefill_status read_header(FILE *stream, sf_safetensors *file, slicefill_error *error) {
    uint8_t prefix[8];
    if (fread(prefix, sizeof prefix, 1, stream) != 1)
        return BAD("%s", ferror(stream) ? strerror(errno) : "too short to be a safetensors file");
    const uint64_t size = little_endian(prefix, sizeof prefix);
    if (size == 0 || size > MAX_HEADER_BYTES)
        return BAD("not a safetensors file");
    char *text = malloc(size);
    if (!text)
        return SF_NO_MEMORY(error);
    const bool whole = fread(text, size, 1, stream) == 1;
    file->header = whole ? json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL) : NULL;
    free(text);
    if (!whole)
        return BAD("the file ends inside its header");
    return json_is_object(file->header) ? SLICEFILL_OK : BAD("its header is not a JSON object");
}

static slicefill_status find_data(FILE *stream, sf_safetensors *file, slicefill_error *error) {
    const long start = ftell(stream);
    const long end = fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : -1;
    if (start < 0 || end < start)
        return BAD("not a regular file");
    if (end - start > MAX_DATA_BYTES)
        return BAD("its tensors take more than %d MiB", MAX_DATA_BYTES >> 20);
    file->data_start = start;
    file->data_size = end - start;
    return SLICEFILL_OK;
}

slicefill_status sf_safetensors_open(const char *path, sf_safetensors *file,
                                     slicefill_error *error) {
    *file = (sf_safetensors){.stream = sf_file_open(path)};
    if (!file->stream)
        return BAD("%s", strerror(errno));
    SF_TRY(read_header(file->stream, file, error));
    return find_data(file->stream, file, error);
}

void sf_safetensors_close(sf_safetensors *file) {
    json_decref(file->header);
    if (file->stream)
        fclose(file->stream);
}

const char *sf_safetensors_metadata(const sf_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, "__metadata__"), key));
}

/* False if a value is not finite. `width` is the bytes of one. */
static SF_VECTORISED(bool, to_floats,
                     (const uint8_t *restrict stored, int width, size_t count,
                      float *restrict values),
                     (stored, width, count, values)) {
    if (width == 2)
        for (size_t i = 0; i < count; i++)
            values[i] = sf_from_half((sf_half)little_endian(stored + 2 * i, 2));
    else
        for (size_t i = 0; i < count; i++)
            values[i] = (sf_float_bits){.bits = (uint32_t)little_endian(stored + 4 * i, 4)}.value;
    int finite = 1;
    for (size_t i = 0; i < count; i++)
        finite &= fabsf(values[i]) < INFINITY;
    return finite;
}

slicefill_status sf_safetensors_read(sf_safetensors *file, const char *name, size_t rank,
                                     int *shape, float **values, slicefill_error *error) {
    const json_t *entry = json_object_get(file->header, name);
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    if (!type)
        return BAD("tensor '%s' is missing", name);
    const int width = strcmp(type, "F32") == 0 ? 4 : strcmp(type, "F16") == 0 ? 2 : 0;
    if (!width)
        return BAD("tensor '%s' is %s, not F32 or F16", name, type);
    if (!sf_json_ints(json_object_get(entry, "shape"), rank, 1, MAX_DATA_BYTES, shape))
        return BAD("tensor '%s' needs a shape of %d positive sizes", name, (int)rank);
    int offsets[2];
    double bytes = width; /* a double cannot wrap round, and is exact for any size that passes */
    for (size_t i = 0; i < rank; i++)
        bytes *= shape[i];
    if (!sf_json_ints(json_object_get(entry, "data_offsets"), 2, 0, MAX_DATA_BYTES, offsets) ||
        offsets[1] - offsets[0] != bytes)
        return BAD("the offsets of tensor '%s' do not match its shape", name);
    if (offsets[1] > file->data_size)
        return BAD("the file ends before tensor '%s' does", name);

    const size_t count = (size_t)bytes / (size_t)width;
    /* Layers may share a tensor, so the file's size alone does not bound their memory. */
    if ((file->values_read += count) > MAX_VALUES)
        return BAD("its layers have more than %d weights", MAX_VALUES);
    if (!(*values = malloc(count * sizeof **values)))
        return SF_NO_MEMORY(error);
    const bool found = fseek(file->stream, file->data_start + offsets[0], SEEK_SET) == 0;
    for (size_t done = 0; done < count; done += CHUNK_VALUES) {
        uint8_t stored[CHUNK_VALUES * sizeof(float)];
        const size_t part = count - done < CHUNK_VALUES ? count - done : CHUNK_VALUES;
        if (!found || fread(stored, (size_t)width, part, file->stream) != part)
            return BAD("tensor '%s' cannot be read", name);
        if (!to_floats(stored, width, part, *values + done))
            return BAD("tensor '%s' holds a value that is not finite", name);
    }
    return SLICEFILL_OK;
}

#include "network/safetensors.h"

#include "base/status.h"
#include "device/half.h"
#include "network/json_numbers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <windows.h>
#endif

/* Far above any model of ours; they keep a scan given by mistake from being read whole. */
enum { MAX_HEADER_BYTES = 16 << 20, MAX_DATA_BYTES = 1 << 30 };

#define BAD(...) SF_FAIL(error, SLICEFILL_BAD_MODEL, __VA_ARGS__)

static FILE *open_utf8(const char *path) {
#ifdef _WIN32
    wchar_t wide[4096] = {0};
    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, 4095);
    return _wfopen(wide, L"rb");
#else
    return fopen(path, "rb");
#endif
}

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

static slicefill_status read_data(FILE *stream, sf_safetensors *file, slicefill_error *error) {
    const long start = ftell(stream);
    const long end = fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : -1;
    if (start < 0 || end < start || fseek(stream, start, SEEK_SET) != 0)
        return BAD("not a regular file");
    if (end - start > MAX_DATA_BYTES)
        return BAD("its tensors take more than %d MiB", MAX_DATA_BYTES >> 20);
    file->data = malloc((size_t)(end - start) + 1);
    if (!file->data)
        return SF_NO_MEMORY(error);
    file->data_size = fread(file->data, 1, (size_t)(end - start), stream);
    return ferror(stream) ? BAD("%s", strerror(errno)) : SLICEFILL_OK;
}

slicefill_status sf_safetensors_open(const char *path, sf_safetensors *file,
                                     slicefill_error *error) {
    *file = (sf_safetensors){0};
    FILE *stream = open_utf8(path);
    if (!stream)
        return BAD("%s", strerror(errno));
    slicefill_status status = read_header(stream, file, error);
    if (status == SLICEFILL_OK)
        status = read_data(stream, file, error);
    fclose(stream);
    return status;
}

void sf_safetensors_close(sf_safetensors *file) {
    json_decref(file->header);
    free(file->data);
}

const char *sf_safetensors_metadata(const sf_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, "__metadata__"), key));
}

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

slicefill_status sf_safetensors_read(const sf_safetensors *file, const char *name, size_t rank,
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
    if ((size_t)offsets[1] > file->data_size)
        return BAD("the file ends before tensor '%s' does", name);

    const size_t count = (size_t)bytes / (size_t)width;
    float *numbers = *values = malloc(count * sizeof *numbers);
    if (!numbers)
        return SF_NO_MEMORY(error);
    const uint8_t *stored = file->data + offsets[0];
    for (size_t i = 0; i < count; i++) {
        numbers[i] = width == 2 ? sf_from_half((sf_half)little_endian(stored + 2 * i, 2))
                                : from_bits((uint32_t)little_endian(stored + 4 * i, 4));
        if (!isfinite(numbers[i]))
            return BAD("tensor '%s' holds a value that is not finite", name);
    }
    return SLICEFILL_OK;
}

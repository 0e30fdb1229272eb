#include "network/windows.h"

#include "base/numeric.h"

#include <string.h>

/* Bytes copied at a time. A fixed size compiles to vector moves; its overrun needs spare room. */
enum { CHUNK = 64 };

static int padded_length(int length, const sf_layer *layer, int axis) {
    return length + 2 * layer->padding[axis];
}

/* A band of rows may have more zeros below it than above (backend.h). */
static int padded_height(const sf_step *step) {
    return (step->output->height - 1) * step->layer->stride[1] + step->layer->kernel[1];
}

bool sf_windows_start(sf_windows *windows, const sf_step *step, sf_number_type type, int most,
                      sf_buffer *memory) {
    const sf_tensor *input = step->inputs[0];
    const sf_layer *layer = step->layer;
    const size_t pixel = (size_t)input->channels * type;
    const size_t line = pixel * (size_t)padded_length(input->width, layer, 2);
    const size_t plane = line * (size_t)padded_height(step);
    const size_t whole = plane * (size_t)padded_length(input->depth, layer, 0);
    const size_t rows = (size_t)most * (size_t)sf_volume_of(layer->kernel) * pixel;
    const size_t rows_room = (rows / CHUNK + 2) * CHUNK;
    char *start = sf_buffer_reserve(memory, rows_room + whole + CHUNK);
    if (start)
        *windows = (sf_windows){step, type, start + rows_room, {plane, line, pixel}, .rows = start};
    return start != NULL;
}

/* A bfloat16 is the upper half of a float. Ties round to even. */
static inline void to_bfloat16(const float *restrict values, size_t count,
                               uint16_t *restrict halves) {
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        halves[i] = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
}

/* Pads the input only as far as the current line of output needs, so that it is still in cache. */
static SF_VECTORISED(void, pad_ahead, (sf_windows * windows), (windows)) {
    const sf_layer *layer = windows->step->layer;
    const sf_tensor *input = windows->step->inputs[0];
    const int height = padded_height(windows->step);
    const int needed = (windows->z * layer->stride[0] + layer->kernel[0] - 1) * height +
                       windows->y * layer->stride[1] + layer->kernel[1];
    const size_t count = (size_t)input->width * (size_t)input->channels;
    const size_t border = (size_t)layer->padding[2] * windows->pitch[2];
    for (; windows->lines_ready < needed; windows->lines_ready++) {
        const int z = windows->lines_ready / height - layer->padding[0];
        const int y = windows->lines_ready % height - layer->padding[1];
        char *line = windows->padded + (size_t)windows->lines_ready * windows->pitch[1];
        if (z < 0 || z >= input->depth || y < 0 || y >= input->height) {
            memset(line, 0, windows->pitch[1]);
            continue;
        }
        memset(line, 0, border);
        if (windows->type == SF_BFLOAT16)
            to_bfloat16(sf_tensor_at(input, z, y, 0), count, (uint16_t *)(line + border));
        else
            memcpy(line + border, sf_tensor_at(input, z, y, 0), count * sizeof(float));
        memset(line + windows->pitch[1] - border, 0, border);
    }
}

/* Copies `count` windows that lie side by side, and returns the end of what it wrote. */
static SF_VECTORISED(char *, gather,
                     (const sf_windows *windows, const char *corner, int count, char *restrict row),
                     (windows, corner, count, row)) {
    const sf_layer *layer = windows->step->layer;
    const size_t run = (size_t)layer->kernel[2] * windows->pitch[2];
    for (int i = 0; i < count; i++, corner += (size_t)layer->stride[2] * windows->pitch[2])
        for (int z = 0; z < layer->kernel[0]; z++)
            for (int y = 0; y < layer->kernel[1]; y++, row += run) {
                const char *from = corner + z * windows->pitch[0] + y * windows->pitch[1];
                for (size_t done = 0; done < run; done += CHUNK)
                    memcpy(row + done, from + done, CHUNK);
            }
    return row;
}

void *sf_windows_next(sf_windows *windows, int count) {
    const sf_layer *layer = windows->step->layer;
    const sf_tensor *output = windows->step->output;
    char *row = windows->rows;
    while (count > 0) {
        pad_ahead(windows);
        const int along = sf_min(count, output->width - windows->x);
        const char *corner = windows->padded + windows->z * layer->stride[0] * windows->pitch[0] +
                             windows->y * layer->stride[1] * windows->pitch[1] +
                             windows->x * layer->stride[2] * windows->pitch[2];
        row = gather(windows, corner, along, row);
        count -= along;
        windows->x = (windows->x + along) % output->width;
        if (windows->x == 0 && ++windows->y == output->height) {
            windows->y = 0;
            windows->z++;
        }
    }
    return windows->rows;
}

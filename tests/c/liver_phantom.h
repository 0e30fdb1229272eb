/* A small liver with one duct, and a model with hand-set weights that finds both. */
#ifndef LIVER_PHANTOM_H
#define LIVER_PHANTOM_H

#include "slicefill.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 37, HEIGHT = 30, SLICES = 4, AREA = WIDTH * HEIGHT, DENSER_SLICES = 2 * SLICES - 1 };

static char model_path[] = "test-ducts-XXXXXX";

static bool is_duct(int x, int y) {
    return abs(x - 18) < 2 && abs(y - 15) < 2;
}

static int16_t phantom_at(int x, int y, int dense_z) {
    const bool is_liver = x > 2 && x < 30 && y > 3;
    return (int16_t)(is_duct(x, y) ? 20 : is_liver ? 100 + 2 * dense_z : -1000);
}

static slicefill_volume phantom_scan(int16_t voxels[SLICES * AREA]) {
    for (int i = 0; i < SLICES * AREA; i++)
        voxels[i] = phantom_at(i % WIDTH, i % AREA / WIDTH, 2 * (i / AREA));
    return slicefill_volume_dense(voxels, SLICEFILL_INT16, WIDTH, HEIGHT, SLICES);
}

static slicefill_denser_options phantom_options(void) {
    slicefill_denser_options options = SLICEFILL_DENSER_OPTIONS_INIT;
    memcpy(options.spacing, (double[]){2, 2, 8}, sizeof options.spacing);
    options.model = model_path;
    options.device = "cpu";
    return options;
}

#define GRAPH(name, channels, tensor)                                                              \
    "\\'" name "\\':{\\'channels\\':" channels ",\\'layers\\':[{\\'op\\':\\'conv\\',"              \
    "\\'inputs\\':[0],\\'stride\\':[1,1,1],\\'padding\\':[0,0,0],\\'weights\\':\\'" tensor         \
    "\\',\\'bias\\':\\'" tensor "+\\'}]}"

/* It generates the mean of two slices. Ducts are dark, and the liver is what is not air. */
static int write_phantom_model(void **state) {
    (void)state;
    // clang-format off
    char header[] = "{'__metadata__':{'slicefill_format':'2','method':'ducts','features':'1',"
        "'graphs':'{" GRAPH("interpolate", "6", "i") "," GRAPH("segment_real", "8", "s") ","
        GRAPH("segment_generated", "8", "s") "," GRAPH("find_liver", "1", "l") "}'},"
        "'i':{'dtype':'F32','shape':[1,1,1,6,1],'data_offsets':[0,24]},"
        "'i+':{'dtype':'F32','shape':[1],'data_offsets':[24,28]},"
        "'s':{'dtype':'F32','shape':[1,1,1,8,3],'data_offsets':[28,124]},"
        "'s+':{'dtype':'F32','shape':[3],'data_offsets':[124,136]},"
        "'l':{'dtype':'F32','shape':[1,1,1,1,1],'data_offsets':[136,140]},"
        "'l+':{'dtype':'F32','shape':[1],'data_offsets':[140,144]}}";
    const float values[] = {0.5f, 0.5f, 0, 0, 0, 0,  0,
                            0, 0, 0,  -100, 0, 1,  [31] = -40, -40, 5,  4, 6};
    // clang-format on
    for (char *quote = header; (quote = strchr(quote, '\''));)
        *quote = '"';
    FILE *file = fdopen(mkstemp(model_path), "wb");
    if (!file)
        return -1;
    fwrite(&(uint64_t){strlen(header)}, sizeof(uint64_t), 1, file);
    fputs(header, file);
    fwrite(values, sizeof values, 1, file);
    return fclose(file);
}

static int remove_phantom_model(void **state) {
    (void)state;
    return remove(model_path);
}

#endif

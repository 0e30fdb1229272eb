/* Prints the seconds that each of RUNS fills takes. The files hold bare 8- and 16-bit voxels.
 *
 *     fill_in_c METHOD RUNS LABELS IMAGE NX NY NZ SPACING_X SPACING_Y SPACING_Z
 */
#include <slicefill.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Without a path, the voxels are left unset. */
static slicefill_volume load(const char *path, slicefill_type type, const int64_t size[3]) {
    const size_t bytes = (size_t)(size[0] * size[1] * size[2]) * slicefill_type_size(type);
    void *voxels = malloc(bytes);
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (!voxels || (path && (!file || !fread(voxels, bytes, 1, file) || fclose(file)))) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    return slicefill_volume_dense(voxels, type, size[0], size[1], size[2]);
}

int main(int argc, char **argv) {
    if (argc != 11)
        return 2;
    slicefill_options options = SLICEFILL_OPTIONS_INIT;
    options.method = argv[1];
    options.device = "cpu";
    int64_t size[3];
    for (int axis = 0; axis < 3; axis++) {
        size[axis] = strtoll(argv[5 + axis], NULL, 10);
        options.spacing[axis] = strtod(argv[8 + axis], NULL);
    }
    const slicefill_volume labels = load(argv[3], SLICEFILL_UINT8, size);
    const slicefill_volume image = load(argv[4], SLICEFILL_INT16, size);
    const slicefill_volume output = load(NULL, SLICEFILL_UINT8, size);
    slicefill_context *context = slicefill_context_create(0);
    slicefill_error error;
    slicefill_status status = SLICEFILL_OK;
    for (long runs = strtol(argv[2], NULL, 10); runs > 0 && status == SLICEFILL_OK; runs--) {
        const double start = seconds();
        status = slicefill_fill(context, &labels, &image, &output, &options, &error);
        printf("%.9f\n", seconds() - start);
    }
    if (status != SLICEFILL_OK)
        fprintf(stderr, "%s\n", error.message);
    slicefill_context_free(context);
    free(labels.data);
    free(image.data);
    free(output.data);
    return status != SLICEFILL_OK;
}

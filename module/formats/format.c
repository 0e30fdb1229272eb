#include "formats/format.h"

#include <string.h>

GBytes *read_unpacked(const char *path, size_t least, GError **error) {
    g_autoptr(GBytes) file = payload_map(path, 0, error);
    if (!file)
        return NULL;
    /* A plain .img has no header, so its first voxels may look like gzip's mark. */
    bool is_packed = payload_is_gzip(file) && !has_ending(path, ".img");
    return payload_unpack(file, is_packed ? PACKING_GZIP : PACKING_NONE, least, error);
}

bool refuse_components(int64_t count, GError **error) {
    return FAIL(error, "has %" PRId64 " components in each voxel%s; it must have one", count,
                count == 3 || count == 4 ? ", as a colour image does" : "");
}

bool volume_set_shape(volume_file *volume, int dimensions, const int64_t *sizes, GError **error) {
    if (dimensions < 3)
        return FAIL(error, "is %dD; a volume needs three dimensions", dimensions);
    for (int axis = 0; axis < dimensions; axis++) {
        if (sizes[axis] < 1 || sizes[axis] > SLICEFILL_MAX_SIZE)
            return FAIL(error, "claims %" PRId64 " voxels along an axis; it must have 1 to %d",
                        sizes[axis], SLICEFILL_MAX_SIZE);
        if (axis > 3 && sizes[axis] > 1)
            return refuse_components(sizes[axis], error);
    }
    memcpy(volume->grid.size, sizes, sizeof volume->grid.size);
    volume->frames = dimensions > 3 ? sizes[3] : 1;
    /* Keeps later arithmetic on byte counts from wrapping. */
    return sizes[0] * sizes[1] * sizes[2] * volume->frames < (INT64_C(1) << 48) ||
           FAIL(error, "claims more voxels than any memory holds");
}

bool volume_set_type(volume_file *volume, const int codes[SLICEFILL_FLOAT64 + 1], int code,
                     GError **error) {
    for (volume->type = 0; volume->type <= SLICEFILL_FLOAT64; volume->type++)
        if (codes[volume->type] == code)
            return true;
    return FAIL(error, "its voxels are not plain numbers (type code %d)", code);
}

bool volume_set_voxels(volume_file *volume, GBytes *plain, size_t start, bool is_swapped,
                       GError **error) {
    const size_t bytes = volume_byte_count(volume), voxel = slicefill_type_size(volume->type);
    const char *first = (const char *)voxels_in(plain) + start;
    if ((uintptr_t)first % voxel == 0)
        volume->voxels = g_bytes_new_from_bytes(plain, start, bytes);
    else if ((volume->voxels = voxels_allocate(bytes, error)))
        memcpy(voxels_in(volume->voxels), first, bytes);
    if (volume->voxels && is_swapped && voxel > 1)
        nifti_swap_Nbytes((int64_t)(bytes / voxel), (int)voxel, voxels_in(volume->voxels));
    return volume->voxels != NULL;
}

int volume_denser_by(const volume_file *volume, int64_t size_as_read) {
    const int64_t size = volume->grid.size[volume->generated.axis];
    return size_as_read > 1 ? (int)((size - 1) / (size_as_read - 1)) : 1;
}

char *detached_stem(const char *header_path) {
    char *name = g_path_get_basename(header_path), *dot = strrchr(name, '.');
    if (dot)
        *dot = '\0';
    return name;
}

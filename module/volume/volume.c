#include "volume/volume.h"

#include "support/text.h"

static void clear_name(void *name) {
    g_free(((named_label *)name)->name);
    g_free(((named_label *)name)->warning);
}

volume_file *volume_new(const char *path, volume_role role) {
    volume_file *volume = g_new0(volume_file, 1);
    volume->path = g_strdup(path);
    volume->other_paths = g_ptr_array_new_with_free_func(g_free);
    volume->warnings = g_ptr_array_new_with_free_func(g_free);
    volume->role = role;
    volume->frames = 1;
    volume->grid.to_lps.m[3][3] = 1;
    volume->names = g_array_new(FALSE, FALSE, sizeof(named_label));
    g_array_set_clear_func(volume->names, clear_name);
    return volume;
}

void volume_forget_header(volume_file *volume) {
    if (volume->header)
        volume->format->free_header(g_steal_pointer(&volume->header));
    volume->format = NULL;
}

void volume_free(volume_file *volume) {
    volume_forget_header(volume);
    json_decref(volume->record);
    json_decref(volume->earlier_record);
    g_ptr_array_unref(volume->other_paths);
    g_ptr_array_unref(volume->warnings);
    g_free(volume->slice_places);
    g_free(volume->path);
    g_free(volume->voxel_path);
    g_bytes_unref(volume->voxels);
    g_array_unref(volume->names);
    g_free(volume);
}

void volume_warn(const volume_file *volume, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(volume->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void volume_print_warnings(const volume_file *volume) {
    for (guint n = 0; n < volume->warnings->len; n++)
        print_line(stderr, "slicefill: %s", (const char *)volume->warnings->pdata[n]);
}

size_t volume_byte_count(const volume_file *volume) {
    const int64_t *size = volume->grid.size;
    return size[0] * size[1] * size[2] * volume->frames * slicefill_type_size(volume->type);
}

slicefill_volume volume_frame(const volume_file *volume, int frame) {
    const int64_t *size = volume->grid.size;
    slicefill_volume view =
        slicefill_volume_dense(voxels_in(volume->voxels), volume->type, size[0], size[1], size[2]);
    view.data = (char *)view.data +
                frame * (volume->is_interleaved ? view.stride[0] : view.stride[2] * size[2]);
    for (int axis = 0; axis < 3 && volume->is_interleaved; axis++)
        view.stride[axis] *= volume->frames;
    return view;
}

slicefill_volume volume_slice(const volume_file *volume, int frame, int z) {
    slicefill_volume view = volume_frame(volume, frame);
    view.data = voxel_at(&view, (int[]){0, 0, z});
    view.size[2] = 1;
    return view;
}

void volume_make_denser(volume_file *volume, int axis, int factor) {
    volume->grid.size[axis] = factor * (volume->grid.size[axis] - 1) + 1;
    for (int row = 0; row < 3; row++) {
        volume->grid.to_lps.m[row][axis] /= factor;
        volume->grid.second_to_lps.m[row][axis] /= factor;
    }
    if (factor > 1)
        volume->generated = (generated_slices){axis, MAX(volume->generated.step, 1) * factor};
}

const char *volume_label_name(const volume_file *volume, int frame, int64_t label) {
    for (guint n = 0; n < volume->names->len; n++) {
        const named_label *named = &g_array_index(volume->names, named_label, n);
        if (is_named_in(named, frame) && named->label == label)
            return named->name;
    }
    return NULL;
}

char *volume_describe_label(const volume_file *volume, int frame, int64_t label) {
    const char *name = volume_label_name(volume, frame, label);
    if (name && volume->frames > 1 && !volume->is_layered)
        return g_strdup_printf("label %" PRId64 " (%s, frame %d)", label, name, frame);
    if (name)
        return g_strdup_printf("label %" PRId64 " (%s)", label, name);
    if (volume->frames > 1)
        return g_strdup_printf("label %" PRId64 " (%s %d)", label, volume_frame_noun(volume),
                               frame);
    return g_strdup_printf("label %" PRId64, label);
}

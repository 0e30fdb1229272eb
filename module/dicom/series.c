#include "dicom/series.h"

#include "dicom/pixels.h"
#include "dicom/series_files.h"
#include "dicom/stacking.h"
#include "support/ordering.h"

static bool add_slices(GArray *slices, const series_file *source, GError **error) {
    g_autoptr(GPtrArray) frames = dicom_children(source->file, "PerFrameFunctionalGroupsSequence");
    const int count = dicom_integer(source->file, "NumberOfFrames", 1);
    if (count > 1 && (guint)count != frames->len)
        return FAIL(error, "is a multi-frame image that does not say where each frame lies");
    for (int n = 0; n < MAX(count, 1); n++) {
        series_slice slice = {source->path, source->file, .frame = frames->len ? n + 1 : 0,
                              .groups = frames->len ? frames->pdata[n] : NULL};
        if (!dicom_read_plane(slice.file, slice.groups, &slice.plane, error))
            return false;
        g_array_append_val(slices, slice);
    }
    return true;
}

static int compare_heights(const void *a, const void *b, void *first) {
    return COMPARE(plane_height(&((const series_slice *)a)->plane, first),
                   plane_height(&((const series_slice *)b)->plane, first));
}

static char *describe_slice(const series_slice *slice) {
    return slice->frame ? g_strdup_printf("frame %d of %s", slice->frame, slice->path)
                        : g_strdup(slice->path);
}

static bool sort_slices(GArray *slices, GError **error) {
    series_slice *all = (series_slice *)slices->data;
    voxel_grid first = all->plane;
    g_array_sort_with_data(slices, compare_heights, &first);
    guint count = 1;
    for (guint n = 1; n < slices->len; n++) {
        const series_slice *below = &all[count - 1];
        if (plane_height(&all[n].plane, &first) - plane_height(&below->plane, &first) > 1e-3) {
            all[count++] = all[n];
            continue;
        }
        g_autofree char *uid = dicom_text(all[n].file, "SOPInstanceUID");
        if (below->frame == all[n].frame && dicom_is(below->file, "SOPInstanceUID", uid))
            continue; /* a copy of the same file */
        g_autofree char *one = describe_slice(below), *other = describe_slice(&all[n]);
        return FAIL(error, "has two images of one slice, %s and %s; keep one phase or echo", one,
                    other);
    }
    g_array_set_size(slices, count);
    return true;
}

static void warn_of_steps(const volume_file *volume) {
    const voxel_grid *grid = &volume->grid;
    const double *places = grid->slice_places, mm = grid_plane_distance(grid);
    int widest = 1;
    for (int z = 2; z < grid->size[2]; z++)
        if (places[z] - places[z - 1] > places[widest] - places[widest - 1] + 1e-3)
            widest = z;
    volume_warn(
        volume,
        "%s: has missing or unevenly spaced slices: %d and %d are %.4g mm apart, and others "
        "%.4g mm; their true positions are used",
        volume->path, widest - 1, widest, mm * (places[widest] - places[widest - 1]),
        mm * grid_least_step(grid));
}

static bool place(volume_file *volume, const GArray *slices, GError **error) {
    const series_slice *all = (const series_slice *)slices->data;
    g_autoptr(GArray) planes = g_array_new(FALSE, FALSE, sizeof(voxel_grid));
    for (guint n = 0; n < slices->len; n++)
        g_array_append_val(planes, all[n].plane);
    dicom_item *measures = dicom_group(all->file, all->groups, "PixelMeasuresSequence");
    const int astray = stack_planes(volume, planes, dicom_number(measures, "SliceThickness", 1));
    if (astray >= 0) {
        g_autofree char *one = describe_slice(&all[astray]), *other = describe_slice(all);
        return FAIL(error, "%s: does not line up with %s", one, other);
    }
    if (volume->grid.slice_places)
        warn_of_steps(volume);
    return true;
}

bool series_read(volume_file *volume, dicom_item *labels, GError **error) {
    dicom_header *header = volume->header = g_new0(dicom_header, 1);
    volume->role = ROLE_IMAGE;
    if (!(header->files = series_files_find(volume, labels, error)))
        return false;
    GArray *slices = header->slices = g_array_new(FALSE, FALSE, sizeof(series_slice));
    for (guint n = 0; n < header->files->len; n++) {
        const series_file *source = &g_array_index(header->files, series_file, n);
        g_ptr_array_add(volume->other_paths, g_strdup(source->path));
        if (!add_slices(slices, source, error))
            return BLAME(error, source->path);
    }
    if (!sort_slices(slices, error) || !place(volume, slices, error))
        return false;
    header->grid = volume->grid;
    dicom_item *first = g_array_index(slices, series_slice, 0).file;
    g_autofree char *modality = dicom_text(first, "Modality");
    g_strlcpy(volume->modality, modality, sizeof volume->modality);
    g_autofree char *derivation = dicom_text(first, "DerivationDescription");
    volume->generated = generated_from_text(derivation);
    return volume_set_shape(volume, 3, header->grid.size, error) &&
           pixels_read(volume, (const series_slice *)slices->data, error);
}

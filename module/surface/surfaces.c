#include "surface/surfaces.h"

#include "support/text.h"
#include "support/threads.h"
#include "surface/chosen_structures.h"
#include "surface/contour.h"
#include "surface/smoothing.h"

enum { MOST_SPECKS = 1000000, LONGEST_FILE_NAME = 50 /* characters */ };

typedef struct {
    const voxel_grid *grid;
    const structure *structures;
    surface *surfaces;
    GError **errors; /* one for each */
} meshing;

static bool count_pieces(const solid *shape, int64_t *count, GError **error) {
    slicefill_context *context = slicefill_context_create(1);
    if (!context)
        return FAIL(error, "out of memory");
    slicefill_volume inner = shape->voxels; /* with its border, it may pass the library's limit */
    inner.data = voxel_at(&inner, (int[]){1, 1, 1});
    for (int axis = 0; axis < 3; axis++)
        inner.size[axis] -= 2;
    slicefill_error cause;
    const slicefill_status status = slicefill_count_pieces(context, &inner, count, &cause);
    slicefill_context_free(context);
    return status == SLICEFILL_OK || FAIL(error, "%s", cause.message);
}

static void make_one(void *shared, int index) {
    const meshing *job = shared;
    const GArray *runs = job->structures[index].runs;
    surface *made = &job->surfaces[index];
    g_auto(solid) shape = {0};
    if (!runs->len || !solid_paint(&shape, runs, &job->errors[index]) ||
        !count_pieces(&shape, &made->pieces, &job->errors[index]))
        return;
    solid_bridge(&shape, runs);
    if (!solid_contour(&shape, &made->part.mesh)) {
        (void)FAIL(&job->errors[index], "%s has too large a surface", made->description);
        return;
    }
    mesh_smooth(&made->part.mesh, &shape, job->grid);
    nifti_dmat44 to_lps = job->grid->to_lps;
    double origin[3];
    affine_apply(&to_lps, (double[]){shape.first[0], shape.first[1], shape.first[2]}, origin);
    for (int row = 0; row < 3; row++)
        to_lps.m[row][3] = origin[row];
    mesh_place(&made->part.mesh, to_lps.m);
}

/* A scan of bytes has few enough values to pass for labels, and would take gigabytes. */
static bool check_not_noise(const GArray *structures, GError **error) {
    int64_t runs = 0, voxels = 0;
    for (guint n = 0; n < structures->len; n++) {
        runs += g_array_index(structures, structure, n).runs->len;
        voxels += g_array_index(structures, structure, n).voxels;
    }
    return runs <= MOST_SPECKS || voxels >= 3 * runs ||
           FAIL(error,
                "looks like a scan, not like labels: its value changes %" PRId64 " times along "
                "its rows",
                runs);
}

/* Safe on any file system, also one that ignores letter case. */
static char *new_file_name(const volume_file *labels, const named_label *named, GHashTable *taken) {
    g_autofree char *text = named->name && *named->name ? text_printable(named->name)
                                                        : g_strdup_printf("%" PRId64, named->label);
    g_strdelimit(text, "/\\:*?\"<>|.", '_');
    *g_utf8_offset_to_pointer(text, MIN(g_utf8_strlen(text, -1), LONGEST_FILE_NAME)) = '\0';
    g_autoptr(GString) stem = g_string_new(text);
    if (labels->frames > 1 && !labels->is_layered && named->frame != EVERY_FRAME)
        g_string_append_printf(stem, "_frame%d", named->frame);
    char *name = g_strdup(stem->str);
    for (int copy = 2; !g_hash_table_add(taken, g_utf8_casefold(name, -1)); copy++) {
        g_free(name);
        name = g_strdup_printf("%s_%d", stem->str, copy);
    }
    return name;
}

static void clear_surface(void *data) {
    surface *made = data;
    mesh_clear(&made->part.mesh);
    g_free(made->part.name);
    g_free(made->description);
    g_free(made->file_name);
}

static GArray *describe_all(const volume_file *labels, const GArray *structures) {
    GArray *surfaces = g_array_new(FALSE, FALSE, sizeof(surface));
    g_array_set_clear_func(surfaces, clear_surface);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint n = 0; n < structures->len; n++) {
        const structure *own = &g_array_index(structures, structure, n);
        const named_label shown = structure_as_named(own, n);
        surface made = {
            .part = {.label = shown.label, .name = shown.name},
            .frame = shown.frame,
            .description = volume_describe_label(labels, shown.frame, shown.label),
            .file_name = new_file_name(labels, &own->named, taken),
            .millilitres = structure_millilitres(own, &labels->grid),
        };
        memcpy(made.part.colour, shown.colour, sizeof shown.colour);
        g_array_append_val(surfaces, made);
    }
    return surfaces;
}

GArray *surfaces_make(const volume_file *labels, const GPtrArray *words, int threads,
                      GError **error) {
    g_autoptr(GArray) structures = chosen_structures(labels, words, error);
    if (!structures || !(check_not_noise(structures, error) || BLAME(error, labels->path)))
        return NULL;
    g_autoptr(GArray) surfaces = describe_all(labels, structures);
    g_autofree GError **errors = g_new0(GError *, surfaces->len + 1);
    meshing job = {&labels->grid, (structure *)structures->data, (surface *)surfaces->data, errors};
    threads_run(threads, (int)surfaces->len, make_one, &job);
    bool done = true;
    for (guint n = 0; n < surfaces->len; n++) {
        if (done && errors[n])
            done = FAIL(error, "%s: %s", labels->path, errors[n]->message);
        g_clear_error(&errors[n]);
    }
    return done ? g_steal_pointer(&surfaces) : NULL;
}

char *describe_millilitres(double millilitres) {
    return g_strdup_printf(millilitres < 100 ? "%.3g mL" : "%.0f mL", millilitres);
}

char *surface_describe_amount(const surface *made) {
    if (!made->pieces)
        return g_strdup("empty");
    g_autofree char *volume = describe_millilitres(made->millilitres);
    return g_strdup_printf("%s in %" PRId64 " piece%s", volume, made->pieces, plural(made->pieces));
}

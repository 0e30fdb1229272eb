/* Each round moves every point towards the mean of its neighbours, which loses volume, and pays
 * that back by pushing the surroundings out. The push is a number spread over the surface, not a
 * vector, so it does not cancel round a thin branch as it does in Taubin's filter and VTK's. */
#include "surface/smoothing.h"

#include <math.h>

enum { ROUNDS = 24, SPREADINGS = 4, SETTLINGS = 4 };
static const float PULL = 0.8F;   /* of the way to the neighbours' mean, in one round */
static const float REACH = 0.75F; /* voxels that a point may stray, along each axis */
static const float SHORT_REACH = 0.15F;

typedef struct {
    float debt; /* voxels of volume to be paid back */
    float area;
} burden;

typedef struct {
    double wanted, enclosed, area; /* in voxels; `enclosed` counts the debts as paid */
} shell;

typedef struct {
    triangle_mesh *mesh;
    int32_t *first_neighbour, *neighbours, *shell_of, *order;
    GArray *shells;
    float (*pulls)[3];
    float (*bounds)[3][2]; /* of each point, along each axis */
    burden *own, *spread;
} smoothing;

/* On a closed manifold, each neighbour follows a point in exactly one triangle. */
static void find_neighbours(smoothing *job) {
    const triangle_mesh *mesh = job->mesh;
    int32_t *first = job->first_neighbour = g_new0(int32_t, mesh->point_count + 1);
    job->neighbours = g_new(int32_t, 3 * (size_t)mesh->triangle_count);
    for (int32_t n = 0; n < mesh->triangle_count; n++)
        for (int corner = 0; corner < 3; corner++)
            first[mesh->triangles[n][corner]]++;
    for (int32_t n = 0; n < mesh->point_count; n++)
        first[n + 1] += first[n];
    for (int32_t n = 0; n < mesh->triangle_count; n++)
        for (int corner = 0; corner < 3; corner++)
            job->neighbours[--first[mesh->triangles[n][corner]]] =
                mesh->triangles[n][(corner + 1) % 3];
}

/* They end where those of the next point start. */
static const int32_t *neighbours_of(const smoothing *job, int32_t point) {
    return job->neighbours + job->first_neighbour[point];
}

/* Within each block, points with equally many neighbours follow each other. The processor can then
 * foresee where the loops over neighbours end. */
static void find_order(smoothing *job) {
    enum { BLOCK = 1024 };
    const int32_t count = job->mesh->point_count;
    int32_t *end = job->order = g_new0(int32_t, (guint)count);
    for (int32_t first = 0; first < count; first += BLOCK) {
        const int32_t stop = MIN(first + BLOCK, count);
        for (int wanted = 0; end < job->order + stop; wanted++)
            for (int32_t n = first; n < stop; n++)
                if (neighbours_of(job, n + 1) - neighbours_of(job, n) == wanted)
                    *end++ = n;
    }
}

/* Numbers the shells from 1. */
static void find_shells(smoothing *job) {
    const int32_t count = job->mesh->point_count;
    job->shell_of = g_new0(int32_t, (guint)count);
    g_autofree int32_t *waiting = g_new(int32_t, (guint)count);
    int32_t shells = 0;
    for (int32_t seed = 0; seed < count; seed++) {
        if (job->shell_of[seed])
            continue;
        job->shell_of[waiting[0] = seed] = ++shells;
        for (int32_t left = 1; left > 0;) {
            const int32_t point = waiting[--left];
            for (const int32_t *other = neighbours_of(job, point);
                 other < neighbours_of(job, point + 1); other++) {
                if (!job->shell_of[*other])
                    job->shell_of[waiting[left++] = *other] = shells;
            }
        }
    }
    job->shells = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(shell)), shells + 1);
}

static shell *shell_at(const smoothing *job, int32_t point) {
    return &g_array_index(job->shells, shell, job->shell_of[point]);
}

static void set_bounds(float bounds[3][2], const float point[3], voxel_face face, bool is_coarse) {
    for (int axis = 0; axis < 3; axis++) {
        bounds[axis][0] = point[axis] - REACH;
        bounds[axis][1] = point[axis] + REACH;
    }
    /* The body that a thread leaves would otherwise drain it at its root. */
    if (face.is_of_thread)
        bounds[face.axis][face.outwards < 0] = point[face.axis];
    /* And across thick slices, narrow parts would swell into long spikes. */
    if (face.is_narrow && is_coarse)
        bounds[face.axis][face.outwards > 0] =
            point[face.axis] + SHORT_REACH * (float)face.outwards;
}

static void read_faces(smoothing *job, const solid *shape, const voxel_grid *grid) {
    const double spacing[3] = {grid_spacing(grid, 0), grid_spacing(grid, 1), grid_spacing(grid, 2)};
    const double coarse = 2 * fmin(fmin(spacing[0], spacing[1]), spacing[2]);
    double unshared = (double)shape->labelled;
    for (int32_t n = 0; n < job->mesh->point_count; n++) {
        const voxel_face face = solid_face_at(shape, job->mesh->points[n]);
        job->own[n].debt = face.loss;
        shell_at(job, n)->wanted += face.share;
        unshared -= face.share;
        set_bounds(job->bounds[n], job->mesh->points[n], face, spacing[face.axis] > coarse);
    }
    /* A bridge that others have buried has no face to account for it. */
    shell *shells = (shell *)job->shells->data, *largest = shells;
    for (guint n = 0; n < job->shells->len; n++)
        largest = shells[n].wanted > largest->wanted ? &shells[n] : largest;
    largest->wanted += unshared;
}

static void find_pulls(smoothing *job, float strength) {
    const triangle_mesh *mesh = job->mesh;
    for (int32_t step = 0; step < mesh->point_count; step++) {
        const int32_t n = job->order[step];
        float sum[3] = {0}, count = 0;
        for (const int32_t *other = neighbours_of(job, n); other < neighbours_of(job, n + 1);
             other++) {
            for (int axis = 0; axis < 3; axis++)
                sum[axis] += mesh->points[*other][axis];
            count++;
        }
        for (int axis = 0; axis < 3; axis++)
            job->pulls[n][axis] = strength * (sum[axis] / count - mesh->points[n][axis]);
        job->own[n].debt -= dot(job->pulls[n], mesh->normals[n]);
        job->own[n].area = sqrtf(dot(mesh->normals[n], mesh->normals[n])) + 1e-6F;
    }
}

/* In place, there and back, which spreads further than averaging into a copy. */
static void spread_burdens(smoothing *job) {
    const int32_t count = job->mesh->point_count;
    memcpy(job->spread, job->own, count * sizeof *job->own);
    for (int pass = 0; pass < SPREADINGS; pass++) {
        for (int32_t step = 0; step < count; step++) {
            const int32_t n = job->order[pass % 2 ? count - 1 - step : step];
            burden sum = job->spread[n];
            for (const int32_t *other = neighbours_of(job, n); other < neighbours_of(job, n + 1);
                 other++) {
                sum.debt += job->spread[*other].debt;
                sum.area += job->spread[*other].area;
            }
            const float share =
                1 / (float)(job->first_neighbour[n + 1] - job->first_neighbour[n] + 1);
            job->spread[n] = (burden){sum.debt * share, sum.area * share};
        }
    }
}

static float push_at(const smoothing *job, int32_t point) {
    return job->spread[point].debt / job->spread[point].area;
}

/* What each shell would enclose after the pulls and pushes. */
static void measure_shells(smoothing *job) {
    const triangle_mesh *mesh = job->mesh;
    for (guint n = 0; n < job->shells->len; n++) {
        shell *whole = &g_array_index(job->shells, shell, n);
        whole->enclosed = whole->area = 0;
    }
    for (int32_t n = 0; n < mesh->point_count; n++) {
        shell *whole = shell_at(job, n);
        whole->enclosed += (double)mesh->points[n][0] * mesh->normals[n][0] +
                           dot(job->pulls[n], mesh->normals[n]) +
                           push_at(job, n) * job->own[n].area;
        whole->area += job->own[n].area;
    }
}

static void move_points(smoothing *job) {
    const triangle_mesh *mesh = job->mesh;
    for (int32_t n = 0; n < mesh->point_count; n++) {
        const shell *whole = shell_at(job, n);
        const float push =
            push_at(job, n) + (float)((whole->wanted - whole->enclosed) / whole->area);
        job->own[n].debt = 0;
        for (int axis = 0; axis < 3; axis++) {
            const float normal = mesh->normals[n][axis], *bounds = job->bounds[n][axis];
            const float aim =
                mesh->points[n][axis] + job->pulls[n][axis] + push * normal / job->own[n].area;
            mesh->points[n][axis] = CLAMP(aim, bounds[0], bounds[1]);
            job->own[n].debt += (aim - mesh->points[n][axis]) * normal;
        }
    }
}

void mesh_smooth(triangle_mesh *mesh, const solid *shape, const voxel_grid *grid) {
    const int32_t count = mesh->point_count;
    smoothing job = {.mesh = mesh,
                     .bounds = g_malloc0_n(count, sizeof *job.bounds),
                     .pulls = g_malloc_n(count, sizeof *mesh->points),
                     .own = g_new0(burden, count),
                     .spread = g_new(burden, count)};
    find_neighbours(&job);
    find_order(&job);
    find_shells(&job);
    read_faces(&job, shape, grid);
    for (int round = 0; round < ROUNDS + SETTLINGS; round++) {
        mesh_find_normals(mesh);
        find_pulls(&job, round < ROUNDS ? PULL : 0);
        spread_burdens(&job);
        measure_shells(&job);
        move_points(&job);
    }
    g_array_unref(job.shells);
    void *arrays[] = {job.first_neighbour, job.neighbours, job.order, job.shell_of,
                      job.bounds,          job.pulls,      job.own,   job.spread};
    for (size_t n = 0; n < G_N_ELEMENTS(arrays); n++)
        g_free(arrays[n]);
}

#include "plan/places.h"

#include "base/numeric.h"
#include "base/status.h"

#include <stdlib.h>

slicefill_status sf_places_read(const slicefill_options *options, const int64_t size[3],
                                double *places[3], slicefill_error *error) {
    const double most_uneven = 1e5;
    const double *mm = options->slice_positions;
    const int axis = options->uneven_axis;
    if (mm && (axis < 0 || axis > 2))
        return SF_FAIL(error, SLICEFILL_BAD_OPTION, "there is no axis %d", axis);
    if (!mm || size[axis] < 2)
        return SLICEFILL_OK;
    double *own = places[axis] = calloc((size_t)size[axis], sizeof *own);
    if (!own)
        return SF_NO_MEMORY(error);
    for (int slice = 1; slice < size[axis]; slice++) {
        own[slice] = (mm[slice] - mm[0]) / options->spacing[axis];
        const double step = own[slice] - own[slice - 1];
        if (!(step > 1 / most_uneven && step < most_uneven))
            return SF_FAIL(error, SLICEFILL_BAD_OPTION,
                           "slice positions must rise by about the spacing, and %g follows %g",
                           mm[slice], mm[slice - 1]);
    }
    return SLICEFILL_OK;
}

/* A slice reaches halfway to its neighbours. */
static double thickness(const double *places, int64_t count, int slice) {
    const int below = sf_max(slice - 1, 0), above = sf_min(slice + 1, (int)count - 1);
    return (places[above] - places[below]) / (above - below);
}

double sf_places_excess(double *const places[3], const int64_t size[3],
                        const sf_label_runs *label) {
    double excess = 0;
    for (int axis = 0; axis < 3; axis++)
        for (size_t i = 0; places[axis] && i < label->count; i++) {
            const sf_run run = label->runs[i];
            const int slices = axis == label->along ? run.length : 1;
            for (int slice = run.at[axis]; slice < run.at[axis] + slices; slice++)
                excess += (thickness(places[axis], size[axis], slice) - 1) * run.length / slices;
        }
    return excess;
}

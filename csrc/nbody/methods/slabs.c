#include <math.h>

#include "nbody/methods/hybrid.h"

enum { BINS = 4096 };

// Halos reach this many cutoffs, so that bodies can move a while before the slabs are cut again.
static const double HALO_CUTOFFS = 1.5;

// A point's fraction along a box vector is its dot product with `row`.
typedef struct {
    const void *position;
    int64_t stride;
    bool is_narrow;
    double row[3], height;
} ruler;

static ruler ruler_of(const pg_whole *whole, int axis) {
    double reciprocal[3][3];
    pg_reciprocal(whole->system->cell.edge, reciprocal);
    const double *row = reciprocal[axis];
    return (ruler){whole->fields[PG_POSITION],
                   whole->system->stride,
                   whole->system->precision == PG_SINGLE,
                   {row[0], row[1], row[2]},
                   1 / sqrt(pg_dot3(row, row))};
}

static inline double fraction(const ruler *ruler, int64_t i) {
    const int64_t j = i + ruler->stride, k = j + ruler->stride;
    const double *row = ruler->row, *wide = ruler->position;
    const f32 *narrow = ruler->position;
    return ruler->is_narrow ? row[0] * narrow[i] + row[1] * narrow[j] + row[2] * narrow[k]
                            : row[0] * wide[i] + row[1] * wide[j] + row[2] * wide[k];
}

// The range of fractions along an axis, and its length in space.
typedef struct {
    double low, width, length;
} extent;

static extent extent_along(const pg_whole *whole, int axis) {
    const ruler ruler = ruler_of(whole, axis);
    if (whole->system->cell.periodic[axis]) return (extent){0, 1, ruler.height};
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < whole->system->count; i++) {
        double at = fraction(&ruler, i);
        low = fmin(low, at), high = fmax(high, at);
    }
    return (extent){low, high - low, (high - low) * ruler.height};
}

// From the low end of the extent.
static double offset_of(const pg_slabs *slabs, extent span, int64_t body) {
    double at = slabs->start[body];
    return slabs->periodic[slabs->axis] ? at - floor(at) : at - span.low;
}

// Where each device's slab ends, so that it has about its share of the bodies.
static void find_ends(const pg_slabs *slabs, extent span, int64_t bodies, const pg_team *team,
                      double *ends) {
    int32_t counts[BINS] = {0};
    for (int64_t i = 0; i < bodies; i++)
        counts[(int)fmin(fmax(offset_of(slabs, span, i) / span.width * BINS, 0), BINS - 1)]++;
    double wanted = 0, found = 0;
    int last = team->count - 1;
    while (team->shares[last] == 0) last--;
    for (int d = 0, bin = 0; d < team->count; d++) {
        wanted += team->shares[d] * (double)bodies;
        while (bin < BINS && found + counts[bin] / 2.0 < wanted) found += counts[bin++];
        ends[d] = d >= last ? INFINITY : span.width * bin / BINS;
    }
}

pg_status pg_slabs_cut(pg_slabs *slabs, const pg_whole *whole, const pg_team *team,
                       pg_portion *portions, pg_portion *halos) {
    const int64_t bodies = whole->system->count;
    extent span = {.length = -1};
    for (int axis = 0; axis < 3; axis++) {
        extent along = extent_along(whole, axis);
        if (along.length > span.length) span = along, slabs->axis = axis;
        slabs->periodic[axis] = whole->system->cell.periodic[axis];
    }
    if (!slabs->start) PG_TRY(PG_NEW(slabs->start, bodies));
    const ruler ruler = ruler_of(whole, slabs->axis);
    for (int64_t i = 0; i < bodies; i++) slabs->start[i] = fraction(&ruler, i);
    slabs->reach = HALO_CUTOFFS * whole->law->cutoff / ruler.height;
    double ends[PG_MOST_TEAM];
    find_ends(slabs, span, bodies, team, ends);

    const bool wraps = slabs->periodic[slabs->axis];
    for (int64_t i = 0; i < bodies; i++) {
        double at = offset_of(slabs, span, i), begin = 0;
        int d = 0;
        for (; ends[d] < INFINITY && at >= ends[d]; begin = ends[d++]) {
            bool is_near = at < ends[d] + slabs->reach || (wraps && at - 1 > begin - slabs->reach);
            if (!is_near || ends[d] == begin) continue;
            PG_TRY(pg_portion_add(&portions[d], i));
            PG_TRY(pg_portion_add(&halos[d], i));
        }
        PG_TRY(pg_portion_add(&portions[d], i));
    }
    return PG_OK;
}

bool pg_slabs_hold(const pg_slabs *slabs, const pg_whole *whole) {
    for (int axis = 0; axis < 3; axis++)
        if (slabs->periodic[axis] != whole->system->cell.periodic[axis]) return false;
    const ruler ruler = ruler_of(whole, slabs->axis);
    const double limit = (slabs->reach - whole->law->cutoff / ruler.height) / 2;
    for (int64_t i = 0; i < whole->system->count; i++)
        if (!(fabs(fraction(&ruler, i) - slabs->start[i]) < limit)) return false;
    return true;
}

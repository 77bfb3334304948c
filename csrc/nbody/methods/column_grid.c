#include "nbody/methods/column_grid.h"

#include <float.h>

#include "nbody/methods/grid.h"

// Bodies in a cube of a law's resolution, in a liquid.
static const double liquid_density = 0.85;

// A taller column has fewer clusters that are not full, but larger coordinates.
enum { CLUSTERS_A_COLUMN = 8, MOST_COLUMNS_A_RADIUS = 4 };

static double length_of(const double *v) { return hypot(hypot(v[0], v[1]), v[2]); }
static double list_radius(const pg_law *law) { return law->cutoff + pg_grid_skin(law, 1); }

static double resolution_of(const pg_law *law) {
    return law->resolution > 0 ? law->resolution : law->length;
}

// The side of a cube that holds one cluster.
static double cluster_side(const pg_system *system, const pg_law *law) {
    const pg_cell *box = &system->listed_cell;
    const double side = cbrt(CLUSTER_BODIES / liquid_density) * resolution_of(law);
    if (!(box->periodic[0] && box->periodic[1] && box->periodic[2])) return side;
    double normal[3];
    pg_cross3(box->edge[1], box->edge[2], normal);
    const double volume = fabs(pg_dot3(box->edge[0], normal));
    return fmin(side, cbrt(CLUSTER_BODIES * volume / (double)system->count));
}

// A little more than a whole part of the radius, so that the search needs no further ring.
static double column_width(double side, double radius) {
    const double parts = fmin(fmax(rint(radius / side), 1), MOST_COLUMNS_A_RADIUS);
    return fmax((1 + 3 * COLUMN_SLACK) * radius / parts, radius < side ? side : 0);
}

static void set_edge(column_edges *edges, int v, const double *whole, double parts) {
    for (int k = 0; k < 3; k++) {
        const double head = whole[k] / parts, tail = fma(-head, parts, whole[k]) / parts;
        edges->heads[v][k] = to_scalar(head);
        edges->tails[v][k] = (scalar){tail, (f32)(head - (f32)head)};
    }
}

static pg_status cut_box(placing_values *job, const pg_system *system, const double sizes[3]) {
    const pg_cell *box = &system->listed_cell;
    const double farthest = system->precision == PG_SINGLE ? FARTHEST_IN_F32 : FARTHEST_IN_F64;
    double reciprocal[3][3];
    pg_reciprocal(box->edge, reciprocal);
    for (int v = 0; v < 3; v++) {
        const double length = length_of(box->edge[v]);
        const double slant = fmin(length * length_of(reciprocal[v]), 1.5);
        double parts = length / (sizes[v] * slant);
        if (box->periodic[v]) parts = fmax(v == 2 ? ceil(parts) : floor(parts), 1);
        if (box->periodic[v] && !(parts < farthest))
            return pg_fail(PG_INVALID,
                           "the box is too large for its positions to tell bodies apart");
        job->grid.columns[v] = box->periodic[v] ? (i64)parts : 0;
        set_edge(&job->listed, v, box->edge[v], parts);
    }
    return PG_OK;
}

static void listed_shape(const placing_values *job, double unit, double edges[3][3],
                         double reciprocal[3][3]) {
    for (int k = 0; k < 9; k++) edges[k / 3][k % 3] = job->listed.heads[k / 3][k % 3].wide / unit;
    pg_reciprocal((const double(*)[3])edges, reciprocal);
}

static pg_status set_reach(placing_values *job, double radius) {
    column_grid *grid = &job->grid;
    double edges[3][3], reciprocal[3][3], shifts = 1;
    listed_shape(job, radius, edges, reciprocal);
    for (int v = 0; v < 3; v++) {
        const double reach = ceil(length_of(reciprocal[v]) + 2 * COLUMN_SLACK);
        shifts *= 2 * reach + 1;
        if (!(shifts <= MOST_SHIFTS))
            return pg_fail(PG_INVALID,
                           "the box is too thin for the cutoff, which would take in more than %d "
                           "images of it; repeat the bodies in a larger box",
                           MOST_SHIFTS);
        grid->reach[v] = (i32)reach;
        grid->radius[v] = (f32)length_of(reciprocal[v]);
        for (int k = 0; k < 3; k++) {
            grid->edges[v][k] = (f32)edges[v][k], grid->reciprocal[v][k] = (f32)reciprocal[v][k];
        }
    }
    return PG_OK;
}

// The finest in which f32 holds every coordinate of a column, and of the bodies near it. Under a
// long cutoff the close pairs' accuracy comes first, and far pairs are rounded.
static double finest_quantum(const placing_values *job, const pg_law *law) {
    double largest = 0;
    for (int k = 0; k < 3; k++) {
        double width = 0;
        for (int v = 0; v < 3; v++) width += fabs(job->listed.heads[v][k].wide);
        largest = fmax(largest, width / 2 + list_radius(law));
    }
    return ldexp(1, ilogb(fmin(largest, 15 * resolution_of(law)) / law->length) - 23);
}

pg_status pg_columns_choose(placing_values *job, const pg_system *system, const pg_law *law) {
    const double radius = list_radius(law), side = fmin(cluster_side(system, law), 4 * radius);
    const double width = column_width(side, radius);
    PG_TRY(cut_box(job, system, (double[]){width, width, fmax(CLUSTERS_A_COLUMN * side, width)}));
    PG_TRY(set_reach(job, radius));
    job->grid.count = system->count, job->grid.stride = system->stride;
    for (job->grid.buckets = 256; job->grid.buckets < system->count / 2;) job->grid.buckets *= 2;
    job->inverse_radius = to_scalar(1 / radius);
    const double quantum = finest_quantum(job, law);
    job->rounder = (scalar){quantum / DBL_EPSILON, (f32)quantum / FLT_EPSILON};
    return PG_OK;
}

void pg_columns_follow_box(placing_values *job, const pg_system *system, const pg_law *law) {
    job->dilation = to_scalar(system->dilation);
    job->inverse_limit = to_scalar(2 / (system->dilation * list_radius(law) - law->cutoff));
    for (int v = 0; v < 3; v++) {
        const scalar *listed = job->listed.heads[v];
        if (job->grid.columns[v])
            set_edge(&job->present, v, system->cell.edge[v], (double)job->grid.columns[v]);
        else
            set_edge(&job->present, v, (double[]){listed[0].wide, listed[1].wide, listed[2].wide},
                     1 / system->dilation);
    }
}

binning_values pg_columns_binning(const placing_values *job, const pg_system *system) {
    binning_values binning = {.grid = job->grid,
                              .box = pg_cell_values(system),
                              .listed = job->listed,
                              .dilation = job->dilation,
                              .occasion = job->occasion};
    double edges[3][3], reciprocal[3][3];
    listed_shape(job, 1, edges, reciprocal);
    for (int k = 0; k < 9; k++)
        binning.reciprocal[k / 3][k % 3] = to_scalar(reciprocal[k / 3][k % 3]);
    return binning;
}

bool pg_columns_are_outgrown(const pg_system *system, const pg_law *law) {
    return !system->is_watched &&
           fabs(system->dilation - 1) * list_radius(law) > pg_grid_skin(law, 1) / 4;
}

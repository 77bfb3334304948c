#include "nbody/sharing/partition.h"

#include <float.h>

#include "nbody/ordering.h"

enum { MOST_NEIGHBOURS = 1 << 18, BODIES_A_WORKER = 512 };

static double height_of(const pg_partition *partition, int v) {
    return 1 / sqrt(pg_dot3(partition->reciprocal[v], partition->reciprocal[v]));
}

// Where the bodies of all ranks start along each axis, and how far they go on.
static pg_status find_extent(const pg_partition *partition, pg_system *system, double start[3],
                             double span[3]) {
    const bool *periodic = partition->periodic;
    double low[3] = {0}, high[3] = {0};
    if (!(periodic[0] && periodic[1] && periodic[2])) {
        pg_ranks_insist(system->ranks, pg_system_bounds(system, PG_POSITION, low, high));
        pg_ranks_combine(system->ranks, low, 3, PG_MIN);
        pg_ranks_combine(system->ranks, high, 3, PG_MAX);
    }
    for (int v = 0; v < 3; v++) {
        const double *row = partition->reciprocal[v];
        start[v] = periodic[v] ? -0.5 : 0, span[v] = periodic[v];
        for (int k = 0; k < 3 && !periodic[v] && low[k] <= high[k]; k++) {
            start[v] += row[k] * (row[k] < 0 ? high[k] : low[k]);
            span[v] += fabs(row[k]) * (high[k] - low[k]);
        }
        if (!isfinite(span[v]))
            return pg_fail(PG_NOT_FINITE, "the bodies are so far apart that no distance is finite");
    }
    return PG_OK;
}

// Of equal choices it takes the most cuts along z, across which lattices are numbered.
static void choose_counts(int ranks, const double length[3], double radius, int counts[3]) {
    double least = INFINITY;
    counts[0] = counts[1] = 1, counts[2] = ranks;
    for (int x = 1; x <= ranks; x++)
        for (int y = 1; ranks % x == 0 && x * y <= ranks; y++) {
            if (ranks % (x * y) != 0) continue;
            const int trial[3] = {x, y, ranks / (x * y)};
            double growth = 1;
            for (int v = 0; v < 3; v++)
                if (trial[v] > 1) growth *= 1 + 2 * radius * trial[v] / length[v];
            if (growth > least * (1 - 1e-9)) continue;
            least = growth;
            for (int v = 0; v < 3; v++) counts[v] = trial[v];
        }
}

pg_status pg_partition_choose(pg_partition *partition, pg_system *system, double radius) {
    double start[3], span[3], length[3], neighbours = 1;
    pg_reciprocal(system->cell.edge, partition->reciprocal);
    for (int v = 0; v < 3; v++) partition->periodic[v] = system->cell.periodic[v];
    PG_TRY(find_extent(partition, system, start, span));
    for (int v = 0; v < 3; v++) {
        if (!partition->periodic[v]) span[v] = fmax(span[v], radius / height_of(partition, v));
        length[v] = span[v] * height_of(partition, v);
    }
    choose_counts(system->ranks->size, length, radius, partition->counts);
    // A device and the host may round a body into different domains.
    const double rounding = 16 * (system->precision == PG_SINGLE ? FLT_EPSILON : DBL_EPSILON);
    for (int v = 2, rest = system->ranks->rank; v >= 0; rest /= partition->counts[v--]) {
        const int count = partition->counts[v];
        partition->place[v] = rest % count;
        partition->width[v] = span[v] / count;
        partition->centre[v] = start[v] + (partition->place[v] + 0.5) * partition->width[v];
        partition->margin[v] =
            radius / height_of(partition, v) + rounding * (fabs(start[v]) + span[v]);
        double reach = count > 1 ? floor(partition->margin[v] / partition->width[v]) + 1 : 0;
        if (!partition->periodic[v]) reach = fmin(reach, count - 1);
        neighbours *= 2 * reach + 1;
        if (!(neighbours <= MOST_NEIGHBOURS))
            return pg_fail(PG_INVALID,
                           "the box is too thin for the cutoff to be shared among %d ranks; repeat "
                           "the bodies in a larger box",
                           system->ranks->size);
        partition->reach[v] = (int)reach;
    }
    return PG_OK;
}

void pg_partition_free(pg_partition *partition, const pg_system *system) {
    pg_room_free(system, &partition->found);
    pg_hold_free(system, &partition->tallies);
}

static bool wraps(const pg_partition *partition, int v) {
    return partition->periodic[v] && partition->counts[v] > 1;
}

double pg_partition_thinnest(const pg_partition *partition) {
    double thinnest = INFINITY;
    for (int v = 0; v < 3; v++)
        if (wraps(partition, v)) thinnest = fmin(thinnest, height_of(partition, v));
    return thinnest;
}

static double from_centre(const pg_partition *partition, int v, const double point[3]) {
    const double at = pg_dot3(partition->reciprocal[v], point) - partition->centre[v];
    return partition->periodic[v] && fabs(at) > 0.5 ? at - rint(at) : at;
}

// The domain that has a coordinate, as a step of no more than `most`.
static int step_to(const pg_partition *partition, int v, double at, int most) {
    const int before = partition->place[v], after = partition->counts[v] - 1 - before;
    const int down = partition->periodic[v] || most < before ? most : before;
    const int up = partition->periodic[v] || most < after ? most : after;
    const double above = at / partition->width[v] + 0.5 + down;
    return above > 0 ? (above < down + up ? (int)above - down : up) : -down;
}

void pg_partition_steps(const pg_partition *partition, const double point[3], int low[3],
                        int high[3]) {
    for (int v = 0; v < 3; v++) {
        low[v] = high[v] = 0;
        if (partition->counts[v] == 1) continue;
        const double at = from_centre(partition, v, point);
        low[v] = step_to(partition, v, at - partition->margin[v], partition->reach[v]);
        high[v] = step_to(partition, v, at + partition->margin[v], partition->reach[v]);
    }
}

int pg_partition_rank(const pg_partition *partition, const int step[3], int image[3]) {
    int rank = 0;
    for (int v = 0; v < 3; v++) {
        const int count = partition->counts[v], place = partition->place[v] + step[v];
        const int inside = (place % count + count) % count;
        if (inside != place && !partition->periodic[v]) return -1;
        image[v] = (place - inside) / count;
        rank = rank * count + inside;
    }
    return rank;
}

int pg_partition_owner(const pg_partition *partition, const double point[3]) {
    int step[3], image[3];
    for (int v = 0; v < 3; v++)
        step[v] = step_to(partition, v, from_centre(partition, v, point), partition->counts[v] - 1);
    return pg_partition_rank(partition, step, image);
}

domain_frame pg_partition_frame(const pg_partition *partition, const pg_cell *cell) {
    domain_frame frame = {0};
    double reciprocal[3][3];
    pg_reciprocal(cell->edge, reciprocal);
    for (int v = 0; v < 3; v++) {
        if (partition->counts[v] == 1) continue;
        frame.centre[v] = to_scalar(partition->centre[v]);
        frame.wraps[v] = to_scalar(wraps(partition, v));
        for (int k = 0; k < 3; k++) {
            frame.reciprocal[v][k] = to_scalar(reciprocal[v][k]);
            frame.vectors[v][k] = to_scalar(wraps(partition, v) ? cell->edge[v][k] : 0);
        }
    }
    return frame;
}

static outside_values plan_finding(const pg_partition *partition, const pg_system *system,
                                   bool near) {
    outside_values job = {system->count, system->stride, system->count / BODIES_A_WORKER + 1,
                          .frame = pg_partition_frame(partition, &system->cell)};
    for (int v = 0; v < 3; v++) {
        const double half = partition->width[v] / 2 - (near ? partition->margin[v] : 0);
        const bool is_first = partition->place[v] == 0;
        const bool is_last = partition->place[v] == partition->counts[v] - 1;
        job.low[v] = to_scalar(is_first && !wraps(partition, v) ? -INFINITY : -half);
        job.high[v] = to_scalar(is_last && !wraps(partition, v) ? INFINITY : half);
    }
    return job;
}

pg_status pg_partition_find(pg_partition *partition, pg_system *system, bool near, pg_hold *list,
                            int64_t *count) {
    outside_values job = plan_finding(partition, system, near);
    const size_t bytes = (size_t)job.workers * sizeof(i32);
    const size_t groups = pg_place_groups(system->place, (size_t)job.workers, 20 * BODIES_A_WORKER);
    pg_kernel *find, *join;
    PG_TRY(pg_system_kernel(system, "domain/borders", "find_outside", &find));
    PG_TRY(pg_system_kernel(system, "domain/borders", "join_finds", &join));
    PG_TRY(pg_room_reserve(system, &partition->found, (size_t)system->stride * sizeof(i32)));
    PG_TRY(pg_hold_reserve(system, &partition->tallies, bytes));
    PG_TRY(PG_LAUNCH(system->place, find, groups, job, pg_field_buffer(system, PG_POSITION),
                     partition->found.buffer, partition->tallies.room.buffer));
    PG_TRY(pg_hold_fetch(system, &partition->tallies, 0, bytes));
    i32 *ends = partition->tallies.host;
    for (i64 worker = 1; worker < job.workers; worker++) ends[worker] += ends[worker - 1];
    *count = ends[job.workers - 1];
    PG_TRY(pg_hold_store(system, &partition->tallies, 0, bytes));
    PG_TRY(pg_hold_reserve(system, list, (size_t)*count * sizeof(i32)));
    PG_TRY(PG_LAUNCH(system->place, join, groups, job, partition->found.buffer,
                     partition->tallies.room.buffer, list->room.buffer));
    return pg_hold_fetch(system, list, 0, (size_t)*count * sizeof(i32));
}

#include "nbody/builders/lattice.h"

#include <inttypes.h>
#include <string.h>

#include "nbody/cell.h"
#include "random/philox.h"

void pg_lattice_sites(const pg_lattice *lattice, int64_t first, int64_t count, double *position) {
    static const double body_centred[][3] = {{0, 0, 0}, {0.5, 0.5, 0.5}};
    static const double face_centred[][3] = {
        {0, 0, 0}, {0.5, 0.5, 0}, {0.5, 0, 0.5}, {0, 0.5, 0.5}};
    const double(*basis)[3] = lattice->sites == 4 ? face_centred : body_centred;
    for (int64_t i = 0; i < count; i++) {
        int64_t cell = (first + i) / lattice->sites, row = cell / lattice->cells_x;
        int64_t corner[3] = {cell % lattice->cells_x, row % lattice->cells_y,
                             row / lattice->cells_y};
        const double *site = basis[(first + i) % lattice->sites];
        for (int d = 0; d < 3; d++)
            position[3 * i + d] = ((double)corner[d] + site[d]) * lattice->spacing;
    }
}

// Far from the streams that thermostats and arrays count from zero, which may share the seed.
static const uint64_t VELOCITY_STREAM = 0x76656c6f63697479;

static void draw_normals(uint64_t seed, int64_t body, double v[3]) {
    normal_pair_f64 xy = normals_f64(philox(seed, VELOCITY_STREAM, 2 * body));
    v[0] = xy.first;
    v[1] = xy.second;
    v[2] = normals_f64(philox(seed, VELOCITY_STREAM, 2 * body + 1)).first;
}

static bool is_frozen(const pg_thermal_state *state, int64_t body) {
    return state->frozen && state->frozen[body];
}

pg_status pg_thermal_velocities(const pg_thermal_state *state, int64_t first, int64_t count,
                                double *velocity) {
    double total_mass = 0, momentum[3] = {0}, mv2 = 0;
    int64_t mobile = 0;
    memset(velocity, 0, 3 * count * sizeof *velocity);
    for (int64_t i = 0; i < state->bodies; i++) {
        if (is_frozen(state, i)) continue;
        double mass = state->mass[i * state->mass_stride], v[3];
        if (!(mass > 0))
            return pg_fail(PG_INVALID,
                           "a temperature needs positive masses, but body %" PRId64 " has %g",
                           i + 1, mass);
        draw_normals(state->seed, i, v);
        for (int d = 0; d < 3; d++) {
            v[d] /= sqrt(mass);
            momentum[d] += mass * v[d];
        }
        total_mass += mass;
        mv2 += mass * pg_dot3(v, v);
        mobile++;
        if (i >= first && i < first + count) memcpy(velocity + 3 * (i - first), v, sizeof v);
    }
    // Frozen bodies take up momentum, so with them no degree of freedom is lost.
    double freedom = 3.0 * (double)(mobile == state->bodies ? mobile - 1 : mobile);
    if (mobile == 1) memset(momentum, 0, sizeof momentum); // it is all the motion there is
    double thermal_mv2 = mv2 - pg_dot3(momentum, momentum) / total_mass;
    double scale = freedom > 0 ? sqrt(freedom * state->mv2 / thermal_mv2) : 0;
    for (int64_t i = 0; i < count; i++)
        for (int d = 0; d < 3 && !is_frozen(state, first + i); d++)
            velocity[3 * i + d] = (velocity[3 * i + d] - momentum[d] / total_mass) * scale + 0.0;
    return PG_OK;
}

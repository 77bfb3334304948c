// Starting states. Each body depends only on its index, so any range can be built alone.
#ifndef PG_LATTICE_H
#define PG_LATTICE_H

#include <stdint.h>

#include "base/status.h"

typedef struct {
    int sites; // in a cubic cell: 1, 2 (body-centred) or 4 (face-centred)
    int64_t cells_x, cells_y;
    double spacing;
} pg_lattice;

void pg_lattice_sites(const pg_lattice *lattice, int64_t first, int64_t count, double *position);

typedef struct {
    int64_t bodies;
    const double *mass;
    int mass_stride;       // 0 where all bodies have one mass
    const uint8_t *frozen; // may be NULL
    double mv2;            // mass times velocity squared, for one degree of freedom
    uint64_t seed;
} pg_thermal_state;

// Maxwell's velocities, shifted and scaled so that the whole system has no momentum and exactly
// the temperature.
pg_status pg_thermal_velocities(const pg_thermal_state *state, int64_t first, int64_t count,
                                double *velocity);

#endif

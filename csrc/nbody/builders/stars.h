// Star clusters: making one, and measuring its profile. Vectors are rows of three.
#ifndef PG_STARS_H
#define PG_STARS_H

#include <stdint.h>

#include "base/status.h"

// Equal masses drawn from Plummer's model, about their centre of mass and at rest there. With G and
// the total mass 1, the potential energy is -1/2 and the kinetic energy is half of `virial_ratio`.
pg_status pg_plummer(int64_t count, uint64_t seed, double virial_ratio, double *position,
                     double *velocity);

// Turns each fraction into the least radius that holds that share of the mass. A `centre` of NULL
// is the centre of mass.
pg_status pg_lagrangian_radii(int64_t count, const double *position, const double *mass,
                              const double *centre, int64_t wanted, double *fractions);

#endif

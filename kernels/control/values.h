// What the host tells the kernels of the thermostats, the barostat and external fields.
#ifndef CONTROL_VALUES_H
#define CONTROL_VALUES_H

#include "bodies/values.h"

// A velocity keeps `memory` of itself, and gains a normal number times `noise` times the root of
// the body's mobility.
typedef struct {
    i64 count, stride;
    u64 seed, stream;
    scalar memory, noise;
} langevin_values;

// What `weigh` sums.
enum { WEIGHED_MV2, WEIGHED_MASS, WEIGHED_MOMENTUM, WEIGHED_SUMS = WEIGHED_MOMENTUM + 3 };

// With q the square root of `share` over the sum of m v^2, velocities are multiplied by the root of
// (memory + normal q)^2 + squares q^2. With `keeps_momentum`, they are all taken relative to the
// centre of mass.
typedef struct {
    i64 count, stride, keeps_momentum;
    scalar memory, share, normal, squares;
} bussi_values;

typedef struct {
    i64 count, stride;
    scalar factor;
} dilation_values;

typedef struct {
    cell_values cell;
    scalar origin[3];
    i64 first_value, is_periodic, tallied;
} external_values;

#endif

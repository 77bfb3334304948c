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

// With q the square root of `share` over the sum of m v^2, velocities are multiplied by the root of
// (memory + normal q)^2 + squares q^2.
typedef struct {
    i64 count, stride;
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

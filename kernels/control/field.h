// Adds an external field to the forces. What includes this has defined FIELD_PARAMETERS,
// FIELD_VALUES and field(at, p, mine), in a variant whose reals are of the state's type.
#ifndef CONTROL_FIELD_H
#define CONTROL_FIELD_H

#include "control/values.h"

// Into the user's box, along its periodic axes.
INLINE void wrap_into_box(realv *at, const external_values *job) {
    realv turns[3];
    UNROLL
    for (int v = 0; v < 3; v++) {
        realv along = splat(0);
        UNROLL
        for (int k = 0; k < 3; k++)
            along += (at[k] - AS_STATE(job->origin[k])) * AS_STATE(job->cell.reciprocal[v][k]);
        turns[v] = round_down(along);
    }
    UNROLL
    for (int v = 0; v < 3; v++) {
        UNROLL
        for (int k = 0; k < 3; k++) at[k] -= turns[v] * AS_STATE(job->cell.vectors[v][k]);
    }
}

KERNEL void add_field(GLOBAL state *force, GLOBAL const state *position, GLOBAL const state *values,
                      GLOBAL const state *parameters, GLOBAL total *partials,
                      GIVEN(external_values)) {
    GROUP_SCRATCH(total, scratch);
    const external_values job = *given;
    const i64 stride = job.cell.stride, count = job.cell.count;
    realv p[FIELD_PARAMETERS + 1], at[3], mine[FIELD_VALUES + 1];
    for (int k = 0; k < FIELD_PARAMETERS; k++) p[k] = splat(parameters[k]);
    total energy = 0;
    FOR_EACH (vector, (count + LANES - 1) / LANES) {
        const i64 i = vector * LANES;
        const maskv is_body = below(lane_numbers(), splat((real)(count - i)));
        UNROLL
        for (int k = 0; k < 3; k++) at[k] = load(position + k * stride + i);
        for (int k = 0; k < FIELD_VALUES; k++)
            mine[k] = load(values + (job.first_value + k) * stride + i);
        if (job.is_periodic) wrap_into_box(at, &job);
        const influence found = field(at, p, mine);
        UNROLL
        for (int k = 0; k < 3; k++) {
            GLOBAL state *sum = force + k * stride + i;
            store(sum, load(sum) + keep(is_body, found.force[k]));
        }
        if (job.tallied) energy += sum_lanes(keep(is_body, found.energy));
    }
    GROUP_REDUCE(scratch, energy, ADD);
    if (LANE == 0) partials[GROUP] = energy;
}
EXPORT_KERNEL(add_field, 5)

#endif

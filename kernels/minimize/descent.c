// The passes of L-BFGS over the bodies. The host runs its recursion on dot products alone, so an
// iteration takes four launches however much it remembers.
#include "minimize/values.h"
#include "simd/simd.h"

#define VECTOR(which) (vectors + (which)*given->width)

// Takes the forces on mobile bodies as the trial's. Gives each group's part of their product with
// the direction, and the square of its largest.
KERNEL void try_forces(GLOBAL real *vectors, GLOBAL const real *force, GLOBAL const real *mobility,
                       GLOBAL const i32 *index, GLOBAL total *partials, GLOBAL real *peaks,
                       GIVEN(descent_values)) {
    GROUP_SCRATCH(total, scratch);
    GLOBAL real *trial = VECTOR(VECTOR_TRIAL), *direction = VECTOR(VECTOR_DIRECTION);
    total pull = 0, peak = 0;
    FOR_EACH (i, given->count) {
        const i64 row = 3 * (i64)index[i];
        real size2 = 0, along = 0;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const real f = mobility[i] > 0 ? force[axis * given->stride + i] : 0;
            trial[row + axis] = f;
            size2 += f * f, along += f * direction[row + axis];
        }
        pull += along, peak = GREATER(peak, size2);
    }
    GROUP_REDUCE(scratch, pull, ADD);
    GROUP_REDUCE(scratch, peak, GREATER);
    if (LANE == 0) partials[GROUP] = pull, peaks[GROUP] = (real)peak;
}
EXPORT_KERNEL(try_forces, 6)

// Accepts the trial, which lies `amount` times the direction from the last point.
KERNEL void learn(GLOBAL real *vectors, GLOBAL total *partials, GIVEN(descent_values)) {
    GROUP_SCRATCH(total, scratch);
    GLOBAL real *force = VECTOR(VECTOR_FORCE), *new_step = VECTOR(VECTOR_STEPS + given->slot),
                *new_change = VECTOR(VECTOR_CHANGES + given->slot);
    realv squares = splat(0);
    FOR_EACH (block, given->width / LANES) {
        const i64 at = block * LANES;
        const realv trial = load(VECTOR(VECTOR_TRIAL) + at);
        store(new_step + at, load(VECTOR(VECTOR_DIRECTION) + at) * AS_STATE(given->amount));
        store(new_change + at, load(force + at) - trial);
        store(force + at, trial);
        squares = fused(trial, trial, squares);
    }
    total sum = sum_lanes(squares);
    GROUP_REDUCE(scratch, sum, ADD);
    if (LANE == 0) partials[DOT_COUNT * GROUP + DOT_FORCE_FORCE] = sum;
    for (i64 slot = 0; slot < given->filled; slot++) {
        realv dots[DOTS_EACH] = {splat(0), splat(0), splat(0), splat(0)};
        FOR_EACH (block, given->width / LANES) {
            const i64 at = block * LANES;
            const realv step = load(VECTOR(VECTOR_STEPS + slot) + at),
                        change = load(VECTOR(VECTOR_CHANGES + slot) + at);
            dots[STEP_NEW_CHANGE] = fused(step, load(new_change + at), dots[STEP_NEW_CHANGE]);
            dots[CHANGE_NEW_CHANGE] = fused(change, load(new_change + at), dots[CHANGE_NEW_CHANGE]);
            dots[STEP_FORCE] = fused(step, load(force + at), dots[STEP_FORCE]);
            dots[CHANGE_FORCE] = fused(change, load(force + at), dots[CHANGE_FORCE]);
        }
        UNROLL
        for (int k = 0; k < DOTS_EACH; k++) {
            sum = sum_lanes(dots[k]);
            GROUP_REDUCE(scratch, sum, ADD);
            if (LANE == 0) partials[DOT_COUNT * GROUP + DOTS_EACH * slot + k] = sum;
        }
    }
}
EXPORT_KERNEL(learn, 2)

// Combines the vectors into a direction, and gives the square of each group's largest component.
KERNEL void aim(GLOBAL real *vectors, GLOBAL real *peaks, GIVEN(descent_values)) {
    GROUP_SCRATCH(real, scratch);
    realv largest = splat(0);
    FOR_EACH (block, given->width / LANES) {
        const i64 at = block * LANES;
        realv by_steps = splat(0),
              by_changes = load(VECTOR(VECTOR_FORCE) + at) * AS_STATE(given->of_force);
        for (i64 slot = 0; slot < given->filled; slot++) {
            by_steps = fused(load(VECTOR(VECTOR_STEPS + slot) + at),
                             splat(AS_STATE(given->of_step[slot])), by_steps);
            by_changes = fused(load(VECTOR(VECTOR_CHANGES + slot) + at),
                               splat(AS_STATE(given->of_change[slot])), by_changes);
        }
        const realv direction = by_steps + by_changes;
        store(VECTOR(VECTOR_DIRECTION) + at, direction);
        largest = greater(largest, direction * direction);
    }
    real lanes[LANES], peak = 0;
    store(lanes, largest);
    for (int lane = 0; lane < LANES; lane++) peak = GREATER(peak, lanes[lane]);
    GROUP_REDUCE(scratch, peak, GREATER);
    if (LANE == 0) peaks[GROUP] = peak;
}
EXPORT_KERNEL(aim, 2)

KERNEL void move(GLOBAL real *position, GLOBAL const real *vectors, GLOBAL const i32 *index,
                 GIVEN(descent_values)) {
    GLOBAL const real *direction = VECTOR(VECTOR_DIRECTION);
    FOR_EACH (i, given->count) {
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            position[axis * given->stride + i] +=
                AS_STATE(given->amount) * direction[3 * (i64)index[i] + axis];
    }
}
EXPORT_KERNEL(move, 3)

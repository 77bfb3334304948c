// Looks at the bodies and changes nothing.
#include "bodies/images.h"

// Each group's first body, in the user's order, for which a field of three planes is not finite.
KERNEL void find_not_finite(GLOBAL const state *field, GLOBAL const i32 *index, GLOBAL i64 *first,
                            GIVEN(field_values)) {
    GROUP_SCRATCH(i32, scratch);
    const i64 stride = given->stride;
    i32 body = NO_BODY;
    FOR_EACH (i, given->count) {
        state zero = 0 * field[i] + 0 * field[stride + i] + 0 * field[2 * stride + i];
        i32 mine = index[i], found = zero == 0 ? NO_BODY : mine;
        body = LESSER(body, found);
    }
    GROUP_REDUCE(scratch, body, LESSER);
    if (LANE == 0) first[GROUP] = body;
}
EXPORT_KERNEL(find_not_finite, 3)

// Each group's first other body that is just where the one in a slot is.
KERNEL void find_twin(GLOBAL const state *x, GLOBAL const i32 *index, GLOBAL i64 *first,
                      GIVEN(twin_values)) {
    GROUP_SCRATCH(i32, scratch);
    GLOBAL const state *y = x + given->stride, *z = y + given->stride;
    const i64 slot = given->slot;
    i32 body = NO_BODY;
    FOR_EACH (i, given->count)
        if (i != slot && x[i] == x[slot] && y[i] == y[slot] && z[i] == z[slot])
            body = LESSER(body, index[i]);
    GROUP_REDUCE(scratch, body, LESSER);
    if (LANE == 0) first[GROUP] = body;
}
EXPORT_KERNEL(find_twin, 3)

KERNEL void measure(GLOBAL const state *position, GLOBAL const state *image,
                    GLOBAL const state *velocity, GLOBAL const state *mass, GLOBAL total *partials,
                    GIVEN(measure_values)) {
    GROUP_SCRATCH(total, scratch);
    const cell_values *cell = &given->cell;
    total sums[MOTION_SUMS] = {0};
    FOR_EACH (i, cell->count) {
        total m = mass[i] * AS_TOTAL(given->mass_scale), x[3], v[3];
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            x[axis] = displaced(position[axis * cell->stride + i], image, cell, i, axis, 1);
            v[axis] = velocity[axis * cell->stride + i];
        }
        sums[MOTION_MASS] += m;
        UNROLL
        for (int a = 0; a < 3; a++) {
            int b = (a + 1) % 3, c = (a + 2) % 3;
            sums[MOTION_MOMENT + a] += m * x[a];
            sums[MOTION_MOMENTUM + a] += m * v[a];
            sums[MOTION_ANGULAR + a] += x[b] * (m * v[c]) - x[c] * (m * v[b]);
            sums[MOTION_TENSOR + a] += m * v[a] * v[a];
            sums[MOTION_TENSOR + 5 - a] += m * v[b] * v[c];
        }
    }
    UNROLL
    for (int k = 0; k < MOTION_SUMS; k++) {
        GROUP_REDUCE(scratch, sums[k], ADD);
        if (LANE == 0) partials[MOTION_SUMS * GROUP + k] = sums[k];
    }
}
EXPORT_KERNEL(measure, 5)

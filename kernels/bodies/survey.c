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

// A CPU keeps this many sums of each kind, so that adding to them is vectorised.
enum { ABREAST = GROUP_SIZE == 1 ? 32 : 1 };

KERNEL void measure(GLOBAL const state *position, GLOBAL const state *image,
                    GLOBAL const state *velocity, GLOBAL const state *mass, GLOBAL total *partials,
                    GIVEN(measure_values)) {
    GROUP_SCRATCH(total, scratch);
    const cell_values cell = given->cell;
    const total mass_scale = AS_TOTAL(given->mass_scale);
    const i64 end = share_start(cell.count, GROUP + 1, GROUPS);
    total sums[MOTION_SUMS][ABREAST] = {{0}};
    for (i64 first = share_start(cell.count, GROUP, GROUPS) + LANE; first < end;
         first += ABREAST * GROUP_SIZE) {
        const i64 count = LESSER(end - first, ABREAST);
        INDEPENDENT for (i64 k = 0; k < count; k++) {
            const i64 i = first + k;
            total m = mass[i] * mass_scale, x[3], v[3];
            UNROLL
            for (int axis = 0; axis < 3; axis++) {
                x[axis] = displaced(position[axis * cell.stride + i], image, &cell, i, axis, 1);
                v[axis] = velocity[axis * cell.stride + i];
            }
            sums[MOTION_MASS][k] += m;
            UNROLL
            for (int a = 0; a < 3; a++) {
                int b = (a + 1) % 3, c = (a + 2) % 3;
                sums[MOTION_MOMENT + a][k] += m * x[a];
                sums[MOTION_MOMENTUM + a][k] += m * v[a];
                sums[MOTION_ANGULAR + a][k] += x[b] * (m * v[c]) - x[c] * (m * v[b]);
                sums[MOTION_TENSOR + a][k] += m * v[a] * v[a];
                sums[MOTION_TENSOR + 5 - a][k] += m * v[b] * v[c];
            }
        }
    }
    for (int kind = 0; kind < MOTION_SUMS; kind++) {
        total sum = 0;
        for (int k = 0; k < ABREAST; k++) sum += sums[kind][k];
        GROUP_REDUCE(scratch, sum, ADD);
        if (LANE == 0) partials[MOTION_SUMS * GROUP + kind] = sum;
    }
}
EXPORT_KERNEL(measure, 5)

// One group adds up `count` rows of partial sums, and leaves the result in the first.
KERNEL void fold(GLOBAL total *partials, GIVEN(field_values)) {
    GROUP_SCRATCH(total, scratch);
    for (i64 kind = 0; kind < given->planes; kind++) {
        total sum = 0;
        for (i64 k = LANE; k < given->count; k += GROUP_SIZE)
            sum += partials[given->planes * k + kind];
        GROUP_REDUCE(scratch, sum, ADD);
        if (LANE == 0) partials[kind] = sum;
    }
}
EXPORT_KERNEL(fold, 1)

// Positions between the user's unwrapped N x 3 array and the engine's wrapped planes.
#include "bodies/images.h"

// A coordinate that the user left alone keeps the digits that unwrapping rounded away.
KERNEL void take_positions(GLOBAL state *position, GLOBAL const state *image,
                           GLOBAL const i32 *index, GLOBAL const state *rows, GIVEN(cell_values)) {
    FOR_EACH (i, given->count) {
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const state old = position[axis * given->stride + i];
            const state written = rows[3 * (i64)index[i] + axis];
            const state taken = displaced(written, image, given, i, axis, -1);
            position[axis * given->stride + i] =
                written == displaced(old, image, given, i, axis, 1) ? old : taken;
        }
    }
}
EXPORT_KERNEL(take_positions, 4)

KERNEL void give_positions(GLOBAL const state *position, GLOBAL const state *image,
                           GLOBAL const i32 *index, GLOBAL state *rows, GIVEN(cell_values)) {
    FOR_EACH (i, given->count) {
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            rows[3 * (i64)index[i] + axis] =
                displaced(position[axis * given->stride + i], image, given, i, axis, 1);
    }
}
EXPORT_KERNEL(give_positions, 4)

KERNEL void wrap(GLOBAL state *position, GLOBAL state *image, GIVEN(cell_values)) {
    const cell_values cell = *given;
    FOR_EACH (i, cell.count) wrap_body(position, image, &cell, i);
}
EXPORT_KERNEL(wrap, 2)

// Each group's least three coordinates, then its greatest three.
KERNEL void bound(GLOBAL const state *position, GLOBAL state *bounds, GIVEN(field_values)) {
    GROUP_SCRATCH(state, scratch);
    state low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    FOR_EACH (i, given->count) {
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            state x = position[axis * given->stride + i];
            low[axis] = LESSER(x, low[axis]);
            high[axis] = GREATER(x, high[axis]);
        }
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        GROUP_REDUCE(scratch, low[axis], LESSER);
        GROUP_REDUCE(scratch, high[axis], GREATER);
        if (LANE == 0) bounds[6 * GROUP + axis] = low[axis];
        if (LANE == 0) bounds[6 * GROUP + 3 + axis] = high[axis];
    }
}
EXPORT_KERNEL(bound, 2)

// How many of each group's bodies are past a limit from where they were listed.
KERNEL void count_strays(GLOBAL const state *position, GLOBAL const state *listed,
                         GLOBAL i64 *counts, GIVEN(stray_values)) {
    GROUP_SCRATCH(i64, scratch);
    const state dilation = AS_STATE(given->dilation), scale = AS_STATE(given->inverse_limit);
    const i64 stride = given->stride;
    i64 strays = 0;
    FOR_EACH (i, given->count) strays += has_strayed(position, listed, i, stride, dilation, scale);
    GROUP_REDUCE(scratch, strays, ADD);
    if (LANE == 0) counts[GROUP] = strays;
}
EXPORT_KERNEL(count_strays, 3)

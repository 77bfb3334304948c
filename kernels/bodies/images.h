// The engine keeps positions wrapped, beside the count of box vectors that each is away from where
// the user sees it.
#ifndef BODIES_IMAGES_H
#define BODIES_IMAGES_H

#include "bodies/values.h"
#include "dialect/precision.h"

// Coordinate `axis` of body i, moved by `sign` times its image. Fused, so that wrapping into an
// orthogonal box loses no digit however far outside a body is.
INLINE state displaced(state x, GLOBAL const state *image, const cell_values *cell, i64 i, int axis,
                       state sign) {
    UNROLL
    for (int v = 0; v < 3; v++)
        x = fma(sign * image[v * cell->stride + i], AS_STATE(cell->vectors[v][axis]), x);
    return x;
}

// Into the box that is centred on zero, wherever the user's box starts: a coordinate then only
// ever shrinks, so the subtraction is exact.
INLINE void wrap_body(GLOBAL state *position, GLOBAL state *image, const cell_values *cell, i64 i) {
    state x[3], turns[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) x[axis] = position[axis * cell->stride + i];
    UNROLL
    for (int v = 0; v < 3; v++) {
        turns[v] =
            rint(x[0] * AS_STATE(cell->reciprocal[v][0]) + x[1] * AS_STATE(cell->reciprocal[v][1]) +
                 x[2] * AS_STATE(cell->reciprocal[v][2]));
        image[v * cell->stride + i] += turns[v];
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        UNROLL
        for (int v = 0; v < 3; v++)
            x[axis] = fma(-turns[v], AS_STATE(cell->vectors[v][axis]), x[axis]);
        position[axis * cell->stride + i] = x[axis];
    }
}

// Whether body i is past a limit from where it was listed.
INLINE bool has_strayed(GLOBAL const state *position, GLOBAL const state *listed, i64 i, i64 stride,
                        state dilation, state inverse_limit) {
    state moved2 = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        state moved = position[axis * stride + i] - dilation * listed[axis * stride + i];
        moved2 += (moved * inverse_limit) * (moved * inverse_limit);
    }
    return moved2 > 1;
}

#endif

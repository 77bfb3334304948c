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

#endif

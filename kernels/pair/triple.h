// A vector of points, or of forces.
#ifndef PAIR_TRIPLE_H
#define PAIR_TRIPLE_H

#include "simd/simd.h"

typedef struct {
    realv x, y, z;
} triple;

INLINE triple no_triple(void) { return (triple){splat(0), splat(0), splat(0)}; }
INLINE triple plus(triple a, triple b) { return (triple){a.x + b.x, a.y + b.y, a.z + b.z}; }
INLINE triple minus(triple a, triple b) { return (triple){a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE triple times(realv k, triple a) { return (triple){k * a.x, k * a.y, k * a.z}; }
INLINE realv length2(triple a) { return fused(a.z, a.z, fused(a.y, a.y, a.x * a.x)); }

INLINE triple plus_times(triple sum, realv k, triple a) {
    return (triple){fused(k, a.x, sum.x), fused(k, a.y, sum.y), fused(k, a.z, sum.z)};
}

// Adds k times `apart` to one sum and takes it from the other. With one of the three fused, the
// work is about even on processors that multiply and add in different pipes.
INLINE void push_apart(triple *action, triple *reaction, realv k, triple apart) {
    realv y = k * apart.y, z = k * apart.z;
    *action = (triple){fused(k, apart.x, action->x), action->y + y, action->z + z};
    *reaction = (triple){fused_minus(k, apart.x, reaction->x), reaction->y - y, reaction->z - z};
}

INLINE triple load_triple(GLOBAL const real *x, i64 stride) {
    return (triple){load(x), load(x + stride), load(x + 2 * stride)};
}

INLINE void store_triple(GLOBAL real *x, i64 stride, triple a) {
    store(x, a.x);
    store(x + stride, a.y);
    store(x + 2 * stride, a.z);
}

#endif

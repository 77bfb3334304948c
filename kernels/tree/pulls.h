// What bodies and cells do to a vector of targets, under Plummer softening.
#ifndef TREE_PULLS_H
#define TREE_PULLS_H

#include "pair/triple.h"
#include "pair/values.h"
#include "tree/values.h"

typedef struct {
    triple at, tail;
} targets;

// Per unit of the target's mass. The tallies are minus the potential, and minus the virial.
typedef struct {
    triple acceleration;
    realv tallies[TALLIES];
} field;

INLINE field no_field(void) {
    field none = {.acceleration = no_triple()};
    UNROLL
    for (int k = 0; k < TALLIES; k++) none.tallies[k] = splat(0);
    return none;
}

// Adds the product of two vectors, in the order xx, yy, zz, xy, xz, yz.
INLINE void add_to_virial(field *sum, triple a, triple b) {
    realv *virial = sum->tallies + TALLY_VIRIAL;
    virial[0] = fused(a.x, b.x, virial[0]);
    virial[1] = fused(a.y, b.y, virial[1]);
    virial[2] = fused(a.z, b.z, virial[2]);
    virial[3] = fused(a.x, b.y, virial[3]);
    virial[4] = fused(a.x, b.z, virial[4]);
    virial[5] = fused(a.y, b.z, virial[5]);
}

// The way from the targets to a source, and the softened inverse of its length.
typedef struct {
    triple r;
    realv u;
} sight;

INLINE sight look_at(GLOBAL const tree_point *source, const targets *from, realv softening2) {
    triple at = {splat(source->at[0]), splat(source->at[1]), splat(source->at[2])};
    triple tail = {splat(source->tail[0]), splat(source->tail[1]), splat(source->tail[2])};
    triple r = plus(minus(at, from->at), minus(tail, from->tail));
    return (sight){r, inverse_root(fused(r.z, r.z, fused(r.y, r.y, fused(r.x, r.x, softening2))))};
}

INLINE void add_body(field *sum, GLOBAL const tree_body *body, sight seen) {
    realv depth = splat(body->mass) * seen.u, pull = depth * (seen.u * seen.u);
    sum->acceleration = plus_times(sum->acceleration, pull, seen.r);
    sum->tallies[TALLY_ENERGY] += depth;
    add_to_virial(sum, seen.r, times(pull, seen.r));
}

// With S the cell's spread, g = S r u^2 and t = g.r, the depth to second order is
// m u (1 + (t / 2 - trace / 6) u^2), whose gradient is m u^3 ((1 + (5 t - trace) u^2 / 2) r - g).
// Softening makes the trace matter. No power of u beyond the third is formed: f32 could not hold
// it.
INLINE void add_cell(field *sum, GLOBAL const tree_cell *cell, sight seen) {
    triple r = seen.r;
    realv u2 = seen.u * seen.u, depth = splat(cell->mass) * seen.u;
    realv xx = splat(cell->spread[0]), yy = splat(cell->spread[1]), zz = splat(cell->spread[2]);
    realv xy = splat(cell->spread[3]), xz = splat(cell->spread[4]), yz = splat(cell->spread[5]);
    triple g = times(u2, (triple){fused(xz, r.z, fused(xy, r.y, xx * r.x)),
                                  fused(yz, r.z, fused(yy, r.y, xy * r.x)),
                                  fused(zz, r.z, fused(yz, r.y, xz * r.x))});
    realv t = fused(g.z, r.z, fused(g.y, r.y, g.x * r.x)), half_trace = splat(cell->half_trace);
    realv radial = fused(fused(t, splat(2.5f), -half_trace), u2, splat(1));
    triple along = {fused(radial, r.x, -g.x), fused(radial, r.y, -g.y), fused(radial, r.z, -g.z)};
    sum->acceleration = plus_times(sum->acceleration, depth * u2, along);

    realv widening = fused(fused(t, splat(0.5f), half_trace * (-1.0f / 3)), u2, splat(1));
    sum->tallies[TALLY_ENERGY] += depth * widening;
    add_to_virial(sum, r, times(depth * u2, along));
    // That measured every pull from the centre, and not from the body that gives it.
    add_to_virial(sum, times(-depth * u2, g), r);
    UNROLL
    for (int k = 0; k < 6; k++)
        sum->tallies[TALLY_VIRIAL + k] += depth * u2 * (cell->spread[k] * (1.0f / 3));
}

#endif

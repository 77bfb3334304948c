// -G m m' / sqrt(r^2 + softening^2), with a strength of G.
#ifndef LAWS_GRAVITY_H
#define LAWS_GRAVITY_H

#include "laws/law.h"

#define LAW_PARAMETERS 1 // softening^2
#define LAW_VALUES 1     // the mass

// A body without mass is never `theirs`, and is pulled as one of mass 1 would be.
INLINE interaction law(realv r2, const realv *p, const realv *mine, const realv *theirs) {
    realv u = inverse_root(r2 + p[0]);
    realv minus_weight = -choose(below(splat(0), mine[0]), mine[0], splat(1));
    realv energy = minus_weight * u * theirs[0];
    return (interaction){energy * (u * u), energy};
}

#endif

// What a pair law is. It knows nothing of neighbours, cutoffs, types or units, and defines:
//
//     LAW_PARAMETERS   how many numbers it takes for a pair of types
//     LAW_VALUES       how many it takes for each body, such as a charge
//     INLINE interaction law(realv r2, const realv *p, const realv *mine, const realv *theirs)
//
// The loops multiply both results by the pair's strength. They discard what a law gives outside
// the cutoff or for a body with itself; one that is slow there defines LAW_NEEDS_REAL_DISTANCES.
#ifndef LAWS_LAW_H
#define LAWS_LAW_H

#include "simd/simd.h"

typedef struct {
    realv force_over_r; // positive when it repels
    realv energy;
} interaction;

#define MAYBE_UNUSED __attribute__((unused))

#endif

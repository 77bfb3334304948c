// Every pair of bodies in open space.
#include "pair/rows.h"

#ifndef __OPENCL_VERSION__
#include "pair/tournament.h"

// For a handful of bodies, three launches would cost more than the arithmetic.
KERNEL void few(real *packed, const state *position, const i32 *type, const state *values,
                const state *bounds, const real *table, real *sums, total *partials, state *force,
                GIVEN(all_pairs_values)) {
    pack(packed, position, type, values, bounds, given, 0, 1);
    rows(packed, table, sums, partials, given, 0, 1);
    unpack(force, sums, given, 0, 1);
}
EXPORT_KERNEL(few, 9)
#endif

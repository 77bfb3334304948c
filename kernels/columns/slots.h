// Bodies as the force loop reads them. Each slot has a real4: its place in its column, in the
// law's units, and its type from 0. After those comes a plane for each of the law's values.
#ifndef COLUMNS_SLOTS_H
#define COLUMNS_SLOTS_H

#include "dialect/precision.h"

#if REAL_BYTES == 8
typedef double4 real4;
#else
typedef float4 real4;
#endif

// From one column to another. The tail is what rounding left over: every pair across a face would
// be off by that same amount, and over many searches the energy would drift.
typedef struct {
    real4 head, tail;
} column_shift;

INLINE i64 value_plane(int value, i64 stride) { return (4 + value) * stride; }

#endif

// Lets one text be both C and OpenCL C:
//
//     KERNEL void scale(GLOBAL f32 *x, GIVEN(scale_values)) {
//         FOR_EACH (i, given->count) x[i] *= given->factor;
//     }
//     EXPORT_KERNEL(scale, 1)
//
// A kernel takes buffers, whose number EXPORT_KERNEL repeats, and then one struct of values. It
// runs as GROUPS groups of GROUP_SIZE lanes; on a CPU a group has one lane.
//
//     FOR_EACH (i, count)               independent items; each group takes a contiguous share
//     GROUP, GROUPS, LANE               who is running
//     GROUP_SCRATCH(type, name)         at a kernel's top level: room for GROUP_REDUCE
//     GROUP_REDUCE(scratch, x, combine) every lane's x becomes the group's, in a fixed order
//
// Products and sums are never fused unasked, so two kernels that spell a formula alike give the
// same bits. mul_add(a, b, c) asks.
#ifndef DIALECT_DIALECT_H
#define DIALECT_DIALECT_H

#include "dialect/types.h"

#ifdef __OPENCL_VERSION__
#include "dialect/opencl.h"
#else
#include "dialect/c.h"
#endif

#define ADD(a, b) ((a) + (b))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// Where a group's share of `count` items starts. Shares start on whole cache lines.
INLINE i64 share_start(i64 count, i64 group, i64 groups) {
    i64 share = groups == 1 ? count : ((count + groups - 1) / groups + 63) / 64 * 64;
    return LESSER(count, group * share);
}

#define FOR_EACH(i, count)                                                                         \
    INDEPENDENT for (i64 i = share_start(count, GROUP, GROUPS) + LANE,                             \
                     i##_end = share_start(count, GROUP + 1, GROUPS);                              \
                     i < i##_end; i += GROUP_SIZE)

#endif

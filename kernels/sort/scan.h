// Prefix sums on an OpenCL device, in two launches with the same groups. In both, each lane adds up
// its own run of the items. The first hands that to leave_sum, and the second to sum_before.
#ifndef SORT_SCAN_H
#define SORT_SCAN_H

#include "dialect/dialect.h"

// Where the run of a lane of this group starts.
INLINE i64 run_start(i64 count, i64 lane) {
    const i64 lanes = GROUPS * GROUP_SIZE;
    return LESSER(count, (GROUP * GROUP_SIZE + lane) * ((count + lanes - 1) / lanes));
}

#define FOR_RUN(i, count)                                                                          \
    for (i64 i = run_start(count, LANE), i##_end = run_start(count, LANE + 1); i < i##_end; i++)

INLINE void leave_sum(LOCAL u32 *scratch, u32 sum, GLOBAL u32 *group_sums) {
    GROUP_REDUCE(scratch, sum, ADD);
    if (LANE == 0) group_sums[GROUP] = sum;
}

// The sum of x over the group's earlier lanes.
INLINE u32 sum_of_earlier_lanes(LOCAL u32 *scratch, u32 x) {
    u32 sum = x;
    for (int reach = 1; reach < GROUP_SIZE; reach *= 2) {
        scratch[LANE] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += LANE >= reach ? scratch[LANE - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return sum - x;
}

// The sum of all the items before this lane's run.
INLINE u32 sum_before(LOCAL u32 *scratch, u32 sum, GLOBAL const u32 *group_sums) {
    u32 earlier = 0;
    for (i64 group = LANE; group < GROUP; group += GROUP_SIZE) earlier += group_sums[group];
    GROUP_REDUCE(scratch, earlier, ADD);
    return earlier + sum_of_earlier_lanes(scratch, sum);
}

#endif

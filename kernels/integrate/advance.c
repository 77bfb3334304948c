// Kicks and a drift in one pass. A body whose motion is no longer finite stays as it was, and its
// group then rests until the host has seen the fault.
#include "dialect/precision.h"
#include "integrate/values.h"

INLINE bool advance_body(GLOBAL state *position, GLOBAL state *velocity, GLOBAL const state *force,
                         GLOBAL const state *mobility, const advance_values *job, i64 i,
                         bool kicked) {
    state x[3], v[3], new_x[3], new_v[3], zero = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        i64 at = axis * job->stride + i;
        x[axis] = position[at];
        new_v[axis] = v[axis] = velocity[at];
        if (kicked) {
            state acceleration = force[at] * mobility[i];
            new_v[axis] = mul_add(AS_STATE(job->kicks[0]), acceleration, new_v[axis]);
            new_v[axis] = mul_add(AS_STATE(job->kicks[1]), acceleration, new_v[axis]);
        }
        new_x[axis] = mul_add(AS_STATE(job->drift), new_v[axis], x[axis]);
        zero *= new_x[axis];
    }
    bool finite = zero == 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        position[axis * job->stride + i] = finite ? new_x[axis] : x[axis];
        velocity[axis * job->stride + i] = finite ? new_v[axis] : v[axis];
    }
    return finite;
}

KERNEL void advance(GLOBAL state *position, GLOBAL state *velocity, GLOBAL const state *force,
                    GLOBAL const state *mobility, GLOBAL const i32 *index, GLOBAL fault *faults,
                    GIVEN(advance_values)) {
    GROUP_SCRATCH(whole, scratch);
    const advance_values job = *given;
    const i64 count = faults[GROUP].step ? 0 : job.count;
    whole first = NO_BODY;
#define ADVANCE(kicked)                                                                            \
    FOR_EACH (i, count) {                                                                          \
        bool finite = advance_body(position, velocity, force, mobility, &job, i, kicked);          \
        whole failed = finite ? NO_BODY : (whole)i;                                                \
        first = LESSER(first, failed);                                                             \
    }
    if (job.kick_count > 0) {
        ADVANCE(true)
    } else {
        ADVANCE(false)
    }
    GROUP_REDUCE(scratch, first, LESSER);
#if GROUP_SIZE > 1
    if (first != NO_BODY) barrier(CLK_GLOBAL_MEM_FENCE); // every lane has read the old fault
#endif
    if (LANE == 0 && first != NO_BODY) faults[GROUP] = (fault){job.step, index[first]};
}
EXPORT_KERNEL(advance, 6)

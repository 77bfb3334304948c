// Between the bodies and their slots: the parts of values.h's scheme that depend on the precision.
#include "bodies/images.h"
#include "columns/slots.h"
#include "columns/walk.h"

#define FARTHEST (sizeof(state) == 8 ? FARTHEST_IN_F64 : FARTHEST_IN_F32)

// Makes a point count from the middle of a column. Fused, so that no digit is lost far out.
INLINE void count_from(state *x, const state *column, const column_edges *edges) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        UNROLL
        for (int v = 0; v < 3; v++)
            x[axis] = fma(-column[v], AS_STATE(edges->heads[v][axis]), x[axis]);
        UNROLL
        for (int v = 0; v < 3; v++)
            x[axis] = fma(-column[v], AS_STATE(edges->tails[v][axis]), x[axis]);
    }
}

INLINE state in_columns(const state *x, int v, const binning_values *job) {
    return x[0] * AS_STATE(job->reciprocal[v][0]) + x[1] * AS_STATE(job->reciprocal[v][1]) +
           x[2] * AS_STATE(job->reciprocal[v][2]);
}

INLINE void point_in_column(state *x, GLOBAL const state *position, GLOBAL const i64 *columns,
                            i64 i, i64 stride, const column_edges *edges) {
    state column[3];
    UNROLL
    for (int k = 0; k < 3; k++)
        x[k] = position[k * stride + i], column[k] = (state)columns[k * stride + i];
    count_from(x, column, edges);
}

// In f32, a coordinate is rounded to a common quantum. Separations are then exact, so the two
// bodies of a pair feel exactly opposite forces.
INLINE real4 in_law_units(const state *x, real last, const placing_values *job) {
    real rounded[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const state scaled = x[axis] * AS_STATE(job->inverse_length);
        const state rounder = scaled < 0 ? -AS_STATE(job->rounder) : AS_STATE(job->rounder);
        rounded[axis] = (real)(REAL_BYTES == 8 ? scaled : scaled + rounder - rounder);
    }
    return (real4)(rounded[0], rounded[1], rounded[2], last);
}

INLINE void pack_body(GLOBAL real4 *packed, u32 slot, GLOBAL const state *position,
                      GLOBAL const i64 *columns, GLOBAL const i32 *type, GLOBAL const state *values,
                      i64 i, const placing_values *job) {
    const i64 stride = job->grid.stride;
    state x[3];
    point_in_column(x, position, columns, i, stride, &job->present);
    packed[slot] = in_law_units(x, (real)(type[i] - 1), job);
    for (int k = 0; k < job->value_count; k++)
        ((GLOBAL real *)packed)[value_plane(k, stride) + slot] = (real)values[k * stride + i];
}

INLINE column_shift shift_vector(int shift, const placing_values *job) {
    state x[3] = {0, 0, 0}, back[3];
    UNROLL
    for (int v = 2; v >= 0; v--) {
        const int reach = job->grid.reach[v];
        back[v] = (state)(reach - shift % (2 * reach + 1));
        shift /= 2 * reach + 1;
    }
    count_from(x, back, &job->present);
    const real4 head = in_law_units(x, 0, job);
    const state scale = AS_STATE(job->inverse_length);
    state rest[3] = {-head.x / scale, -head.y / scale, -head.z / scale};
    count_from(rest, back, &job->present);
    return (column_shift){head, (real4)((real)(rest[0] * scale), (real)(rest[1] * scale),
                                        (real)(rest[2] * scale), 0)};
}

// Packs the bodies for the force loop, and calls for new lists if one has strayed.
KERNEL void follow(GLOBAL list_notes *notes, GLOBAL const state *position,
                   GLOBAL const state *listed, GLOBAL const i32 *type, GLOBAL const state *values,
                   GLOBAL const i64 *columns, GLOBAL const u32 *slots, GLOBAL real4 *packed,
                   GLOBAL column_shift *shifts, GIVEN(placing_values)) {
    if (notes->lost) return;
    const i64 stride = given->grid.stride;
    const bool has_slots = given->occasion == LIST_IF_STRAYED;
    bool stale = !has_slots && GROUP == 0 && LANE == 0;
    FOR_EACH (shift, shift_count(&given->grid)) shifts[shift] = shift_vector((int)shift, given);
    FOR_EACH (i, has_slots ? given->grid.count : 0) {
        stale |= has_strayed(position, listed, i, stride, AS_STATE(given->dilation),
                             AS_STATE(given->inverse_limit));
        pack_body(packed, slots[i], position, columns, type, values, i, given);
    }
    if (stale) atomic_xchg(&notes->stale_turn, given->grid.turn);
}

// Finds a listed body's column, and its height there from 0 to 1. The second pass mends what
// rounding did to the first.
INLINE bool locate(const state *listed, i64 *found, f32 *height, const binning_values *job) {
    state column[3] = {0, 0, 0}, x[3] = {listed[0], listed[1], listed[2]};
    for (int pass = 0; pass < 2; pass++) {
        UNROLL
        for (int v = 0; v < 3; v++) column[v] += rint(in_columns(x, v, job));
        UNROLL
        for (int axis = 0; axis < 3; axis++) x[axis] = listed[axis];
        count_from(x, column, &job->listed);
    }
    UNROLL
    for (int v = 0; v < 3; v++) {
        if (!(fabs(column[v]) < FARTHEST)) return false;
        found[v] = (i64)column[v];
    }
    *height = (f32)in_columns(x, 2, job) + 0.5F;
    return true;
}

// Counts the bodies of each bucket. PG_LISTED stays in the box as the host last listed it, so the
// host need not know that this happened.
KERNEL void bin(GLOBAL list_notes *notes, GLOBAL state *position, GLOBAL state *image,
                GLOBAL state *listed, GLOBAL i64 *columns, GLOBAL u32 *bucket_counts,
                GLOBAL ticket *tickets, GIVEN(binning_values)) {
    const column_grid *grid = &given->grid;
    if (notes->stale_turn != grid->turn) return;
    const bool is_new = given->occasion != LIST_AGAIN;
    if (is_new && GROUP == 0 && LANE == 0) notes->searches++;
    FOR_EACH (i, grid->count) {
        if (is_new) wrap_body(position, image, &given->box, i);
        state x[3];
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const i64 at = axis * grid->stride + i;
            if (is_new) listed[at] = position[at] / AS_STATE(given->dilation);
            x[axis] = listed[at];
        }
        i64 column[3];
        f32 height;
        if (!locate(x, column, &height, given)) {
            atomic_max(&notes->lost, (u32)(grid->count - i));
            continue;
        }
        UNROLL
        for (int v = 0; v < 3; v++) {
            columns[v * grid->stride + i] = column[v];
            column[v] = inside_box(column[v], grid->columns[v]);
        }
        // High bits of the hash keep the columns of one bucket apart.
        const u64 hash = column_hash(column);
        const u32 bucket = bucket_of(hash, grid),
                  level = (u32)clamp(height * 0x1p16F, 0.F, 65535.F);
        tickets[i] =
            (ticket){bucket, atomic_inc(bucket_counts + bucket), (u32)(hash >> 48) << 16 | level};
    }
}

// Gives each body its slot, which no longer depends on who came first to its bucket.
KERNEL void rank(GLOBAL const list_notes *notes, GLOBAL const state *position,
                 GLOBAL const state *listed, GLOBAL const i32 *type, GLOBAL const state *values,
                 GLOBAL const i64 *columns, GLOBAL const ticket *tickets, GLOBAL const u64 *keys,
                 GLOBAL const u32 *bucket_starts, GLOBAL u32 *slots, GLOBAL u32 *bodies,
                 GLOBAL f32 *anchors, GLOBAL real4 *packed, GIVEN(placing_values)) {
    if (!is_rebuilding(notes, &given->grid)) return;
    const i64 stride = given->grid.stride;
    FOR_EACH (k, given->grid.count) {
        const u64 key = keys[k];
        const u32 i = (u32)key, bucket = tickets[i].bucket;
        u32 slot = bucket_starts[bucket];
        for (i64 other = slot, end = bucket_starts[bucket + 1]; other < end; other++)
            slot += keys[other] < key;
        slots[i] = slot, bodies[slot] = i;
        state x[3];
        point_in_column(x, listed, columns, i, stride, &given->listed);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            anchors[axis * stride + slot] = (f32)(x[axis] * AS_STATE(given->inverse_radius));
        pack_body(packed, slot, position, columns, type, values, i, given);
    }
}

// When a body is lost there are no forces, and NaN holds every body still until the host looks.
KERNEL void deliver(GLOBAL const list_notes *notes, GLOBAL const u32 *slots,
                    GLOBAL const real4 *sums, GLOBAL state *force, GIVEN(placing_values)) {
    const i64 stride = given->grid.stride;
    const state unit = notes->lost ? NAN : AS_STATE(given->force_unit);
    FOR_EACH (i, given->grid.count) {
        const real4 sum = sums[slots[i]];
        force[i] = unit * sum.x;
        force[stride + i] = unit * sum.y;
        force[2 * stride + i] = unit * sum.z;
    }
}

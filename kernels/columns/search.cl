// From counted buckets to lists. An anchor is a slot's listed place in its column, in list radii.
#include "columns/walk.h"
#include "sort/scan.h"

INLINE u32 sum_of_run(GLOBAL const u32 *numbers, i64 count) {
    u32 sum = 0;
    FOR_RUN(i, count) sum += numbers[i];
    return sum;
}

KERNEL void sum_buckets(GLOBAL const list_notes *notes, GLOBAL const u32 *bucket_counts,
                        GLOBAL u32 *group_sums, GIVEN(column_grid)) {
    GROUP_SCRATCH(u32, scratch);
    if (!is_rebuilding(notes, given)) return;
    leave_sum(scratch, sum_of_run(bucket_counts, given->buckets), group_sums);
}

// Leaves the counts at zero for the next time.
KERNEL void start_buckets(GLOBAL const list_notes *notes, GLOBAL u32 *bucket_counts,
                          GLOBAL const u32 *group_sums, GLOBAL u32 *bucket_starts,
                          GIVEN(column_grid)) {
    GROUP_SCRATCH(u32, scratch);
    if (!is_rebuilding(notes, given)) return;
    u32 start = sum_before(scratch, sum_of_run(bucket_counts, given->buckets), group_sums);
    FOR_RUN(bucket, given->buckets) {
        start += bucket_counts[bucket];
        bucket_starts[bucket + 1] = start;
        bucket_counts[bucket] = 0;
    }
}

KERNEL void fill_buckets(GLOBAL const list_notes *notes, GLOBAL const ticket *tickets,
                         GLOBAL const u32 *bucket_starts, GLOBAL u64 *keys, GIVEN(column_grid)) {
    if (!is_rebuilding(notes, given)) return;
    FOR_EACH (i, given->count) {
        const ticket mine = tickets[i];
        keys[bucket_starts[mine.bucket] + mine.arrival] = (u64)mine.key << 32 | i;
    }
}

INLINE i64 column_of(GLOBAL const i64 *columns, u32 body, int v, const column_grid *grid) {
    return inside_box(columns[v * grid->stride + body], grid->columns[v]);
}

// Marks the first slot of each cluster.
KERNEL void mark_clusters(GLOBAL const list_notes *notes, GLOBAL const i64 *columns,
                          GLOBAL const ticket *tickets, GLOBAL const u32 *bucket_starts,
                          GLOBAL const u32 *bodies, GLOBAL u32 *marks, GLOBAL u32 *group_sums,
                          GIVEN(column_grid)) {
    GROUP_SCRATCH(u32, scratch);
    if (!is_rebuilding(notes, given)) return;
    u32 sum = 0;
    FOR_RUN(slot, given->count) {
        const u32 body = bodies[slot];
        bool is_first = (slot - bucket_starts[tickets[body].bucket]) % CLUSTER_BODIES == 0;
        UNROLL
        for (int v = 0; v < 3; v++)
            is_first = is_first || column_of(columns, body, v, given) !=
                                       column_of(columns, bodies[slot - 1], v, given);
        marks[slot] = is_first;
        sum += is_first;
    }
    leave_sum(scratch, sum, group_sums);
}

INLINE cluster cluster_at(u32 first, GLOBAL const u32 *marks, GLOBAL const i64 *columns, u32 body,
                          GLOBAL const f32 *anchors, const column_grid *grid) {
    u32 end = first + 1;
    while (end < grid->count && !marks[end]) end++;
    cluster made = {.first = first, .count = end - first};
    UNROLL
    for (int k = 0; k < 3; k++) {
        f32 low = INFINITY, high = -INFINITY;
        for (u32 slot = first; slot < end; slot++) {
            const f32 x = anchors[k * grid->stride + slot];
            low = LESSER(low, x), high = GREATER(high, x);
        }
        made.column[k] = column_of(columns, body, k, grid);
        made.middle[k] = (high + low) / 2, made.extent[k] = (high - low) / 2;
    }
    return made;
}

KERNEL void make_clusters(GLOBAL list_notes *notes, GLOBAL const i64 *columns,
                          GLOBAL const u32 *bodies, GLOBAL const f32 *anchors,
                          GLOBAL const u32 *marks, GLOBAL const u32 *group_sums,
                          GLOBAL u32 *clusters_before, GLOBAL cluster *clusters,
                          GIVEN(column_grid)) {
    GROUP_SCRATCH(u32, scratch);
    if (!is_rebuilding(notes, given)) return;
    u32 made = sum_before(scratch, sum_of_run(marks, given->count), group_sums);
    FOR_RUN(slot, given->count) {
        if (marks[slot])
            clusters[made++] = cluster_at(slot, marks, columns, bodies[slot], anchors, given);
        clusters_before[slot + 1] = made;
        if (slot + 1 == given->count) notes->clusters = made, notes->tiles = 0;
    }
}

// Which of the CLUSTER_BODIES slots at `theirs` are near any of `mine`, as bits.
INLINE u32 near_bodies(const f32 mine[3][CLUSTER_BODIES], GLOBAL const f32 *theirs,
                       const f32 *offset, i64 stride) {
    const float16 x = vload16(0, theirs) + offset[0], y = vload16(0, theirs + stride) + offset[1],
                  z = vload16(0, theirs + 2 * stride) + offset[2];
    float16 least = NEAR2;
    UNROLL
    for (int k = 0; k < CLUSTER_BODIES; k++) {
        const float16 dx = x - mine[0][k], dy = y - mine[1][k], dz = z - mine[2][k];
        const float16 r2 = fma(dz, dz, fma(dy, dy, dx * dx));
        least = LESSER(r2, least);
    }
    const int16 bits =
        (least < NEAR2) & (int16)1 << (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const int8 eight = bits.lo | bits.hi;
    const int4 four = eight.lo | eight.hi;
    return four.x | four.y | four.z | four.w;
}

// Where a list lies depends on who came first, but what it holds does not.
INLINE bool claim_tiles(GLOBAL list_notes *notes, u32 wanted, u32 most, u32 *first) {
    *first = atomic_add(&notes->tiles, wanted);
    if (*first > INT_MAX) atomic_sub(&notes->tiles, wanted); // so that the count cannot wrap
    return (u64)*first + wanted <= most;
}

KERNEL void list_tiles(GLOBAL list_notes *notes, GLOBAL const u32 *bucket_starts,
                       GLOBAL const u32 *clusters_before, GLOBAL const cluster *clusters,
                       GLOBAL const f32 *anchors, GLOBAL tile_span *spans, GLOBAL tile *tiles,
                       GIVEN(column_grid)) {
    if (!is_rebuilding(notes, given)) return;
    const column_index index = {bucket_starts, clusters_before, clusters};
    const i64 count = notes->clusters, stride = given->stride;
    FOR_EACH_COSTLY(c, count) {
        walk at;
        tile found;
        start_walk(&at, clusters + c, given);
        const u32 wanted = count_and_restart(&at, index, given);
        tile_span span = {0, UNLISTED};
        if (claim_tiles(notes, wanted, given->most_tiles, &span.first)) {
            f32 mine[3][CLUSTER_BODIES];
            UNROLL
            for (int k = 0; k < 3 * CLUSTER_BODIES; k++)
                mine[k / CLUSTER_BODIES][k % CLUSTER_BODIES] =
                    anchors[k / CLUSTER_BODIES * stride + at.home.first +
                            LESSER(k % CLUSTER_BODIES, at.home.count - 1)];
            span.count = 0;
            while (walk_on(&at, index, given, &found)) {
                found.bodies &= near_bodies(mine, anchors + found.first, at.offset, stride);
                tiles[span.first + span.count] = found;
                span.count += found.bodies != 0;
            }
        }
        spans[c] = span;
    }
}

// Puts bodies in the order of their patches, and within a patch in compact clusters.
#include <string.h>

#include "bodies/values.h"
#include "cluster/patches.h"
#include "dialect/precision.h"

// Also gives each group's first body that has gone where no cell is.
KERNEL void key_by_cell(const state *position, const i32 *order, u64 *keys, i64 *lost,
                        GIVEN(cluster_values)) {
    const grid cells = given->cells;
    const i64 stride = given->stride;
    f64 middle[3], limit[3];
    u64 weight[3];
    for (int v = 0; v < 3; v++) {
        middle[v] = 0.5 * (f64)cells.counts[v];
        limit[v] = cells.counts[v] ? middle[v] + CELL_SLACK : FARTHEST_CELL;
        weight[v] = given->key_shift[v] < 0 ? 0 : (u64)1 << given->key_shift[v];
    }
    i64 first = NO_BODY;
    FOR_EACH (i, given->count) {
        i64 body = order[i];
        u64 key = 0;
        UNROLL
        for (int v = 0; v < 3; v++) {
            f64 at = cell_coordinate(&cells, v, position[body], position[stride + body],
                                     position[2 * stride + body]);
            key += (u64)(cell_at(&cells, v, at) - given->least_cell[v]) * weight[v];
            i64 outside = fabs(at - middle[v]) <= limit[v] ? NO_BODY : body;
            first = LESSER(first, outside);
        }
        keys[i] = key;
    }
    lost[GROUP] = first;
}
EXPORT_KERNEL(key_by_cell, 4)

typedef struct {
    f32 at[3];
    i32 body;
} point;

typedef struct {
    f32 low[3], high[3];
    f32 side[3]; // of an evenly filled box with the same spread, which a few outliers hardly move
} extent;

static extent extent_of(const point *points, i32 count) {
    typedef f32 quad __attribute__((vector_size(16), aligned(4), may_alias));
    typedef i32 quad_mask __attribute__((vector_size(16)));
    const quad_mask coordinates = {-1, -1, -1, 0};
    const quad first = (quad)((quad_mask) * (const quad *)points & coordinates);
    quad low = first, high = first, sum = {0}, squares = {0};
    for (i32 k = 0; k < count; k++) {
        quad at = (quad)((quad_mask) * (const quad *)(points + k) & coordinates);
        quad_mask lower = at<low, higher = at> high;
        low = (quad)((lower & (quad_mask)at) | (~lower & (quad_mask)low));
        high = (quad)((higher & (quad_mask)at) | (~higher & (quad_mask)high));
        sum += at - first;
        squares += (at - first) * (at - first);
    }
    extent found;
    for (int axis = 0; axis < 3; axis++) {
        f32 mean = sum[axis] / (f32)count, variance = squares[axis] / (f32)count - mean * mean;
        found.low[axis] = low[axis], found.high[axis] = high[axis];
        found.side[axis] = sqrt(12 * GREATER(variance, 1e-6F));
    }
    return found;
}

// A counting sort into twice as many bins as points: near enough, since only speed depends on it.
static void sort_along(const point *from, point *to, i32 count, int axis, const extent *span,
                       u32 *bins) {
    const i32 last = 2 * count - 1;
    const f32 low = span->low[axis], scale = (f32)last / GREATER(span->high[axis] - low, 1e-6F);
#define BIN(k) LESSER((i32)((from[k].at[axis] - low) * scale), last)
    memset(bins, 0, (size_t)(last + 1) * sizeof *bins);
    for (i32 k = 0; k < count; k++) bins[BIN(k)]++;
    u32 before = 0;
    for (i32 bin = 0; bin <= last; bin++) {
        u32 here = bins[bin];
        bins[bin] = before;
        before += here;
    }
    for (i32 k = 0; k < count; k++) to[bins[BIN(k)]++] = from[k];
#undef BIN
}

// Cuts points into slabs along x, slabs into columns along y, and columns into clusters along z.
// Every cut falls between clusters, and there are as many as make clusters about cubic.
static void arrange(point *points, point *spare, i32 count, int axis, const extent *outer,
                    u32 *bins, i32 *order) {
    if (count <= CLUSTER || axis == 3) {
        for (i32 k = 0; k < count; k++) order[k] = points[k].body;
        return;
    }
    const extent span = axis < 2 ? extent_of(points, count) : *outer;
    sort_along(points, spare, count, axis, &span, bins);
    const i64 clusters = (count + CLUSTER - 1) / CLUSTER;
    const f32 *side = span.side, n = (f32)clusters;
    f32 wanted = 1;
    if (axis == 0) {
        // Where a flat or thin patch has less than one cluster across, the others have more.
        f32 wide = GREATER(side[1], side[2]), solid = side[0] * side[0] / (side[1] * side[2]);
        wanted = LESSER(cbrt(n * solid), sqrt(n * side[0] / wide));
    } else if (axis == 1) {
        wanted = sqrt(n * side[1] / side[2]);
    }
    const i64 parts = (i64)GREATER(LESSER(wanted + 0.5F, n), 1);
    for (i64 part = 0; part < parts; part++) {
        i64 start = clusters * part / parts * CLUSTER;
        i64 end = LESSER(clusters * (part + 1) / parts * CLUSTER, count);
        arrange(spare + start, points + start, (i32)(end - start), axis + 1, &span, bins,
                order + start);
    }
}

// Puts the near side first, and gives how many points it has in whole clusters.
static i32 part_sides(point *points, i32 count, const i32 *type, i32 near_types) {
    i32 near = 0;
    for (i32 k = 0; k < count; k++) {
        const point next = points[k];
        points[k] = points[near];
        points[near] = next;
        near += type[next.body] <= near_types;
    }
    return near / CLUSTER * CLUSTER;
}

// `room` has ARRANGE_BYTES for each body.
KERNEL void arrange_clusters(const state *position, const i32 *type, i32 *order, point *room,
                             GIVEN(cluster_values)) {
    FOR_EACH_PATCH (home) {
        point *points = room + home->first;
        const i32 count = home->end - home->first;
        for (i32 k = 0; k < count; k++) {
            points[k].body = order[home->first + k];
            for (int axis = 0; axis < 3; axis++)
                points[k].at[axis] =
                    (f32)((position[axis * given->stride + points[k].body] - home->centre[axis]) *
                          given->law.inverse_length.wide);
        }
        u32 *bins = (u32 *)(room + 2 * given->count) + 2 * (i64)home->first;
        const i32 near = given->near_types ? part_sides(points, count, type, given->near_types) : 0;
        point *spare = points + given->count;
        arrange(points, spare, near, 0, NULL, bins, order + home->first);
        arrange(points + near, spare, count - near, 0, NULL, bins, order + home->first + near);
    }
}
EXPORT_KERNEL(arrange_clusters, 4)

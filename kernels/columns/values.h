// Neighbour lists on an OpenCL device, as the host and the kernels share them. docs/opencl.md
// describes the design.
//
// Space is cut into tall cells, the columns, which are hashed to buckets. A body's slot is its rank
// by bucket and then by height. Up to CLUSTER_BODIES slots in a row of one column are a cluster,
// whose list holds tiles: the bodies of another cluster, in one image, that are near any of its
// own.
//
// The host launches every kernel at every step. Those that rebuild the lists return at once, unless
// the first has found that a body strayed.
#ifndef COLUMNS_VALUES_H
#define COLUMNS_VALUES_H

#include "bodies/values.h"
#include "pair/values.h"

enum { CLUSTER_BODIES = 16, MOST_SHIFTS = 1 << 16, UNLISTED = -1 };

// Rounding may leave a body this part of a column outside it.
#define COLUMN_SLACK 0.01F

// Beyond this many columns, a number no longer tells which one a body is in.
#define FARTHEST_IN_F32 0x1p23F
#define FARTHEST_IN_F64 1e13F

// All that the host ever reads of the lists.
typedef struct {
    u32 stale_turn; // the last turn that called for new lists
    u32 searches;
    u32 clusters;
    u32 tiles; // wanted, whether or not they fit
    u32 lost;  // counted from the end, the first body that is too far out to sort; or zero
} list_notes;

// A body's way to its slot: how many came to its bucket before it, and what orders it there.
typedef struct {
    u32 bucket, arrival, key;
} ticket;

typedef struct {
    i64 column[3];
    f32 middle[3], extent[3]; // a box around the bodies; the extent is from its middle
    u32 first, count;
} cluster;

// Where the tiles of a cluster are. The count is UNLISTED if there was no room for them.
typedef struct {
    u32 first;
    i32 count;
} tile_span;

typedef struct {
    u32 first;
    u16 bodies; // bit k stands for slot first + k
    u16 shift;  // numbers the step from one column to the other, across the box's faces too
} __attribute__((aligned(8))) tile;

// Lengths are in list radii, in the box as it was listed.
typedef struct {
    i64 count, stride;
    i64 columns[3]; // in the box, or 0 where it is not periodic
    f32 edges[3][3], reciprocal[3][3];
    f32 radius[3]; // in columns
    i32 reach[3];  // the longest step
    u32 buckets;   // a power of two
    u32 most_tiles;
    u32 turn; // counts the chances to rebuild
    u32 unused;
} column_grid;

// The edges of a column. With their tails they add up to the box, however large it is.
typedef struct {
    scalar heads[3][3], tails[3][3];
} column_edges;

// Why lists are built: a body strayed, the host says so, or they were lost and PG_LISTED was not.
enum { LIST_IF_STRAYED, LIST_ANEW, LIST_AGAIN };

// These two are apart because OpenCL promises a kernel only 1024 bytes of arguments.
typedef struct {
    column_grid grid;
    column_edges listed, present;
    scalar inverse_radius, dilation, inverse_limit, inverse_length, force_unit;
    scalar rounder; // its last digit is the quantum of f32 coordinates, in the law's units
    i32 occasion, value_count;
} placing_values;

typedef struct {
    column_grid grid;
    cell_values box;
    column_edges listed;
    scalar reciprocal[3][3]; // of a listed column
    scalar dilation;
    i64 occasion;
} binning_values;

typedef struct {
    column_grid grid;
    law_values law;
    i64 tallied;
} column_force_values;

#endif

// Boxes in a grid of up to eight dimensions, and unions of them.
#ifndef PG_BOX_H
#define PG_BOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

enum { PG_BOX_RANK = 8 };

// The points p with low[d] <= p[d] < high[d]. Never empty.
typedef struct {
    int rank;
    int64_t low[PG_BOX_RANK], high[PG_BOX_RANK];
} pg_box;

// Disjoint boxes of one rank. Zeroed, it is empty. One box needs no allocation.
typedef struct {
    size_t count, capacity;
    pg_box *many, one;
} pg_region;

static inline const pg_box *pg_region_box(const pg_region *region, size_t index) {
    return region->many ? &region->many[index] : &region->one;
}

int64_t pg_box_volume(const pg_box *box);

void pg_region_clear(pg_region *region);
int64_t pg_region_volume(const pg_region *region);
int64_t pg_region_common(const pg_region *region, const pg_region *part); // the shared volume
bool pg_region_overlaps(const pg_region *a, const pg_region *b);
bool pg_region_covers(const pg_region *region, const pg_region *part);

// Adds a box that is known to lie outside, and joins it to neighbours that make a larger box.
pg_status pg_region_append(pg_region *region, pg_box box);

pg_status pg_region_add(pg_region *region, const pg_region *more);
pg_status pg_region_subtract(pg_region *region, const pg_region *less);

// Appends what `a` and `b` have in common to `common`.
pg_status pg_region_intersect(const pg_region *a, const pg_region *b, pg_region *common);

#endif

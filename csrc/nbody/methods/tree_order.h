// Puts bodies in the order of an octree, by sorting keys that interleave their coordinates' bits.
#ifndef PG_TREE_ORDER_H
#define PG_TREE_ORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An entry has a body's slot in its low bits, and above them its key: 3 bits for each level.
enum { PG_SLOT_BITS = 31 };

typedef struct {
    double low[3], high[3];
} pg_bounds;

typedef struct {
    const void *position, *mass; // the engine's planes, on the host
    bool narrow;                 // they are f32
    int64_t stride;
    uint64_t *entries, *spare;
    int threads;
} pg_tree_order;

static inline int32_t pg_entry_slot(uint64_t entry) {
    return (int32_t)(entry & ((1U << PG_SLOT_BITS) - 1));
}

static inline double pg_plane_number(const pg_tree_order *order, const void *planes, int64_t at) {
    return order->narrow ? ((const float *)planes)[at] : ((const double *)planes)[at];
}

// Gives a range of the entries keys within its own bounds, which it also reports, and sorts it.
// Keys have few levels, so bodies that share one are simply sorted again. Large ranges are shared
// out as OpenMP tasks.
void pg_tree_sort(const pg_tree_order *order, int64_t first, int64_t count, pg_bounds *bounds);

#endif

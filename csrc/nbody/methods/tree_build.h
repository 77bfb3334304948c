// Builds a Barnes-Hut tree on the host's threads. The result depends only on the bodies.
#ifndef PG_TREE_BUILD_H
#define PG_TREE_BUILD_H

#include "base/status.h"
#include "nbody/methods/tree_order.h"
#include "tree/values.h"

// What the host alone needs of a fork's cells, to make groups of them.
typedef struct {
    pg_bounds bounds[BRANCHES];
    i32 fork[BRANCHES];
} tree_branches;

// The caller sets the planes and the threads of `order`, and the next two lines. The rest starts
// zeroed, and keeps its memory from one build to the next.
typedef struct {
    pg_tree_order order;
    int64_t count;
    double theta, softening, mass_unit;

    double length_unit; // a power of two
    tree_body *bodies;
    tree_fork *forks;
    tree_branches *branches;
    tree_group *groups;
    size_t fork_count, fork_capacity, group_count, group_capacity;
} pg_tree;

pg_status pg_tree_build(pg_tree *tree);
void pg_tree_free(pg_tree *tree);

#endif

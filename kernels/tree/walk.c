// Gravity from a Barnes-Hut tree. Each group of bodies walks it once, listing the cells that it can
// take whole and the leaves that it cannot, and meets the lists a vector of bodies at a time.
#include "tree/pulls.h"

// A CPU thread holds a whole group. On a GPU a group is spread over neighbouring lanes, which make
// the same walk in step.
#if GROUP_SIZE > 1
#define HELD_VECTORS 1
#define LIST_SIZE 16
#else
#define HELD_VECTORS (GROUP_BODIES / LANES)
#define LIST_SIZE 128
#endif
#define HELD_BODIES (HELD_VECTORS * LANES)

typedef struct {
    GLOBAL const tree_fork *forks;
    GLOBAL const tree_body *bodies;
    tree_group group;
    realv softening2;
    int first, count, vectors; // of the bodies held
    targets held[HELD_VECTORS];
    field sums[HELD_VECTORS];
} walker;

// Of bodies, or of cells: a cell is its fork times BRANCHES, plus its branch.
typedef struct {
    int count;
    u32 items[LIST_SIZE + BRANCHES];
} item_list;

INLINE GLOBAL const tree_cell *cell_at(const walker *self, u32 item) {
    return &self->forks[item / BRANCHES].cells[item % BRANCHES];
}

// Lanes past the last body repeat it.
INLINE void hold_bodies(walker *self) {
    for (int v = 0; v < self->vectors; v++) {
        real at[3 * LANES], tail[3 * LANES];
        for (int lane = 0; lane < LANES; lane++) {
            int body = self->first + LESSER(v * LANES + lane, self->count - 1);
            for (int axis = 0; axis < 3; axis++) {
                at[axis * LANES + lane] = self->bodies[body].point.at[axis];
                tail[axis * LANES + lane] = self->bodies[body].point.tail[axis];
            }
        }
        self->held[v].at = (triple){load(at), load(at + LANES), load(at + 2 * LANES)};
        self->held[v].tail = (triple){load(tail), load(tail + LANES), load(tail + 2 * LANES)};
    }
}

// The tallies are worked out only where they are kept.
INLINE void bank(walker *self, int v, const field *sum, bool tallied) {
    field *kept = &self->sums[v];
    kept->acceleration = plus(kept->acceleration, sum->acceleration);
    UNROLL
    for (int k = 0; k < TALLIES; k++)
        if (tallied) kept->tallies[k] += sum->tallies[k];
}

INLINE void meet_own_group(walker *self, bool tallied) {
    for (int v = 0; v < self->vectors; v++) {
        field sum = no_field();
        for (int j = self->group.first; j < self->group.first + self->group.count; j++) {
            GLOBAL const tree_body *source = &self->bodies[j];
            if (source->mass == 0) continue;
            triple r = towards(&source->point, &self->held[v]);
            realv gap = lane_numbers() - (real)(j - self->first - v * LANES);
            realv u = keep(below(splat(0), gap * gap), softened_inverse(r, self->softening2));
            add_point_mass(&sum, splat(source->mass), r, u);
        }
        self->sums[v] = no_field();
        bank(self, v, &sum, tallied);
    }
}

INLINE void meet_cells(walker *self, item_list *list, bool tallied) {
    for (int v = 0; v < self->vectors; v++) {
        const targets on = self->held[v];
        field sum = no_field();
        for (int k = 0; k < list->count; k++)
            add_cell(&sum, cell_at(self, list->items[k]), &on, self->softening2);
        bank(self, v, &sum, tallied);
    }
    list->count = 0;
}

INLINE void meet_bodies(walker *self, item_list *list, bool tallied) {
    for (int v = 0; v < self->vectors; v++) {
        const targets on = self->held[v];
        field sum = no_field();
        for (int k = 0; k < list->count; k++) {
            GLOBAL const tree_body *source = &self->bodies[list->items[k]];
            triple r = towards(&source->point, &on);
            add_point_mass(&sum, splat(source->mass), r, softened_inverse(r, self->softening2));
        }
        bank(self, v, &sum, tallied);
    }
    list->count = 0;
}

// Which of a fork's cells are far enough from the group's box. Softening counts as distance, since
// it smooths the field as distance does.
INLINE void find_far(i32 *far, GLOBAL const tree_fork *fork, const tree_group *group,
                     f32 softening2) {
    f32 distance2[BRANCHES];
    for (int c = 0; c < BRANCHES; c++) distance2[c] = softening2;
    UNROLL
    for (int axis = 0; axis < 3; axis++) INDEPENDENT for (int c = 0; c < BRANCHES; c++) {
            f32 at = fork->at[axis][c], tail = fork->tail[axis][c];
            f32 before = (group->low.at[axis] - at) + (group->low.tail[axis] - tail);
            f32 beyond = (at - group->high.at[axis]) + (tail - group->high.tail[axis]);
            f32 outside = GREATER(before, beyond), gap = (outside + fabs(outside)) / 2;
            distance2[c] += gap * gap;
        }
    INDEPENDENT for (int c = 0; c < BRANCHES; c++) far[c] = distance2[c] > fork->reach2[c];
}

INLINE void walk_tree(walker *self, f32 softening2, bool tallied) {
    const int first = self->group.first, end = first + self->group.count;
    item_list cells, sources;
    i32 stack[MOST_DEPTH * BRANCHES], waiting = 1;
    meet_own_group(self, tallied);
    stack[0] = cells.count = sources.count = 0;
    while (waiting > 0) {
        const u32 number = (u32)stack[--waiting];
        GLOBAL const tree_fork *fork = &self->forks[number];
        i32 far[BRANCHES], leaves[BRANCHES], leaf_count = 0;
        find_far(far, fork, &self->group, softening2);
        // Without branches, which could not be predicted. A cell with some of the group's bodies
        // is opened, unless it has no others.
        UNROLL
        for (int c = 0; c < BRANCHES; c++) {
            i32 start = fork->first[c], stop = fork->first[c + 1], child = fork->fork[c];
            i32 apart = (stop <= first) | (start >= end), own = (start >= first) & (stop <= end);
            i32 taken = apart & far[c], opened = !taken & !own;
            cells.items[cells.count] = number * BRANCHES + c;
            cells.count += taken & (child != NO_MASS);
            stack[waiting] = child;
            waiting += opened & (child > A_LEAF);
            leaves[leaf_count] = c;
            leaf_count += opened & (child == A_LEAF);
        }
        for (int k = 0; k < leaf_count; k++)
            for (int j = fork->first[leaves[k]]; j < fork->first[leaves[k] + 1]; j++) {
                sources.items[sources.count] = (u32)j;
                sources.count += self->bodies[j].mass != 0;
                if (sources.count == LIST_SIZE) meet_bodies(self, &sources, tallied);
            }
        if (cells.count >= LIST_SIZE || waiting == 0) meet_cells(self, &cells, tallied);
    }
    meet_bodies(self, &sources, tallied);
}

// A body without mass is pulled as one of weight 1. Each pair is tallied from both its ends.
INLINE void hand_over(const walker *self, GLOBAL state *force, GLOBAL const state *weight,
                      total *totals, const walk_values *job) {
    const state root = AS_STATE(job->force_root);
    for (int v = 0; v < self->vectors; v++) {
        GLOBAL const tree_body *bodies = self->bodies + self->first + v * LANES;
        const int count = LESSER(LANES, self->count - v * LANES);
        real found[3 * LANES];
        store(found, self->sums[v].acceleration.x);
        store(found + LANES, self->sums[v].acceleration.y);
        store(found + 2 * LANES, self->sums[v].acceleration.z);
        for (int lane = 0; lane < count; lane++) {
            const state own = weight[bodies[lane].slot];
            for (int axis = 0; axis < 3; axis++)
                force[axis * job->stride + bodies[lane].slot] =
                    found[axis * LANES + lane] * root * root * (own > 0 ? own : 1);
        }
        for (int k = 0; k < TALLIES && job->tallied; k++) {
            store(found, self->sums[v].tallies[k]);
            for (int lane = 0; lane < count; lane++)
                totals[k] -= (total)bodies[lane].mass * found[lane] / 2;
        }
    }
}

KERNEL void walk(GLOBAL state *force, GLOBAL const state *weight, GLOBAL const tree_fork *forks,
                 GLOBAL const tree_body *bodies, GLOBAL const tree_group *groups,
                 GLOBAL total *partials, GIVEN(walk_values)) {
    GROUP_SCRATCH(total, scratch);
    const i64 shares = GROUP_BODIES / HELD_BODIES;
    const i64 end = given->groups * (GROUP + 1) / GROUPS * shares;
    total totals[TALLIES] = {0};
    walker self;
    self.forks = forks;
    self.bodies = bodies;
    self.softening2 = splat(given->softening2);
#ifndef __OPENCL_VERSION__
    unsigned mode = flush_subnormals();
#endif
    for (i64 item = given->groups * GROUP / GROUPS * shares + LANE; item < end;
         item += GROUP_SIZE) {
        self.group = groups[item / shares];
        int skipped = (int)(item % shares) * HELD_BODIES;
        self.first = self.group.first + skipped;
        self.count = LESSER(HELD_BODIES, self.group.count - skipped);
        if (self.count <= 0) continue;
        self.vectors = HELD_VECTORS == 1 ? 1 : (self.count + LANES - 1) / LANES;
        hold_bodies(&self);
        if (given->tallied)
            walk_tree(&self, given->softening2, true);
        else
            walk_tree(&self, given->softening2, false);
        hand_over(&self, force, weight, totals, given);
    }
#ifndef __OPENCL_VERSION__
    restore_subnormals(mode);
#endif
    for (int k = 0; k < TALLIES && given->tallied; k++) {
        GROUP_REDUCE(scratch, totals[k], ADD);
        if (LANE == 0) partials[TALLIES * GROUP + k] = totals[k];
    }
}
EXPORT_KERNEL(walk, 6)

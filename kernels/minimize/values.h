// What the host tells the kernels of the minimiser.
#ifndef MINIMIZE_VALUES_H
#define MINIMIZE_VALUES_H

#include "dialect/types.h"

// How many steps L-BFGS remembers.
enum { MEMORY = 8 };

// Its vectors have three numbers for each body, in the user's order, and are padded with zeros.
enum {
    VECTOR_FORCE, // at the last accepted point
    VECTOR_TRIAL, // the force where the bodies are
    VECTOR_DIRECTION,
    VECTOR_STEPS,
    VECTOR_CHANGES = VECTOR_STEPS + MEMORY, // of the gradient over each step
    VECTOR_COUNT = VECTOR_CHANGES + MEMORY,
};

// The dot products that `learn` finds for each remembered step, and after all those, force . force.
enum { STEP_NEW_CHANGE, CHANGE_NEW_CHANGE, STEP_FORCE, CHANGE_FORCE, DOTS_EACH };
enum { DOT_FORCE_FORCE = DOTS_EACH * MEMORY, DOT_COUNT };

typedef struct {
    i64 count, stride, width;
    i64 slot, filled; // where the newest step goes, and how many slots are in use
    scalar amount;
    scalar of_force, of_step[MEMORY], of_change[MEMORY];
} descent_values;

#endif

// What the host tells the kernels that move bodies.
#ifndef INTEGRATE_VALUES_H
#define INTEGRATE_VALUES_H

#include "bodies/values.h"

// Two kicks stay two, so that a run rounds alike wherever it is split.
typedef struct {
    i64 count, stride, step, kick_count;
    scalar kicks[2], drift;
} advance_values;

// The first body that a group could not move. Steps count from 1, so zeros mean that all is well.
typedef struct {
    i64 step, body;
} fault;

#endif

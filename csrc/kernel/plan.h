// What the host works out before it launches a compiled kernel: the regions that the call touches,
// and which of the compiler's assumptions hold. Each step fills the next register.
#ifndef PG_KERNEL_PLAN_H
#define PG_KERNEL_PLAN_H

#include "compiled/numbers.h"

typedef struct {
    int operation; // an index of pg_step_names
    union {
        int operands[3];
        cell constant;
    };
} pg_step;

// Ends with NULL. The first is "constant".
extern const char *const pg_step_names[];

// The registers start with `inputs` values. False if an integer wrapped around on the way.
bool pg_evaluate_plan(const pg_step *steps, int count, cell *registers, int inputs);

#endif

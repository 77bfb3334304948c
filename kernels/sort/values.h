// What the host tells the kernels that sort bodies on a CPU.
#ifndef SORT_VALUES_H
#define SORT_VALUES_H

#include "dialect/types.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

typedef struct {
    i64 count;
    i32 shift, bits;
} digit_values;

#endif

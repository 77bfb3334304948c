// One matrix product, as the tiled loops of either kind of device take it.
#ifndef MATMUL_PRODUCT_H
#define MATMUL_PRODUCT_H

#include "dialect/precision.h"
#include "matmul/values.h"

// With no `c`, the elements of the product are summed instead of stored. k is at least 1.
typedef struct {
    GLOBAL const real *a, *b;
    GLOBAL real *c;
    i64 a_stride, b_stride, c_stride;
    i64 m, k, n;
} product;

#endif

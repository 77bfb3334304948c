// Sums, products and extremes of arrays. Integers are summed as i64, and reals as f64 wherever the
// device has it.
#ifndef PG_ARRAY_REDUCE_H
#define PG_ARRAY_REDUCE_H

#include "array/work.h"

typedef struct {
    reduce_operation operation;
    const char *label;
    const pg_view *x, *y; // y is for REDUCE_DOT
    bool as_real;         // takes integers as f64, so that a sum cannot wrap
} pg_reduction;

pg_status pg_array_reduce(pg_site site, const pg_reduction *reduction, pg_number *result);

// Makes an array without that dimension (counted from 0), of which x has at least two.
pg_status pg_array_reduce_along(pg_site site, const pg_reduction *reduction, int dimension,
                                pg_view *result);

#endif

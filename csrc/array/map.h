// Element-wise operations, with NumPy's broadcasting and promotion.
#ifndef PG_ARRAY_MAP_H
#define PG_ARRAY_MAP_H

#include "array/work.h"

// An array, or a number where `view` is NULL.
typedef struct {
    const pg_view *view;
    pg_number number;
} pg_input;

typedef struct {
    map_operation operation;
    const char *label;
    int count;
    pg_input inputs[2];
} pg_formula;

// Makes an array of the formula's values. At least one input is an array.
pg_status pg_array_evaluate(pg_site site, const pg_formula *formula, pg_view *result);

// Computes in the type of `out`, to which the inputs must broadcast. Elements are converted
// unchecked, and `out` must not clobber an input.
pg_status pg_array_map(pg_site site, const pg_formula *formula, const pg_view *out);

// Writes a number or an array to `out`. A value that its type cannot hold changes nothing.
pg_status pg_array_assign(pg_site site, const pg_view *out, pg_input from);

// Makes a dense copy of another type. Reals are cut towards zero to give integers.
pg_status pg_array_convert(pg_site site, const pg_view *from, pg_dtype dtype, pg_view *result);

// Makes a dense copy with the dimensions in reverse order.
pg_status pg_array_transpose(pg_site site, const pg_view *from, pg_view *result);

#endif

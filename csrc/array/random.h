// Arrays of seeded random numbers.
#ifndef PG_ARRAY_RANDOM_H
#define PG_ARRAY_RANDOM_H

#include "array/work.h"
#include "random/values.h"

// Fills the whole of a new array. Its type is i64, f32 or f64.
pg_status pg_plan_draw(pg_plan *plan, pg_site site, draw_values values, const pg_view *out);

#endif

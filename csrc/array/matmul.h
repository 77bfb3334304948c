// Matrix products, single or in batches, and shoppers.
#ifndef PG_ARRAY_MATMUL_H
#define PG_ARRAY_MATMUL_H

#include "array/work.h"

// One shopper then takes 512 MB, and seconds that cannot be interrupted.
enum { PG_MOST_SHOPPER_DIMENSION = 8192 };

// Finds the shape and type of a product, as a view with no storage. A vector is a row on the left
// and a column on the right, and a single matrix is paired with every one of a batch.
pg_status pg_product_shape(const pg_view *a, const pg_view *b, pg_view *like);

// Whether the product kernels can take this view as it is, for a product of that type.
bool pg_suits_product(const pg_view *view, pg_dtype dtype);

// All three views suit the product, and `out` overlaps neither factor.
pg_status pg_plan_matmul(pg_plan *plan, pg_site site, const pg_view *a, const pg_view *b,
                         const pg_view *out);

// `a` and `b` are numbers or f32 vectors as long as `receipts`, which is a dense f64 vector.
pg_status pg_plan_shopping(pg_plan *plan, pg_site site, int64_t dimension, pg_input a, pg_input b,
                           const pg_view *receipts);

#endif

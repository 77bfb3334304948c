// Matrix products with a lane for each element: for integers, which wrap, and for matrices too
// small to fill the tile of a GPU's group.
#include "dialect/dialect.h"
#include "matmul/values.h"

#define DEFINE_PLAIN(name, element, sum_type)                                                      \
    KERNEL void name(GLOBAL element *c, GLOBAL const element *a, GLOBAL const element *b,          \
                     GIVEN(matmul_values)) {                                                       \
        FOR_EACH (item, given->count * given->m * given->n) {                                      \
            i64 column = item % given->n, row = item / given->n % given->m;                        \
            i64 matrix = item / given->n / given->m;                                               \
            GLOBAL const element *left = a + matrix_row(given->a, matrix, row);                    \
            GLOBAL const element *right = b + matrix_row(given->b, matrix, 0) + column;            \
            sum_type sum = 0;                                                                      \
            for (i64 k = 0; k < given->k; k++)                                                     \
                sum += (sum_type)left[k] * (sum_type)right[k * given->b.row_stride];               \
            c[matrix_row(given->c, matrix, row) + column] = (element)sum;                          \
        }                                                                                          \
    }                                                                                              \
    EXPORT_KERNEL(name, 3)

DEFINE_PLAIN(plain_u8, u8, u32)
DEFINE_PLAIN(plain_i32, u32, u32)
DEFINE_PLAIN(plain_i64, u64, u64)
DEFINE_PLAIN(plain_f32, f32, f32)
#ifdef HAS_F64
DEFINE_PLAIN(plain_f64, f64, f64)
#endif

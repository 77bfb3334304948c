// Batches of real matrix products, and shoppers. Both go through the same `multiply`.
#include "dialect/dialect.h"

#if GROUP_SIZE == 1
#include "matmul/register_tiles.h"
#include "matmul/thin.h"
#else
#include "matmul/local_tiles.h"
#endif

// The rest of a product from one element of c, and those of the batch after it.
INLINE product product_from(GLOBAL real *c, GLOBAL const real *a, GLOBAL const real *b,
                            const matmul_values *values, i64 matrix, i64 row, i64 column) {
    product rest = {
        .a = a + matrix_row(values->a, matrix, row),
        .b = b + matrix_row(values->b, matrix, 0) + column,
        .c = c + matrix_row(values->c, matrix, row) + column,
        .a_stride = values->a.row_stride,
        .b_stride = values->b.row_stride,
        .c_stride = values->c.row_stride,
        .a_step = values->a.matrix_stride,
        .b_step = values->b.matrix_stride,
        .c_step = values->c.matrix_stride,
        .count = values->count - matrix,
        .m = values->m - row,
        .k = values->k,
        .n = values->n - column,
    };
    return rest;
}

// Groups share out the blocks of all the products.
KERNEL void matmul(GLOBAL real *c, GLOBAL const real *a, GLOBAL const real *b, GLOBAL u8 *scratch,
                   GIVEN(matmul_values)) {
    TILE_SCRATCH(tiles);
#if GROUP_SIZE == 1
    if (given->count == 1 && multiply_thin(product_from(c, a, b, given, 0, 0, 0), GROUP, GROUPS))
        return;
#endif
    GLOBAL real *panel = (GLOBAL real *)(scratch + (GROUP_SIZE == 1 ? GROUP * PANEL_BYTES : 0));
    i64 across = (given->n + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
    i64 blocks = (given->m + BLOCK_ROWS - 1) / BLOCK_ROWS * across;
    i64 run = blocks > 1 ? 1 : RUN_ELEMENTS / (GREATER(given->m, given->n) * given->k) + 1;
    i64 items = given->count * blocks, end = items * (GROUP + 1) / GROUPS;
    for (i64 item = items * GROUP / GROUPS; item < end; item += run) {
        i64 matrix = item, row = 0, column = 0;
        if (blocks > 1) {
            matrix = item / blocks;
            row = item % blocks / across * BLOCK_ROWS;
            column = item % across * BLOCK_COLUMNS;
        }
        product block = product_from(c, a, b, given, matrix, row, column);
        block.count = LESSER(run, end - item);
        block.m = LESSER(BLOCK_ROWS, block.m);
        block.n = LESSER(BLOCK_COLUMNS, block.n);
        multiply(&block, panel, tiles);
    }
}
EXPORT_KERNEL(matmul, 4)

#ifndef WITH_double
#ifdef HAS_F64
typedef f64 receipt;
#define as_receipt(sum) (sum)
#else
// The bits of the f64 that equals an f32. Subnormal numbers become zero.
typedef u64 receipt;
INLINE receipt as_receipt(f32 sum) {
    u64 bits = as_uint(sum), exponent = bits >> 23 & 0xFF, sign = bits >> 31 << 63;
    if (exponent == 0) return sign;
    return sign | (exponent == 0xFF ? 0x7FF : exponent + 1023 - 127) << 52 |
           (bits & 0x7FFFFF) << 29;
}
#endif

INLINE void fill_matrix(GLOBAL f32 *matrix, i64 count, GLOBAL const f32 *each, fill_values fill,
                        i64 shopper) {
    f32 value = fill.stride ? each[fill.offset + shopper * fill.stride] : fill.common;
    for (i64 i = LANE; i < count; i += GROUP_SIZE) matrix[i] = value;
}

KERNEL void shop(GLOBAL receipt *receipts, GLOBAL const f32 *a_values, GLOBAL const f32 *b_values,
                 GLOBAL u8 *scratch, GIVEN(shop_values)) {
    TILE_SCRATCH(tiles);
    GROUP_SCRATCH(total, sums);
    GLOBAL u8 *own = scratch + GROUP * given->scratch_bytes;
    GLOBAL f32 *a = (GLOBAL f32 *)own, *b = (GLOBAL f32 *)(own + given->matrix_bytes);
    GLOBAL f32 *panel = (GLOBAL f32 *)(own + 2 * given->matrix_bytes);
    i64 side = given->dimension;
    product basket = {.a = a,
                      .b = b,
                      .a_stride = side,
                      .b_stride = side,
                      .count = 1,
                      .m = side,
                      .k = side,
                      .n = side};
    i64 end = given->count * (GROUP + 1) / GROUPS;
    for (i64 shopper = given->count * GROUP / GROUPS; shopper < end; shopper++) {
        fill_matrix(a, side * side, a_values, given->a, shopper);
        fill_matrix(b, side * side, b_values, given->b, shopper);
#if GROUP_SIZE > 1
        barrier(CLK_GLOBAL_MEM_FENCE);
#endif
        total sum = multiply(&basket, panel, tiles);
        GROUP_REDUCE(sums, sum, ADD);
        if (LANE == 0) receipts[given->receipts_offset + shopper] = as_receipt(sum);
#if GROUP_SIZE > 1
        barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    }
}
EXPORT_KERNEL(shop, 4)
#endif

// Which elements of a storage an array, or a part of one, covers.
#ifndef PG_VIEW_H
#define PG_VIEW_H

#include <stddef.h>
#include <stdint.h>

enum { PG_MOST_RANK = 8 };

typedef enum { PG_U8, PG_I32, PG_I64, PG_F32, PG_F64, PG_DTYPE_COUNT } pg_dtype;

static inline size_t pg_dtype_size(pg_dtype dtype) {
    return (const size_t[]){1, 4, 8, 4, 8}[dtype];
}

typedef struct pg_storage pg_storage;

// Element (i, j, ...), counted from 0, is at offset + i * stride[0] + j * stride[1] + ...
// Offsets and strides count elements, and strides are positive.
typedef struct {
    pg_storage *storage;
    pg_dtype dtype;
    int rank;
    int64_t offset;
    int64_t shape[PG_MOST_RANK], stride[PG_MOST_RANK];
} pg_view;

static inline int64_t pg_view_count(const pg_view *view) {
    int64_t count = 1;
    for (int d = 0; d < view->rank; d++) count *= view->shape[d];
    return count;
}

#endif

// Host memory whose failure is a status. Everything here is released with free().
#ifndef PG_MEMORY_H
#define PG_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#include "base/status.h"

// NOLINTNEXTLINE(bugprone-sizeof-expression): arrays of pointers are counted too
#define PG_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline pg_status pg_no_memory(size_t count, size_t size) {
    return pg_fail(PG_NO_MEMORY, "not enough memory for %.0f bytes", (double)count * (double)size);
}

// Points `pointer` at `count` zeroed items.
#define PG_NEW(pointer, count)                                                                     \
    (((pointer) = calloc((count) > 0 ? (count) : 1, sizeof *(pointer)))                            \
         ? PG_OK                                                                                   \
         : pg_no_memory(count, sizeof *(pointer)))

// Makes room for `count` items in a growing list, keeping its content, also on failure.
#define PG_RESERVE(pointer, capacity, count)                                                       \
    ((size_t)(count) <= (capacity) ? PG_OK                                                         \
                                   : pg_grow(&(pointer), &(capacity), count, sizeof *(pointer)))
pg_status pg_grow(void *pointer_to_list, size_t *capacity, size_t count, size_t size);

// Uninitialised memory for bulk data: aligned for any vector, and on huge pages when large.
pg_status pg_allocate_bulk(size_t bytes, void **memory);

#endif

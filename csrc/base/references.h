// Reference counts that any thread may change.
#ifndef PG_REFERENCES_H
#define PG_REFERENCES_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_int pg_references;

static inline void pg_retain(pg_references *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

// True when that was the last reference.
static inline bool pg_release(pg_references *count) {
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

#endif

// The uses that spawned tasks will make of a storage, kept so that a new use soon finds those that
// it must follow. Only the submitting thread sees them.
#ifndef PG_PENDING_H
#define PG_PENDING_H

#include "runtime/footprint.h"

typedef struct pg_job pg_job;
typedef struct pg_use pg_use;

typedef struct {
    pg_span span;
    const pg_use *use;
    pg_job *job;
} pg_pending_use;

// In the order of their first elements. `entries` points into `memory`.
typedef struct {
    pg_pending_use *entries, *memory;
    size_t count, capacity;
    int64_t longest; // no span here is longer
} pg_pending;

pg_status pg_pending_reserve(pg_pending *pending, size_t more);
void pg_pending_add(pg_pending *pending, const pg_use *use, pg_job *job);
void pg_pending_remove(pg_pending *pending, const pg_use *use);

// Removes those that lie within `use`.
void pg_pending_supersede(pg_pending *pending, const pg_use *use);

// Goes through the uses that share an element with `use`. Start with a cursor of NULL.
const pg_pending_use *pg_pending_next(const pg_pending *pending, const pg_use *use,
                                      const pg_pending_use *cursor);

// Shrinks `span` around the element at `offset` until it meets no use, or is empty.
pg_span pg_pending_avoid(const pg_pending *pending, pg_span span, int64_t offset);

#endif

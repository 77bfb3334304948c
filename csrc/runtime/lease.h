// A task's hold on its data: from before its body, when the buffers are made ready, until after,
// when what it wrote is recorded. Everything here needs the lock, except where it says otherwise.
#ifndef PG_LEASE_H
#define PG_LEASE_H

#include "runtime/state.h"

// One access, as boxes.
typedef struct {
    pg_storage *storage;
    pg_mode mode;
    pg_span span;
    pg_region region;
    pg_replica *replica; // while leased
    pg_hold hold;
} pg_use;

typedef struct {
    pg_runtime *runtime;
    pg_place *place;
    bool in_parts; // the buffers may hold less than their whole storages
    int count;
    pg_use *uses;
    pg_buffer **buffers;
} pg_lease;

// Fills in the uses. They must be cleared afterwards, which needs no lock, also if this fails.
pg_status pg_lease_describe(pg_lease *lease, const pg_access *accesses);
void pg_lease_clear(pg_lease *lease);

// May let go of the lock, to copy or to wait for room.
pg_status pg_lease_begin(pg_lease *lease);

// Runs the body of a task, without the lock.
pg_status pg_lease_work(const pg_lease *lease, const pg_task *task);

// `outcome` is that of the body. It is returned, unless it is good and this fails.
pg_status pg_lease_end(pg_lease *lease, pg_status outcome);

#endif

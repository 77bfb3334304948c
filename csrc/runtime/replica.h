// The buffers of storages: making them, and evicting them from a device that is full. Everything
// here needs the lock, and what allocates on a device may let go of it for a while.
#ifndef PG_REPLICA_H
#define PG_REPLICA_H

#include "runtime/state.h"

pg_status pg_buffer_alloc(pg_place *place, size_t bytes, pg_buffer **buffer);
void pg_buffer_free(pg_place *place, pg_buffer *buffer, size_t bytes);

// Gives the host's replica its buffer, if it has none.
pg_status pg_replica_on_host(pg_storage *storage);

// A replica on a device with memory of its own that holds at least `span`. NULL if there is none.
pg_replica *pg_replica_find(pg_storage *storage, const pg_place *place, pg_span span);

// Makes it the last to be evicted.
void pg_replica_touch(pg_replica *replica);

// Finds or makes one, and pins it.
pg_status pg_replica_pin(pg_storage *storage, pg_place *place, pg_span span, pg_replica **replica);

// Frees a device's replica with whatever it holds.
void pg_replica_drop(pg_replica *replica);

#endif

// Which boxes of a storage are valid in which of its replicas, and the copies that follow from it.
// Everything here needs the lock, and lets go of it while bytes move.
#ifndef PG_COHERENCE_H
#define PG_COHERENCE_H

#include "runtime/state.h"

bool pg_is_held(const pg_hold *holds, const pg_region *region);
void pg_hold_begin(pg_hold **holds, pg_hold *hold, const pg_region *region);
void pg_hold_end(pg_hold **holds, const pg_hold *hold);

// Returns once no copy is changing where `region` is valid.
void pg_await_copies(pg_storage *storage, const pg_region *region);

bool pg_is_valid(const pg_replica *replica, const pg_region *region);

// Makes `region` valid in a pinned replica, by copying what it lacks.
pg_status pg_fetch(pg_replica *to, const pg_region *region);

// Copies to the host what a replica has and the host lacks.
pg_status pg_save_to_host(pg_replica *from);

// Records that `region` was written in this replica, so that it is valid nowhere else.
pg_status pg_claim(pg_replica *replica, const pg_region *region);

// Changes to a frame that suits the view, if that is needed and loses nothing.
void pg_adapt_frame(const pg_view *view);

// Whether the valid regions have grown too intricate to be worth keeping exactly.
bool pg_is_fragmented(const pg_storage *storage);

#endif

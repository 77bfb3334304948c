// The runtime's own structures, which nothing outside this folder sees.
//
// One thread at a time submits work, and workers run it. One lock guards everything that they
// share; it is let go of for every copy and every body.
#ifndef PG_STATE_H
#define PG_STATE_H

#include <pthread.h>

#include "backend/devices.h"
#include "base/references.h"
#include "runtime/footprint.h"
#include "runtime/ledger.h"
#include "runtime/task.h"

// A buffer with a span of a storage's elements: all of them, unless the device is too small.
typedef struct pg_replica {
    pg_storage *storage;
    pg_place *place; // NULL on the host
    pg_buffer *buffer;
    pg_span span;
    pg_region valid;
    int pins;                         // the tasks and copies that are using the buffer
    struct pg_replica *next;          // of the same storage
    struct pg_replica *older, *newer; // on the same place, by last use
} pg_replica;

// A region that is being changed while the lock is not held.
typedef struct pg_hold {
    const pg_region *region;
    struct pg_hold *next;
} pg_hold;

struct pg_storage {
    pg_references references;
    pg_runtime *runtime;
    size_t element_size;
    int64_t count;
    bool wrapped;
    void (*release_elements)(void *owner);
    void *owner;

    // The submitting thread's own.
    pg_span readable, writable; // what the host can use without asking
    uint64_t version;
    pg_place *place;
    pg_producer producer;
    bool refreshing;

    pg_frame frame;
    pg_replica host; // the first of the list. While it is alone, all of it is valid.
    pg_hold *copying, *writing;
};

enum { PG_KERNEL_BUCKETS = 256 };

struct pg_place {
    pg_runtime *runtime;
    const pg_device *device;
    pg_queue *queue;
    pthread_mutex_t building;
    _Atomic(struct pg_built *) kernels[PG_KERNEL_BUCKETS];
    size_t bytes;
    pg_replica *oldest, *newest;
};

struct pg_runtime {
    pg_references references;
    atomic_size_t bytes, limit;

    // The submitting thread's own.
    const pg_device *region;
    bool refused;

    pthread_mutex_t lock;
    pthread_cond_t loosened; // a copy or a lease has ended
    int leases;
    pg_place *places[PG_MOST_DEVICES];
    pg_ledger ledger;
};

static inline void pg_lock(pg_runtime *runtime) { pthread_mutex_lock(&runtime->lock); }
static inline void pg_unlock(pg_runtime *runtime) { pthread_mutex_unlock(&runtime->lock); }

// The place whose memory a place uses: itself, or NULL for the host's.
static inline pg_place *pg_memory_of(pg_place *place) {
    return place && !place->device->host_memory ? place : NULL;
}

// Counts bytes against the runtime's limit.
pg_status pg_runtime_charge(pg_runtime *runtime, size_t bytes);
void pg_runtime_refund(pg_runtime *runtime, size_t bytes);

void pg_place_close(pg_place *place);
pg_status pg_place_copy(pg_place *place, const pg_copy *copy);

#endif

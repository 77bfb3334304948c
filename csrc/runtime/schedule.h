// What a runtime and its places keep for spawned tasks.
#ifndef PG_SCHEDULE_H
#define PG_SCHEDULE_H

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/pending.h"

enum { PG_WINDOW = 1024, PG_SPEEDS = 128 };

typedef struct {
    pg_job *first, *last;
    double work;
} pg_job_queue;

// What one thread waits on. It spins on `rings` for a moment before it sleeps.
typedef struct {
    atomic_uint rings;
    bool heeded;
    pthread_cond_t condition;
} pg_bell;

typedef struct {
    struct pg_place *place;
    bool started;
    pthread_t thread;
    pg_bell bell;
} pg_worker;

typedef struct {
    uint64_t kind;
    int64_t runs;
    double seconds; // for each unit of work
} pg_speed;

typedef struct {
    uint64_t kind;
    int points;
} pg_trust;

// How the last job of a kind ran on a CPU.
typedef struct {
    uint64_t kind;
    double seconds; // with all the threads that it can use
    bool is_wide;   // it can use more than one
} pg_shape;

typedef struct {
    pg_worker computer, copier;
    pg_worker *helpers; // a CPU has one for each further thread, started when it is first needed
    pg_job_queue ready; // what only this place may run, most urgent first
    pg_job *staged;     // its data is in, and it runs next
    struct pg_errand *errand; // offered to it, and not yet begun
    bool running, staging, dismissed, probed;
    double busy_until, probe_seconds;
    pg_speed speeds[PG_SPEEDS];
    pg_shape shapes[PG_SPEEDS];
} pg_crew;

typedef struct {
    // The submitting thread's own.
    pg_job **window; // the jobs from `oldest` up to `next`, by id
    uint64_t oldest, next;
    pg_job *running;  // the host's job that this thread is inside
    int waits;        // no job is freed or deferred inside a wait
    int polled_count; // of pending jobs that have an `is_ready` hook
    pg_job **found;
    size_t found_count, found_capacity;
    pg_trust trust[PG_SPEEDS];
    size_t new_bytes;
    int weighty; // the jobs in the window that are no trifles
    bool stopped, has_workers;
    int forks;

    // Shared with the workers.
    pg_job_queue floating; // ready jobs that several places may run
    pg_job_queue host;     // the host's, in order
    pg_job_queue polled;   // but for those that wait for something outside, and nothing else
    uint64_t staffed;      // a bit for each place that has workers
    const pg_job *awaited;
    pg_bell bell;
} pg_graph;

#endif

#include "backend/cpu/threads.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "backend/cpu/machine.h"

static atomic_int limit;

void pg_limit_threads(int most) { limit = most; }

static int capped(int threads, int most) { return most > 0 && most < threads ? most : threads; }

void pg_lower_thread_limit(int most) { limit = capped(most, limit); }

// A forked child would wait for ever for the parent's team. The next launch makes a new one.
static void disband_team(void) { omp_pause_resource_all(omp_pause_soft); }

int pg_start_threads(void) {
    int threads = omp_get_max_threads(); // follows OMP_NUM_THREADS, or else the affinity
    if (!getenv("OMP_NUM_THREADS")) threads = capped(threads, pg_processor_quota(""));
    pthread_atfork(disband_team, NULL, NULL);
    return capped(threads, limit);
}

void pg_run_groups(pg_entry *entry, const pg_argument *arguments, size_t groups, int threads) {
    threads = capped(threads, limit);
    if (groups <= 1 || threads == 1) {
        for (size_t group = 0; group < groups; group++) entry(arguments, group, groups);
        return;
    }
    atomic_size_t handed_out = 0;
    // The team keeps its size even for few groups: libgomp ends the threads that a region leaves
    // out. Inside a host's own region it may be smaller than asked.
#pragma omp parallel num_threads(threads)
    {
        size_t team = (size_t)omp_get_num_threads();
        for (size_t group = (size_t)omp_get_thread_num(); group < groups;) {
            entry(arguments, group, groups);
            if (groups <= team) break;
            group = team + atomic_fetch_add_explicit(&handed_out, 1, memory_order_relaxed);
        }
    }
}

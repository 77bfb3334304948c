// The part of the machine that this process may use, as hwloc sees it.
#ifndef PG_TOPOLOGY_H
#define PG_TOPOLOGY_H

#include <stddef.h>

#include "base/status.h"

enum { PG_MOST_CACHE_LEVELS = 5 };

typedef struct {
    int level, count;
    size_t size, line;
} pg_cache;

typedef struct {
    int packages, numa_nodes, cores, threads;
    int cache_count;
    pg_cache caches[PG_MOST_CACHE_LEVELS]; // those that hold data, innermost first
} pg_topology;

pg_status pg_read_topology(pg_topology *topology);

#endif

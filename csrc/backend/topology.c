#include "backend/topology.h"

#include <errno.h>
#include <hwloc.h>
#include <string.h>

static void summarise(hwloc_topology_t machine, pg_topology *topology) {
    *topology = (pg_topology){
        .packages = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PACKAGE),
        .numa_nodes = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_NUMANODE),
        .cores = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_CORE),
        .threads = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PU),
    };
    for (int level = 1; level <= PG_MOST_CACHE_LEVELS; level++) {
        int depth = hwloc_get_cache_type_depth(machine, level, HWLOC_OBJ_CACHE_DATA);
        if (depth < 0) continue;
        const struct hwloc_cache_attr_s *cache =
            &hwloc_get_obj_by_depth(machine, depth, 0)->attr->cache;
        int count = (int)hwloc_get_nbobjs_by_depth(machine, depth);
        topology->caches[topology->cache_count++] =
            (pg_cache){level, count, cache->size, cache->linesize};
    }
}

// I/O discovery stays off, as it is by default: it would start OpenCL.
pg_status pg_read_topology(pg_topology *topology) {
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine) != 0)
        return pg_fail(PG_DEVICE_FAILED, "hwloc cannot start: %s", strerror(errno));
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                          HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
    pg_status status = PG_OK;
    if (hwloc_topology_load(machine) == 0) {
        summarise(machine, topology);
    } else {
        status = pg_fail(PG_DEVICE_FAILED, "hwloc cannot read the machine: %s", strerror(errno));
    }
    hwloc_topology_destroy(machine);
    return status;
}

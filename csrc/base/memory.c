#include "base/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

pg_status pg_grow(void *pointer_to_list, size_t *capacity, size_t count, size_t size) {
    size_t roomy = *capacity + *capacity / 2;
    if (count < roomy) count = roomy;
    void *list;
    memcpy(&list, pointer_to_list, sizeof list);
    list = reallocarray(list, count, size);
    if (!list) return pg_no_memory(count, size);
    memcpy(pointer_to_list, &list, sizeof list);
    *capacity = count;
    return PG_OK;
}

// The system may grant more than it has, and then kill the process that touches it.
static int exceeds_machine(size_t bytes) {
    return bytes / (size_t)sysconf(_SC_PAGESIZE) > (size_t)sysconf(_SC_PHYS_PAGES);
}

pg_status pg_allocate_bulk(size_t bytes, void **memory) {
    int large = bytes >= HUGE_PAGE;
    if ((large && exceeds_machine(bytes)) ||
        posix_memalign(memory, large ? HUGE_PAGE : CACHE_LINE, bytes ? bytes : 1) != 0)
        return pg_no_memory(bytes, 1);
    if (large) madvise(*memory, bytes, MADV_HUGEPAGE);
    return PG_OK;
}

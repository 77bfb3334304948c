#include "runtime/spares.h"

#include <stdint.h>
#include <sys/mman.h>

#include "base/memory.h"

// Each shelf has room for what one collection frees.
enum { LARGE = 2 << 20, SMALL_SHELF_BYTES = 2 << 20, LARGE_SHELF_BYTES = 512 << 20, LINE = 64 };

static size_t rounded(size_t bytes) { return bytes > 0 ? (bytes + LINE - 1) / LINE * LINE : LINE; }

static pg_shelf *shelf_for(pg_spares *spares, size_t bytes) {
    if (bytes >= LARGE) return &spares->large;
    return &spares->small[(uint32_t)(bytes / LINE * 2654435769U) >> (32 - PG_SHELF_BITS)];
}

static void *pop(pg_shelf *shelf) {
    void *block = shelf->first;
    shelf->first = *(void **)block;
    shelf->count--;
    return block;
}

static void clear(pg_shelf *shelf) {
    while (shelf->count > 0) free(pop(shelf));
}

// Large spares are freed before any other large block is made, so they never add to the peak.
pg_status pg_spares_take(pg_spares *spares, size_t bytes, void **memory) {
    bytes = rounded(bytes);
    pg_shelf *shelf = shelf_for(spares, bytes);
    if (shelf->count > 0 && shelf->bytes == bytes) {
        *memory = pop(shelf);
        return PG_OK;
    }
    if (bytes >= LARGE) clear(shelf);
    return pg_allocate_bulk(bytes, memory);
}

void pg_spares_give(pg_spares *spares, void *memory, size_t bytes) {
    bytes = rounded(bytes);
    pg_shelf *shelf = shelf_for(spares, bytes);
    if (shelf->bytes != bytes) clear(shelf);
    if ((shelf->count + 1) * bytes > (bytes >= LARGE ? LARGE_SHELF_BYTES : SMALL_SHELF_BYTES)) {
        free(memory);
        return;
    }
    if (bytes >= LARGE) madvise(memory, bytes / LARGE * LARGE, MADV_FREE); // the system may take it
    *(void **)memory = shelf->first;
    *shelf = (pg_shelf){memory, bytes, shelf->count + 1};
}

void pg_spares_clear(pg_spares *spares) {
    for (size_t k = 0; k < PG_COUNT_OF(spares->small); k++) clear(&spares->small[k]);
    clear(&spares->large);
}

#include "runtime/spares.h"

#include <stdint.h>
#include <sys/mman.h>

#include "base/memory.h"

enum {
    LINE = 64,
    LARGE = 2 << 20,
    MOST_BYTES = 512 << 20,
    READY_BYTES = 64 << 20, // past this, only large blocks are kept, and the system may take them
};

static size_t rounded(size_t bytes) { return bytes > 0 ? (bytes + LINE - 1) / LINE * LINE : LINE; }

static pg_shelf *shelf_for(pg_spares *spares, size_t bytes) {
    return &spares->shelves[(uint32_t)(bytes / LINE * 2654435769U) >> (32 - PG_SHELF_BITS)];
}

static void *pop(pg_spares *spares, pg_shelf *shelf) {
    void *block = shelf->first;
    shelf->first = *(void **)block;
    shelf->count--;
    spares->bytes -= shelf->bytes;
    return block;
}

static void clear(pg_spares *spares, pg_shelf *shelf) {
    while (shelf->count > 0) free(pop(spares, shelf));
}

// Spares make way for a size that is new, so they add little to the peak.
pg_status pg_spares_take(pg_spares *spares, size_t bytes, void **memory) {
    bytes = rounded(bytes);
    pg_shelf *shelf = shelf_for(spares, bytes);
    if (shelf->count > 0 && shelf->bytes == bytes) {
        *memory = pop(spares, shelf);
        return PG_OK;
    }
    if (spares->bytes + bytes > READY_BYTES && (bytes >= LARGE || spares->bytes <= READY_BYTES))
        pg_spares_clear(spares);
    return pg_allocate_bulk(bytes, memory);
}

void pg_spares_give(pg_spares *spares, void *memory, size_t bytes) {
    bytes = rounded(bytes);
    pg_shelf *shelf = shelf_for(spares, bytes);
    if (shelf->bytes != bytes) clear(spares, shelf);
    if (spares->bytes + bytes > (bytes >= LARGE ? MOST_BYTES : READY_BYTES)) {
        free(memory);
        return;
    }
    if ((spares->bytes += bytes) > READY_BYTES) madvise(memory, bytes / LARGE * LARGE, MADV_FREE);
    *(void **)memory = shelf->first;
    *shelf = (pg_shelf){memory, bytes, shelf->count + 1};
}

void pg_spares_clear(pg_spares *spares) {
    for (size_t k = 0; k < PG_COUNT_OF(spares->shelves); k++) clear(spares, &spares->shelves[k]);
}

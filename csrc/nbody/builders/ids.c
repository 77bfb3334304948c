#include "nbody/builders/ids.h"

#include <inttypes.h>
#include <stdbool.h>

#include "base/memory.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static bool rising(const int64_t *id, int64_t count) {
    for (int64_t i = 1; i < count; i++)
        if (id[i] <= id[i - 1]) return false;
    return true;
}

static void sort_by_digit(const int64_t *id, int64_t count, int shift, const int32_t *from,
                          int32_t *to) {
    int64_t start[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++) start[((uint64_t)id[i] >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++) start[digit + 1] += start[digit];
    for (int64_t i = 0; i < count; i++)
        to[start[((uint64_t)id[from[i]] >> shift) % DIGITS]++] = from[i];
}

// Most files hold just the ids from 1 to their count, each of which is its own place.
static bool place_by_id(const int64_t *id, int64_t count, int32_t *sorted) {
    for (int64_t i = 0; i < count; i++) {
        if (id[i] < 1 || id[i] > count) return false;
        sorted[id[i] - 1] = (int32_t)i + 1;
    }
    bool all_placed = true;
    for (int64_t i = 0; i < count; i++) all_placed &= --sorted[i] >= 0;
    return all_placed;
}

pg_status pg_order_by_id(const int64_t *id, int64_t count, int32_t **order, int64_t twins[2]) {
    *order = NULL;
    if (rising(id, count)) return PG_OK;
    int32_t *sorted, *spare;
    PG_TRY(PG_NEW(sorted, count));
    if (place_by_id(id, count, sorted)) {
        *order = sorted;
        return PG_OK;
    }
    if (PG_NEW(spare, count) != PG_OK) {
        free(sorted);
        return PG_NO_MEMORY;
    }
    uint64_t varying = 0;
    for (int64_t i = 0; i < count; i++) {
        sorted[i] = (int32_t)i;
        varying |= (uint64_t)(id[i] ^ id[0]);
    }
    for (int shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        sort_by_digit(id, count, shift, sorted, spare);
        int32_t *done = spare;
        spare = sorted;
        sorted = done;
    }
    free(spare);
    for (int64_t i = 1; i < count; i++) {
        if (id[sorted[i]] != id[sorted[i - 1]]) continue;
        twins[0] = sorted[i - 1];
        twins[1] = sorted[i];
        free(sorted);
        return pg_fail(PG_INVALID, "bodies %" PRId64 " and %" PRId64 " both have the id %" PRId64,
                       twins[0] + 1, twins[1] + 1, id[twins[0]]);
    }
    *order = sorted;
    return PG_OK;
}

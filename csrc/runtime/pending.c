#include "runtime/pending.h"

#include <string.h>

#include "runtime/lease.h"

// The first entry that starts at or after `offset`.
static pg_pending_use *first_from(const pg_pending *pending, int64_t offset) {
    size_t low = 0, high = pending->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pending->entries[middle].span.first < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return pending->entries + low;
}

static pg_pending_use *end_of(const pg_pending *pending) {
    return pending->entries + pending->count;
}

pg_status pg_pending_reserve(pg_pending *pending, size_t more) {
    size_t start = pending->memory ? (size_t)(pending->entries - pending->memory) : 0;
    if (start + pending->count + more <= pending->capacity) return PG_OK;
    PG_TRY(PG_RESERVE(pending->memory, pending->capacity, 2 * (pending->count + more)));
    pending->entries = pending->memory;
    if (start > 0)
        memmove(pending->memory, pending->memory + start, pending->count * sizeof *pending->memory);
    return PG_OK;
}

void pg_pending_add(pg_pending *pending, const pg_use *use, pg_job *job) {
    int64_t length = use->span.end - use->span.first;
    if (length == 0) return;
    if (pending->count == 0 || length > pending->longest) pending->longest = length;
    pg_pending_use *at = first_from(pending, use->span.first + 1);
    memmove(at + 1, at, (size_t)(end_of(pending) - at) * sizeof *at);
    *at = (pg_pending_use){use->span, use, job};
    pending->count++;
}

// Tasks mostly end in the order of their slices, so the shorter side is usually empty.
static void remove_entry(pg_pending *pending, pg_pending_use *at) {
    size_t before = (size_t)(at - pending->entries), after = --pending->count - before;
    if (before < after) {
        memmove(pending->entries + 1, pending->entries, before * sizeof *at);
        pending->entries++;
    } else {
        memmove(at, at + 1, after * sizeof *at);
    }
}

void pg_pending_remove(pg_pending *pending, const pg_use *use) {
    if (pending->count == 0) return;
    pg_pending_use *at = first_from(pending, use->span.first);
    while (at < end_of(pending) && at->span.first == use->span.first && at->use != use) at++;
    if (at < end_of(pending) && at->use == use) remove_entry(pending, at);
}

void pg_pending_supersede(pg_pending *pending, const pg_use *use) {
    if (pending->count == 0) return;
    pg_pending_use *kept = first_from(pending, use->span.first), *at = kept;
    for (; at < end_of(pending) && at->span.first < use->span.end; at++) {
        bool within = at->span.end <= use->span.end &&
                      (use->is_dense || pg_region_covers(&use->region, &at->use->region));
        if (!within) *kept++ = *at;
    }
    if (kept == at) return;
    memmove(kept, at, (size_t)(end_of(pending) - at) * sizeof *at);
    pending->count -= (size_t)(at - kept);
}

const pg_pending_use *pg_pending_next(const pg_pending *pending, const pg_use *use,
                                      const pg_pending_use *cursor) {
    if (pending->count == 0) return NULL;
    cursor = cursor ? cursor + 1 : first_from(pending, use->span.first - pending->longest + 1);
    for (; cursor < end_of(pending) && cursor->span.first < use->span.end; cursor++) {
        if (cursor->span.end <= use->span.first) continue;
        if (use->is_dense && cursor->use->is_dense) return cursor;
        if (pg_region_overlaps(&use->region, &cursor->use->region)) return cursor;
    }
    return NULL;
}

pg_span pg_pending_avoid(const pg_pending *pending, pg_span span, int64_t offset) {
    if (pending->count == 0) return span;
    const pg_pending_use *at = first_from(pending, span.first - pending->longest + 1);
    for (; at < end_of(pending) && at->span.first < span.end; at++) {
        if (at->span.first > offset)
            span.end = at->span.first;
        else if (at->span.end > offset)
            return (pg_span){0, 0};
        else if (at->span.end > span.first)
            span.first = at->span.end;
    }
    return span;
}

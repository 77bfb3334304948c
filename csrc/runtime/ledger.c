#include "runtime/ledger.h"

#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "runtime/state.h"

// A script that gives each of a million tasks its own label must not grow without end.
enum { MOST_LABELS = 4096 };

static const char OTHER[] = "other";

static _Thread_local pg_activity *current;

void pg_activity_begin(pg_activity *activity, pg_runtime *runtime, const char *label) {
    *activity = (pg_activity){runtime, label, {0}, pg_clock(), current};
    current = activity;
}

void pg_activity_end(pg_activity *activity) {
    double seconds = pg_clock() - activity->start;
    activity->tally.seconds += seconds;
    current = activity->outer;
    if (current) current->tally.seconds -= seconds;
}

bool pg_activity_is_nested(void) { return current && current->outer; }

static pg_report_row *slot(const pg_ledger *ledger, const char *label) {
    for (size_t i = pg_hash_text(0, label);; i++) {
        pg_report_row *row = &ledger->rows[i & (ledger->capacity - 1)];
        if (!row->label[0] || strcmp(row->label, label) == 0) return row;
    }
}

static pg_status widen(pg_ledger *ledger) {
    pg_ledger wider = {.capacity = ledger->capacity ? 2 * ledger->capacity : 32};
    PG_TRY(PG_NEW(wider.rows, wider.capacity));
    for (size_t i = 0; i < ledger->capacity; i++)
        if (ledger->rows[i].label[0]) *slot(&wider, ledger->rows[i].label) = ledger->rows[i];
    free(ledger->rows);
    ledger->rows = wider.rows;
    ledger->capacity = wider.capacity;
    return PG_OK;
}

static pg_tally *tally_of(pg_ledger *ledger, const char *label) {
    if (2 * ledger->count >= ledger->capacity && widen(ledger) != PG_OK) return NULL;
    char shortened[PG_LABEL_SIZE];
    if (strnlen(label, PG_LABEL_SIZE) == PG_LABEL_SIZE) {
        pg_copy_label(shortened, label);
        label = shortened;
    }
    pg_report_row *row = slot(ledger, label);
    if (row->label[0]) return &row->tally;
    if (ledger->count >= MOST_LABELS && label != OTHER) return tally_of(ledger, OTHER);
    pg_copy_label(row->label, label);
    ledger->count++;
    return &row->tally;
}

void pg_copy_label(char to[PG_LABEL_SIZE], const char *label) {
    size_t length = strnlen(label, PG_LABEL_SIZE - 1);
    while (length > 0 && ((unsigned char)label[length] & 0xc0) == 0x80) length--;
    memcpy(to, label, length);
    to[length] = '\0';
}

void pg_ledger_add(pg_runtime *runtime, const char *label, const pg_tally *tally) {
    pg_lock(runtime);
    pg_tally *sum = tally_of(&runtime->ledger, label && *label ? label : OTHER);
    if (sum) pg_tally_add(sum, tally);
    pg_unlock(runtime);
}

void pg_count_launch(pg_runtime *runtime) {
    pg_activity *activity = current;
    if (activity && activity->runtime == runtime)
        activity->tally.launches++;
    else
        atomic_fetch_add_explicit(&runtime->ledger.bare_launches, 1, memory_order_relaxed);
}

void pg_count_copy(pg_runtime *runtime, const pg_copy *copy) {
    int64_t bytes = (int64_t)(copy->bytes * copy->rows * copy->slices);
    pg_tally tally = {.transfers = 1};
    *(copy->direction == PG_TO_HOST ? &tally.bytes_to_host : &tally.bytes_to_device) = bytes;
    if (current && current->runtime == runtime)
        pg_tally_add(&current->tally, &tally);
    else
        pg_ledger_add(runtime, OTHER, &tally);
}

pg_status pg_report(pg_runtime *runtime, pg_report_row **rows, size_t *count) {
    pg_ledger *ledger = &runtime->ledger;
    pg_tally bare = {.launches = atomic_exchange(&ledger->bare_launches, 0)};
    if (bare.launches > 0) pg_ledger_add(runtime, OTHER, &bare);
    pg_lock(runtime);
    pg_status status = PG_NEW(*rows, ledger->count);
    *count = 0;
    for (size_t i = 0; status == PG_OK && i < ledger->capacity; i++)
        if (ledger->rows[i].label[0]) (*rows)[(*count)++] = ledger->rows[i];
    pg_unlock(runtime);
    return status;
}

void pg_report_reset(pg_runtime *runtime) {
    pg_ledger *ledger = &runtime->ledger;
    pg_lock(runtime);
    free(ledger->rows);
    ledger->rows = NULL;
    ledger->count = ledger->capacity = 0;
    ledger->bare_launches = 0;
    pg_unlock(runtime);
}

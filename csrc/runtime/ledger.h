// How launches, bytes and time reach the report.
#ifndef PG_LEDGER_H
#define PG_LEDGER_H

#include <stdatomic.h>

#include "runtime/report.h"

typedef struct {
    pg_report_row *rows; // a hash table, at most half full
    size_t count, capacity;
    atomic_int_least64_t bare_launches; // made outside any task
} pg_ledger;

// The work that a thread is doing. Its launches and copies are counted here, with no lock.
typedef struct pg_activity {
    pg_runtime *runtime;
    const char *label;
    pg_tally tally;
    double start;
    struct pg_activity *outer;
} pg_activity;

void pg_activity_begin(pg_activity *activity, pg_runtime *runtime, const char *label);
void pg_activity_end(pg_activity *activity);
bool pg_activity_is_nested(void);

// These take the lock themselves.
void pg_ledger_add(pg_runtime *runtime, const char *label, const pg_tally *tally);
void pg_count_launch(pg_runtime *runtime);
void pg_count_copy(pg_runtime *runtime, const pg_copy *copy);

#endif

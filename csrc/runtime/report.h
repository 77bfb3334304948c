// What a runtime has launched and moved.
#ifndef PG_REPORT_H
#define PG_REPORT_H

#include <stdint.h>

#include "runtime/runtime.h"

enum { PG_LABEL_SIZE = 96 };

typedef struct {
    int64_t calls, launches, transfers, bytes_to_device, bytes_to_host;
    double seconds; // spent on the work and its copies, summed over threads
} pg_tally;

static inline void pg_tally_add(pg_tally *sum, const pg_tally *more) {
    sum->calls += more->calls;
    sum->launches += more->launches;
    sum->transfers += more->transfers;
    sum->bytes_to_device += more->bytes_to_device;
    sum->bytes_to_host += more->bytes_to_host;
    sum->seconds += more->seconds;
}

// Keeps as many whole UTF-8 characters as fit.
void pg_copy_label(char to[PG_LABEL_SIZE], const char *label);

typedef struct {
    char label[PG_LABEL_SIZE];
    pg_tally tally;
} pg_report_row;

// A row for each label since the last reset. The caller frees them.
pg_status pg_report(pg_runtime *runtime, pg_report_row **rows, size_t *count);
void pg_report_reset(pg_runtime *runtime);

#endif

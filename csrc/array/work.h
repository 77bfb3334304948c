// What the built-in array operations share: where they run, and the arrays that they make.
#ifndef PG_ARRAY_WORK_H
#define PG_ARRAY_WORK_H

#include "array/numbers.h"
#include "array/views.h"
#include "runtime/task.h"

// A device of NULL leaves the choice to the runtime.
typedef struct {
    pg_runtime *runtime;
    const pg_device *device;
} pg_site;

// Places a task and runs it. One that touches f64 arrays, or `needs_f64`, needs a device with f64.
pg_status pg_array_run(pg_site site, pg_task *task, bool needs_f64);

// Passes on the status of computing a new array, and on failure releases the array.
pg_status pg_keep_if_computed(pg_view *result, pg_status status);

// The host's address of the view's storage, with the view made current there or claimed for
// writing. It is good until the runtime is next called.
pg_status pg_array_on_host(pg_runtime *runtime, const pg_view *view, pg_mode mode, void **storage);

#endif

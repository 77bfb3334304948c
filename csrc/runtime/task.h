// All work is a task: code, arguments, a place, and the regions that it touches.
#ifndef PG_TASK_H
#define PG_TASK_H

#include "runtime/storage.h"

// PG_WRITE promises to write every element of the view. A write that may skip some is PG_UPDATE.
typedef enum { PG_READ = 1, PG_WRITE = 2, PG_UPDATE = PG_READ | PG_WRITE } pg_mode;

typedef struct {
    pg_view view;
    pg_mode mode;
} pg_access;

// Does a task's work through `place`. buffers[k] holds the whole storage of access k in the
// place's memory, with what the access reads valid. It may run on any thread.
typedef pg_status pg_task_body(pg_place *place, pg_buffer *const *buffers, void *arguments);

typedef struct {
    const char *label;
    pg_place *place; // NULL is the host itself, where buffers are addresses
    pg_task_body *body; // NULL only moves data
    void *arguments;
    const pg_access *accesses;
    int access_count;
} pg_task;

// Submits a task and waits for it.
pg_status pg_run(pg_runtime *runtime, const pg_task *task);

// Where work that names no device runs: in the enclosing offload region, or else where its data
// is, or else on the default device.
pg_status pg_choose_place(pg_runtime *runtime, const pg_access *accesses, int access_count,
                          bool needs_f64, pg_place **place);

#endif

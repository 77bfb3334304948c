// One call of a compiled Lua kernel, as a task.
#ifndef PG_KERNEL_CALL_H
#define PG_KERNEL_CALL_H

#include <pthread.h>

#include "kernel/specialization.h"

typedef enum { PG_RESULT_NIL, PG_RESULT_BOOLEAN, PG_RESULT_INTEGER, PG_RESULT_FLOAT } pg_result_tag;

// Tells a long call, on any thread, that the user wants it to stop. The rest is for `rings`.
typedef struct pg_alarm {
    bool (*rings)(const struct pg_alarm *self, pthread_t runner);
    void *context;
    void (*known_hook)(void);
    unsigned known_interruptions;
    pthread_t submitter;
} pg_alarm;

// The task's arguments. Only the inputs in use are copied.
typedef struct {
    pg_specialization *specialization;
    const pg_program *program;
    pg_alarm alarm;
    bool overflowed;
    int64_t copy_cells;
    int64_t count, work; // of a direct stage
    uint64_t tags;       // two bits for each result, and above them how many there are
    cell results[PG_MOST_RESULTS];
    int64_t origins[PG_MOST_ARRAYS];
    cell inputs[PG_MOST_INPUTS];
} pg_call;

static inline int pg_result_count(const pg_call *call) {
    return (int)(call->tags >> 2 * PG_MOST_RESULTS);
}

static inline pg_result_tag pg_result_type(const pg_call *call, int result) {
    return call->tags >> 2 * result & 3;
}

// Evaluates the plan for the call's inputs, and gives the assumptions that fail. The registers hold
// its values until the specialization is next planned.
uint64_t pg_plan_call(pg_call *call);

// Completes a planned call that has its program. The views of `accesses` start as whole arrays.
pg_task pg_call_task(pg_call *call, pg_access *accesses);

#endif

// Lets one task's body use several places at once, outside the graph.
#ifndef PG_ERRAND_H
#define PG_ERRAND_H

#include "runtime/place.h"

typedef struct pg_errand {
    const char *label;
    pg_place *place;
    pg_status (*work)(void *arguments);
    void *arguments;

    // Filled in by the runtime.
    double seconds;
    pg_status status;
    enum { PG_ERRAND_WAITS, PG_ERRAND_RUNS, PG_ERRAND_DONE } state;
    char message[PG_MESSAGE_SIZE];
} pg_errand;

// Makes a place ready to take errands, and gives a first guess at its speed, in no particular unit.
// For the submitting thread.
pg_status pg_enlist(pg_place *place, double *speed);

// Does the first errand on this thread, and the others on their places' workers. One whose worker
// is busy is done here too, so this never waits for other work. Gives the first failure.
pg_status pg_run_errands(pg_errand *errands, int count);

#endif

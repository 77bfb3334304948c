#ifndef PG_CLOCK_H
#define PG_CLOCK_H

#include <time.h>

// Wall-clock seconds from an arbitrary start. Never goes back.
static inline double pg_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif

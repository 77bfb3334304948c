// How long loops learn that they should stop. A function burns fuel as it works, and asks the host
// each time that runs out. OpenCL devices cannot ask.
#ifndef COMPILED_WATCH_H
#define COMPILED_WATCH_H

#include "compiled/numbers.h"

#ifdef __OPENCL_VERSION__
#define FILL_UP (void)0
#define BURN(operations) (void)0
#define HEED(operations) (void)0
#else
typedef struct watch {
    bool (*says_stop)(struct watch *self); // for any thread
} watch;

enum { FULL_TANK = 1 << 18 };

#define FILL_UP __attribute__((unused)) i64 fuel = FULL_TANK
#define BURN(operations) fuel -= (operations)
#define HEED(operations)                                                                           \
    if (RARELY((BURN(operations)) < 0)) {                                                          \
        watch *host = (watch *)in->watch;                                                          \
        if (host->says_stop(host)) return fault_at(-1, 0, 0, 0);                                   \
        fuel = FULL_TANK;                                                                          \
    }
#endif

#endif

// The instruction set that kernels run in.
#ifndef PG_CPU_SIMD_H
#define PG_CPU_SIMD_H

#include <stdbool.h>

#include "base/status.h"

typedef struct {
    const char *name;  // "avx512", "avx2" or "baseline"
    const char *flags; // the compiler's, separated by spaces
} pg_simd;

// The sets that were built and that this processor runs, best first. NULL past the last.
const pg_simd *pg_usable_simd(int index);

// The one that PERIGEE_SIMD names, or else the best.
pg_status pg_active_simd(const pg_simd **simd);

#endif

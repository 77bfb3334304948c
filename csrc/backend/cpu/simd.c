#include "backend/cpu/simd.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The Makefile says which sets it built, and with what flags.
const pg_simd *pg_usable_simd(int index) {
#ifdef PG_BUILT_avx512
    static const pg_simd avx512 = {"avx512", PG_FLAGS_avx512};
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && index-- == 0)
        return &avx512;
#endif
#ifdef PG_BUILT_avx2
    static const pg_simd avx2 = {"avx2", PG_FLAGS_avx2};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && index-- == 0)
        return &avx2;
#endif
#ifdef PG_BUILT_baseline
    static const pg_simd baseline = {"baseline", ""};
    if (index == 0) return &baseline;
#endif
    return NULL;
}

pg_status pg_active_simd(const pg_simd **simd) {
    const char *wanted = getenv("PERIGEE_SIMD");
    char usable[64] = "";
    for (int index = 0; (*simd = pg_usable_simd(index)); index++) {
        if (!wanted || !*wanted || strcmp(wanted, (*simd)->name) == 0) return PG_OK;
        size_t used = strlen(usable);
        snprintf(usable + used, sizeof usable - used, " %s", (*simd)->name);
    }
    if (!*usable) return pg_fail(PG_INVALID, "perigee was not built for this processor");
    return pg_fail(PG_INVALID, "PERIGEE_SIMD is \"%s\", but this machine and build offer:%s",
                   wanted, usable);
}

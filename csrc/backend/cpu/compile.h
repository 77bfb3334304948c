// Compiles C kernels at run time, with the user's compiler.
#ifndef PG_CPU_COMPILE_H
#define PG_CPU_COMPILE_H

#include "backend/backend.h"

// Finds `entry` in a source that has a text, compiling it for pg_active_simd unless it is cached.
// The code stays loaded as long as the process. Any thread may call this. The variant
// "openmp" is compiled with OpenMP.
pg_status pg_compile_entry(const pg_source *source, const char *entry, pg_entry **function);

#endif

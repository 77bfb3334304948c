// A kernel written by hand in C, in OpenCL C or in both, and one call of it as a task.
#ifndef PG_KERNEL_NATIVE_H
#define PG_KERNEL_NATIVE_H

#include "base/references.h"
#include "runtime/task.h"

enum { PG_MOST_PARAMETERS = 32 };

typedef struct {
    enum { PG_SCALAR, PG_ARRAY, PG_LOCAL } kind;
    pg_dtype dtype;
    pg_mode mode;  // of an array
    size_t length; // of local memory; 0 gives one element to each work-item
} pg_parameter;

// Each text has the entry "pg_native", which takes a buffer and then an offset for each array, and
// in C a last argument with the number of items and of threads.
typedef struct {
    pg_references references;
    const char *name, *texts[2]; // by dialect, or NULL; they lie in `strings`
    bool needs_f64, uses_openmp;
    int count;
    pg_parameter parameters[PG_MOST_PARAMETERS];
    char strings[];
} pg_native;

typedef struct {
    pg_native *native;
    int dimensions;
    size_t global[3], local[3];
    int64_t origins[PG_MOST_PARAMETERS]; // by access
    int64_t values[PG_MOST_PARAMETERS];  // a scalar's bytes, or an array's offset
} pg_native_call;

void pg_native_release(pg_native *native);

pg_task pg_native_task(pg_native_call *call, const pg_access *accesses, int access_count);

#endif

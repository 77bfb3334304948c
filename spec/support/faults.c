#include "faults.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic fault_kind planned;
static atomic_long counted, first_failure, last_failure;

void plan_faults(fault_kind kind, long at, long span) {
    if (kind != FAULT_NONE) counted = 0;
    first_failure = at;
    last_failure = at + span - 1;
    planned = kind;
}

bool is_faulty(fault_kind kind) {
    if (kind != planned) return false;
    long number = ++counted;
    if (number < first_failure || number > last_failure) return false;
    errno = ENOMEM;
    return true;
}

long calls_counted(void) { return counted; }

// Addresses are kept inverted, so that LeakSanitizer does not take them for references.
enum { MOST_HELD = 1 << 16 };
static uintptr_t held[MOST_HELD];
static long held_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

long resources_held(void) { return held_count; }

static void *hold(void *resource) {
    pthread_mutex_lock(&lock);
    if (held_count == MOST_HELD) abort();
    if (resource) held[held_count++] = ~(uintptr_t)resource;
    pthread_mutex_unlock(&lock);
    return resource;
}

static void drop(void *resource) {
    pthread_mutex_lock(&lock);
    long i = held_count - 1;
    while (i >= 0 && held[i] != ~(uintptr_t)resource) i--;
    if (i >= 0) held[i] = held[--held_count];
    pthread_mutex_unlock(&lock);
}

// check.mk finds the names to wrap by this macro's uses.
#define WRAP(name, type, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters

#define ALLOCATED(call) (is_faulty(FAULT_MEMORY) ? NULL : hold(__real_##call))

WRAP(malloc, void *, (size_t size)) { return ALLOCATED(malloc(size)); }
WRAP(calloc, void *, (size_t count, size_t size)) { return ALLOCATED(calloc(count, size)); }
WRAP(strdup, void *, (const char *text)) { return ALLOCATED(strdup(text)); }
WRAP(aligned_alloc, void *, (size_t to, size_t size)) { return ALLOCATED(aligned_alloc(to, size)); }

WRAP(realloc, void *, (void *old, size_t size)) {
    if (is_faulty(FAULT_MEMORY)) return NULL;
    drop(old);
    void *block = __real_realloc(old, size);
    hold(block ? block : old);
    return block;
}

WRAP(reallocarray, void *, (void *old, size_t count, size_t size)) {
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : __wrap_realloc(old, bytes);
}

WRAP(posix_memalign, int, (void **block, size_t to, size_t size)) {
    if (is_faulty(FAULT_MEMORY) || __real_posix_memalign(block, to, size) != 0) return ENOMEM;
    hold(*block);
    return 0;
}

WRAP(open_memstream, FILE *, (char **text, size_t *size)) {
    return is_faulty(FAULT_MEMORY) ? NULL : __real_open_memstream(text, size);
}

WRAP(free, void, (void *block)) {
    drop(block);
    __real_free(block);
}

#define CREATED(call)                                                                              \
    (is_faulty(FAULT_OPENCL) ? (*code = CL_OUT_OF_RESOURCES, NULL) : hold(__real_##call))
#define RELEASED(call) (drop(object), __real_##call(object))
#define DONE(call) (is_faulty(FAULT_OPENCL) ? CL_OUT_OF_RESOURCES : __real_##call)

WRAP(clCreateCommandQueue, void *, (void *in, void *device, cl_ulong flags, cl_int *code)) {
    return CREATED(clCreateCommandQueue(in, device, flags, code));
}
WRAP(clCreateBuffer, void *, (void *in, cl_ulong flags, size_t size, void *host, cl_int *code)) {
    return CREATED(clCreateBuffer(in, flags, size, host, code));
}
WRAP(clCreateProgramWithSource, void *, (void *in, cl_uint n, void *a, void *b, cl_int *code)) {
    return CREATED(clCreateProgramWithSource(in, n, a, b, code));
}
WRAP(clCreateKernel, void *, (void *program, const char *name, cl_int *code)) {
    return CREATED(clCreateKernel(program, name, code));
}

WRAP(clReleaseCommandQueue, cl_int, (void *object)) { return RELEASED(clReleaseCommandQueue); }
WRAP(clReleaseMemObject, cl_int, (void *object)) { return RELEASED(clReleaseMemObject); }
WRAP(clReleaseProgram, cl_int, (void *object)) { return RELEASED(clReleaseProgram); }
WRAP(clReleaseKernel, cl_int, (void *object)) { return RELEASED(clReleaseKernel); }

WRAP(clBuildProgram, cl_int, (void *program, cl_uint n, void *a, void *b, void *c, void *d)) {
    return DONE(clBuildProgram(program, n, a, b, c, d));
}
WRAP(clSetKernelArg, cl_int, (void *kernel, cl_uint index, size_t size, void *value)) {
    return DONE(clSetKernelArg(kernel, index, size, value));
}

// A queue that reports a failure has stopped working, so this waits all the same.
WRAP(clFinish, cl_int, (void *queue)) {
    cl_int code = __real_clFinish(queue);
    return is_faulty(FAULT_OPENCL) ? CL_OUT_OF_RESOURCES : code;
}

#define EVENTS cl_uint count, void *after, void *event
#define TRANSFER                                                                                   \
    (void *queue, void *buffer, cl_bool wait, size_t at, size_t size, void *host, EVENTS)

WRAP(clEnqueueReadBuffer, cl_int, TRANSFER) {
    return DONE(clEnqueueReadBuffer(queue, buffer, wait, at, size, host, count, after, event));
}
WRAP(clEnqueueWriteBuffer, cl_int, TRANSFER) {
    return DONE(clEnqueueWriteBuffer(queue, buffer, wait, at, size, host, count, after, event));
}
WRAP(clEnqueueNDRangeKernel, cl_int,
     (void *queue, void *kernel, cl_uint rank, void *from, void *all, void *local, EVENTS)) {
    return DONE(clEnqueueNDRangeKernel(queue, kernel, rank, from, all, local, count, after, event));
}

// Opens and closes queues, and keeps a fork or an exit away from a busy driver.
#include <stdatomic.h>

#include "backend/devices.h"
#include "backend/opencl/opencl.h"
#include "base/memory.h"

// Contexts are slow to make, so each device has one for the life of the process.
static cl_context contexts[PG_MOST_DEVICES];
static pg_cl_queue *open_queues;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(const char *) why_unusable;

bool pg_cl_is_usable(void) { return !why_unusable; }

pg_status pg_cl_usable(void) {
    return pg_cl_is_usable() ? PG_OK : pg_fail(PG_DEVICE_FAILED, "%s", why_unusable);
}

static void note_fork(void) {
    why_unusable = "OpenCL was started before this process was forked, and its drivers do not "
                   "survive a fork; use the \"cpu\" device, or fork first";
}

// A driver that is still compiling or running a kernel crashes when exit tears it down.
static void finish_before_exit(void) {
    if (!pg_cl_is_usable()) return;
    why_unusable = "the process is exiting";
    pthread_mutex_lock(&lock);
    for (pg_cl_queue *queue = open_queues; queue; queue = queue->next) {
        pthread_mutex_lock(&queue->building);
        pthread_mutex_lock(&queue->launching);
        clFinish(queue->commands);
        clFinish(queue->aside);
        pthread_mutex_unlock(&queue->launching);
        pthread_mutex_unlock(&queue->building);
    }
    pthread_mutex_unlock(&lock);
}

void pg_cl_watch_process(void) {
    pthread_atfork(NULL, NULL, note_fork);
    atexit(finish_before_exit);
}

static cl_int connect_queue(pg_cl_queue *queue) {
    cl_device_id id = queue->base.device->handle;
    cl_context *context = &contexts[queue->base.device->index];
    cl_int code = CL_SUCCESS;
    if (!*context) *context = clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    if (code != CL_SUCCESS) return code;
    queue->context = *context;
    queue->commands = clCreateCommandQueue(*context, id, 0, &code);
    if (code != CL_SUCCESS) return code;
    queue->aside = clCreateCommandQueue(*context, id, 0, &code);
    if (code != CL_SUCCESS) {
        clReleaseCommandQueue(queue->commands);
        return code;
    }
    queue->next = open_queues;
    open_queues = queue;
    return CL_SUCCESS;
}

pg_status pg_cl_open(const pg_device *device, pg_queue **opened) {
    PG_TRY(pg_cl_usable());
    pg_cl_queue *queue;
    PG_TRY(PG_NEW(queue, 1));
    *queue = (pg_cl_queue){.base = {device},
                           .building = PTHREAD_MUTEX_INITIALIZER,
                           .launching = PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&lock);
    pg_status status = pg_cl_check(&queue->base, connect_queue(queue), "be opened");
    pthread_mutex_unlock(&lock);
    if (status == PG_OK) {
        *opened = &queue->base;
    } else {
        free(queue);
    }
    return status;
}

void pg_cl_close(pg_queue *base) {
    if (!pg_cl_is_usable()) return;
    pg_cl_queue *queue = (pg_cl_queue *)base;
    clFinish(queue->commands);
    pthread_mutex_lock(&lock);
    pg_cl_queue **link = &open_queues;
    while (*link != queue) link = &(*link)->next;
    *link = queue->next;
    pg_cl_drop_programs(queue);
    clReleaseCommandQueue(queue->commands);
    clReleaseCommandQueue(queue->aside);
    pthread_mutex_unlock(&lock);
    free(queue);
}

pg_status pg_cl_finish(pg_queue *queue) {
    PG_TRY(pg_cl_usable());
    return pg_cl_check(queue, clFinish(((pg_cl_queue *)queue)->commands), "finish its work");
}

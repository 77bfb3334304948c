// What the files of the OpenCL backend share. Only OpenCL 1.2 is used.
#ifndef PG_OPENCL_H
#define PG_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>

#include "backend/backend.h"

typedef struct pg_cl_program pg_cl_program;

typedef struct pg_cl_queue {
    pg_queue base;
    cl_context context;
    cl_command_queue commands;
    cl_command_queue aside;    // for copies that overlap the commands
    pthread_mutex_t building;  // guards `programs`
    pthread_mutex_t launching; // a kernel holds its arguments until it is enqueued
    pg_cl_program *programs;
    struct pg_cl_queue *next; // in the list of open queues
} pg_cl_queue;

// errors.c. `action` completes "cannot ...".
pg_status pg_cl_check(const pg_queue *queue, cl_int code, const char *action);

// discover.c
void pg_cl_discover(pg_device_found *found);

// queues.c
void pg_cl_watch_process(void);
pg_status pg_cl_open(const pg_device *device, pg_queue **queue);
void pg_cl_close(pg_queue *queue);
pg_status pg_cl_finish(pg_queue *queue);
// Fails in a forked child and during exit, when the driver must not be called.
pg_status pg_cl_usable(void);
bool pg_cl_is_usable(void);

// programs.c
pg_status pg_cl_build(pg_queue *queue, const pg_source *source, const char *entry,
                      pg_kernel **kernel);
void pg_cl_drop_programs(pg_cl_queue *queue);

#endif

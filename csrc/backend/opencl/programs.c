// Builds kernels. A queue keeps its programs, because several kernels come from one text.
#include <stdio.h>
#include <string.h>

#include "backend/opencl/opencl.h"
#include "backend/sources.h"
#include "base/memory.h"

struct pg_cl_program {
    char *text;
    cl_program program;
    pg_cl_program *next;
};

static void append_build_log(cl_program program, cl_device_id id) {
    size_t size = 0;
    clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (!log) return;
    clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    pg_set_message("%s\n%s", pg_message(), log);
    free(log);
}

static pg_status compile(const pg_cl_queue *queue, const char *text, cl_program *program) {
    cl_device_id id = queue->base.device->handle;
    cl_uint width = 1;
    clGetDeviceInfo(id, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, sizeof width, &width, NULL);
    // -w, because drivers print a count of warnings on the host's standard error.
    char options[128];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w -DGROUP_SIZE=%zu -DPREFERRED_F32_WIDTH=%u",
             queue->base.device->group_size, width);

    cl_int code;
    *program = clCreateProgramWithSource(queue->context, 1, &text, NULL, &code);
    PG_TRY(pg_cl_check(&queue->base, code, "take a program"));
    code = clBuildProgram(*program, 1, &id, options, NULL, NULL);
    pg_status status = pg_cl_check(&queue->base, code, "compile a program");
    if (status != PG_OK) {
        append_build_log(*program, id);
        clReleaseProgram(*program);
    }
    return status;
}

// A new program takes the text and leaves NULL.
static pg_status find_program(pg_cl_queue *queue, char **text, cl_program *program) {
    for (const pg_cl_program *known = queue->programs; known; known = known->next) {
        *program = known->program;
        if (strcmp(known->text, *text) == 0) return PG_OK;
    }
    pg_cl_program *added;
    PG_TRY(PG_NEW(added, 1));
    pg_status status = compile(queue, *text, program);
    if (status != PG_OK) {
        free(added);
        return status;
    }
    *added = (pg_cl_program){*text, *program, queue->programs};
    queue->programs = added;
    *text = NULL;
    return PG_OK;
}

static pg_status make_kernel(pg_cl_queue *queue, char **text, const char *entry,
                             pg_kernel **kernel) {
    cl_program program;
    PG_TRY(find_program(queue, text, &program));
    cl_int code;
    *kernel = (pg_kernel *)clCreateKernel(program, entry, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return pg_fail(PG_INVALID, "the OpenCL program has no kernel named \"%s\"", entry);
    return pg_cl_check(&queue->base, code, "make a kernel");
}

pg_status pg_cl_build(pg_queue *base, const pg_source *source, const char *entry,
                      pg_kernel **kernel) {
    PG_TRY(pg_cl_usable());
    pg_cl_queue *queue = (pg_cl_queue *)base;
    char *text;
    PG_TRY(pg_source_text(source, PG_DIALECT_OPENCL, &text));
    pthread_mutex_lock(&queue->building);
    pg_status status = make_kernel(queue, &text, entry, kernel);
    pthread_mutex_unlock(&queue->building);
    free(text);
    return status;
}

void pg_cl_drop_programs(pg_cl_queue *queue) {
    while (queue->programs) {
        pg_cl_program *dropped = queue->programs;
        queue->programs = dropped->next;
        clReleaseProgram(dropped->program);
        free(dropped->text);
        free(dropped);
    }
}

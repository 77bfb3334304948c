// Buffers, copies and launches on an OpenCL device. A buffer is a cl_mem, a kernel a cl_kernel.
#include "backend/opencl/opencl.h"

static cl_command_queue commands_of(pg_queue *queue) { return ((pg_cl_queue *)queue)->commands; }

static pg_status alloc_buffer(pg_queue *queue, size_t bytes, pg_buffer **buffer) {
    PG_TRY(pg_cl_usable());
    const pg_device *device = queue->device;
    if (bytes > device->largest_buffer)
        return pg_fail(PG_NO_MEMORY,
                       "not enough memory for %zu bytes on %s (%s), whose largest buffer is %zu",
                       bytes, device->id, device->name, device->largest_buffer);
    cl_int code;
    cl_context context = ((pg_cl_queue *)queue)->context;
    *buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes ? bytes : 1, NULL, &code);
    return pg_cl_check(queue, code, "allocate a buffer");
}

static void free_buffer(pg_queue *queue, pg_buffer *buffer) {
    (void)queue;
    if (pg_cl_is_usable()) clReleaseMemObject(buffer);
}

static char *host_address(const pg_copy_end *end) { return (char *)end->memory + end->offset; }

static cl_int enqueue_row(cl_command_queue commands, const pg_copy *copy) {
    const pg_copy_end *from = &copy->from, *to = &copy->to;
    if (copy->direction == PG_TO_DEVICE)
        return clEnqueueWriteBuffer(commands, to->memory, CL_FALSE, to->offset, copy->bytes,
                                    host_address(from), 0, NULL, NULL);
    if (copy->direction == PG_TO_HOST)
        return clEnqueueReadBuffer(commands, from->memory, CL_FALSE, from->offset, copy->bytes,
                                   host_address(to), 0, NULL, NULL);
    return clEnqueueCopyBuffer(commands, from->memory, to->memory, from->offset, to->offset,
                               copy->bytes, 0, NULL, NULL);
}

static cl_int enqueue_rows(cl_command_queue commands, const pg_copy *copy) {
    const pg_copy_end *from = &copy->from, *to = &copy->to;
    const size_t region[3] = {copy->bytes, copy->rows, 1};
    const size_t source[3] = {from->offset % from->rows, from->offset / from->rows, 0};
    const size_t target[3] = {to->offset % to->rows, to->offset / to->rows, 0};
    if (copy->direction == PG_TO_DEVICE)
        return clEnqueueWriteBufferRect(commands, to->memory, CL_FALSE, target, source, region,
                                        to->rows, 0, from->rows, 0, from->memory, 0, NULL, NULL);
    if (copy->direction == PG_TO_HOST)
        return clEnqueueReadBufferRect(commands, from->memory, CL_FALSE, source, target, region,
                                       from->rows, 0, to->rows, 0, to->memory, 0, NULL, NULL);
    return clEnqueueCopyBufferRect(commands, from->memory, to->memory, source, target, region,
                                   from->rows, 0, to->rows, 0, 0, NULL, NULL);
}

// Slice by slice, because OpenCL wants a slice's stride to be a multiple of a row's.
static pg_status copy_box(pg_queue *queue, const pg_copy *copy) {
    PG_TRY(pg_cl_usable());
    if (copy->bytes == 0 || copy->rows == 0) return PG_OK;
    cl_command_queue commands = copy->aside ? ((pg_cl_queue *)queue)->aside : commands_of(queue);
    pg_copy slice = *copy;
    cl_int code = CL_SUCCESS;
    for (size_t done = 0; done < copy->slices && code == CL_SUCCESS; done++) {
        code = (copy->rows == 1 ? enqueue_row : enqueue_rows)(commands, &slice);
        slice.from.offset += copy->from.slices;
        slice.to.offset += copy->to.slices;
    }
    // Also after a failure: the driver must be done with the host's memory.
    cl_int waited = copy->direction == PG_WITHIN_DEVICE ? CL_SUCCESS : clFinish(commands);
    return pg_cl_check(queue, code != CL_SUCCESS ? code : waited, "copy memory");
}

static void discard(pg_queue *queue, pg_kernel *kernel) {
    (void)queue;
    if (pg_cl_is_usable()) clReleaseKernel((cl_kernel)kernel);
}

static pg_status set_arguments(pg_queue *queue, const pg_launch *launch) {
    cl_kernel kernel = (cl_kernel)launch->kernel;
    for (int k = 0; k < launch->argument_count; k++) {
        const pg_argument *argument = &launch->arguments[k];
        cl_int code = argument->size
                          ? clSetKernelArg(kernel, k, argument->size, argument->pointer)
                          : clSetKernelArg(kernel, k, sizeof(cl_mem), &argument->pointer);
        pg_status status = pg_cl_check(queue, code, "pass an argument to a kernel");
        if (status != PG_OK) return pg_fail(status, "%s, at argument %d", pg_message(), k + 1);
    }
    return PG_OK;
}

static cl_int enqueue_kernel(pg_queue *queue, const pg_launch *launch) {
    size_t lanes = queue->device->group_size, items = launch->groups * lanes;
    const size_t *global = &items, *local = &lanes;
    cl_uint dimensions = 1;
    if (launch->dimensions) {
        dimensions = launch->dimensions;
        global = launch->global;
        local = launch->local[0] ? launch->local : NULL;
    }
    for (cl_uint d = 0; d < dimensions; d++)
        if (global[d] == 0) return CL_SUCCESS;
    return clEnqueueNDRangeKernel(commands_of(queue), (cl_kernel)launch->kernel, dimensions, NULL,
                                  global, local, 0, NULL, NULL);
}

static pg_status launch_kernel(pg_queue *queue, const pg_launch *launch) {
    PG_TRY(pg_cl_usable());
    pthread_mutex_t *launching = &((pg_cl_queue *)queue)->launching;
    pthread_mutex_lock(launching);
    pg_status status = set_arguments(queue, launch);
    if (status == PG_OK)
        status = pg_cl_check(queue, enqueue_kernel(queue, launch), "launch a kernel");
    pthread_mutex_unlock(launching);
    return status;
}

const pg_backend pg_opencl_backend = {
    .name = "opencl",
    .discover = pg_cl_discover,
    .open = pg_cl_open,
    .close = pg_cl_close,
    .alloc = alloc_buffer,
    .free = free_buffer,
    .copy = copy_box,
    .build = pg_cl_build,
    .discard = discard,
    .launch = launch_kernel,
    .finish = pg_cl_finish,
};

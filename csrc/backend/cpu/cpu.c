// The "cpu" and "serial" devices. A buffer is host memory, and a kernel is a function's address.
#include <string.h>
#include <unistd.h>

#include "backend/cpu/compile.h"
#include "backend/cpu/machine.h"
#include "backend/cpu/simd.h"
#include "backend/cpu/threads.h"
#include "base/memory.h"

extern const pg_builtin __start_pg_builtins[] __attribute__((weak, visibility("hidden")));
extern const pg_builtin __stop_pg_builtins[] __attribute__((weak, visibility("hidden")));

static void discover(pg_device_found *found) {
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    pg_device device = {
        .id = "cpu",
        .kind = "cpu",
        .backend = &pg_cpu_backend,
        .dialect = PG_DIALECT_C,
        .units = pg_start_threads(),
        .memory = memory,
        .largest_buffer = memory,
        .group_size = 1,
        .f64 = true,
        .host_memory = true,
    };
    pg_processor_name("", device.name, sizeof device.name);
    found(&device);
    memcpy(device.id, "serial", sizeof "serial");
    device.units = 1;
    found(&device);
}

static pg_status open_queue(const pg_device *device, pg_queue **queue) {
    PG_TRY(PG_NEW(*queue, 1));
    (*queue)->device = device;
    return PG_OK;
}

static void close_queue(pg_queue *queue) { free(queue); }

static pg_status alloc_buffer(pg_queue *queue, size_t bytes, pg_buffer **buffer) {
    (void)queue;
    return pg_allocate_bulk(bytes, buffer);
}

static void free_buffer(pg_queue *queue, pg_buffer *buffer) {
    (void)queue;
    free(buffer);
}

static char *row_start(const pg_copy_end *end, size_t slice, size_t row) {
    return (char *)end->memory + end->offset + slice * end->slices + row * end->rows;
}

static pg_status copy_box(pg_queue *queue, const pg_copy *copy) {
    (void)queue;
    if (copy->bytes == 0) return PG_OK;
    for (size_t slice = 0; slice < copy->slices; slice++)
        for (size_t row = 0; row < copy->rows; row++)
            memmove(row_start(&copy->to, slice, row), row_start(&copy->from, slice, row),
                    copy->bytes);
    return PG_OK;
}

static pg_status find_builtin(const pg_source *source, const char *name, pg_entry **entry) {
    const pg_simd *simd;
    PG_TRY(pg_active_simd(&simd));
    const char *variant = source->variant ? source->variant : "";
    for (const pg_builtin *builtin = __start_pg_builtins; builtin < __stop_pg_builtins; builtin++) {
        if (strcmp(builtin->name, name) == 0 && strcmp(builtin->unit, source->unit) == 0 &&
            strcmp(builtin->variant, variant) == 0 && strcmp(builtin->simd, simd->name) == 0) {
            *entry = builtin->entry;
            return PG_OK;
        }
    }
    return pg_fail(PG_INVALID, "there is no built-in kernel %s in %s, variant \"%s\"", name,
                   source->unit, variant);
}

static pg_status build(pg_queue *queue, const pg_source *source, const char *name,
                       pg_kernel **kernel) {
    (void)queue;
    pg_entry *entry;
    PG_TRY((source->text ? pg_compile_entry : find_builtin)(source, name, &entry));
    *kernel = (pg_kernel *)entry;
    return PG_OK;
}

static void discard(pg_queue *queue, pg_kernel *kernel) { (void)queue, (void)kernel; }

static pg_status launch_kernel(pg_queue *queue, const pg_launch *launch) {
    pg_run_groups((pg_entry *)launch->kernel, launch->arguments, launch->groups,
                  launch->is_confined ? 1 : queue->device->units);
    return PG_OK;
}

static pg_status finish(pg_queue *queue) {
    (void)queue;
    return PG_OK;
}

const pg_backend pg_cpu_backend = {
    .name = "cpu",
    .discover = discover,
    .open = open_queue,
    .close = close_queue,
    .alloc = alloc_buffer,
    .free = free_buffer,
    .copy = copy_box,
    .build = build,
    .discard = discard,
    .launch = launch_kernel,
    .finish = finish,
};

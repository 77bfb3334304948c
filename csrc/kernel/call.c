// The frame's layout is described in luamod/perigee/compiler/emit/program.lua.
#include "kernel/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    FAULT_CELLS = 3,
    REQUEST_CELLS = 3,
    LOCAL_FRAME_CELLS = 1024,
    UNEVEN_SHARES = 32, // groups for each thread, so that one slow share does not hold up the rest
};

typedef struct {
    pg_place *place;
    const pg_program *program;
    _Atomic(pg_kernel *) *kernels;
    pg_buffer *buffers[PG_MOST_ARRAYS + 1]; // the arrays, and then the frame
    int arrays;
    size_t values_size;
    struct {
        int64_t resume, groups;
        cell inputs[PG_MOST_INPUTS];
    } values;
    cell reply[PG_MOST_RESULTS + 1 + FAULT_CELLS + REQUEST_CELLS];
} run;

static size_t groups_for(const pg_place *place, const pg_stage *stage, int64_t count,
                         int64_t work) {
    size_t lanes = pg_place_device(place)->group_size, items = (size_t)count;
    size_t groups = pg_place_groups(place, stage->spread ? LEAST(items, INT32_MAX) * lanes : items,
                                    (size_t)work);
    return stage->uneven && lanes == 1 && groups > 1 ? LEAST(groups * UNEVEN_SHARES, items)
                                                     : groups;
}

static size_t frame_cells(const pg_call *call, const pg_place *place) {
    const pg_program *program = call->program;
    size_t partials = 0;
    for (const pg_stage *stage = program->stages; stage < program->stages + program->stage_count;
         stage++) {
        if (stage->partial_cells == 0) continue;
        size_t groups = program->direct ? groups_for(place, stage, call->count, call->work)
                                        : groups_for(place, stage, INT32_MAX, INT32_MAX);
        partials = MOST(partials, groups * (size_t)stage->partial_cells);
    }
    return (size_t)program->frame_cells + partials;
}

static pg_status launch(run *run, int entry, size_t groups) {
    return pg_place_launch_buffers(run->place, run->kernels[entry], groups,
                                   (pg_argument){&run->values, run->values_size}, run->buffers,
                                   run->arrays + 1);
}

static pg_status launch_stage(run *run, int number, int64_t count, int64_t work) {
    size_t groups = groups_for(run->place, &run->program->stages[number - 1], count, work);
    run->values.resume = number;
    run->values.groups = (int64_t)groups;
    return launch(run, number, groups);
}

static pg_status drive(run *run) {
    PG_TRY(launch(run, 0, 1));
    size_t bytes = (size_t)run->program->reply_cells * sizeof(cell);
    return bytes > 0 ? pg_place_read(run->place, run->reply, run->buffers[run->arrays], 0, bytes)
                     : PG_OK;
}

// $1 and $2 stand for the numbers that the check shows.
static pg_status report_fault(const pg_program *program, const cell *fault) {
    char message[PG_MESSAGE_SIZE];
    size_t used = 0;
    for (const char *from = program->sites[fault->integer - 1]; *from && used + 32 < sizeof message;
         from++) {
        if (from[0] == '$' && (from[1] == '1' || from[1] == '2'))
            used += (size_t)snprintf(message + used, 32, "%" PRId64, fault[*++from - '0'].integer);
        else
            message[used++] = *from;
    }
    return pg_fail(PG_INVALID, "%.*s", (int)used, message);
}

static pg_status run_stages(run *run, const pg_call *call) {
    const pg_program *program = run->program;
    const cell *fault = run->reply + call->specialization->result_count + 1;
    const cell *request = fault + FAULT_CELLS, *end = run->reply + program->reply_cells;
    if (program->direct) PG_TRY(launch_stage(run, 1, call->count, call->work));
    while (program->drives) {
        PG_TRY(drive(run));
        if (fault < end && fault->integer) return report_fault(program, fault);
        if (request >= end || !request->integer) break;
        PG_TRY(launch_stage(run, (int)request->integer, request[1].integer, request[2].integer));
    }
    return PG_OK;
}

static bool starts_array(const pg_specialization *specialization, int region) {
    const pg_planned_region *regions = specialization->regions;
    return region == 0 || regions[region].slot != regions[region - 1].slot;
}

static void start_run(run *run, pg_call *call, pg_buffer *const *buffers, bool has_f64) {
    const pg_specialization *specialization = call->specialization;
    int inputs = specialization->input_count;
    run->values.resume = run->values.groups = run->values.inputs[0].integer = 0;
    run->values_size = (2 + (size_t)MOST(inputs, 1)) * sizeof(cell);
    memcpy(run->values.inputs, call->inputs, (size_t)inputs * sizeof(cell));
    for (int k = 0; !has_f64 && k < inputs; k++)
        if (specialization->is_float[k]) run->values.inputs[k].narrow = (f32)call->inputs[k].wide;
    run->arrays = 0;
    for (int k = 0; k < specialization->region_count; k++) {
        if (!starts_array(specialization, k)) continue;
        run->values.inputs[specialization->regions[k].origin].integer -= call->origins[run->arrays];
        call->origins[run->arrays] = 0;
        run->buffers[run->arrays++] = buffers[k];
    }
}

static void take_results(pg_call *call, const cell *reply, bool has_f64) {
    int results = call->specialization->result_count;
    call->tags = (uint64_t)(call->program->reply_cells > results ? reply[results].integer
                                                                 : call->program->tags);
    for (int k = 0; k < results; k++) {
        call->results[k] = reply[k];
        if (!has_f64 && pg_result_type(call, k) == PG_RESULT_FLOAT)
            call->results[k].wide = reply[k].narrow;
    }
}

static pg_status run_call(pg_place *place, pg_buffer *const *buffers, void *arguments) {
    pg_call *call = arguments;
    const pg_device *device = pg_place_device(place);
    run run;
    run.place = place;
    run.program = call->program;
    PG_TRY(pg_program_kernels(call->program, place, &run.kernels));
    start_run(&run, call, buffers, device->f64);

    cell local[LOCAL_FRAME_CELLS];
    size_t bytes = frame_cells(call, place) * sizeof(cell);
    pg_buffer *allocated = NULL;
    if (bytes > (device->host_memory ? sizeof local : 0))
        PG_TRY(pg_place_alloc(place, bytes, &allocated));
    run.buffers[run.arrays] = device->host_memory && !allocated ? local : allocated;
    pg_status status = run_stages(&run, call);
    pg_place_free(place, allocated, bytes);
    if (status == PG_OK) take_results(call, run.reply, device->f64);
    return status;
}

static bool evaluate(pg_specialization *specialization, const cell *inputs) {
    int count = specialization->input_count;
    memcpy(specialization->registers, inputs, (size_t)count * sizeof(cell));
    return pg_evaluate_plan(specialization->steps, specialization->step_count,
                            specialization->registers, count);
}

uint64_t pg_plan_call(pg_call *call) {
    pg_specialization *specialization = call->specialization;
    const cell *registers = specialization->registers;
    call->overflowed = !evaluate(specialization, call->inputs);
    if (specialization->splits) {
        call->inputs[specialization->count] = registers[specialization->iterations];
        call->overflowed = !evaluate(specialization, call->inputs);
    }
    uint64_t failed = call->overflowed ? UINT64_MAX : 0;
    for (int k = 0; k < specialization->assumption_count; k++)
        failed |= (uint64_t)!registers[specialization->assumptions[k]].integer << k % 64;
    return failed;
}

static void read_plan(pg_call *call, pg_access *accesses) {
    const pg_specialization *specialization = call->specialization;
    const cell *registers = specialization->registers;
    if (call->program->direct) {
        call->count = registers[call->program->count].integer;
        call->work = registers[call->program->work].integer;
    }
    for (int k = 0; k < specialization->region_count; k++) {
        const pg_planned_region *region = &specialization->regions[k];
        const struct pg_region_registers *from =
            call->overflowed ? &region->cautious : &region->planned;
        pg_view *view = &accesses[k].view;
        // What the kernel writes before it reads it is still an access, but an empty one.
        pg_mode mode = (pg_mode)registers[from->mode].integer;
        accesses[k].mode = mode ? mode : PG_READ;
        view->offset = registers[from->offset].integer;
        for (int d = 0; d < view->rank; d++)
            view->shape[d] = mode ? registers[from->shape[d]].integer : 0;
    }
}

static void retain_call(void *arguments) {
    pg_retain(&((pg_call *)arguments)->specialization->references);
}

static void release_call(void *arguments) {
    pg_specialization_release(((pg_call *)arguments)->specialization);
}

static void narrow_call(void *arguments, int64_t first, int64_t count, pg_access *accesses) {
    pg_call *call = arguments;
    call->inputs[call->specialization->first].integer = first;
    call->inputs[call->specialization->count].integer = count;
    call->overflowed |= !evaluate(call->specialization, call->inputs);
    read_plan(call, accesses);
}

#define MERGED(merge, a, b, sum, product)                                                          \
    (merge == PG_MERGE_ADD        ? sum                                                            \
     : merge == PG_MERGE_MULTIPLY ? product                                                        \
     : merge == PG_MERGE_MIN      ? LEAST(a, b)                                                    \
                                  : MOST(a, b))

static void merge_calls(void *arguments, const void *later) {
    pg_call *call = arguments;
    const pg_call *part = later;
    for (int k = 0; k < pg_result_count(call); k++) {
        pg_merge merge = call->specialization->merges[k];
        bool ours = pg_result_type(call, k) == PG_RESULT_FLOAT;
        bool theirs = pg_result_type(part, k) == PG_RESULT_FLOAT;
        cell a = call->results[k], b = part->results[k];
        if (ours || theirs) {
            f64 x = ours ? a.wide : (f64)a.integer, y = theirs ? b.wide : (f64)b.integer;
            call->results[k].wide = MERGED(merge, x, y, x + y, x * y);
            call->tags |= (uint64_t)PG_RESULT_FLOAT << 2 * k;
        } else {
            i64 x = a.integer, y = b.integer;
            call->results[k].integer = MERGED(merge, x, y, WRAP(x, +, y), WRAP(x, *, y));
        }
    }
}

static void rebase_call(void *arguments, int access, int64_t origin) {
    pg_call *call = arguments;
    int array = -1;
    for (int k = 0; k <= access; k++) array += starts_array(call->specialization, k);
    call->origins[array] = origin;
}

pg_task pg_call_task(pg_call *call, pg_access *accesses) {
    static const pg_task_hooks whole = {retain_call, release_call, .rebase = rebase_call};
    static const pg_task_hooks split = {.retain = retain_call,
                                        .release = release_call,
                                        .narrow = narrow_call,
                                        .merge = merge_calls,
                                        .rebase = rebase_call};
    const pg_specialization *specialization = call->specialization;
    memset(call->origins, 0, sizeof call->origins);
    read_plan(call, accesses);
    return (pg_task){
        .label = specialization->label,
        .body = run_call,
        .arguments = call,
        .accesses = accesses,
        .access_count = specialization->region_count,
        .argument_size =
            offsetof(pg_call, inputs) + (size_t)specialization->input_count * sizeof(cell),
        .hooks = specialization->splits ? &split : &whole,
        .iterations = specialization->splits ? call->inputs[specialization->count].integer : 0,
        .dialects = PG_ANY_DIALECT,
        .needs_f64 = specialization->needs_f64,
    };
}

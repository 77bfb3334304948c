#include "array/map.h"

#include "array/reduce.h"

// Constants have no buffer, so the kernel is handed the output's in their place.
typedef struct {
    map_values values;
    int x_access, y_access;
} map_job;

// Roughly how many simple operations an element costs, its loads and stores included.
static size_t cost_of(map_operation operation) {
    if (operation >= MAP_FIRST_TRANSCENDENTAL || operation == MAP_MODULO) return 16;
    return operation >= MAP_FIRST_REAL || operation == MAP_FLOOR_DIVIDE ? 4 : 2;
}

static pg_status launch_map(pg_place *place, pg_buffer *const *buffers, void *arguments) {
    static const pg_source sources[] = {
        {"array/map", "u8", NULL},  {"array/map", "i32", NULL}, {"array/map", "i64", NULL},
        {"array/map", "f32", NULL}, {"array/map", "f64", NULL},
    };
    const map_job *job = arguments;
    const map_values *values = &job->values;
    bool transcendental = values->operation >= MAP_FIRST_TRANSCENDENTAL;
    pg_kernel *kernel;
    PG_TRY(pg_place_kernel(place, &sources[values->out.holds],
                           transcendental ? "map_transcendental" : "map_arithmetic", &kernel));
    size_t groups = pg_place_groups(place, values->count, cost_of(values->operation));
    return PG_LAUNCH(place, kernel, groups, *values, buffers[0], buffers[job->x_access],
                     buffers[job->y_access]);
}

static pg_status run_map(pg_site site, const char *label, map_job *job, const pg_access *accesses,
                         int access_count) {
    if (job->values.count == 0) return PG_OK;
    pg_task task = {.label = label,
                    .body = launch_map,
                    .arguments = job,
                    .accesses = accesses,
                    .access_count = access_count};
    return pg_array_run(site, &task, false);
}

pg_status pg_array_map(pg_site site, const pg_formula *formula, const pg_view *out) {
    map_job job;
    job.values.count = pg_view_count(out);
    job.values.operation = formula->operation;
    job.values.inputs = formula->count;
    job.x_access = job.y_access = 0;
    pg_describe_operand(&job.values.out, out, out);

    pg_access accesses[3];
    accesses[0] = (pg_access){.view = *out, .mode = PG_WRITE};
    int access_count = 1;
    for (int k = 0; k < formula->count; k++) {
        const pg_input *input = &formula->inputs[k];
        operand *described = k == 0 ? &job.values.x : &job.values.y;
        if (input->view) {
            pg_describe_operand(described, input->view, out);
            *(k == 0 ? &job.x_access : &job.y_access) = access_count;
            accesses[access_count++] = (pg_access){.view = *input->view, .mode = PG_READ};
        } else {
            described->holds = HOLDS_CONSTANT;
            PG_TRY(pg_store_number(out->dtype, input->number, &described->number));
        }
    }
    return run_map(site, formula->label, &job, accesses, access_count);
}

static pg_status map_to_new(pg_site site, const pg_formula *formula, pg_dtype dtype,
                            const pg_view *like, pg_view *result) {
    PG_TRY(pg_storage_create(site.runtime, dtype, like->rank, like->shape, result));
    return pg_keep_if_computed(result, pg_array_map(site, formula, result));
}

static pg_dtype result_type(const pg_formula *formula) {
    pg_dtype dtype = PG_U8;
    bool real = formula->operation >= MAP_FIRST_REAL;
    for (int k = 0; k < formula->count; k++) {
        const pg_input *input = &formula->inputs[k];
        if (input->view)
            dtype = pg_promote(dtype, input->view->dtype);
        else
            real |= input->number.is_real;
    }
    return real && !pg_dtype_is_real(dtype) ? PG_F64 : dtype;
}

static pg_status measure(pg_site site, reduce_operation operation, const pg_view *view,
                         pg_number *result) {
    pg_reduction reduction = {.operation = operation, .label = "check", .x = view};
    return pg_array_reduce(site, &reduction, result);
}

static pg_status check_divisor(pg_site site, pg_input divisor) {
    pg_number zeros = pg_integer(divisor.number.integer == 0);
    if (divisor.view) PG_TRY(measure(site, REDUCE_ZEROS, divisor.view, &zeros));
    return zeros.integer ? pg_fail(PG_INVALID, "integer division by zero") : PG_OK;
}

// The commonest powers are exact, and far cheaper, as operations of their own.
static pg_formula simplified(pg_formula formula) {
    if (formula.operation != MAP_POWER || formula.inputs[1].view) return formula;
    double exponent = pg_number_as_real(formula.inputs[1].number);
    if (exponent == 2 || exponent == 0.5) {
        formula.operation = exponent == 2 ? MAP_SQUARE : MAP_SQRT;
        formula.count = 1;
    }
    return formula;
}

pg_status pg_array_evaluate(pg_site site, const pg_formula *formula, pg_view *result) {
    const pg_view *x = formula->inputs[0].view;
    const pg_view *y = formula->count == 2 ? formula->inputs[1].view : NULL;
    const pg_view *like = x ? x : y;
    if (!like) return pg_fail(PG_INVALID, "%s needs an array", formula->label);
    pg_view common;
    if (x && y && !pg_same_shape(x, y)) {
        common = *x;
        PG_TRY(pg_broadcast_shape(&common, y));
        like = &common;
    }
    pg_dtype dtype = result_type(formula);
    bool divides = formula->operation == MAP_FLOOR_DIVIDE || formula->operation == MAP_MODULO;
    if (divides && !pg_dtype_is_real(dtype)) PG_TRY(check_divisor(site, formula->inputs[1]));
    pg_formula simple = simplified(*formula);
    return map_to_new(site, &simple, dtype, like, result);
}

// Whether every element, cut towards zero, is within an integer type's range.
static pg_status check_range(pg_site site, const pg_view *from, pg_dtype dtype) {
    if (pg_dtype_is_real(dtype) || from->dtype <= dtype || pg_view_count(from) == 0) return PG_OK;
    for (reduce_operation end = REDUCE_MIN; end <= REDUCE_MAX; end++) {
        pg_number extreme;
        any_element stored;
        PG_TRY(measure(site, end, from, &extreme));
        if (extreme.is_real) extreme.real = trunc(extreme.real);
        PG_TRY(pg_store_number(dtype, extreme, &stored));
    }
    return PG_OK;
}

static pg_status check_whole(pg_site site, const pg_view *from, pg_dtype dtype) {
    if (pg_dtype_is_real(dtype) || !pg_dtype_is_real(from->dtype)) return PG_OK;
    pg_number fractions;
    PG_TRY(measure(site, REDUCE_FRACTIONS, from, &fractions));
    if (fractions.real == 0) return PG_OK;
    return pg_fail(PG_INVALID, "%s cannot hold fractions; use :floor() or :astype() to drop them",
                   pg_dtype_names[dtype]);
}

pg_status pg_array_convert(pg_site site, const pg_view *from, pg_dtype dtype, pg_view *result) {
    PG_TRY(check_range(site, from, dtype));
    pg_formula copy = {MAP_COPY, dtype == from->dtype ? "copy" : "astype", 1, {{.view = from}}};
    return map_to_new(site, &copy, dtype, from, result);
}

pg_status pg_array_assign(pg_site site, const pg_view *out, pg_input from) {
    pg_formula copy = {MAP_COPY, from.view ? "assign" : "fill", 1, {from}};
    if (!from.view) return pg_array_map(site, &copy, out);
    if (!pg_broadcasts_to(from.view, out))
        return pg_fail(PG_INVALID, "cannot assign shape %s to shape %s", PG_SHAPE_OF(from.view),
                       PG_SHAPE_OF(out));
    PG_TRY(check_range(site, from.view, out->dtype));
    PG_TRY(check_whole(site, from.view, out->dtype));
    if (!pg_clobbers(out, from.view)) return pg_array_map(site, &copy, out);

    pg_view saved;
    PG_TRY(map_to_new(site, &copy, out->dtype, from.view, &saved));
    copy.inputs[0].view = &saved;
    pg_status status = pg_array_map(site, &copy, out);
    pg_storage_release(saved.storage);
    return status;
}

pg_status pg_array_transpose(pg_site site, const pg_view *from, pg_view *result) {
    pg_view reversed = *from;
    for (int d = from->rank - 2; d >= 0; d--) pg_move_to_last(&reversed, d);
    PG_TRY(pg_storage_create(site.runtime, from->dtype, from->rank, reversed.shape, result));
    map_job job = {{.count = pg_view_count(from), .operation = MAP_COPY, .inputs = 1}, 1, 0};
    pg_describe_operand(&job.values.out, result, result);
    pg_describe_operand(&job.values.x, &reversed, result);
    pg_access accesses[] = {{.view = *result, .mode = PG_WRITE}, {.view = *from, .mode = PG_READ}};
    return pg_keep_if_computed(result, run_map(site, "transpose", &job, accesses, 2));
}

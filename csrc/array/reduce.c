#include "array/reduce.h"

#include "array/map.h"

typedef struct {
    reduce_values values;
    pg_dtype dtype; // that the kernel takes the elements as
    int inputs;
    pg_number result;
} reduce_job;

static bool is_extreme(reduce_operation operation) { return operation >= REDUCE_MIN; }

// The kernels' `total`.
static pg_dtype total_type(const pg_device *device, pg_dtype dtype) {
    if (!pg_dtype_is_real(dtype)) return PG_I64;
    return device->f64 || device->dialect == PG_DIALECT_C ? PG_F64 : PG_F32;
}

static pg_status launch_pass(pg_place *place, const reduce_values *values, pg_dtype dtype,
                             size_t groups, pg_buffer *out, pg_buffer *x, pg_buffer *y) {
    static const pg_source sources[] = {
        {"array/reduce", "u8", NULL},  {"array/reduce", "i32", NULL}, {"array/reduce", "i64", NULL},
        {"array/reduce", "f32", NULL}, {"array/reduce", "f64", NULL},
    };
    bool extreme = is_extreme(values->operation);
    pg_kernel *kernel;
    PG_TRY(pg_place_kernel(place, &sources[dtype], extreme ? "reduce_extremes" : "reduce_sums",
                           &kernel));
    return extreme ? PG_LAUNCH(place, kernel, groups, *values, out, x)
                   : PG_LAUNCH(place, kernel, groups, *values, out, x, y);
}

// Where there are more groups than segments, each segment is reduced in parts, and then the parts.
static pg_status launch_passes(pg_place *place, reduce_job *job, pg_buffer *const *inputs,
                               pg_buffer *out) {
    reduce_values *values = &job->values;
    pg_buffer *x = inputs[0], *y = inputs[job->inputs - 1];
    int64_t groups = (int64_t)pg_place_groups(place, values->segments * values->length, 1);
    values->parts = groups > values->segments ? groups / values->segments : 1;
    if (values->parts == 1) return launch_pass(place, values, job->dtype, groups, out, x, y);

    pg_dtype total = total_type(pg_place_device(place), job->dtype);
    reduce_values combine = {
        .segments = values->segments,
        .length = values->parts,
        .parts = 1,
        .operation = is_extreme(values->operation) ? values->operation : REDUCE_SUM,
        .x = {.holds = (i32)total, .rank = 1, .stride = {1}},
    };
    size_t count = values->segments * values->parts, bytes = count * pg_dtype_size(total);
    pg_buffer *parts;
    PG_TRY(pg_place_alloc(place, bytes, &parts));
    pg_status status = launch_pass(place, values, job->dtype, count, parts, x, y);
    if (status == PG_OK) status = launch_pass(place, &combine, total, 1, out, parts, parts);
    pg_place_free(place, parts, bytes);
    return status;
}

static pg_status reduce_to_number(pg_place *place, pg_buffer *const *buffers, void *arguments) {
    reduce_job *job = arguments;
    const pg_device *device = pg_place_device(place);
    pg_dtype total = total_type(device, job->dtype);
    any_element result;
    if (device->host_memory) {
        PG_TRY(launch_passes(place, job, buffers, &result));
    } else {
        pg_buffer *out;
        PG_TRY(pg_place_alloc(place, sizeof result, &out));
        pg_status status = launch_passes(place, job, buffers, out);
        if (status == PG_OK) status = pg_place_read(place, &result, out, 0, pg_dtype_size(total));
        pg_place_free(place, out, sizeof result);
        PG_TRY(status);
    }
    job->result = pg_load_number(total, &result);
    return PG_OK;
}

static pg_status reduce_to_array(pg_place *place, pg_buffer *const *buffers, void *arguments) {
    return launch_passes(place, arguments, buffers, buffers[1]);
}

static pg_dtype element_type(const pg_reduction *reduction) {
    pg_dtype dtype = reduction->x->dtype;
    if (reduction->y) dtype = pg_promote(dtype, reduction->y->dtype);
    return reduction->as_real && !pg_dtype_is_real(dtype) ? PG_F64 : dtype;
}

static pg_status check_length(const pg_reduction *reduction, int64_t length) {
    if (length > 0 || !is_extreme(reduction->operation)) return PG_OK;
    return pg_fail(PG_INVALID, "an empty array has no %s", reduction->label);
}

pg_status pg_array_reduce(pg_site site, const pg_reduction *reduction, pg_number *result) {
    const pg_view *x = reduction->x, *y = reduction->y;
    if (y && !pg_same_shape(x, y))
        return pg_fail(PG_INVALID, "%s: shapes %s and %s do not match", reduction->label,
                       PG_SHAPE_OF(x), PG_SHAPE_OF(y));
    reduce_job job;
    job.dtype = element_type(reduction);
    job.inputs = y ? 2 : 1;
    job.result = pg_dtype_is_real(job.dtype) ? pg_real(0) : pg_integer(0);
    job.values.operation = reduction->operation;
    job.values.segments = 1;
    job.values.length = pg_view_count(x);
    PG_TRY(check_length(reduction, job.values.length));

    pg_access accesses[2];
    for (int k = 0; k < job.inputs; k++) {
        accesses[k] = (pg_access){.view = k == 0 ? *x : *y, .mode = PG_READ};
        pg_describe_operand(k == 0 ? &job.values.x : &job.values.y, &accesses[k].view, x);
    }
    pg_task task = {.label = reduction->label,
                    .body = reduce_to_number,
                    .arguments = &job,
                    .accesses = accesses,
                    .access_count = job.inputs};
    if (job.values.length > 0) PG_TRY(pg_array_run(site, &task, job.dtype == PG_F64));
    *result = job.result;
    return PG_OK;
}

// `ordered` is x with the dimension to reduce last.
static pg_status reduce_last(pg_site site, const pg_reduction *reduction, const pg_view *ordered,
                             const pg_view *totals) {
    reduce_job job = {.dtype = element_type(reduction), .inputs = 1};
    job.values.operation = reduction->operation;
    job.values.segments = pg_view_count(totals);
    job.values.length = ordered->shape[ordered->rank - 1];
    if (pg_view_count(ordered) == 0) return pg_array_assign(site, totals, (pg_input){0});
    pg_describe_operand(&job.values.x, ordered, ordered);
    pg_access accesses[] = {{.view = *reduction->x, .mode = PG_READ},
                            {.view = *totals, .mode = PG_WRITE}};
    pg_task task = {.label = reduction->label,
                    .body = reduce_to_array,
                    .arguments = &job,
                    .accesses = accesses,
                    .access_count = 2};
    return pg_array_run(site, &task, job.dtype == PG_F64);
}

pg_status pg_array_reduce_along(pg_site site, const pg_reduction *reduction, int dimension,
                                pg_view *result) {
    pg_view ordered = *reduction->x;
    PG_TRY(check_length(reduction, ordered.shape[dimension]));
    pg_move_to_last(&ordered, dimension);

    pg_dtype dtype = element_type(reduction);
    pg_access input = {.view = *reduction->x, .mode = PG_READ};
    pg_place *place;
    PG_TRY(pg_choose_place(site.runtime, &input, 1, dtype == PG_F64, &place));
    site.device = pg_place_device(place);

    pg_view totals;
    PG_TRY(pg_storage_create(site.runtime, total_type(site.device, dtype), ordered.rank - 1,
                             ordered.shape, &totals));
    PG_TRY(pg_keep_if_computed(&totals, reduce_last(site, reduction, &ordered, &totals)));
    if (!is_extreme(reduction->operation) && !pg_dtype_is_real(dtype)) dtype = PG_I64;
    if (dtype == totals.dtype) {
        *result = totals;
        return PG_OK;
    }
    pg_status status = pg_array_convert(site, &totals, dtype, result);
    pg_storage_release(totals.storage);
    return status;
}

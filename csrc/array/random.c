#include "array/random.h"

typedef struct {
    draw_values values;
    pg_dtype dtype;
} draw_job;

static pg_status launch_draw(pg_place *place, pg_buffer *const *buffers, void *arguments) {
    static const pg_source source = {.unit = "random/draw"};
    static const char *const entries[] = {
        [PG_I64] = "draw_i64", [PG_F32] = "draw_f32", [PG_F64] = "draw_f64"};
    const draw_job *job = arguments;
    pg_kernel *kernel;
    PG_TRY(pg_place_kernel(place, &source, entries[job->dtype], &kernel));
    return PG_LAUNCH(place, kernel, pg_place_groups(place, job->values.count, 32), job->values,
                     buffers[0]);
}

pg_status pg_array_draw(pg_site site, draw_values values, const pg_view *out) {
    values.count = pg_view_count(out);
    if (values.count == 0) return PG_OK;
    draw_job job = {values, out->dtype};
    pg_access access = {.view = *out, .mode = PG_WRITE};
    pg_task task = {.label = "random",
                    .body = launch_draw,
                    .arguments = &job,
                    .accesses = &access,
                    .access_count = 1};
    return pg_array_run(site, &task, false);
}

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
    if (job->values.count == 0) return PG_OK;
    pg_kernel *kernel;
    PG_TRY(pg_place_kernel(place, &source, entries[job->dtype], &kernel));
    return PG_LAUNCH(place, kernel, pg_place_groups(place, job->values.count, 32), job->values,
                     buffers[0]);
}

pg_status pg_plan_draw(pg_plan *plan, pg_site site, draw_values values, const pg_view *out) {
    values.count = pg_view_count(out);
    *PG_PLAN_BEGIN(plan, draw_job, "random", launch_draw, NULL) = (draw_job){values, out->dtype};
    pg_plan_access(plan, out, PG_WRITE);
    return pg_plan_place(plan, site);
}

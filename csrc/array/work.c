#include "array/work.h"

pg_status pg_array_run(pg_site site, pg_task *task, bool needs_f64) {
    for (int k = 0; k < task->access_count; k++)
        needs_f64 |= task->accesses[k].view.dtype == PG_F64;
    PG_TRY(site.device ? pg_place_of(site.runtime, site.device, &task->place)
                       : pg_choose_place(site.runtime, task->accesses, task->access_count,
                                         needs_f64, &task->place));
    const pg_device *device = pg_place_device(task->place);
    if (needs_f64 && !device->f64)
        return pg_fail(PG_INVALID, "%s (%s) has no f64; use \"f32\" arrays or another device",
                       device->id, device->name);
    return pg_run(site.runtime, task);
}

pg_status pg_keep_if_computed(pg_view *result, pg_status status) {
    if (status != PG_OK) {
        pg_storage_release(result->storage);
        result->storage = NULL;
    }
    return status;
}

static pg_status note_address(pg_place *place, pg_buffer *const *buffers, void *address) {
    (void)place;
    *(void **)address = buffers[0];
    return PG_OK;
}

pg_status pg_array_on_host(pg_runtime *runtime, const pg_view *view, pg_mode mode, void **storage) {
    pg_access access = {*view, mode};
    return pg_run(runtime, &(pg_task){.label = "host",
                                      .body = note_address,
                                      .arguments = (void *)storage,
                                      .accesses = &access,
                                      .access_count = 1});
}

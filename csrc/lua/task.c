#include "lua/task.h"

// Collecting may close arrays, so the task keeps its storages meanwhile.
static pg_status run_collecting(lua_State *L, pg_runtime *runtime, const pg_task *task) {
    pg_status status = pg_run(runtime, task);
    if (status != PG_NO_MEMORY || !pg_run_was_refused(runtime)) return status;
    for (int k = 0; k < task->access_count; k++) pg_storage_retain(task->accesses[k].view.storage);
    pg_lua_reclaim(L, true);
    status = pg_run(runtime, task);
    for (int k = 0; k < task->access_count; k++) pg_storage_release(task->accesses[k].view.storage);
    return status;
}

int pg_lua_submit(lua_State *L, const pg_task *task, pg_lua_results *results) {
    pg_lua_check(L, run_collecting(L, pg_lua_runtime(L), task));
    return results ? results(L, task->arguments) : 0;
}

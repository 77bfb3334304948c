// Futures, and tasks whose body is a Lua function.
#include "lua/task_parts.h"

#define FUTURE "perigee.Future"

// A finalizer costs more than a short task does, so a future gets the metatable that has one only
// if its tasks outlast their submission.
static const char light_key, heavy_key;

pg_lua_future *pg_lua_push_light_future(lua_State *L) {
    pg_lua_future *made = lua_newuserdatauv(L, sizeof *made, 1);
    *made = (pg_lua_future){0};
    lua_rawgetp(L, LUA_REGISTRYINDEX, &light_key);
    lua_setmetatable(L, -2);
    return made;
}

void pg_lua_give_future(lua_State *L, int index, pg_future *future) {
    ((pg_lua_future *)lua_touserdata(L, index))->future = future;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &heavy_key);
    lua_setmetatable(L, index);
}

pg_lua_future *pg_lua_push_future(lua_State *L, pg_runtime *runtime) {
    pg_lua_future *made = pg_lua_push_light_future(L);
    pg_future *future;
    pg_lua_check(L, pg_future_create(runtime, &future));
    pg_lua_give_future(L, lua_gettop(L), future);
    return made;
}

void pg_lua_keep_values(lua_State *L, int index, int count) {
    pg_lua_future *future = lua_touserdata(L, index);
    luaL_checkstack(L, 2, NULL);
    if (count > 1) {
        lua_createtable(L, count, 0);
        lua_insert(L, -count - 1);
        for (int i = count; i > 0; i--) lua_rawseti(L, -i - 1, i);
    }
    if (count == 0 && future->value_count > 0) lua_pushnil(L);
    if (count > 0 || future->value_count > 0) lua_setiuservalue(L, index, 1);
    future->value_count = count;
}

static int push_values(lua_State *L, int index) {
    int count = ((const pg_lua_future *)lua_touserdata(L, index))->value_count;
    if (count == 0) return 0;
    luaL_checkstack(L, count + 1, "too many values");
    lua_getiuservalue(L, index, 1);
    if (count == 1) return 1;
    for (int i = 1; i <= count; i++) lua_rawgeti(L, -i, i);
    lua_remove(L, -count - 1);
    return count;
}

// Until a function has run, the registry keeps its future, whose values are it and its arguments.
static int call_function(lua_State *L) {
    lua_call(L, push_values(L, 1) - 1, LUA_MULTRET);
    pg_lua_keep_values(L, 1, lua_gettop(L) - 1);
    return 0;
}

static pg_status run_function(pg_place *place, pg_buffer *const *buffers, void *arguments) {
    (void)place, (void)buffers;
    pg_lua_future *future = *(pg_lua_future **)arguments;
    lua_State *L = future->main_thread;
    if (!lua_checkstack(L, 3)) return pg_fail(PG_INVALID, "stack overflow");
    lua_pushcfunction(L, call_function);
    lua_rawgetp(L, LUA_REGISTRYINDEX, future);
    future->has_run = true;
    return lua_pcall(L, 1, 0, 0) == LUA_OK ? PG_OK : pg_lua_failure(L);
}

static void anchor(void *arguments) { (*(pg_lua_future **)arguments)->anchors++; }

static void let_go(void *arguments) {
    pg_lua_future *future = *(pg_lua_future **)arguments;
    lua_State *L = future->main_thread;
    if (--future->anchors > 0 || !lua_checkstack(L, 1)) return;
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, future);
}

void pg_lua_spawn_function(lua_State *L, int index, const pg_spawning *spawning) {
    static const pg_task_hooks hooks = {.retain = anchor, .release = let_go};
    pg_runtime *runtime = pg_lua_runtime(L);
    pg_lua_future *future = lua_touserdata(L, index);
    pg_lua_keep_values(L, index, lua_gettop(L) - index);
    future->main_thread = pg_lua_main_thread(L);
    lua_pushvalue(L, index);
    lua_rawsetp(L, LUA_REGISTRYINDEX, future);
    anchor(&future);
    pg_task task = {.label = "lua",
                    .body = run_function,
                    .arguments = &future,
                    .argument_size = sizeof(pg_lua_future *),
                    .hooks = &hooks};
    pg_status status = pg_spawn(runtime, &task, spawning);
    let_go(&future);
    pg_lua_check(L, status);
}

static pg_lua_future *check_future(lua_State *L) {
    lua_settop(L, 1);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &light_key);
    bool is_light = lua_getmetatable(L, 1) && lua_rawequal(L, 2, 3);
    lua_settop(L, 1);
    return is_light ? lua_touserdata(L, 1) : luaL_checkudata(L, 1, FUTURE);
}

static pg_lua_future *check_open(lua_State *L) {
    pg_lua_future *future = check_future(L);
    if (future->is_closed) pg_lua_raise(L, "the future is closed");
    return future;
}

static int future_wait(lua_State *L) {
    pg_lua_future *future = check_open(L);
    void *results = NULL;
    future->waits++;
    pg_status status = future->future ? pg_future_wait(future->future, &results) : PG_OK;
    future->waits--;
    pg_lua_check(L, status);
    return future->results && results ? future->results(L, results) : push_values(L, 1);
}

static int future_done(lua_State *L) {
    pg_lua_future *future = check_open(L);
    future->waits++;
    bool done = !future->future || pg_future_poll(future->future);
    future->waits--;
    lua_pushboolean(L, done);
    return 1;
}

static void close_future(pg_lua_future *future) {
    if (future->future) pg_future_release(future->future);
    future->future = NULL;
    future->is_closed = true;
}

static int future_close(lua_State *L) {
    pg_lua_future *future = check_future(L);
    if (future->waits > 0) pg_lua_raise(L, "a future cannot be closed while it is waited for");
    close_future(future);
    return 0;
}

// One that the registry keeps is finalized only when the state closes, and then before the arrays
// that its function uses, which are older. So this is the function's last chance to run.
static int future_finalize(lua_State *L) {
    pg_lua_future *future = luaL_checkudata(L, 1, FUTURE);
    if (future->anchors > 0 && !future->has_run) pg_wait_for_host_tasks(pg_lua_runtime(L));
    if (future->waits == 0) close_future(future);
    return 0;
}

static int future_tostring(lua_State *L) {
    const pg_lua_future *future = check_future(L);
    bool done = !future->future || pg_future_is_done(future->future);
    lua_pushfstring(L, "future (%s)", future->is_closed ? "closed" : done ? "done" : "pending");
    return 1;
}

// Completes the metatable on top of the stack, and pops it.
static void register_metatable(lua_State *L, const void *key) {
    static const luaL_Reg metamethods[] = {
        {"__close", future_close},
        {"__tostring", future_tostring},
        {NULL, NULL},
    };
    static const luaL_Reg methods[] = {
        {"wait", future_wait},
        {"done", future_done},
        {"close", future_close},
        {NULL, NULL},
    };
    luaL_setfuncs(L, metamethods, 0);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    lua_pushliteral(L, FUTURE);
    lua_setfield(L, -2, "__name");
    lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

void pg_lua_open_futures(lua_State *L) {
    lua_newtable(L);
    register_metatable(L, &light_key);
    luaL_newmetatable(L, FUTURE);
    lua_pushcfunction(L, future_finalize);
    lua_setfield(L, -2, "__gc");
    register_metatable(L, &heavy_key);
}

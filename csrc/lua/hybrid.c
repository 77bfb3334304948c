// A simulation's devices, and its steps as tasks.
#include "nbody/methods/hybrid.h"

#include "lua/engine.h"
#include "runtime/spawn.h"

// share(engine, devices, shares). The first device is the engine's own.
static int hybrid_share(lua_State *L) {
    const pg_device *devices[PG_MOST_TEAM] = {0};
    double shares[PG_MOST_TEAM];
    luaL_checktype(L, 2, LUA_TTABLE);
    const bool is_fixed = lua_istable(L, 3);
    const lua_Integer count = luaL_len(L, 2);
    luaL_argcheck(L, count >= 1 && count <= PG_MOST_TEAM, 2, "too few or too many devices");
    for (int d = 0; d < count; d++) {
        lua_rawgeti(L, 2, d + 1);
        devices[d] = pg_lua_optional_device(L, lua_gettop(L));
        luaL_argcheck(L, devices[d], 2, "a device is missing");
        if (is_fixed) lua_rawgeti(L, 3, d + 1);
        shares[d] = lua_tonumber(L, -1);
        lua_settop(L, 3);
    }
    pg_engine *engine = pg_lua_check_engine(L, 1);
    pg_system *system = &engine->system;
    luaL_argcheck(L, devices[0] == system->device, 2, "the engine's own device comes first");
    pg_team team;
    pg_lua_check(
        L, pg_team_create(engine->runtime, devices, is_fixed ? shares : NULL, (int)count, &team));
    if (!system->team) pg_lua_check(L, PG_NEW(system->team, 1));
    pg_method_destroy(system, &engine->method);
    *system->team = team;
    return 0;
}

static int hybrid_shares(lua_State *L) {
    const pg_team *team = pg_lua_check_engine(L, 1)->system.team;
    if (!team) return 0;
    lua_newtable(L);
    for (int d = 0; d < team->count; d++) {
        lua_pushnumber(L, team->shares[d]);
        lua_rawseti(L, -2, d + 1);
    }
    return 1;
}

static int hybrid_spawn_steps(lua_State *L) {
    const pg_spawning *spawning = pg_current_spawning(pg_lua_runtime(L));
    if (!spawning) pg_lua_raise(L, "no task is being spawned");
    pg_lua_check(L, pg_engine_spawn(pg_lua_busy_engine(L, 1), luaL_checkinteger(L, 2), spawning));
    return 0;
}

static int open_hybrid(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"share", hybrid_share},
        {"shares", hybrid_shares},
        {"spawn_steps", hybrid_spawn_steps},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    lua_pushinteger(L, PG_MOST_TEAM);
    lua_setfield(L, -2, "most_devices");
    return 1;
}

PG_LUA_BINDING(hybrid, open_hybrid);

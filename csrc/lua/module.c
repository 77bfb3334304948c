// require "perigee.core": a table of every binding.
#include "lua/state.h"

extern const pg_lua_binding __start_pg_lua_bindings[] __attribute__((visibility("hidden")));
extern const pg_lua_binding __stop_pg_lua_bindings[] __attribute__((visibility("hidden")));

static const char module_key;

// Test runners forget loaded modules and open them again, so the table is kept.
int pg_lua_open_core(lua_State *L) {
    luaL_checkversion(L);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key) == LUA_TTABLE) return 1;
    pg_lua_state_of(L); // made before any other object, so finalized after them all
    lua_newtable(L);
    for (const pg_lua_binding *binding = __start_pg_lua_bindings; binding < __stop_pg_lua_bindings;
         binding++) {
        lua_pushcfunction(L, binding->open);
        lua_call(L, 0, 1);
        lua_setfield(L, -2, binding->name);
    }
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &module_key);
    return 1;
}

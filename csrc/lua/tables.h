// Fields and lists of plain tables, for values that Lua has already checked.
#ifndef PG_LUA_TABLES_H
#define PG_LUA_TABLES_H

#include <lua.h>

// Zero where the field is absent.
static inline double pg_lua_number_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    const double found = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return found;
}

static inline lua_Integer pg_lua_integer_field(lua_State *L, int table, const char *name) {
    lua_getfield(L, table, name);
    const lua_Integer found = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return found;
}

// In the table on top of the stack.
static inline void pg_lua_set_number(lua_State *L, const char *name, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, name);
}

static inline void pg_lua_set_integer(lua_State *L, const char *name, lua_Integer value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, name);
}

static inline void pg_lua_push_list(lua_State *L, const double *numbers, int count) {
    lua_createtable(L, count, 0);
    for (int k = 0; k < count; k++) {
        lua_pushnumber(L, numbers[k]);
        lua_rawseti(L, -2, k + 1);
    }
}

#endif

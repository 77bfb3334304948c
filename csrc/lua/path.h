#ifndef PG_LUA_PATH_H
#define PG_LUA_PATH_H

#include <string.h>

#include "lua/binding.h"

// Every path that a script gives passes through here, where a host can refuse it.
static inline const char *pg_lua_check_path(lua_State *L, int index) {
    pg_lua_permit(L, PG_LUA_FILES);
    size_t length = 0;
    const char *path = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &length) : NULL;
    if (!path) pg_lua_raise(L, "a path must be a string, not a %s", luaL_typename(L, index));
    if (length == 0 || strlen(path) != length)
        pg_lua_raise(L, "a path must not be empty or hold a zero byte");
    return path;
}

#endif

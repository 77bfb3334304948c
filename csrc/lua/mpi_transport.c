// The entry point of mpi_transport.so, which needs nothing of the core.
#include "comm/mpi_transport.h"

#include <lauxlib.h>
#include <lua.h>

static int transport_open(lua_State *L) {
    const pg_transport **transport = lua_newuserdatauv(L, sizeof(const pg_transport *), 0);
    *transport = &pg_mpi;
    luaL_newmetatable(L, PG_TRANSPORT_TYPE);
    lua_setmetatable(L, -2);
    const char *refusal = pg_mpi_open();
    if (!refusal) return 1;
    lua_pushnil(L);
    lua_pushstring(L, refusal);
    return 2;
}

static int transport_close(lua_State *L) {
    (void)L;
    pg_mpi_close();
    return 0;
}

__attribute__((visibility("default"))) int luaopen_perigee_mpi_transport(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", transport_open}, {"close", transport_close}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

// The ranks of a job, for the bindings that work across them.
#ifndef PG_LUA_RANKS_H
#define PG_LUA_RANKS_H

#include "lua/binding.h"
#include "ranks/ranks.h"

// Anything but an open transport raises an error.
const pg_transport *pg_lua_check_ranks(lua_State *L, int index);

#endif

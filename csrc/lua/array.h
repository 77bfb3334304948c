// Arrays as other bindings see them.
#ifndef PG_LUA_ARRAY_H
#define PG_LUA_ARRAY_H

#include "lua/binding.h"
#include "runtime/storage.h"

// The view of the array at `index`. Anything else, or a closed array, raises an error.
const pg_view *pg_lua_check_array(lua_State *L, int index);

// The same, but NULL for what is not an array.
const pg_view *pg_lua_test_array(lua_State *L, int index);

// The same, but NULL for a closed array too.
const pg_view *pg_lua_open_array(lua_State *L, int index);

// Pushes an array of this view, which takes its own reference to the storage.
void pg_lua_push_array(lua_State *L, const pg_view *view);

// Pushes an array of a new storage whose values are not yet defined.
const pg_view *pg_lua_new_array(lua_State *L, pg_dtype dtype, int rank, const int64_t *shape);

#endif

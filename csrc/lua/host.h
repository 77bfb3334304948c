// Arrays as plain host memory, for work that only the host can do, such as reading a file.
// An address is good while its array lives and no other work is submitted on it.
#ifndef PG_LUA_HOST_H
#define PG_LUA_HOST_H

#include "lua/array.h"
#include "nbody/cell.h"
#include "runtime/task.h"

// The address of the view's first element, made current or claimed as `mode` says.
void *pg_lua_on_host(lua_State *L, const pg_view *view, pg_mode mode);

// Pushes a new array of `rows` by `width`, or of `rows` where the width is 0, to be filled.
void *pg_lua_new_on_host(lua_State *L, pg_dtype dtype, int64_t rows, int64_t width);

// The elements of the array at `index`, which must be `count` of `dtype` with no gaps.
const void *pg_lua_dense(lua_State *L, int index, pg_dtype dtype, int64_t count);

// The cell of a box that box.check gave. False for nil.
bool pg_lua_to_cell(lua_State *L, int index, pg_cell *cell);

#endif

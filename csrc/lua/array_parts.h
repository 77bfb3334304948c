// What the files that make up the array binding share.
#ifndef PG_LUA_ARRAY_PARTS_H
#define PG_LUA_ARRAY_PARTS_H

#include "array/map.h"
#include "lua/array.h"
#include "lua/task.h"

// Pushes an array that is closed until its view is given a storage, whose reference it then owns.
// Finalizers may run meanwhile, so look at other arrays afterwards.
pg_view *pg_lua_push_closed_array(lua_State *L);

// The same for an array that is about to take memory, so this is when garbage is collected.
static inline pg_view *pg_lua_push_result(lua_State *L) {
    pg_lua_reclaim(L, false);
    return pg_lua_push_closed_array(L);
}

// Submits a plan, or raises the error of drawing it up.
static inline void pg_lua_carry_out(lua_State *L, const pg_plan *plan, pg_status planned) {
    pg_lua_check(L, planned);
    pg_lua_submit(L, &plan->task, NULL);
}

// Puts a dense copy in the place of the array at `index`. It is made at once, also when spawning.
void pg_lua_replace_with_copy(lua_State *L, int index, pg_dtype dtype);

// Gives the array on top of the stack its `seed` field.
void pg_lua_set_array_seed(lua_State *L, int64_t seed);

pg_dtype pg_lua_check_dtype(lua_State *L, int index);

// A number or a list of numbers. Returns the rank. One length may be -1 if `open` is given, which
// then receives its position, or else -1.
int pg_lua_check_shape(lua_State *L, int index, int64_t *shape, int *open);

// `what` completes "... must be a whole number".
int64_t pg_lua_check_whole(lua_State *L, int index, const char *what);

// Writes a number, an array or nested tables at `from` to the array at `to`.
void pg_lua_assign(lua_State *L, int to, int from);

// Pushes an array of the nested tables at `index`.
void pg_lua_push_array_of_table(lua_State *L, int index, pg_dtype dtype);
int pg_lua_array_totable(lua_State *L);

extern const luaL_Reg pg_lua_view_methods[];

// Adds to the metatable and the table of methods that are on top of the stack, in that order.
void pg_lua_add_array_math(lua_State *L);

static inline pg_site pg_lua_site(lua_State *L) { return (pg_site){pg_lua_runtime(L), NULL}; }

static inline pg_number pg_lua_to_number(lua_State *L, int index) {
    return lua_isinteger(L, index) ? pg_integer(lua_tointeger(L, index))
                                   : pg_real(lua_tonumber(L, index));
}

// An array or a number.
static inline pg_input pg_lua_check_input(lua_State *L, int index) {
    const pg_view *view = pg_lua_test_array(L, index);
    if (view) return (pg_input){.view = view};
    if (lua_type(L, index) == LUA_TNUMBER) return (pg_input){.number = pg_lua_to_number(L, index)};
    pg_lua_raise(L, "expected an array or a number, not %s", luaL_typename(L, index));
}

static inline void pg_lua_push_number(lua_State *L, pg_number number) {
    if (number.is_real)
        lua_pushnumber(L, number.real);
    else
        lua_pushinteger(L, number.integer);
}

#endif

#include "lua/host.h"

#include "array/work.h"

void *pg_lua_on_host(lua_State *L, const pg_view *view, pg_mode mode) {
    static max_align_t nothing;
    if (pg_view_count(view) == 0) return &nothing;
    void *storage = NULL;
    PG_LUA_ALLOCATING(L, pg_array_on_host(pg_lua_runtime(L), view, mode, &storage));
    return (char *)storage + view->offset * pg_dtype_size(view->dtype);
}

void *pg_lua_new_on_host(lua_State *L, pg_dtype dtype, int64_t rows, int64_t width) {
    const pg_view *view = pg_lua_new_array(L, dtype, width ? 2 : 1, (int64_t[]){rows, width});
    return pg_lua_on_host(L, view, PG_WRITE);
}

const void *pg_lua_dense(lua_State *L, int index, pg_dtype dtype, int64_t count) {
    const pg_view *view = pg_lua_check_array(L, index);
    if (count > 0 && !pg_is_dense(view)) pg_lua_raise(L, "this array has gaps; pass a copy of it");
    if (view->dtype != dtype || pg_view_count(view) != count)
        pg_lua_raise(L, "this array does not have the type and size that the bodies need");
    return pg_lua_on_host(L, view, PG_READ);
}

static void pop_three(lua_State *L, double numbers[3]) {
    for (int d = 0; d < 3; d++) {
        lua_geti(L, -1, d + 1);
        numbers[d] = lua_isboolean(L, -1) ? lua_toboolean(L, -1) : lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

bool pg_lua_to_cell(lua_State *L, int index, pg_cell *cell) {
    *cell = (pg_cell){0};
    if (lua_isnoneornil(L, index)) return false;
    index = lua_absindex(L, index);
    lua_getfield(L, index, "vectors");
    for (int d = 0; d < 3; d++) {
        lua_geti(L, -1, d + 1);
        pop_three(L, cell->edge[d]);
    }
    lua_pop(L, 1);
    lua_getfield(L, index, "origin");
    pop_three(L, cell->origin);
    double periodic[3];
    lua_getfield(L, index, "periodic");
    pop_three(L, periodic);
    for (int d = 0; d < 3; d++) cell->periodic[d] = periodic[d] != 0;
    return true;
}

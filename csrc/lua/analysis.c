// The loops behind nbody.rdf, nbody.msd and nbody.average.
#include <string.h>

#include "analysis/blocks.h"
#include "analysis/distances.h"
#include "lua/host.h"
#include "nbody/system.h"

#define BLOCKS "perigee.Blocks"

static int64_t rows_of(lua_State *L, int index) { return pg_lua_check_array(L, index)->shape[0]; }

static const int32_t *check_types(lua_State *L, int index, int64_t count, int64_t types) {
    const int32_t *type = pg_lua_dense(L, index, PG_I32, count);
    for (int64_t i = 0; i < count; i++)
        luaL_argcheck(L, type[i] >= 1 && type[i] <= types, index, "a type is out of range");
    return type;
}

static double *new_zeros(lua_State *L, int64_t rows, int64_t width) {
    double *numbers = pg_lua_new_on_host(L, PG_F64, rows, width);
    memset(numbers, 0, (size_t)(rows * (width ? width : 1)) * sizeof *numbers);
    return numbers;
}

// (type, types)
static int analysis_census(lua_State *L) {
    const int64_t count = rows_of(L, 1), types = luaL_checkinteger(L, 2);
    double *census = new_zeros(L, types, 0);
    const int32_t *type = check_types(L, 1, count, types);
    for (int64_t i = 0; i < count; i++) census[type[i] - 1]++;
    return 1;
}

// (position, type, types, box, cutoff, bins, threads)
static int analysis_distances(lua_State *L) {
    pg_distance_survey survey = {.count = rows_of(L, 1),
                                 .types = luaL_checkinteger(L, 3),
                                 .cutoff = luaL_checknumber(L, 5),
                                 .bins = luaL_checkinteger(L, 6),
                                 .threads = (int)luaL_checkinteger(L, 7)};
    pg_lua_to_cell(L, 4, &survey.cell);
    double *counts = pg_lua_new_on_host(L, PG_F64, survey.types * survey.types, survey.bins);
    survey.position = pg_lua_dense(L, 1, PG_F64, 3 * survey.count);
    survey.type = check_types(L, 2, survey.count, survey.types);
    if (pg_count_distances(&survey, counts) != PG_OK) pg_lua_raise(L, "rdf:add: %s", pg_message());
    return 1;
}

// (now, then, type, types, parts): the sums of squared moves by type and part. The bodies of each
// type are dealt to the parts in turn.
static int analysis_squared_moves(lua_State *L) {
    const int64_t count = rows_of(L, 1), types = luaL_checkinteger(L, 4);
    const int64_t parts = luaL_checkinteger(L, 5);
    luaL_argcheck(L, parts > 0, 5, "it must be positive");
    int64_t *turns = lua_newuserdatauv(L, (size_t)types * sizeof *turns, 0);
    memset(turns, 0, (size_t)types * sizeof *turns);
    double *sums = new_zeros(L, types, parts);
    const double *now = pg_lua_dense(L, 1, PG_F64, 3 * count);
    const double *then = pg_lua_dense(L, 2, PG_F64, 3 * count);
    const int32_t *type = check_types(L, 3, count, types);
    for (int64_t i = 0; i < count; i++, now += 3, then += 3) {
        const double move[3] = {now[0] - then[0], now[1] - then[1], now[2] - then[2]};
        int64_t *turn = turns + type[i] - 1;
        sums[(type[i] - 1) * parts + *turn] += pg_dot3(move, move);
        *turn = *turn + 1 < parts ? *turn + 1 : 0;
    }
    return 1;
}

// (position, from, to): the points that have the same place in another box.
static int analysis_carry(lua_State *L) {
    const int64_t count = rows_of(L, 1);
    pg_cell from, to;
    pg_lua_to_cell(L, 2, &from);
    pg_lua_to_cell(L, 3, &to);
    double reciprocal[3][3], *carried = pg_lua_new_on_host(L, PG_F64, count, 3);
    pg_reciprocal((const double(*)[3])from.edge, reciprocal);
    const double *x = pg_lua_dense(L, 1, PG_F64, 3 * count);
    for (int64_t i = 0; i < count; i++, x += 3, carried += 3) {
        const double inside[3] = {x[0] - from.origin[0], x[1] - from.origin[1],
                                  x[2] - from.origin[2]};
        double part[3];
        for (int v = 0; v < 3; v++) part[v] = pg_dot3(reciprocal[v], inside);
        memcpy(carried, to.origin, sizeof to.origin);
        pg_cell_shift(&to, part, carried);
    }
    return 1;
}

static int analysis_blocks(lua_State *L) {
    memset(lua_newuserdatauv(L, sizeof(pg_blocks), 0), 0, sizeof(pg_blocks));
    luaL_setmetatable(L, BLOCKS);
    return 1;
}

// (blocks, number or array of f64). Adds nothing, and gives false, if any is not finite.
static int blocks_add(lua_State *L) {
    pg_blocks *blocks = luaL_checkudata(L, 1, BLOCKS);
    const pg_view *view = pg_lua_test_array(L, 2);
    const int64_t count = view ? pg_view_count(view) : 1;
    const double one = view ? 0 : luaL_checknumber(L, 2);
    const double *samples = view ? pg_lua_dense(L, 2, PG_F64, count) : &one;
    bool finite = true;
    for (int64_t k = 0; k < count; k++) finite = finite && isfinite(samples[k]);
    for (int64_t k = 0; k < count && finite; k++) pg_blocks_add(blocks, samples[k]);
    lua_pushboolean(L, finite);
    return 1;
}

// (blocks, level from 0)
static int blocks_level(lua_State *L) {
    const pg_blocks *blocks = luaL_checkudata(L, 1, BLOCKS);
    const lua_Integer k = luaL_checkinteger(L, 2);
    luaL_argcheck(L, k >= 0 && k < PG_BLOCK_LEVELS, 2, "there is no such level");
    lua_pushinteger(L, blocks->levels[k].count);
    lua_pushnumber(L, blocks->levels[k].mean);
    lua_pushnumber(L, blocks->levels[k].squares);
    return 3;
}

static int open_analysis(lua_State *L) {
    static const luaL_Reg methods[] = {{"add", blocks_add}, {"level", blocks_level}, {NULL, NULL}};
    luaL_newmetatable(L, BLOCKS);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    static const luaL_Reg functions[] = {
        {"census", analysis_census},
        {"distances", analysis_distances},
        {"squared_moves", analysis_squared_moves},
        {"carry", analysis_carry},
        {"blocks", analysis_blocks},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}

PG_LUA_BINDING(analysis, open_analysis);

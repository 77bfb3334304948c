// What perigee.nbody.stars calls, once it has checked its options.
#include "nbody/builders/stars.h"
#include "lua/array.h"
#include "lua/host.h"

// (n, seed, virial_ratio) gives positions and velocities.
static int plummer(lua_State *L) {
    int64_t count = luaL_checkinteger(L, 1);
    uint64_t seed = luaL_checkinteger(L, 2);
    double virial_ratio = luaL_checknumber(L, 3);
    double *position = pg_lua_new_on_host(L, PG_F64, count, 3);
    double *velocity = pg_lua_new_on_host(L, PG_F64, count, 3);
    pg_lua_check(L, pg_plummer(count, seed, virial_ratio, position, velocity));
    return 2;
}

// (position, mass, centre, fractions) gives the radii. The mass and the centre may be nil.
static int lagrangian_radii(lua_State *L) {
    int64_t count = pg_lua_check_array(L, 1)->shape[0], wanted = pg_lua_check_array(L, 4)->shape[0];
    double *radii = pg_lua_new_on_host(L, PG_F64, wanted, 0);
    const double *fractions = pg_lua_dense(L, 4, PG_F64, wanted);
    for (int64_t k = 0; k < wanted; k++) radii[k] = fractions[k];
    const double *position = pg_lua_dense(L, 1, PG_F64, 3 * count);
    const double *mass = lua_isnil(L, 2) ? NULL : pg_lua_dense(L, 2, PG_F64, count);
    const double *centre = lua_isnil(L, 3) ? NULL : pg_lua_dense(L, 3, PG_F64, 3);
    pg_lua_check(L, pg_lagrangian_radii(count, position, mass, centre, wanted, radii));
    return 1;
}

static int open_stars(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"plummer", plummer}, {"lagrangian_radii", lagrangian_radii}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

PG_LUA_BINDING(stars, open_stars);

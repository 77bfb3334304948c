// An engine's thermostat, barostat and external field, from tables that Lua has checked.
#include "lua/engine.h"
#include "lua/tables.h"

static pg_bath bath(lua_State *L) {
    return (pg_bath){
        .target = {pg_lua_number_field(L, -1, "from"), pg_lua_number_field(L, -1, "to"),
                   pg_lua_integer_field(L, -1, "start"), pg_lua_integer_field(L, -1, "steps")},
        .damping = pg_lua_number_field(L, -1, "damping"),
        .seed = (uint64_t)pg_lua_integer_field(L, -1, "seed"),
    };
}

// (engine, thermostat, barostat)
static int control_set(lua_State *L) {
    pg_control control = {0};
    lua_settop(L, 3);
    if (lua_istable(L, 3)) {
        control.pressure = bath(L);
        control.rescale_every = pg_lua_integer_field(L, -1, "every");
        control.compressibility = pg_lua_number_field(L, -1, "compressibility");
        control.tail_virial = pg_lua_number_field(L, -1, "tail_virial");
    }
    lua_settop(L, 2);
    if (lua_istable(L, 2)) {
        control.heat = bath(L);
        control.mv2_to_energy = pg_lua_number_field(L, -1, "mv2_to_energy");
        control.degrees_of_freedom = pg_lua_number_field(L, -1, "degrees_of_freedom");
        lua_getfield(L, 2, "name");
        lua_getfield(L, 2, "conserves_momentum");
        control.conserves_momentum = lua_toboolean(L, 4);
        const char *const names[] = {"langevin", "bussi", NULL};
        control.thermostat = PG_LANGEVIN + luaL_checkoption(L, 3, NULL, names);
    }
    pg_engine *engine = pg_lua_check_engine(L, 1);
    pg_lua_check(L, pg_control_prepare(&control, &engine->system));
    engine->control = control;
    return 0;
}

// The three edges of the box as the barostat has left it, and its origin.
static int control_cell(lua_State *L) {
    const pg_cell cell = pg_lua_check_engine(L, 1)->system.cell;
    for (int v = 0; v < 4; v++) pg_lua_push_list(L, v < 3 ? cell.edge[v] : cell.origin, 3);
    return 4;
}

// (engine, field)
static int control_set_field(lua_State *L) {
    lua_settop(L, 2);
    pg_external external = {0};
    const char *text = NULL;
    double *parameters = NULL;
    size_t count = 0;
    if (lua_istable(L, 2)) {
        external.value_count = (int)pg_lua_integer_field(L, -1, "value_count");
        lua_getfield(L, 2, "text");
        text = luaL_checkstring(L, 3);
        lua_getfield(L, 2, "parameters");
        luaL_checktype(L, 4, LUA_TTABLE);
        count = lua_rawlen(L, 4);
        parameters = lua_newuserdatauv(L, count * sizeof *parameters, 0);
        for (size_t k = 0; k < count; k++, lua_pop(L, 1)) {
            lua_rawgeti(L, 4, (lua_Integer)k + 1);
            parameters[k] = lua_tonumber(L, -1);
        }
    }
    pg_engine *engine = pg_lua_check_engine(L, 1);
    pg_status status = text ? pg_external_create(&external, &engine->system, text, parameters,
                                                 count, external.value_count)
                            : PG_OK;
    if (status == PG_OK) status = pg_engine_set_external(engine, &external);
    pg_room_free(&engine->system, &external.parameters);
    pg_lua_check(L, status);
    return 0;
}

static int control_hold_frozen(lua_State *L) {
    pg_lua_check_engine(L, 1)->has_frozen = true;
    return 0;
}

static int open_control(lua_State *L) {
    static const luaL_Reg functions[] = {{"set", control_set},
                                         {"cell", control_cell},
                                         {"set_field", control_set_field},
                                         {"hold_frozen", control_hold_frozen},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

PG_LUA_BINDING(control, open_control);

// Devices and the machine's topology. A state has one object for each device, so == works.
#include "backend/cpu/simd.h"
#include "backend/devices.h"
#include "backend/topology.h"
#include "lua/binding.h"
#include "lua/tables.h"

#define DEVICE "perigee.Device"

static void set_string(lua_State *L, const char *name, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, name);
}

static void push_fields(lua_State *L, const pg_device *device) {
    lua_newtable(L);
    set_string(L, "id", device->id);
    set_string(L, "name", device->name);
    set_string(L, "backend", device->backend->name);
    set_string(L, "kind", device->kind);
    pg_lua_set_integer(L, "units", device->units);
    pg_lua_set_integer(L, "memory", device->memory);
    pg_lua_set_integer(L, "group_size", device->group_size);
    lua_pushboolean(L, device->f64);
    lua_setfield(L, -2, "f64");
    const pg_simd *simd;
    if (device->dialect == PG_DIALECT_C) {
        pg_lua_check(L, pg_active_simd(&simd));
        set_string(L, "simd", simd->name);
    }
}

void pg_lua_push_device(lua_State *L, const pg_device *device) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, device) != LUA_TNIL) return;
    lua_pop(L, 1);
    const pg_device **object = lua_newuserdatauv(L, sizeof(const pg_device *), 1);
    *object = device;
    luaL_setmetatable(L, DEVICE);
    push_fields(L, device);
    lua_setiuservalue(L, -2, 1);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, device);
}

const pg_device *pg_lua_optional_device(lua_State *L, int index) {
    if (lua_isnoneornil(L, index)) return NULL;
    const pg_device **object = luaL_testudata(L, index, DEVICE);
    if (object) return *object;
    if (lua_type(L, index) != LUA_TSTRING)
        pg_lua_raise(L, "a device must be a selector such as \"cpu\", or a device, not a %s",
                     luaL_typename(L, index));
    const pg_device *device;
    pg_lua_check(L, pg_find_device(lua_tostring(L, index), &device));
    return device;
}

static const pg_device *check_device(lua_State *L) {
    return *(const pg_device **)luaL_checkudata(L, 1, DEVICE);
}

static int device_index(lua_State *L) {
    check_device(L);
    lua_getiuservalue(L, 1, 1);
    lua_pushvalue(L, 2);
    lua_rawget(L, -2);
    return 1;
}

static int device_tostring(lua_State *L) {
    const pg_device *device = check_device(L);
    lua_pushfstring(L, "device %s: %s, %d %s%s", device->id, device->name, device->units,
                    device->dialect == PG_DIALECT_C ? "thread" : "compute unit",
                    device->units == 1 ? "" : "s");
    return 1;
}

static int device_all(lua_State *L) {
    lua_newtable(L);
    for (int i = 0; i < pg_device_count(); i++) {
        pg_lua_push_device(L, pg_device_at(i));
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int device_find(lua_State *L) {
    const pg_device *device = pg_lua_optional_device(L, 1);
    if (!device)
        pg_lua_check(L, pg_runtime_device(pg_lua_runtime(L), lua_toboolean(L, 2), &device));
    pg_lua_push_device(L, device);
    return 1;
}

static int device_instruction_sets(lua_State *L) {
    lua_newtable(L);
    const pg_simd *simd;
    for (int i = 0; (simd = pg_usable_simd(i)); i++) {
        lua_pushstring(L, simd->name);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int device_topology(lua_State *L) {
    pg_topology topology;
    pg_lua_check(L, pg_read_topology(&topology));
    lua_newtable(L);
    pg_lua_set_integer(L, "packages", topology.packages);
    pg_lua_set_integer(L, "numa_nodes", topology.numa_nodes);
    pg_lua_set_integer(L, "cores", topology.cores);
    pg_lua_set_integer(L, "threads", topology.threads);
    lua_newtable(L);
    for (int i = 0; i < topology.cache_count; i++) {
        const pg_cache *cache = &topology.caches[i];
        lua_newtable(L);
        pg_lua_set_integer(L, "level", cache->level);
        pg_lua_set_integer(L, "count", cache->count);
        pg_lua_set_integer(L, "size", cache->size);
        pg_lua_set_integer(L, "line", cache->line);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "caches");
    return 1;
}

static int open_device(lua_State *L) {
    static const luaL_Reg metamethods[] = {
        {"__index", device_index},
        {"__tostring", device_tostring},
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"all", device_all},
        {"find", device_find},
        {"instruction_sets", device_instruction_sets},
        {"topology", device_topology},
        {NULL, NULL},
    };
    luaL_newmetatable(L, DEVICE);
    luaL_setfuncs(L, metamethods, 0);
    luaL_newlib(L, functions);
    return 1;
}

PG_LUA_BINDING(device, open_device);

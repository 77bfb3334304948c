// The array userdata: its life, its fields and its single elements.
#include <inttypes.h>
#include <string.h>

#include "lua/array_parts.h"

// Scripts index arrays in tight loops, so an array is known by this address, which it starts with,
// and not by a look-up of its metatable. It is also the metatable's key in the registry.
static const char array_mark = 0;

typedef struct {
    const char *mark;
    pg_view view; // closed when it has no storage
    int64_t seed;
    bool has_seed;
} array;

static array *to_array(lua_State *L, int index) {
    array *found = lua_touserdata(L, index);
    return found && lua_rawlen(L, index) == sizeof *found && found->mark == &array_mark ? found
                                                                                        : NULL;
}

static array *check_handle(lua_State *L, int index) {
    array *found = to_array(L, index);
    if (found) return found;
    pg_lua_raise(L, "expected an array, not %s%s", luaL_typename(L, index),
                 lua_istable(L, index) ? "; perigee.array makes one of a table" : "");
}

static const pg_view *open_view(lua_State *L, const array *handle) {
    if (!handle->view.storage) pg_lua_raise(L, "the array is closed");
    return &handle->view;
}

const pg_view *pg_lua_test_array(lua_State *L, int index) {
    const array *found = to_array(L, index);
    return found ? open_view(L, found) : NULL;
}

const pg_view *pg_lua_open_array(lua_State *L, int index) {
    const array *found = to_array(L, index);
    return found && found->view.storage ? &found->view : NULL;
}

const pg_view *pg_lua_check_array(lua_State *L, int index) {
    return open_view(L, check_handle(L, index));
}

pg_view *pg_lua_push_closed_array(lua_State *L) {
    array *made = lua_newuserdatauv(L, sizeof *made, 0);
    made->mark = &array_mark;
    made->view.storage = NULL;
    made->has_seed = false;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &array_mark);
    lua_setmetatable(L, -2);
    // A heap that grows keeps reaching such addresses, so no counter is needed.
    if ((uintptr_t)made % (64 << 10) < 2 * sizeof *made) pg_lua_sweep_handles(L);
    return &made->view;
}

void pg_lua_push_array(lua_State *L, const pg_view *view) {
    pg_view *made = pg_lua_push_closed_array(L);
    *made = *view;
    if (made->storage) pg_storage_retain(made->storage);
}

const pg_view *pg_lua_new_array(lua_State *L, pg_dtype dtype, int rank, const int64_t *shape) {
    pg_view *made = pg_lua_push_closed_array(L);
    PG_LUA_ALLOCATING(L, pg_storage_create(pg_lua_runtime(L), dtype, rank, shape, made));
    return made;
}

void pg_lua_set_array_seed(lua_State *L, int64_t seed) {
    array *handle = check_handle(L, -1);
    handle->seed = seed;
    handle->has_seed = true;
}

static int array_close(lua_State *L) {
    pg_view *view = &check_handle(L, 1)->view;
    if (view->storage) pg_storage_release(view->storage);
    view->storage = NULL;
    return 0;
}

int64_t pg_lua_check_whole(lua_State *L, int index, const char *what) {
    int whole;
    lua_Integer value = lua_tointegerx(L, index, &whole);
    bool number = lua_type(L, index) == LUA_TNUMBER;
    if (whole && number) return value;
    pg_lua_raise(L, "%s must be a whole number, not %s", what,
                 number ? luaL_tolstring(L, index, NULL) : luaL_typename(L, index));
}

// Counted from 0.
static int64_t check_index(lua_State *L, int index, const pg_view *view, int dimension) {
    int64_t value = pg_lua_check_whole(L, index, "an index"), length = view->shape[dimension];
    if (value >= 1 && value <= length) return value - 1;
    if (view->rank == 1)
        pg_lua_raise(L, "index %" PRId64 " is out of range 1..%" PRId64, value, length);
    pg_lua_raise(L, "index %" PRId64 " is out of range 1..%" PRId64 " in dimension %d", value,
                 length, dimension + 1);
}

// The element whose `count` indices follow the array at the bottom of the stack.
static int64_t check_element(lua_State *L, const pg_view *view, int count) {
    if (count != view->rank)
        pg_lua_raise(L, "an element of shape %s takes %d %s, not %d", PG_SHAPE_OF(view), view->rank,
                     view->rank == 1 ? "index" : "indices", count < 0 ? 0 : count);
    int64_t offset = view->offset;
    for (int d = 0; d < count; d++) offset += check_index(L, 2 + d, view, d) * view->stride[d];
    return offset;
}

static void *element_address(lua_State *L, const pg_view *view, int64_t offset, bool writes) {
    void *address;
    pg_status status = pg_storage_element(view->storage, offset, writes, &address);
    if (status == PG_NO_MEMORY) {
        pg_lua_reclaim(L, true);
        status = pg_storage_element(pg_lua_check_array(L, 1)->storage, offset, writes, &address);
    }
    pg_lua_check(L, status);
    return address;
}

static int push_element(lua_State *L, const pg_view *view, int64_t offset) {
    pg_lua_push_number(L, pg_load_number(view->dtype, element_address(L, view, offset, false)));
    return 1;
}

// The value is on top of the stack. It is checked first, as claiming an element may discard it.
static int store_element(lua_State *L, const pg_view *view, int64_t offset) {
    if (lua_type(L, -1) != LUA_TNUMBER)
        pg_lua_raise(L, "an element must be a number, not %s", luaL_typename(L, -1));
    any_element value;
    pg_lua_check(L, pg_store_number(view->dtype, pg_lua_to_number(L, -1), &value));
    void *address = element_address(L, view, offset, true);
    switch (pg_dtype_size(view->dtype)) {
    case 1: memcpy(address, &value, 1); break;
    case 4: memcpy(address, &value, 4); break;
    default: memcpy(address, &value, 8);
    }
    return 0;
}

static int array_get(lua_State *L) {
    const pg_view *view = pg_lua_check_array(L, 1);
    return push_element(L, view, check_element(L, view, lua_gettop(L) - 1));
}

static int array_set(lua_State *L) {
    const pg_view *view = pg_lua_check_array(L, 1);
    return store_element(L, view, check_element(L, view, lua_gettop(L) - 2));
}

static void push_row(lua_State *L) {
    pg_view *row = pg_lua_push_closed_array(L);
    const pg_view *view = pg_lua_check_array(L, 1);
    int64_t index = check_index(L, 2, view, 0);
    *row = *view;
    pg_select(row, 0, index);
    pg_storage_retain(row->storage);
}

static void push_shape(lua_State *L, const pg_view *view) {
    lua_createtable(L, view->rank, 0);
    for (int d = 0; d < view->rank; d++) {
        lua_pushinteger(L, view->shape[d]);
        lua_rawseti(L, -2, d + 1);
    }
}

static void push_device(lua_State *L, const pg_view *view) {
    const pg_place *place = pg_storage_place(view->storage);
    if (place)
        pg_lua_push_device(L, pg_place_device(place));
    else
        lua_pushnil(L);
}

// Other names give nil, as they do in a table, so that code can ask what an object has.
static int push_field(lua_State *L) {
    lua_pushvalue(L, 2);
    if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNIL) return 1;
    const array *handle = check_handle(L, 1);
    const char *name = lua_tostring(L, 2);
    if (strcmp(name, "shape") == 0)
        push_shape(L, open_view(L, handle));
    else if (strcmp(name, "dtype") == 0)
        lua_pushstring(L, pg_dtype_names[open_view(L, handle)->dtype]);
    else if (strcmp(name, "size") == 0)
        lua_pushinteger(L, pg_view_count(open_view(L, handle)));
    else if (strcmp(name, "device") == 0)
        push_device(L, open_view(L, handle));
    else if (strcmp(name, "seed") == 0 && handle->has_seed)
        lua_pushinteger(L, handle->seed);
    return 1;
}

// `ipairs` finds the end by reading one element past it, which anyone else does by mistake.
static bool called_by_ipairs(lua_State *L) {
    lua_Debug caller;
    return lua_getstack(L, 1, &caller) && lua_getinfo(L, "nS", &caller) &&
           strcmp(caller.what, "C") == 0 && strcmp(caller.namewhat, "for iterator") == 0;
}

static int array_index(lua_State *L) {
    if (lua_type(L, 2) == LUA_TSTRING) return push_field(L);
    const pg_view *view = pg_lua_check_array(L, 1);
    int64_t index = lua_tointeger(L, 2);
    if (view->rank == 1 && index >= 1 && index <= view->shape[0])
        return push_element(L, view, view->offset + (index - 1) * view->stride[0]);
    if (index > view->shape[0] && called_by_ipairs(L)) return 0;
    push_row(L); // or the error of a bad index
    return 1;
}

static int array_newindex(lua_State *L) {
    const pg_view *view = pg_lua_check_array(L, 1);
    if (lua_type(L, 2) == LUA_TSTRING)
        pg_lua_raise(L, "cannot set the field \"%s\" of an array", lua_tostring(L, 2));
    if (view->rank == 1) return store_element(L, view, check_element(L, view, 1));
    push_row(L);
    pg_lua_assign(L, lua_gettop(L), 3);
    return 0;
}

static int array_length(lua_State *L) {
    lua_pushinteger(L, pg_lua_check_array(L, 1)->shape[0]);
    return 1;
}

static int is_array(lua_State *L) {
    lua_pushboolean(L, to_array(L, 1) != NULL);
    return 1;
}

// Gives "closed", "at hand" when the host can read it with no wait or transfer, or "away".
static int state_of(lua_State *L) {
    const pg_view *view = &check_handle(L, 1)->view;
    lua_pushstring(L, !view->storage ? "closed" : pg_view_is_at_hand(view) ? "at hand" : "away");
    return 1;
}

static void push_metatable_and_methods(lua_State *L) {
    static const luaL_Reg metamethods[] = {
        {"__newindex", array_newindex},
        {"__len", array_length},
        {"__gc", array_close},
        {"__close", array_close},
        {NULL, NULL},
    };
    static const luaL_Reg methods[] = {
        {"get", array_get},     {"set", array_set}, {"totable", pg_lua_array_totable},
        {"close", array_close}, {NULL, NULL},
    };
    luaL_newmetatable(L, "perigee.Array");
    luaL_setfuncs(L, metamethods, 0);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &array_mark);

    luaL_getsubtable(L, -1, "methods");
    luaL_setfuncs(L, methods, 0);
    luaL_setfuncs(L, pg_lua_view_methods, 0);
    pg_lua_add_array_math(L);
    lua_pushvalue(L, -1);
    lua_pushcclosure(L, array_index, 1);
    lua_setfield(L, -3, "__index");
}

static int open_array(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"is_array", is_array}, {"state_of", state_of}, {NULL, NULL}};
    luaL_newlib(L, functions);
    push_metatable_and_methods(L);
    lua_setfield(L, -3, "methods");
    lua_setfield(L, -2, "metatable");
    return 1;
}

PG_LUA_BINDING(array, open_array);

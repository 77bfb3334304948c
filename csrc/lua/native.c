// perigee.native: checks a call's arguments against the declared parameters, and submits it.
#include <string.h>

#include "array/numbers.h"
#include "array/views.h"
#include "backend/devices.h"
#include "kernel/native.h"
#include "lua/array.h"
#include "lua/task.h"

#define NATIVE_TYPE "perigee.native.program"

// Where `launch` finds its arguments.
enum { PROGRAM = 1, DEVICE, GLOBAL_SIZE, LOCAL_SIZE, FIRST_ARGUMENT };

static int native_gc(lua_State *L) {
    pg_native **handle = luaL_checkudata(L, 1, NATIVE_TYPE);
    pg_native_release(*handle);
    *handle = NULL;
    return 0;
}

static pg_parameter read_parameter(lua_State *L, int list, int k) {
    static const char *const kinds[] = {"scalar", "in", "out", "inout", "local", NULL};
    lua_rawgeti(L, list, k);
    lua_getfield(L, -1, "kind");
    lua_getfield(L, -2, "dtype");
    lua_getfield(L, -3, "length");
    int kind = luaL_checkoption(L, -3, NULL, kinds);
    pg_parameter parameter = {
        .kind = kind == 0           ? PG_SCALAR
                : kind <= PG_UPDATE ? PG_ARRAY
                                    : PG_LOCAL,
        .dtype = (pg_dtype)luaL_checkoption(L, -2, NULL, pg_dtype_names),
        .mode = (pg_mode)(kind & PG_UPDATE),
        .length = (size_t)lua_tointeger(L, -1),
    };
    lua_pop(L, 4);
    return parameter;
}

// (name, C text or nil, OpenCL text or nil, parameters, uses OpenMP)
static int native_new(lua_State *L) {
    const char *strings[3];
    size_t size = sizeof(pg_native);
    for (int k = 0; k < 3; k++) {
        strings[k] = luaL_optstring(L, k + 1, NULL);
        size += strings[k] ? strlen(strings[k]) + 1 : 0;
    }
    int count = (int)luaL_len(L, 4);
    luaL_argcheck(L, count <= PG_MOST_PARAMETERS, 4, "too many parameters");
    pg_native **handle = lua_newuserdatauv(L, sizeof(pg_native *), 0);
    *handle = NULL;
    luaL_setmetatable(L, NATIVE_TYPE);
    pg_native *native = *handle = calloc(1, size);
    if (!native) pg_lua_raise(L, "not enough memory for a kernel");
    *native = (pg_native){.references = 1, .uses_openmp = lua_toboolean(L, 5), .count = count};
    char *next = native->strings;
    for (int k = 0; k < 3; k++) {
        if (!strings[k]) continue;
        *(k == 0 ? &native->name : &native->texts[k - 1]) = next;
        next = stpcpy(next, strings[k]) + 1;
    }
    for (int k = 0; k < count; k++) {
        native->parameters[k] = read_parameter(L, 4, k + 1);
        native->needs_f64 |= native->parameters[k].dtype == PG_F64;
    }
    return 1;
}

static int64_t read_scalar(lua_State *L, const pg_native *native, pg_dtype dtype, int index) {
    int position = index - FIRST_ARGUMENT + 1;
    if (lua_type(L, index) != LUA_TNUMBER)
        pg_lua_raise(L, "%s: argument %d must be a number, not %s", native->name, position,
                     luaL_typename(L, index));
    pg_number number = lua_isinteger(L, index) ? pg_integer(lua_tointeger(L, index))
                                               : pg_real(lua_tonumber(L, index));
    int64_t bytes = 0;
    if (pg_store_number(dtype, number, &bytes) != PG_OK)
        pg_lua_raise(L, "%s: argument %d: %s", native->name, position, pg_message());
    return bytes;
}

static const pg_view *read_array(lua_State *L, const pg_native *native, pg_dtype dtype, int index) {
    int position = index - FIRST_ARGUMENT + 1;
    const pg_view *view = pg_lua_test_array(L, index);
    if (!view || view->dtype != dtype)
        pg_lua_raise(L, "%s: argument %d must be an array of %s, not %s", native->name, position,
                     pg_dtype_names[dtype],
                     view ? pg_dtype_names[view->dtype] : luaL_typename(L, index));
    if (!pg_is_dense(view))
        pg_lua_raise(L, "%s: argument %d has gaps between its elements; pass a copy", native->name,
                     position);
    return view;
}

static int read_arguments(lua_State *L, pg_native_call *call, pg_access *accesses) {
    const pg_native *native = call->native;
    int count = 0, index = FIRST_ARGUMENT;
    for (int k = 0; k < native->count; k++) {
        const pg_parameter *parameter = &native->parameters[k];
        if (parameter->kind == PG_SCALAR) {
            call->values[k] = read_scalar(L, native, parameter->dtype, index++);
        } else if (parameter->kind == PG_ARRAY) {
            const pg_view *view = read_array(L, native, parameter->dtype, index++);
            accesses[count++] = (pg_access){*view, parameter->mode};
            call->values[k] = view->offset;
        }
    }
    return count;
}

static int read_sizes(lua_State *L, int index, size_t *sizes) {
    int count = lua_istable(L, index) ? (int)lua_rawlen(L, index) : 0;
    for (int d = 0; d < count && d < 3; d++) {
        lua_rawgeti(L, index, d + 1);
        sizes[d] = (size_t)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    return count;
}

static void settle_sizes(lua_State *L, pg_native_call *call, const pg_access *first_array) {
    const char *name = call->native->name;
    call->dimensions = read_sizes(L, GLOBAL_SIZE, call->global);
    if (call->dimensions == 0) {
        call->dimensions = 1;
        call->global[0] = first_array ? (size_t)pg_view_count(&first_array->view) : 1;
    }
    int local_dimensions = read_sizes(L, LOCAL_SIZE, call->local);
    if (local_dimensions > 0 && local_dimensions != call->dimensions)
        pg_lua_raise(L, "%s: local_size and global_size must have as many dimensions", name);
    for (int d = 0; d < local_dimensions; d++)
        if (call->local[d] == 0 || call->global[d] % call->local[d] != 0)
            pg_lua_raise(L, "%s: the global size %zu is not a multiple of the local size %zu", name,
                         call->global[d], call->local[d]);
}

static bool can_run(const pg_task *task, const pg_device *device) {
    return task->dialects >> device->dialect & 1 && (device->f64 || !task->needs_f64);
}

// A kernel that has one version finds a device for it, unless the script has named one.
static pg_place *choose_place(lua_State *L, const pg_task *task) {
    pg_runtime *runtime = pg_lua_runtime(L);
    const pg_device *device = pg_lua_optional_device(L, DEVICE);
    const pg_device *region = pg_runtime_enter(runtime, NULL);
    pg_runtime_enter(runtime, region);
    bool is_named = device || (region && !(pg_lua_wanted_dialects(L) & task->dialects));
    pg_place *place;
    if (!device) {
        pg_lua_check(L, pg_choose_place(runtime, task->accesses, task->access_count,
                                        task->needs_f64, &place));
        device = pg_place_device(place);
    }
    for (int k = 0; !is_named && !can_run(task, device) && k < pg_device_count(); k++)
        if (can_run(task, pg_device_at(k))) device = pg_device_at(k);
    if (!can_run(task, device))
        pg_lua_raise(L, "%s cannot run on %s: %s", task->label, device->id,
                     task->dialects >> device->dialect & 1 ? "the device has no f64"
                     : device->dialect == PG_DIALECT_C     ? "it has no c version"
                                                           : "it has no opencl version");
    pg_lua_check(L, pg_place_of(runtime, device, &place));
    return place;
}

static int native_launch(lua_State *L) {
    pg_native **handle = luaL_testudata(L, PROGRAM, NATIVE_TYPE);
    pg_native_call call = {.native = handle ? *handle : NULL};
    if (!call.native) pg_lua_raise(L, "the kernel is closed");
    pg_access accesses[PG_MOST_PARAMETERS];
    int count = read_arguments(L, &call, accesses);
    settle_sizes(L, &call, count > 0 ? accesses : NULL);
    pg_task task = pg_native_task(&call, accesses, count);
    task.place = choose_place(L, &task);
    return pg_lua_submit(L, &task, NULL);
}

static int open_native(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", native_new}, {"launch", native_launch}, {0}};
    luaL_newmetatable(L, NATIVE_TYPE);
    lua_pushcfunction(L, native_gc);
    lua_setfield(L, -2, "__gc");
    lua_pop(L, 1);
    luaL_newlib(L, functions);
    return 1;
}

PG_LUA_BINDING(native, open_native);

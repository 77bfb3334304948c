// What perigee.mpi builds its calls from. Each function takes the transport first.
#include "lua/ranks.h"

#include "array/views.h"
#include "lua/host.h"
#include "lua/task_parts.h"
#include "ranks/exchange.h"

const pg_transport *pg_lua_check_ranks(lua_State *L, int index) {
    const pg_transport *ranks =
        *(const pg_transport **)luaL_checkudata(L, index, PG_TRANSPORT_TYPE);
    if (!ranks->is_open) pg_lua_raise(L, "mpi.run has ended, and its world with it");
    return ranks;
}

static int check_rank(lua_State *L, int index) {
    const lua_Integer rank = luaL_checkinteger(L, index);
    luaL_argcheck(L, rank >= 0 && rank < pg_lua_check_ranks(L, 1)->size, index, "no such rank");
    return (int)rank;
}

static int ranks_join(lua_State *L) {
    const pg_transport *ranks = pg_lua_check_ranks(L, 1);
    pg_ranks_share_machine(ranks);
    lua_pushinteger(L, ranks->rank);
    lua_pushinteger(L, ranks->size);
    lua_pushinteger(L, ranks->node_rank);
    lua_pushinteger(L, ranks->node_size);
    return 4;
}

static int ranks_abort(lua_State *L) {
    pg_lua_check_ranks(L, 1)->abort(luaL_checkstring(L, 2));
    return 0;
}

// A rank that waits here has started all its exchanges, which another may need in order to come.
static int ranks_agree(lua_State *L) {
    const char *call = luaL_checkstring(L, 2), *failure = luaL_optstring(L, 3, NULL);
    pg_status status = pg_wait_for_host_tasks(pg_lua_runtime(L));
    if (failure) status = pg_fail(PG_INVALID, "%s", failure);
    if (pg_ranks_agree(pg_lua_check_ranks(L, 1), call, status) == PG_OK) return 0;
    lua_pushstring(L, pg_message());
    return 1;
}

static pg_parcel parcel_of(lua_State *L, int index, pg_mode mode) {
    const pg_view *view = pg_lua_check_array(L, index);
    const size_t bytes = (size_t)pg_view_count(view) * pg_dtype_size(view->dtype);
    luaL_argcheck(L, bytes == 0 || pg_is_dense(view), index, "it has gaps");
    return (pg_parcel){.content = pg_lua_on_host(L, view, mode), .bytes = bytes};
}

static pg_combination check_combination(lua_State *L, int index) {
    return luaL_checkoption(L, index, NULL, (const char *const[]){"sum", "min", "max", NULL});
}

// The least or greatest of values among which one is NaN depends on their order, and so on the
// rank. A sum does not, so it says where to put NaN afterwards.
#define REDUCE_REALS(type)                                                                         \
    do {                                                                                           \
        type *reals = values, *spoilt = lua_newuserdatauv(L, count * sizeof(type), 0);             \
        for (size_t k = 0; k < count; k++) spoilt[k] = isnan(reals[k]) ? reals[k] : 0;             \
        ranks->reduce(spoilt, count, dtype, PG_ADD);                                               \
        ranks->reduce(reals, count, dtype, combination);                                           \
        for (size_t k = 0; k < count; k++) reals[k] += spoilt[k];                                  \
    } while (0)

static void reduce(lua_State *L, void *values, size_t count, pg_dtype dtype) {
    const pg_transport *ranks = pg_lua_check_ranks(L, 1);
    const pg_combination combination = check_combination(L, 3);
    if (combination == PG_ADD || dtype < PG_F32)
        ranks->reduce(values, count, dtype, combination);
    else if (dtype == PG_F32)
        REDUCE_REALS(float);
    else
        REDUCE_REALS(double);
}

// The result is an integer if every rank's number is.
static int ranks_reduce_number(lua_State *L) {
    double real = luaL_checknumber(L, 2);
    int64_t integer = lua_tointeger(L, 2);
    if (pg_ranks_integer(pg_lua_check_ranks(L, 1), lua_isinteger(L, 2), PG_MIN)) {
        reduce(L, &integer, 1, PG_I64);
        lua_pushinteger(L, integer);
    } else {
        reduce(L, &real, 1, PG_F64);
        lua_pushnumber(L, real);
    }
    return 1;
}

static int ranks_reduce_array(lua_State *L) {
    void *values = parcel_of(L, 2, PG_UPDATE).content;
    const pg_view *view = pg_lua_check_array(L, 2);
    reduce(L, values, (size_t)pg_view_count(view), view->dtype);
    return 0;
}

// Moves a parcel from the rank at index 3 to the one at index 4, or to all if there is none.
static void carry(lua_State *L, pg_parcel parcel) {
    const pg_transport *ranks = pg_lua_check_ranks(L, 1);
    const int from = check_rank(L, 3);
    if (lua_isnil(L, 4)) {
        ranks->broadcast(parcel.content, parcel.bytes, from);
        return;
    }
    parcel.is_outgoing = from == ranks->rank;
    parcel.peer = parcel.is_outgoing ? check_rank(L, 4) : from;
    pg_ranks_finish(ranks, ranks->ship(PG_LANE_COLLECTIVE, &parcel, 1));
}

static bool is_sender(lua_State *L) { return check_rank(L, 3) == pg_lua_check_ranks(L, 1)->rank; }

static int ranks_carry_array(lua_State *L) {
    lua_settop(L, 4);
    carry(L, parcel_of(L, 2, is_sender(L) ? PG_READ : PG_WRITE));
    return 0;
}

static int ranks_carry_text(lua_State *L) {
    lua_settop(L, 4);
    size_t length = 0;
    void *text = is_sender(L) ? (void *)luaL_checklstring(L, 2, &length) : NULL;
    carry(L, (pg_parcel){.content = &length, .bytes = sizeof length});
    if (!text) text = lua_newuserdatauv(L, length, 0);
    carry(L, (pg_parcel){.content = text, .bytes = length});
    lua_pushlstring(L, text, length);
    return 1;
}

// (transport, send, to, receive, from)
static int ranks_exchange(lua_State *L) {
    lua_settop(L, 5);
    pg_runtime *runtime = pg_lua_runtime(L);
    const pg_spawning spawning = {.future = pg_lua_push_future(L, runtime)->future,
                                  .origin = pg_lua_origin(L)};
    pg_exchange exchange = {pg_lua_test_array(L, 2), pg_lua_test_array(L, 4), 0, 0};
    if (exchange.send) exchange.to = check_rank(L, 3);
    if (exchange.receive) exchange.from = check_rank(L, 5);
    pg_lua_check(L, pg_spawn_exchange(runtime, pg_lua_check_ranks(L, 1), &exchange, &spawning));
    lua_settop(L, 6);
    return 1;
}

static int open_ranks(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"join", ranks_join},
        {"abort", ranks_abort},
        {"agree", ranks_agree},
        {"reduce_number", ranks_reduce_number},
        {"reduce_array", ranks_reduce_array},
        {"carry_array", ranks_carry_array},
        {"carry_text", ranks_carry_text},
        {"exchange", ranks_exchange},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}

PG_LUA_BINDING(ranks, open_ranks);

// The operators, mathematical functions and reductions of arrays.
#include "array/reduce.h"
#include "lua/array_parts.h"

typedef struct {
    const char *label, *metamethod; // it is a method, named by its label, if it has no metamethod
    map_operation operation;
    int count;
} function;

static const function functions[] = {
    {"add", "__add", MAP_ADD, 2},
    {"subtract", "__sub", MAP_SUBTRACT, 2},
    {"multiply", "__mul", MAP_MULTIPLY, 2},
    {"divide", "__div", MAP_DIVIDE, 2},
    {"floor_divide", "__idiv", MAP_FLOOR_DIVIDE, 2},
    {"modulo", "__mod", MAP_MODULO, 2},
    {"power", "__pow", MAP_POWER, 2},
    {"negate", "__unm", MAP_NEGATE, 1},
    {"minimum", NULL, MAP_MINIMUM, 2},
    {"maximum", NULL, MAP_MAXIMUM, 2},
    {"atan2", NULL, MAP_ATAN2, 2},
    {"abs", NULL, MAP_ABS, 1},
    {"floor", NULL, MAP_FLOOR, 1},
    {"ceil", NULL, MAP_CEIL, 1},
    {"sqrt", NULL, MAP_SQRT, 1},
    {"exp", NULL, MAP_EXP, 1},
    {"log", NULL, MAP_LOG, 1},
    {"log2", NULL, MAP_LOG2, 1},
    {"log10", NULL, MAP_LOG10, 1},
    {"sin", NULL, MAP_SIN, 1},
    {"cos", NULL, MAP_COS, 1},
    {"tan", NULL, MAP_TAN, 1},
    {"asin", NULL, MAP_ASIN, 1},
    {"acos", NULL, MAP_ACOS, 1},
    {"atan", NULL, MAP_ATAN, 1},
    {"tanh", NULL, MAP_TANH, 1},
};

pg_input pg_lua_check_input(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER) return (pg_input){.number = pg_lua_to_number(L, index)};
    const pg_view *view = pg_lua_test_array(L, index);
    if (!view) pg_lua_raise(L, "expected an array or a number, not %s", luaL_typename(L, index));
    return (pg_input){.view = view};
}

static pg_status evaluate(lua_State *L, const function *called, pg_view *result) {
    pg_formula formula = {called->operation, called->label, called->count, {{0}}};
    for (int k = 0; k < called->count; k++) formula.inputs[k] = pg_lua_check_input(L, k + 1);
    return pg_array_evaluate(pg_lua_site(L), &formula, result);
}

static int call_function(lua_State *L) {
    const function *called = lua_touserdata(L, lua_upvalueindex(1));
    if (!called->metamethod && lua_gettop(L) != called->count)
        pg_lua_raise(L, "call it as a:%s(%s)", called->label, called->count == 2 ? "b" : "");
    pg_view *result = pg_lua_push_closed_array(L);
    PG_LUA_ALLOCATING(L, evaluate(L, called, result));
    return 1;
}

static const pg_reduction reductions[] = {
    {.label = "sum", .operation = REDUCE_SUM},
    {.label = "min", .operation = REDUCE_MIN},
    {.label = "max", .operation = REDUCE_MAX},
    {.label = "dot", .operation = REDUCE_DOT},
    {.label = "mean", .operation = REDUCE_SUM, .as_real = true},
    {.label = "norm", .operation = REDUCE_DOT, .as_real = true},
};

// Fills in the operands from the stack.
static const pg_reduction *of_arguments(lua_State *L, pg_reduction *reduction) {
    reduction->x = pg_lua_check_array(L, 1);
    if (reduction->operation == REDUCE_DOT) reduction->y = pg_lua_check_array(L, 2);
    return reduction;
}

static int reduce_along(lua_State *L, pg_reduction *reduction) {
    const pg_view *view = pg_lua_check_array(L, 1);
    int64_t dimension = pg_lua_check_whole(L, 2, "the dimension to reduce");
    if (dimension < 1 || dimension > view->rank)
        pg_lua_raise(L, "%s: shape %s has no dimension %lld", reduction->label, PG_SHAPE_OF(view),
                     (long long)dimension);
    if (view->rank == 1) return 0;
    pg_view *result = pg_lua_push_closed_array(L);
    PG_LUA_ALLOCATING(L, pg_array_reduce_along(pg_lua_site(L), of_arguments(L, reduction),
                                               (int)dimension - 1, result));
    return 1;
}

static int call_reduction(lua_State *L) {
    pg_reduction reduction = *(const pg_reduction *)lua_touserdata(L, lua_upvalueindex(1));
    if (reduction.operation != REDUCE_DOT && !lua_isnoneornil(L, 2) && reduce_along(L, &reduction))
        return 1;
    pg_number result = {0};
    PG_LUA_ALLOCATING(L, pg_array_reduce(pg_lua_site(L), of_arguments(L, &reduction), &result));
    pg_lua_push_number(L, result);
    return 1;
}

static void push_closure(lua_State *L, lua_CFunction call, const void *description) {
    lua_pushlightuserdata(L, (void *)description);
    lua_pushcclosure(L, call, 1);
}

// The real sums are the raw material of `mean` and `norm`, which Lua finishes.
void pg_lua_add_array_math(lua_State *L) {
    for (const function *each = functions; each < functions + PG_COUNT_OF(functions); each++) {
        push_closure(L, call_function, each);
        lua_setfield(L, each->metamethod ? -3 : -2,
                     each->metamethod ? each->metamethod : each->label);
    }
    luaL_getsubtable(L, -2, "real_sums");
    for (size_t k = 0; k < PG_COUNT_OF(reductions); k++) {
        push_closure(L, call_reduction, &reductions[k]);
        lua_setfield(L, reductions[k].as_real ? -2 : -3, reductions[k].label);
    }
    lua_pop(L, 1);
}

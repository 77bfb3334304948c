// Lets Ctrl-C and a host's cancellation end long work, without a signal handler of our own.
#include "lua/state.h"

// What the standalone interpreter sets on its main thread when it gets SIGINT.
enum { INTERRUPT_MASK = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT };

static int do_nothing(lua_State *L) {
    (void)L;
    return 0;
}

static void run_hook(lua_State *L) {
    lua_pushcfunction(L, do_nothing);
    lua_call(L, 0, 0);
}

// Hooks belong to one thread, so a coroutine takes over the main thread's. The interpreter's hook
// then raises its error once, here. One that returns was a debugger's, and is given back.
static void run_main_threads_hook(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_State *main_thread = lua_tothread(L, -1);
    lua_pop(L, 1);
    if (main_thread == L) return;
    if (lua_gethookmask(main_thread) != INTERRUPT_MASK || lua_gethookcount(main_thread) != 1)
        return;
    lua_Hook hook = lua_gethook(main_thread);
    lua_sethook(main_thread, NULL, 0, 0);
    lua_sethook(L, hook, INTERRUPT_MASK, 1);
    run_hook(L);
    lua_sethook(L, NULL, 0, 0);
    lua_sethook(main_thread, hook, INTERRUPT_MASK, 1);
}

void pg_lua_poll(lua_State *L) {
    atomic_bool *cancelled = &pg_lua_state_of(L)->cancelled;
    if (*cancelled && atomic_exchange(cancelled, false))
        pg_lua_raise(L, "cancelled by the host application");
    if (lua_gethook(L)) {
        run_hook(L);
    } else {
        run_main_threads_hook(L);
    }
}

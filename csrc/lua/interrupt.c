// Lets Ctrl-C and a host's cancellation end long work, without a signal handler of our own.
#include "kernel/call.h"
#include "lua/state.h"

// What the standalone interpreter sets on its main thread when it gets SIGINT.
enum { INTERRUPT_MASK = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT };

// It only reads two words, so any thread may ask.
static bool has_interrupt_hook(lua_State *L) {
    return lua_gethookmask(L) == INTERRUPT_MASK && lua_gethookcount(L) == 1;
}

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
    if (main_thread == L || !has_interrupt_hook(main_thread)) return;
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

// A call on a worker heeds only a wait that was ended. If it heeded the hook, the wait could fail
// with the hook still set, and the user would get two errors.
static bool rings(const pg_alarm *alarm, pthread_t runner) {
    pg_lua_state *state = alarm->context;
    if (state->interruptions != alarm->known_interruptions) return true;
    if (!pthread_equal(runner, alarm->submitter)) return false;
    return state->cancelled ||
           (has_interrupt_hook(state->main_thread) &&
            (void (*)(void))lua_gethook(state->main_thread) != alarm->known_hook);
}

// A hook that survives a poll is a debugger's.
void pg_lua_set_alarm(lua_State *L, pg_alarm *alarm) {
    pg_lua_state *state = pg_lua_state_of(L);
    lua_Hook hook = lua_gethook(state->main_thread);
    if (hook) pg_lua_poll(L);
    *alarm = (pg_alarm){rings, state, (void (*)(void))hook, state->interruptions, pthread_self()};
}

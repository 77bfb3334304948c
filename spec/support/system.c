// The system calls that specs need and Lua lacks.
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// setenv(name, value): a nil value removes the variable.
static int system_setenv(lua_State *L) {
    const char *name = luaL_checkstring(L, 1), *value = luaL_optstring(L, 2, NULL);
    return luaL_fileresult(L, (value ? setenv(name, value, 1) : unsetenv(name)) == 0, name);
}

// forked(f): calls f in a forked child, and returns true if it ended without an error in 20 s.
static int system_forked(lua_State *L) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        int failed = lua_pcall(L, 0, 0, 0) != LUA_OK;
        if (failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
        fflush(NULL);
        _exit(failed);
    }
    int status;
    lua_pushboolean(L, child > 0 && waitpid(child, &status, 0) == child && status == 0);
    return 1;
}

// signal_handlers(): the address of each signal's handler.
static int system_signal_handlers(lua_State *L) {
    lua_newtable(L);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        lua_pushinteger(L, (lua_Integer)action.sa_handler);
        lua_rawseti(L, -2, number);
    }
    return 1;
}

// interrupt_after(seconds): sends this process a Ctrl-C, and returns at once.
static int system_interrupt_after(lua_State *L) {
    useconds_t delay = (useconds_t)(1e6 * luaL_checknumber(L, 1));
    pid_t parent = getpid();
    if (fork() == 0) {
        usleep(delay);
        if (getppid() == parent) kill(parent, SIGINT);
        _exit(0);
    }
    return 0;
}

// peak_memory(): the most bytes that have been resident.
static int system_peak_memory(lua_State *L) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    lua_pushinteger(L, (lua_Integer)usage.ru_maxrss * 1024);
    return 1;
}

int luaopen_spec_support_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"setenv", system_setenv},
        {"forked", system_forked},
        {"signal_handlers", system_signal_handlers},
        {"interrupt_after", system_interrupt_after},
        {"peak_memory", system_peak_memory},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}

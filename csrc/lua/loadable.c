// The entry point of core.so. The static library has embed.c in its place.
#include <stdlib.h>

#include "lua/state.h"

// By default libgomp's idle threads spin for milliseconds, so two processes that share cores take
// a time slice for each launch. The only control is a variable that libgomp reads as it loads. The
// library is linked with -z initfirst, which runs this constructor before libgomp's.
static atomic_bool variable_is_ours;

__attribute__((constructor)) static void shorten_spinning(void) {
    if (getenv("GOMP_SPINCOUNT") || getenv("OMP_WAIT_POLICY")) return;
    variable_is_ours = setenv("GOMP_SPINCOUNT", "1000", 0) == 0;
}

__attribute__((visibility("default"))) int luaopen_perigee_core(lua_State *L) {
    if (atomic_exchange(&variable_is_ours, false)) unsetenv("GOMP_SPINCOUNT");
    return pg_lua_open_core(L);
}

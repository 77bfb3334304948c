// By default libgomp's idle threads spin for milliseconds, so two processes that share cores take
// a time slice for each launch. The only control is a variable that libgomp reads as it loads. The
// library is linked with -z initfirst, which runs this constructor before libgomp's.
#include "backend/cpu/spin.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

static atomic_bool variable_is_ours;

__attribute__((constructor)) static void shorten_spinning(void) {
    if (getenv("GOMP_SPINCOUNT") || getenv("OMP_WAIT_POLICY")) return;
    variable_is_ours = setenv("GOMP_SPINCOUNT", "1000", 0) == 0;
}

void pg_restore_environment(void) {
    if (atomic_exchange(&variable_is_ours, false)) unsetenv("GOMP_SPINCOUNT");
}

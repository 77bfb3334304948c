// A host that starts and ends MPI itself, and runs a script in between.
#include <lauxlib.h>
#include <lualib.h>
#include <mpi.h>

int main(int count, char **words) {
    int ranks = 1;
    MPI_Init(&count, &words);
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    const int failed = luaL_dostring(L, words[1]);
    if (failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("the host still has %d ranks\n", ranks);
    MPI_Finalize();
    return failed;
}

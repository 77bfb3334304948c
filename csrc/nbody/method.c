#include "nbody/method.h"

#include "nbody/hybrid.h"

static pg_method_maker *choose(const pg_law *law) {
    return law->cutoff > 0 ? pg_cluster_pairs_create : pg_all_pairs_create;
}

pg_status pg_method_create(pg_system *system, const pg_law *law, pg_precision arithmetic,
                           pg_method **method) {
    *method = NULL;
    pg_method_maker *make = system->team ? pg_hybrid_create : choose(law);
    pg_status status = make(system, law, arithmetic, method);
    if (status != PG_OK) pg_method_destroy(system, method);
    return status;
}

void pg_method_destroy(pg_system *system, pg_method **method) {
    if (!*method) return;
    (*method)->release(*method, system);
    pg_room_free(system, &(*method)->law.table);
    free(*method);
    *method = NULL;
}

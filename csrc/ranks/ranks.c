#include "ranks/ranks.h"

#include <stdio.h>
#include <stdlib.h>

#include "backend/cpu/machine.h"
#include "backend/cpu/threads.h"
#include "backend/devices.h"
#include "base/hash.h"

void pg_ranks_share_machine(const pg_transport *ranks) {
    pg_take_turn_at_devices(ranks->node_rank);
    if (getenv("OMP_NUM_THREADS") || ranks->node_size == 1) return;
    const int allowed = pg_processor_quota("") / ranks->node_size;
    const int threads = allowed < ranks->cores ? allowed : ranks->cores;
    pg_lower_thread_limit(threads > 1 ? threads : 1);
}

pg_status pg_ranks_agree(const pg_transport *ranks, const char *call, pg_status status) {
    if (!ranks) return status;
    if (!ranks->is_open) return pg_fail(PG_INVALID, "%s: mpi.run has ended", call);
    enum { CALL, NEGATED_CALL, FAILED, SUCCEEDED, VOTES };
    const int64_t name = (int64_t)(pg_hash_text(0, call) >> 1);
    int64_t most[VOTES] = {name, -name, status == PG_OK ? 0 : ranks->size - ranks->rank,
                           status == PG_OK};
    ranks->reduce(most, VOTES, PG_I64, PG_MAX);
    if (most[CALL] != -most[NEGATED_CALL])
        return pg_fail(PG_INVALID,
                       "rank %d came to \"%s\" and another rank to something else; every rank must "
                       "make the same collective calls, in the same order",
                       ranks->rank, call);
    if (!most[FAILED]) return PG_OK;
    const int first = ranks->size - (int)most[FAILED];
    struct {
        pg_status status;
        char message[PG_MESSAGE_SIZE];
    } failure = {.status = status};
    snprintf(failure.message, sizeof failure.message, "%s", pg_message());
    ranks->broadcast(&failure, sizeof failure, first);
    if (!most[SUCCEEDED]) return pg_fail(failure.status, "%s", failure.message);
    return pg_fail(failure.status, "%s (on rank %d)", failure.message, first);
}

void pg_ranks_finish(const pg_transport *ranks, pg_shipment *shipment) {
    if (!ranks->finish(shipment)) ranks->abort("the ranks disagree about the size of a message");
}

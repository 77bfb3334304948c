#include "nbody/sharing/migration.h"

#include <string.h>

// It is freed every time, since the first migration may move all the bodies.
typedef struct {
    pg_hold list, records;
    int64_t leaving, arriving;
    int64_t *to_each, *from_each;
    int *destinations;
    char *outgoing; // the records in the order of their destinations
    pg_parcel *parcels;
} migration;

static pg_status address(migration *self, pg_system *system, const pg_partition *partition) {
    const size_t bytes = pg_record_bytes(system, PG_WHOLE_BODY);
    const int ranks = system->ranks->size;
    PG_TRY(PG_NEW(self->to_each, 2 * (size_t)ranks));
    PG_TRY(PG_NEW(self->destinations, self->leaving));
    PG_TRY(PG_NEW(self->outgoing, self->leaving * bytes));
    const char *records = self->records.host;
    for (int64_t k = 0; k < self->leaving; k++) {
        double position[3];
        pg_record_position(system, records + k * bytes, position);
        self->to_each[self->destinations[k] = pg_partition_owner(partition, position)]++;
    }
    int64_t *next = self->from_each = self->to_each + ranks;
    for (int rank = 1; rank < ranks; rank++) next[rank] = next[rank - 1] + self->to_each[rank - 1];
    for (int64_t k = 0; k < self->leaving; k++)
        memcpy(self->outgoing + next[self->destinations[k]]++ * bytes, records + k * bytes, bytes);
    return PG_OK;
}

// The last bodies that stay move into the slots of those that left.
static pg_status close_gaps(migration *self, pg_system *system) {
    const int64_t staying = system->count - self->leaving;
    i32 *list = self->list.host;
    int64_t gaps = 0, moved = 0;
    while (gaps < self->leaving && list[gaps] < staying) gaps++;
    pg_hold tail = {0};
    pg_status status = pg_hold_reserve(system, &tail, (size_t)gaps * sizeof(i32));
    for (int64_t slot = staying, gone = gaps; status == PG_OK && moved < gaps; slot++)
        if (gone < self->leaving && list[gone] == slot)
            gone++;
        else
            ((i32 *)tail.host)[moved++] = (i32)slot;
    pg_buffer *records = self->records.room.buffer;
    const pg_listing from = {tail.room.buffer, 0, gaps}, to = {self->list.room.buffer, 0, gaps};
    if (status == PG_OK) status = pg_hold_store(system, &tail, 0, (size_t)gaps * sizeof(i32));
    if (status == PG_OK) status = pg_pack_records(system, PG_WHOLE_BODY, from, records);
    if (status == PG_OK) status = pg_unpack_records(system, PG_WHOLE_BODY, to, records);
    pg_hold_free(system, &tail);
    return status == PG_OK ? pg_system_resize(system, staying) : status;
}

static pg_status trade(migration *self, pg_system *system) {
    const size_t bytes = pg_record_bytes(system, PG_WHOLE_BODY);
    const int ranks = system->ranks->size;
    system->ranks->tell_each(self->to_each, self->from_each);
    for (int rank = 0; rank < ranks; rank++) self->arriving += self->from_each[rank];
    PG_TRY(pg_hold_reserve(system, &self->records, (size_t)self->arriving * bytes));
    PG_TRY(PG_NEW(self->parcels, 2 * (size_t)ranks));
    pg_parcel in = {.content = self->records.host};
    pg_parcel out = {.is_outgoing = true, .content = self->outgoing};
    for (int rank = 0; rank < ranks; rank++) {
        in.peer = out.peer = rank;
        in.content = (char *)in.content + in.bytes, out.content = (char *)out.content + out.bytes;
        in.bytes = self->from_each[rank] * bytes, out.bytes = self->to_each[rank] * bytes;
        self->parcels[rank] = in, self->parcels[ranks + rank] = out;
    }
    pg_await_shipment(system, pg_ship(system, self->parcels, 2 * (size_t)ranks));
    return PG_OK;
}

static pg_status settle_arrivals(migration *self, pg_system *system) {
    const int64_t staying = system->count;
    PG_TRY(pg_system_resize(system, staying + self->arriving));
    PG_TRY(pg_system_number(system, PG_ROW));
    const pg_listing slots = {pg_field_buffer(system, PG_ROW), staying, self->arriving};
    return pg_put_records(system, PG_WHOLE_BODY, slots, &self->records);
}

static pg_status migrate(migration *self, pg_system *system, pg_partition *partition) {
    PG_TRY(pg_partition_find(partition, system, false, &self->list, &self->leaving));
    const pg_listing leavers = {self->list.room.buffer, 0, self->leaving};
    PG_TRY(pg_take_records(system, PG_WHOLE_BODY, leavers, &self->records));
    PG_TRY(address(self, system, partition));
    PG_TRY(close_gaps(self, system));
    PG_TRY(trade(self, system));
    system->migrations++;
    return settle_arrivals(self, system);
}

pg_status pg_migrate(pg_system *system, pg_partition *partition) {
    migration self = {0};
    const pg_status status = migrate(&self, system, partition);
    pg_hold_free(system, &self.list);
    pg_hold_free(system, &self.records);
    free(self.to_each);
    free(self.destinations);
    free(self.outgoing);
    free(self.parcels);
    return status;
}

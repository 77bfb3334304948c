// Work that the submitting thread does itself: plain calls, and the host's reads and writes.
#include "runtime/coherence.h"
#include "runtime/lease.h"
#include "runtime/replica.h"

enum { FEW_ACCESSES = 8, MOST_ACCESSES = 256, BLOCK_BYTES = 64 << 10 };

static pg_status refresh(pg_storage *storage, bool writes) {
    if (!storage->producer.refresh || storage->refreshing) return PG_OK;
    storage->refreshing = true;
    pg_status status = storage->producer.refresh(storage->producer.owner, storage, writes);
    storage->refreshing = false;
    return status;
}

static pg_status announce(const pg_task *task) {
    for (int k = 0; k < task->access_count; k++)
        PG_TRY(refresh(task->accesses[k].view.storage, task->accesses[k].mode & PG_WRITE));
    for (int k = 0; k < task->access_count; k++)
        if (task->accesses[k].mode & PG_WRITE) task->accesses[k].view.storage->version++;
    return PG_OK;
}

static bool is_at_hand(const pg_access *access) {
    const pg_storage *storage = access->view.storage;
    pg_span known = access->mode & PG_WRITE ? storage->writable : storage->readable;
    if (known.end == 0) return false;
    return known.end - known.first == storage->count ||
           pg_span_covers(known, pg_view_span(&access->view));
}

// Notes what the host can now use without asking. Needs the lock.
static void note_host_state(pg_storage *storage) {
    const pg_replica *host = &storage->host;
    storage->readable = storage->writable = (pg_span){0, 0};
    if (!host->buffer || (host->next && pg_region_volume(&host->valid) < storage->count)) return;
    storage->readable = host->span;
    for (const pg_replica *other = host->next; other; other = other->next)
        if (other->valid.count > 0) return;
    storage->writable = host->span;
}

// New arrays come this way, so it avoids boxes.
static bool settle_on_host(const pg_access *access) {
    pg_storage *storage = access->view.storage;
    pg_lock(storage->runtime);
    if (!storage->host.next && pg_replica_on_host(storage) == PG_OK) note_host_state(storage);
    pg_unlock(storage->runtime);
    return is_at_hand(access);
}

static bool needs_lease(const pg_task *task) {
    if (pg_memory_of(task->place)) return true;
    for (int k = 0; k < task->access_count; k++)
        if (!is_at_hand(&task->accesses[k]) && !settle_on_host(&task->accesses[k])) return true;
    return false;
}

static pg_status run_at_hand(pg_runtime *runtime, const pg_task *task, pg_buffer **buffers) {
    for (int k = 0; k < task->access_count; k++)
        buffers[k] = task->accesses[k].view.storage->host.buffer;
    pg_status status = task->body ? task->body(task->place, buffers, task->arguments) : PG_OK;
    runtime->refused = false;
    return status;
}

static pg_status run_lease(pg_lease *lease, const pg_task *task) {
    PG_TRY(pg_lease_describe(lease, task->accesses));
    PG_TRY(pg_lease_begin(lease));
    pg_unlock(lease->runtime);
    pg_status status = pg_lease_work(lease, task);
    pg_lock(lease->runtime);
    lease->runtime->refused = false;
    return pg_lease_end(lease, status);
}

static pg_status run_leased(pg_runtime *runtime, const pg_task *task, pg_buffer **buffers) {
    pg_use few[FEW_ACCESSES];
    bool in_parts = task->hooks && task->hooks->rebase;
    pg_lease lease = {runtime, task->place, in_parts, task->access_count, few, buffers};
    if (lease.count > FEW_ACCESSES) PG_TRY(PG_NEW(lease.uses, lease.count));
    pg_lock(runtime);
    pg_status status = run_lease(&lease, task);
    for (int k = 0; k < lease.count; k++) note_host_state(lease.uses[k].storage);
    pg_unlock(runtime);
    pg_lease_clear(&lease);
    if (lease.uses != few) free(lease.uses);
    return status;
}

static pg_view flat_view(pg_storage *storage, pg_span span) {
    return (pg_view){storage, .rank = 1, .offset = span.first, .shape = {span.end - span.first},
                     .stride = {1}};
}

// Scattered writes make ever more boxes. Past a limit, the writer takes the whole storage. If it
// cannot, the boxes stay, which is only slower.
static void gather_fragments(pg_runtime *runtime, const pg_task *task) {
    for (int k = 0; k < task->access_count; k++) {
        pg_storage *storage = task->accesses[k].view.storage;
        pg_lock(runtime);
        bool fragmented = pg_is_fragmented(storage);
        pg_unlock(runtime);
        if (!fragmented) continue;
        pg_access whole = {flat_view(storage, storage->host.span),
                           task->accesses[k].mode | PG_READ};
        pg_buffer *buffer;
        run_leased(runtime, &(pg_task){.place = task->place, .accesses = &whole, .access_count = 1},
                   &buffer);
    }
}

static pg_status run_counted(pg_runtime *runtime, const pg_task *task) {
    pg_buffer *buffers[MOST_ACCESSES];
    bool leased = needs_lease(task);
    if (!leased && !task->body) return PG_OK;
    pg_activity activity;
    pg_activity_begin(&activity, runtime, task->label);
    if (leased) gather_fragments(runtime, task);
    pg_status status = (leased ? run_leased : run_at_hand)(runtime, task, buffers);
    pg_activity_end(&activity);
    activity.tally.calls = 1;
    if (task->body || activity.tally.transfers > 0)
        pg_ledger_add(runtime, task->label, &activity.tally);
    return status;
}

pg_status pg_run(pg_runtime *runtime, const pg_task *task) {
    runtime->refused = true;
    if (task->access_count > MOST_ACCESSES)
        return pg_fail(PG_INVALID, "a task may touch at most %d regions", MOST_ACCESSES);
    PG_TRY(announce(task));
    runtime->refused = true;
    pg_status status = run_counted(runtime, task);
    for (int k = 0; task->place && !(status != PG_OK && runtime->refused) && k < task->access_count;
         k++)
        task->accesses[k].view.storage->place = task->place;
    return status;
}

bool pg_run_was_refused(const pg_runtime *runtime) { return runtime->refused; }

// A read brings its neighbours along, since a loop will want them next.
static pg_status reach_element(pg_storage *storage, int64_t offset, bool writes) {
    pg_span span = {offset, offset + 1};
    if (!writes) {
        int64_t block = BLOCK_BYTES / (int64_t)storage->element_size;
        span.first -= offset % block;
        span.end = span.first + block < storage->count ? span.first + block : storage->count;
    }
    pg_access access = {flat_view(storage, span), writes ? PG_WRITE : PG_READ};
    pg_span readable = storage->readable;
    PG_TRY(run_counted(storage->runtime,
                       &(pg_task){.label = "host", .accesses = &access, .access_count = 1}));
    if (storage->readable.end == 0) storage->readable = writes ? readable : span;
    return PG_OK;
}

pg_status pg_storage_element(pg_storage *storage, int64_t offset, bool writes, void **address) {
    PG_TRY(refresh(storage, writes));
    pg_span known = writes ? storage->writable : storage->readable;
    if (offset < known.first || offset >= known.end) PG_TRY(reach_element(storage, offset, writes));
    storage->version += writes;
    *address = (char *)storage->host.buffer + (size_t)offset * storage->element_size;
    return PG_OK;
}

bool pg_view_is_at_hand(const pg_view *view) {
    pg_storage *storage = view->storage;
    if (storage->producer.refresh) return false;
    pg_region region = {0};
    bool exact;
    pg_lock(storage->runtime);
    bool at_hand = pg_footprint(&storage->frame, view, &region, &exact) == PG_OK &&
                   pg_is_valid(&storage->host, &region);
    pg_unlock(storage->runtime);
    pg_region_clear(&region);
    return at_hand;
}

// The place of the largest access that has one.
static pg_place *place_of_data(const pg_access *accesses, int access_count, bool needs_f64) {
    pg_place *best = NULL;
    int64_t most = -1;
    for (int k = 0; k < access_count; k++) {
        pg_place *place = accesses[k].view.storage->place;
        if (!place || (needs_f64 && !place->device->f64)) continue;
        int64_t bytes =
            pg_view_count(&accesses[k].view) * (int64_t)accesses[k].view.storage->element_size;
        if (bytes > most) best = place, most = bytes;
    }
    return best;
}

pg_status pg_choose_place(pg_runtime *runtime, const pg_access *accesses, int access_count,
                          bool needs_f64, pg_place **place) {
    *place = runtime->region ? NULL : place_of_data(accesses, access_count, needs_f64);
    if (*place) return PG_OK;
    const pg_device *device;
    PG_TRY(pg_runtime_device(runtime, needs_f64, &device));
    return pg_place_of(runtime, device, place);
}

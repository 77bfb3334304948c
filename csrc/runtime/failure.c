#include "runtime/failure.h"

#include <string.h>

// A loop may spawn millions of tasks that all fail, so only so many errors are kept apart.
enum { MOST_KEPT = 64 };

typedef struct pg_spoilt {
    pg_region region;
    pg_failure *failure;
    struct pg_spoilt *next;
} pg_spoilt;

// A failure with no memory to record it would pass for a success, so memory is held back for one.
pg_status pg_reserve_failure(pg_runtime *runtime) {
    static const char message[] = "a task failed, and there was no memory to record why";
    if (runtime->last_resort) return PG_OK;
    pg_failure *failure = calloc(1, sizeof *failure + sizeof message);
    if (!failure) return pg_no_memory(sizeof *failure, 1);
    failure->references = 1;
    failure->status = PG_NO_MEMORY;
    failure->reported = true;
    memcpy(failure->message, message, sizeof message);
    runtime->last_resort = failure;
    return PG_OK;
}

pg_failure *pg_failure_retain(pg_failure *failure) {
    failure->references++;
    return failure;
}

void pg_failure_release(pg_failure *failure) {
    if (failure && --failure->references == 0) free(failure);
}

// Keeps the list in the order of submission, and drops from it what has been reported.
static void list_unseen(pg_runtime *runtime, pg_failure *failure) {
    int count = 0;
    for (pg_failure **link = &runtime->unseen; *link;) {
        pg_failure *listed = *link;
        if (listed->reported || listed == failure || ++count == MOST_KEPT) {
            *link = listed->next;
            pg_failure_release(listed);
        } else {
            link = &listed->next;
        }
    }
    pg_failure **link = &runtime->unseen;
    while (*link && (*link)->job < failure->job) link = &(*link)->next;
    failure->next = *link;
    failure->reported = false;
    *link = pg_failure_retain(failure);
}

void pg_fail_job(pg_job *job, pg_status status) {
    pg_runtime *runtime = job->lease.runtime;
    if (job->origin.line > 0)
        pg_set_message("task \"%s\", submitted at %s:%d, failed: %s", job->activity.label,
                       job->origin.file, job->origin.line, pg_message());
    else
        pg_set_message("task \"%s\" failed: %s", job->activity.label, pg_message());
    size_t size = strlen(pg_message()) + 1;
    pg_failure *failure = calloc(1, sizeof *failure + size);
    if (failure) {
        failure->status = status;
        memcpy(failure->message, pg_message(), size);
    } else {
        failure = runtime->last_resort;
    }
    failure->job = job->id;
    job->failure = pg_failure_retain(failure);
    list_unseen(runtime, failure);
}

pg_failure *pg_failure_under(const pg_use *use) {
    if (!(use->mode & PG_READ)) return NULL;
    for (const pg_spoilt *spoilt = use->storage->spoilt; spoilt; spoilt = spoilt->next)
        if (pg_region_overlaps(&spoilt->region, &use->region)) return spoilt->failure;
    return use->storage->all_spoilt;
}

bool pg_inherit_failure(pg_job *job) {
    for (int k = 0; k < job->use_count; k++) {
        pg_failure *failure = pg_failure_under(&job->lease.uses[k]);
        if (!failure) continue;
        job->failure = pg_failure_retain(failure);
        return true;
    }
    return false;
}

static pg_status spoil(const pg_use *use, pg_failure *failure) {
    pg_spoilt **link = &use->storage->spoilt;
    for (int count = 1; *link && (*link)->failure != failure && count < MOST_KEPT; count++)
        link = &(*link)->next;
    if (!*link) {
        PG_TRY(PG_NEW(*link, 1));
        (*link)->failure = pg_failure_retain(failure);
    }
    return pg_region_add(&(*link)->region, &use->region);
}

void pg_spoil_outputs(const pg_job *job) {
    for (int k = 0; k < job->use_count; k++) {
        const pg_use *use = &job->lease.uses[k];
        if (!(use->mode & PG_WRITE) || use->region.count == 0) continue;
        if (spoil(use, job->failure) != PG_OK && !use->storage->all_spoilt)
            use->storage->all_spoilt = pg_failure_retain(job->failure);
    }
}

pg_status pg_report_failure(pg_failure *failure) {
    failure->reported = true;
    // Collecting garbage and asking again would not help, so it is not PG_NO_MEMORY any more.
    return pg_fail(failure->status == PG_NO_MEMORY ? PG_DEVICE_FAILED : failure->status, "%s",
                   failure->message);
}

pg_status pg_check_readable(const pg_use *use) {
    pg_failure *failure = pg_failure_under(use);
    if (!failure) return PG_OK;
    pg_status status = pg_report_failure(failure);
    return pg_fail(status, "these elements cannot be read until they are overwritten, because %s",
                   pg_message());
}

static void remove_spoilt(pg_spoilt **link) {
    pg_spoilt *spoilt = *link;
    *link = spoilt->next;
    pg_failure_release(spoilt->failure);
    pg_region_clear(&spoilt->region);
    free(spoilt);
}

void pg_mend(const pg_use *use) {
    if (use->mode != PG_WRITE || !use->is_exact) return;
    if (use->is_dense && pg_span_covers(use->span, use->storage->host.span))
        pg_forget_spoilt(use->storage);
    for (pg_spoilt **link = &use->storage->spoilt; *link;) {
        pg_region_subtract(&(*link)->region, &use->region);
        if ((*link)->region.count == 0)
            remove_spoilt(link);
        else
            link = &(*link)->next;
    }
}

void pg_forget_spoilt(pg_storage *storage) {
    while (storage->spoilt) remove_spoilt(&storage->spoilt);
    pg_failure_release(storage->all_spoilt);
    storage->all_spoilt = NULL;
}

pg_status pg_report_unseen_failures(pg_runtime *runtime) {
    pg_status status = PG_OK;
    bool more = false;
    while (runtime->unseen) {
        pg_failure *failure = runtime->unseen;
        runtime->unseen = failure->next;
        more |= !failure->reported && status != PG_OK;
        if (!failure->reported && status == PG_OK) status = pg_report_failure(failure);
        failure->reported = true;
        pg_failure_release(failure);
    }
    return more ? pg_fail(status, "%s\n(later tasks failed as well)", pg_message()) : status;
}

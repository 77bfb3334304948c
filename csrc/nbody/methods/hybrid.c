#include "nbody/methods/hybrid.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "nbody/ordering.h"
#include "runtime/errand.h"

// Shares are looked at again after this many evaluations or seconds, and changed if one is off by
// more than this part of itself.
enum { EVALUATIONS_PER_LOOK = 16 };
static const double SECONDS_PER_LOOK = 0.1, TOLERANCE = 0.1;

// A device with less than this is not worth its copies. Shares that have not settled after so many
// changes are judged as they are.
static const double SMALLEST_SHARE = 0.02;
enum { MOST_HOPEFUL_CHANGES = 3 };

// Devices are dropped for good, so it takes several looks in a row, or a clear one.
enum { DOUBTS_TO_DROP = 3 };
static const double CLEARLY = 0.7;

// Devices may slow each other down, as an OpenCL driver on the same processors does. So the
// system's own is first timed alone, unless it is so slow that this would cost much and show
// nothing.
enum { TRIALS = 3 };
static const double LEAST_TRIED_SHARE = 0.25;

typedef struct hybrid hybrid;

typedef struct {
    hybrid *owner;
    int number;
} member;

struct hybrid {
    pg_method method;
    pg_team *team;
    pg_whole whole;
    pg_method *alone; // once the system's own device has all the work
    bool is_cut, tallied;
    pg_slabs slabs;
    pg_portion portions[PG_MOST_TEAM], halos[PG_MOST_TEAM];
    member members[PG_MOST_TEAM];
    pg_errand errands[PG_MOST_TEAM];
    int changes, trials, doubts;
    double home_seconds; // that an evaluation took on the system's own device alone
    // Since the last look.
    int evaluations;
    double elapsed, seconds[PG_MOST_TEAM];
};

static void normalise(double *shares, int count) {
    double total = 0;
    for (int d = 0; d < count; d++) total += shares[d];
    for (int d = 0; d < count; d++) shares[d] /= total;
}

pg_status pg_team_create(pg_runtime *runtime, const pg_device *const *devices, const double *shares,
                         int count, pg_team *team) {
    pg_team made = {.count = count, .adapts = !shares};
    for (int d = 0; d < count; d++) {
        PG_TRY(pg_place_of(runtime, devices[d], &made.places[d]));
        PG_TRY(pg_enlist(made.places[d], &made.shares[d]));
        if (shares) made.shares[d] = shares[d];
    }
    normalise(made.shares, count);
    *team = made;
    return PG_OK;
}

static void forget_portions(hybrid *self) {
    for (int d = 0; d < PG_MOST_TEAM; d++) {
        pg_portion_free(&self->portions[d]);
        pg_portion_free(&self->halos[d]);
    }
    self->is_cut = false;
}

static pg_status read_field(hybrid *self, pg_system *system, pg_field field) {
    const pg_room *room = &system->fields[field];
    void **planes = &self->whole.fields[field];
    if (system->device->host_memory) {
        *planes = room->buffer;
        return PG_OK;
    }
    if (!*planes) PG_TRY(pg_allocate_bulk(room->bytes, planes));
    if (field == PG_FORCE) return PG_OK;
    return pg_place_read(system->place, *planes, room->buffer, 0, room->bytes);
}

// Without a cutoff, a device takes the pairs whose later body is in its range. The pairs among the
// first n bodies grow as n squared.
static pg_status cut_ranges(hybrid *self, int64_t bodies) {
    const pg_team *team = self->team;
    double before = 0, total = 0;
    for (int d = 0; d < team->count; d++) total += team->shares[d];
    for (int64_t d = 0, first = 0; d < team->count; d++) {
        before += team->shares[d];
        int64_t end = llround(sqrt(before / total) * (double)bodies);
        if (end == first) continue;
        for (int64_t i = 0; i < end; i++) PG_TRY(pg_portion_add(&self->portions[d], i));
        self->portions[d].apart = (size_t)first;
        first = end;
    }
    return PG_OK;
}

static pg_status cut(hybrid *self, pg_system *system) {
    forget_portions(self);
    PG_TRY(pg_system_wrap(system));
    PG_TRY(read_field(self, system, PG_POSITION));
    for (pg_field field = PG_MASS; field <= PG_TYPE; field++)
        PG_TRY(read_field(self, system, field));
    system->profile.searches++;
    if (self->whole.law->cutoff == 0) return cut_ranges(self, system->count);
    return pg_slabs_cut(&self->slabs, &self->whole, self->team, self->portions, self->halos);
}

static pg_status compute_share(void *arguments) {
    hybrid *self = ((member *)arguments)->owner;
    const int d = ((member *)arguments)->number;
    pg_place *place = self->team->places[d];
    PG_TRY(pg_portion_compute(&self->portions[d], place, &self->whole, self->tallied));
    return pg_portion_compute(&self->halos[d], place, &self->whole, self->tallied);
}

static pg_status compute_shares(hybrid *self, bool is_timed) {
    int count = 0;
    for (int d = 0; d < self->team->count; d++) {
        if (self->portions[d].count == 0) continue;
        pg_errand *errand = &self->errands[count++];
        self->members[d] = (member){self, d};
        errand->label = "nbody share";
        errand->place = self->team->places[d];
        errand->work = compute_share;
        errand->arguments = &self->members[d];
    }
    PG_TRY(pg_run_errands(self->errands, count));
    for (int k = 0; is_timed && k < count; k++)
        self->seconds[((member *)self->errands[k].arguments)->number] += self->errands[k].seconds;
    return PG_OK;
}

static pg_status add_shares(hybrid *self, pg_system *system, pg_totals *totals) {
    const pg_room *force = &system->fields[PG_FORCE];
    PG_TRY(read_field(self, system, PG_FORCE));
    memset(self->whole.fields[PG_FORCE], 0, force->bytes);
    if (totals) *totals = (pg_totals){0};
    for (int d = 0; d < self->team->count; d++) {
        pg_portion_contribute(&self->portions[d], &self->whole, 1, totals);
        pg_portion_contribute(&self->halos[d], &self->whole, -1, totals);
    }
    if (system->device->host_memory) return PG_OK;
    return pg_place_write(system->place, force->buffer, 0, self->whole.fields[PG_FORCE],
                          force->bytes);
}

// What a device would need for all the work, going by its share. Its halo counts twice.
static double seconds_alone(const hybrid *self, int d) {
    const double bodies = (double)(self->portions[d].count + self->halos[d].count);
    if (self->whole.law->cutoff == 0) return self->seconds[d] / self->team->shares[d];
    return self->seconds[d] * (double)self->whole.system->count / bodies;
}

// Evens out the devices' times. When they are even and one device alone would still be quicker, as
// when launches and copies outweigh the pairs, that one gets everything for good.
static void adapt(hybrid *self) {
    pg_team *team = self->team;
    double better[PG_MOST_TEAM], least = INFINITY;
    int quickest = 0;
    for (int d = 0; d < team->count; d++) {
        better[d] = self->seconds[d] > 0 ? team->shares[d] / self->seconds[d] : 0;
        if (better[d] > 0 && seconds_alone(self, d) < least)
            least = seconds_alone(self, quickest = d);
    }
    // A slowdown far beyond the number of devices is not their doing: the trial is out of date.
    if (self->seconds[0] > 0 &&
        seconds_alone(self, 0) > 2 * team->count * self->home_seconds * self->evaluations)
        self->home_seconds = 0;
    const double home = self->home_seconds * self->evaluations;
    if (home > 0 && (quickest == 0 || home < least)) least = home, quickest = 0;
    normalise(better, team->count);
    bool is_even = true;
    for (int d = 0; d < team->count; d++) {
        if (better[d] < SMALLEST_SHARE) better[d] = 0;
        is_even &= fabs(better[d] - team->shares[d]) <= TOLERANCE * team->shares[d];
    }
    // What the time may come down to, once it is even.
    double hope = 0;
    for (int d = 0; d < team->count; d++) hope += better[d] * self->seconds[d];
    if (is_even || ++self->changes > MOST_HOPEFUL_CHANGES) hope = self->elapsed;
    self->doubts = least < hope ? self->doubts + 1 : 0;
    if (self->doubts >= DOUBTS_TO_DROP || least < CLEARLY * hope) {
        for (int d = 0; d < team->count; d++) better[d] = d == quickest;
        is_even = team->shares[quickest] == 1;
    }
    if (!is_even) {
        normalise(better, team->count);
        memcpy(team->shares, better, sizeof *better * (size_t)team->count);
        self->is_cut = false;
    }
    self->evaluations = 0;
    self->elapsed = 0;
    memset(self->seconds, 0, sizeof self->seconds);
}

static pg_status compute_alone(hybrid *self, pg_system *system, pg_totals *totals) {
    if (!self->alone) {
        forget_portions(self);
        system->team = NULL;
        pg_status status =
            pg_method_create(system, self->whole.law, self->whole.arithmetic, &self->alone);
        system->team = self->team;
        PG_TRY(status);
    }
    return self->alone->compute(self->alone, system, totals);
}

static pg_status try_alone(hybrid *self, pg_system *system, pg_totals *totals) {
    const double start = pg_clock();
    PG_TRY(compute_alone(self, system, totals));
    PG_TRY(pg_method_review(self->alone, system));
    PG_TRY(pg_place_finish(system->place));
    const double seconds = pg_clock() - start;
    if (self->trials++ == 0 || seconds < self->home_seconds) self->home_seconds = seconds;
    if (self->trials == TRIALS) pg_method_destroy(system, &self->alone);
    return PG_OK;
}

static pg_status compute(pg_method *method, pg_system *system, pg_totals *totals) {
    hybrid *self = (hybrid *)method;
    if (self->team->shares[0] == 1) return compute_alone(self, system, totals);
    if (self->trials < TRIALS) return try_alone(self, system, totals);
    const double start = pg_clock();
    bool was_cut = self->is_cut;
    if (was_cut) PG_TRY(read_field(self, system, PG_POSITION));
    if (was_cut && self->whole.law->cutoff > 0) was_cut = pg_slabs_hold(&self->slabs, &self->whole);
    if (!was_cut) PG_TRY(cut(self, system));
    self->is_cut = false; // until every portion is known to be whole
    self->tallied = totals != NULL;
    PG_TRY(compute_shares(self, was_cut));
    self->is_cut = true;
    PG_TRY(add_shares(self, system, totals));
    // The first evaluation after a cut builds kernels and lists, which says little about the rest.
    if (!was_cut || !self->team->adapts) return PG_OK;
    self->elapsed += pg_clock() - start;
    if (++self->evaluations == EVALUATIONS_PER_LOOK || self->elapsed > SECONDS_PER_LOOK)
        adapt(self);
    return PG_OK;
}

static pg_status review(pg_method *method, pg_system *system) {
    return pg_method_review(((hybrid *)method)->alone, system);
}

static void release(pg_method *method, pg_system *system) {
    hybrid *self = (hybrid *)method;
    forget_portions(self);
    pg_method_destroy(system, &self->alone);
    free(self->slabs.start);
    for (pg_field field = 0; !system->device->host_memory && field < PG_FIELD_COUNT; field++)
        free(self->whole.fields[field]);
}

pg_status pg_hybrid_create(pg_system *system, const pg_law *law, pg_precision arithmetic,
                           pg_method **method) {
    hybrid *self;
    PG_TRY(PG_NEW(self, 1));
    *method = &self->method;
    self->method = (pg_method){.compute = compute, .review = review, .release = release};
    self->team = system->team;
    if (!self->team->adapts || self->team->shares[0] < LEAST_TRIED_SHARE) self->trials = TRIALS;
    self->whole = (pg_whole){system, law, arithmetic, {0}};
    return PG_OK;
}

// Bodies are sorted into columns along the box's first edge, and by their place in the column. Two
// columns then meet through a sliding window, and empty space costs nothing.
#include "analysis/distances.h"

#include <stdatomic.h>
#include <string.h>

#include "backend/cpu/threads.h"
#include "base/memory.h"
#include "nbody/system.h"

enum { MOST_COLUMNS = 1 << 30, COLUMNS_A_CUTOFF = 2, BATCH = 256, LEAST_SHARE = 1000 };

typedef struct {
    int64_t column;
    double along, x[3];
    int64_t type;
} entry;

typedef struct {
    const entry *first, *end;
} column;

typedef struct {
    const pg_distance_survey *survey;
    int64_t across[3]; // columns along the second and third edges
    double window;     // the cutoff, as a part of the first edge
    entry *entries;
    column *columns;
    int64_t column_count;
    atomic_llong next_column;
    double *counts; // a histogram for each group
} search;

// One thread's histogram, and the pairs that wait to enter it.
typedef struct {
    double *counts;
    double near[BATCH];
    int64_t row[BATCH];
} tally;

static int compare_entries(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->column != b->column) return a->column < b->column ? -1 : 1;
    return (a->along > b->along) - (a->along < b->along);
}

static void sort_into_columns(search *self, const double reciprocal[3][3]) {
    const pg_distance_survey *survey = self->survey;
    for (int64_t i = 0; i < survey->count; i++) {
        entry *next = self->entries + i;
        *next = (entry){.type = survey->type[i] - 1};
        double part[3];
        for (int v = 0; v < 3; v++) {
            part[v] = pg_dot3(reciprocal[v], survey->position + 3 * i);
            part[v] = fmin(fmax(part[v] - floor(part[v]), 0), 1 - 0x1p-53);
            next->column =
                next->column * self->across[v] + (int64_t)(part[v] * (double)self->across[v]);
        }
        next->along = part[0];
        pg_cell_shift(&survey->cell, part, next->x);
    }
    qsort(self->entries, (size_t)survey->count, sizeof(entry), compare_entries);
    for (const entry *next = self->entries; next < self->entries + survey->count; next++) {
        if (next == self->entries || next->column != next[-1].column)
            self->columns[self->column_count++].first = next;
        self->columns[self->column_count - 1].end = next + 1;
    }
}

static int compare_column(const void *key, const void *candidate) {
    const int64_t a = *(const int64_t *)key, b = ((const column *)candidate)->first->column;
    return (a > b) - (a < b);
}

// The pairs within the cutoff are gathered first, since a branch for each would be unpredictable.
static void meet_body(const pg_distance_survey *survey, const double *x, const entry *other,
                      const entry *end, int64_t first_row, tally *own) {
    const double cutoff2 = survey->cutoff * survey->cutoff,
                 scale = (double)survey->bins / survey->cutoff;
    double *near = own->near;
    while (other < end) {
        int found = 0;
        for (const entry *stop = end - other > BATCH ? other + BATCH : end; other < stop; other++) {
            const double apart[3] = {other->x[0] - x[0], other->x[1] - x[1], other->x[2] - x[2]};
            near[found] = pg_dot3(apart, apart), own->row[found] = first_row + other->type;
            found += near[found] < cutoff2;
        }
        for (int k = 0; k < found; k++) {
            const int64_t bin = (int64_t)(sqrt(near[k]) * scale);
            own->counts[own->row[k] * survey->bins +
                        (bin < survey->bins ? bin : survey->bins - 1)]++;
        }
    }
}

// `away` is in the given image. With `is_self`, only the bodies after each one count.
static void meet_columns(const search *self, column home, column away, const double image[3],
                         bool is_self, tally *own) {
    const pg_distance_survey *survey = self->survey;
    double shift[3] = {0};
    pg_cell_shift(&survey->cell, image, shift);
    const entry *low = away.first, *high = away.first;
    for (const entry *body = home.first; body < home.end; body++) {
        const double middle = body->along - image[0];
        while (low < away.end && low->along < middle - self->window) low++;
        while (high < away.end && high->along <= middle + self->window) high++;
        const double x[3] = {body->x[0] - shift[0], body->x[1] - shift[1], body->x[2] - shift[2]};
        meet_body(survey, x, is_self ? body + 1 : low, high, body->type * survey->types, own);
    }
}

// Of two opposite offsets, only one is taken.
static void meet_neighbours(const search *self, column home, tally *own) {
    const int64_t here[3] = {0, home.first->column / self->across[2],
                             home.first->column % self->across[2]};
    for (int64_t row = 0; row <= COLUMNS_A_CUTOFF; row++)
        for (int64_t place = row ? -COLUMNS_A_CUTOFF : 0; place <= COLUMNS_A_CUTOFF; place++) {
            const int64_t at[3] = {0, here[1] + row, here[2] + place};
            double image[3];
            int64_t key = 0;
            for (int v = 1; v < 3; v++) {
                image[v] = floor((double)at[v] / (double)self->across[v]);
                key = key * self->across[v] + at[v] - (int64_t)image[v] * self->across[v];
            }
            const column *away = bsearch(&key, self->columns, (size_t)self->column_count,
                                         sizeof(column), compare_column);
            const bool is_own = row == 0 && place == 0;
            for (int turn = is_own ? 0 : -1; away && turn <= 1; turn++) {
                image[0] = turn;
                meet_columns(self, home, *away, image, is_own && turn == 0, own);
            }
        }
}

static size_t histogram_size(const pg_distance_survey *survey) {
    return (size_t)(survey->types * survey->types * survey->bins);
}

static void count_share(const pg_argument *arguments, size_t group, size_t groups) {
    (void)groups;
    search *self = arguments->pointer;
    tally own = {.counts = self->counts + group * histogram_size(self->survey)};
    for (int64_t k; (k = self->next_column++) < self->column_count;)
        meet_neighbours(self, self->columns[k], &own);
}

static pg_status count_distances(search *self, double *counts) {
    const pg_distance_survey *survey = self->survey;
    double reciprocal[3][3];
    pg_reciprocal(survey->cell.edge, reciprocal);
    for (int v = 0; v < 3; v++) {
        const double width = 1 / sqrt(pg_dot3(reciprocal[v], reciprocal[v]));
        if (survey->cutoff >= width)
            return pg_fail(PG_INVALID, "the cutoff must be less than the width of the box, %g",
                           width);
        if (v == 0) self->window = survey->cutoff / width * (1 + 1e-9);
        self->across[v] =
            v ? (int64_t)fmin(COLUMNS_A_CUTOFF * width / survey->cutoff, MOST_COLUMNS) : 1;
    }
    const size_t size = histogram_size(survey);
    const size_t groups = (size_t)fmin(survey->threads, 1 + (double)survey->count / LEAST_SHARE);
    PG_TRY(PG_NEW(self->entries, survey->count));
    PG_TRY(PG_NEW(self->columns, survey->count));
    PG_TRY(PG_NEW(self->counts, groups * size));
    sort_into_columns(self, (const double(*)[3])reciprocal);
    pg_run_groups(count_share, &(pg_argument){self, 0}, groups, survey->threads);
    memset(counts, 0, size * sizeof *counts);
    for (size_t group = 0; group < groups; group++)
        for (size_t k = 0; k < size; k++) counts[k] += self->counts[group * size + k];
    return PG_OK;
}

pg_status pg_count_distances(const pg_distance_survey *survey, double *counts) {
    search self = {.survey = survey};
    const pg_status status = count_distances(&self, counts);
    free(self.entries);
    free(self.columns);
    free(self.counts);
    return status;
}

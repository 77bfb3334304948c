#include "base/box.h"

#include "base/memory.h"

static pg_box *box_at(pg_region *region, size_t index) {
    return region->many ? &region->many[index] : &region->one;
}

static bool boxes_overlap(const pg_box *a, const pg_box *b) {
    for (int d = 0; d < a->rank; d++)
        if (a->low[d] >= b->high[d] || b->low[d] >= a->high[d]) return false;
    return true;
}

static pg_box common_box(const pg_box *a, const pg_box *b) {
    pg_box common = *a;
    for (int d = 0; d < a->rank; d++) {
        if (b->low[d] > common.low[d]) common.low[d] = b->low[d];
        if (b->high[d] < common.high[d]) common.high[d] = b->high[d];
    }
    return common;
}

// Grows `box` by `other` if the two share a whole face.
static bool join(pg_box *box, const pg_box *other) {
    int along = -1;
    for (int d = 0; d < box->rank; d++) {
        if (box->low[d] == other->low[d] && box->high[d] == other->high[d]) continue;
        if (along >= 0 || (box->high[d] != other->low[d] && other->high[d] != box->low[d]))
            return false;
        along = d;
    }
    if (along < 0) return false;
    if (other->low[along] < box->low[along])
        box->low[along] = other->low[along];
    else
        box->high[along] = other->high[along];
    return true;
}

int64_t pg_box_volume(const pg_box *box) {
    int64_t volume = 1;
    for (int d = 0; d < box->rank; d++) volume *= box->high[d] - box->low[d];
    return volume;
}

void pg_region_clear(pg_region *region) {
    free(region->many);
    region->many = NULL;
    region->count = region->capacity = 0;
}

int64_t pg_region_volume(const pg_region *region) {
    int64_t volume = 0;
    for (size_t i = 0; i < region->count; i++) volume += pg_box_volume(pg_region_box(region, i));
    return volume;
}

bool pg_region_overlaps(const pg_region *a, const pg_region *b) {
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            if (boxes_overlap(pg_region_box(a, i), pg_region_box(b, j))) return true;
    return false;
}

int64_t pg_region_common(const pg_region *region, const pg_region *part) {
    int64_t covered = 0;
    for (size_t i = 0; i < part->count; i++) {
        for (size_t j = 0; j < region->count; j++) {
            const pg_box *a = pg_region_box(part, i), *b = pg_region_box(region, j);
            if (!boxes_overlap(a, b)) continue;
            pg_box common = common_box(a, b);
            covered += pg_box_volume(&common);
        }
    }
    return covered;
}

bool pg_region_covers(const pg_region *region, const pg_region *part) {
    return pg_region_common(region, part) == pg_region_volume(part);
}

static pg_status reserve(pg_region *region, size_t count) {
    if (count <= 1) return PG_OK;
    bool was_inline = !region->many;
    PG_TRY(PG_RESERVE(region->many, region->capacity, count));
    if (was_inline && region->many) region->many[0] = region->one;
    return PG_OK;
}

static void remove_box(pg_region *region, size_t index) {
    region->count--;
    if (index < region->count) *box_at(region, index) = *box_at(region, region->count);
}

pg_status pg_region_append(pg_region *region, pg_box box) {
    for (size_t i = region->count; i-- > 0;) {
        if (!join(&box, box_at(region, i))) continue;
        remove_box(region, i);
        i = region->count;
    }
    PG_TRY(reserve(region, region->count + 1));
    *box_at(region, region->count++) = box;
    return PG_OK;
}

// Cuts the outermost dimension first, which leaves the longest contiguous pieces.
static int cut(pg_box rest, const pg_box *hole, pg_box *pieces) {
    int count = 0;
    for (int d = 0; d < rest.rank; d++) {
        if (rest.low[d] < hole->low[d]) {
            pieces[count] = rest;
            rest.low[d] = pieces[count++].high[d] = hole->low[d];
        }
        if (rest.high[d] > hole->high[d]) {
            pieces[count] = rest;
            rest.high[d] = pieces[count++].low[d] = hole->high[d];
        }
    }
    return count;
}

static pg_status subtract_box(pg_region *region, const pg_box *hole) {
    // A removal fills its gap from the end, which has been seen, so going down meets every box.
    for (size_t i = region->count; i-- > 0;) {
        if (i >= region->count || !boxes_overlap(box_at(region, i), hole)) continue;
        pg_box pieces[2 * PG_BOX_RANK];
        int count = cut(*box_at(region, i), hole, pieces);
        PG_TRY(reserve(region, region->count - 1 + count));
        remove_box(region, i);
        for (int k = 0; k < count; k++) PG_TRY(pg_region_append(region, pieces[k]));
    }
    return PG_OK;
}

pg_status pg_region_subtract(pg_region *region, const pg_region *less) {
    for (size_t i = 0; i < less->count; i++) PG_TRY(subtract_box(region, pg_region_box(less, i)));
    return PG_OK;
}

pg_status pg_region_add(pg_region *region, const pg_region *more) {
    if (pg_region_covers(region, more)) return PG_OK;
    PG_TRY(pg_region_subtract(region, more));
    for (size_t i = 0; i < more->count; i++)
        PG_TRY(pg_region_append(region, *pg_region_box(more, i)));
    return PG_OK;
}

pg_status pg_region_intersect(const pg_region *a, const pg_region *b, pg_region *common) {
    for (size_t i = 0; i < a->count; i++) {
        for (size_t j = 0; j < b->count; j++) {
            const pg_box *first = pg_region_box(a, i), *second = pg_region_box(b, j);
            if (boxes_overlap(first, second))
                PG_TRY(pg_region_append(common, common_box(first, second)));
        }
    }
    return PG_OK;
}

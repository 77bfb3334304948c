// Running moments of a series, and of its means over blocks of 2, 4, 8... samples.
#ifndef PG_BLOCKS_H
#define PG_BLOCKS_H

#include <stdint.h>

enum { PG_BLOCK_LEVELS = 63 };

typedef struct {
    int64_t count;
    double mean, squares; // of the deviations from the mean
    double last;
} pg_block_level;

// Starts as zeros. Level k has the blocks of 2^k samples.
typedef struct {
    pg_block_level levels[PG_BLOCK_LEVELS];
} pg_blocks;

// Welford's update, which keeps its digits under a large mean.
static inline void pg_blocks_add(pg_blocks *blocks, double sample) {
    for (pg_block_level *level = blocks->levels;; level++) {
        const double deviation = sample - level->mean, before = level->last;
        level->mean += deviation / (double)++level->count;
        level->squares += deviation * (sample - level->mean);
        level->last = sample;
        if (level->count % 2) return;
        sample = before / 2 + sample / 2;
    }
}

#endif

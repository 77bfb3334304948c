// One stable pass of a radix sort of keys with their bodies, for a CPU.
#include <string.h>

#include "dialect/dialect.h"
#include "sort/values.h"

INLINE u32 digit_of(u64 key, const digit_values *pass) {
    return (u32)(key >> pass->shift) & ((1U << pass->bits) - 1);
}

KERNEL void count_digits(const u64 *keys, u32 *counts, GIVEN(digit_values)) {
    counts += DIGITS * GROUP;
    memset(counts, 0, sizeof *counts << given->bits);
    const i64 end = share_start(given->count, GROUP + 1, GROUPS);
    for (i64 i = share_start(given->count, GROUP, GROUPS); i < end; i++)
        counts[digit_of(keys[i], given)]++;
}
EXPORT_KERNEL(count_digits, 2)

KERNEL void deal_by_digit(const u64 *keys, const i32 *order, const u32 *counts, u64 *new_keys,
                          i32 *new_order, GIVEN(digit_values)) {
    u32 next[DIGITS] = {0}, before = 0;
    for (int digit = 0; digit < 1 << given->bits; digit++)
        for (i64 group = 0; group < GROUPS; group++) {
            if (group == GROUP) next[digit] = before;
            before += counts[DIGITS * group + digit];
        }
    const i64 end = share_start(given->count, GROUP + 1, GROUPS);
    for (i64 i = share_start(given->count, GROUP, GROUPS); i < end; i++) {
        u32 to = next[digit_of(keys[i], given)]++;
        new_keys[to] = keys[i];
        new_order[to] = order[i];
    }
}
EXPORT_KERNEL(deal_by_digit, 5)

// Fills dense arrays with random numbers. Draw i gives the i-th 16 bytes of the array.
#include "random/philox.h"
#include "random/values.h"

// Whole draws go straight to the array, in a loop that vectorises. The last may be cut short.
#define STORE_DRAWS(type, width, ...)                                                              \
    do {                                                                                           \
        i64 whole = given->count / (width);                                                        \
        FOR_EACH (i, whole) {                                                                      \
            random_bits x = philox(given->seed, 0, i);                                             \
            type drawn[width] = {__VA_ARGS__};                                                     \
            UNROLL                                                                                 \
            for (int k = 0; k < (width); k++) out[i * (width) + k] = shift + scale * drawn[k];     \
        }                                                                                          \
        if (GROUP == 0 && LANE == 0) {                                                             \
            random_bits x = philox(given->seed, 0, whole);                                         \
            type drawn[width] = {__VA_ARGS__};                                                     \
            for (int k = 0; k < given->count % (width); k++)                                       \
                out[whole * (width) + k] = shift + scale * drawn[k];                               \
        }                                                                                          \
    } while (0)

KERNEL void draw_f32(GLOBAL f32 *out, GIVEN(draw_values)) {
    f32 shift = given->shift.narrow, scale = given->scale.narrow;
    if (given->distribution == DRAW_UNIFORM)
        STORE_DRAWS(f32, 4, uniform_f32(x.a), uniform_f32(x.b), uniform_f32(x.c), uniform_f32(x.d));
    else
        STORE_DRAWS(f32, 4, normals_f32(x.a, x.b).first, normals_f32(x.a, x.b).second,
                    normals_f32(x.c, x.d).first, normals_f32(x.c, x.d).second);
}
EXPORT_KERNEL(draw_f32, 1)

#ifdef HAS_F64
KERNEL void draw_f64(GLOBAL f64 *out, GIVEN(draw_values)) {
    f64 shift = given->shift.wide, scale = given->scale.wide;
    if (given->distribution == DRAW_UNIFORM)
        STORE_DRAWS(f64, 2, uniform_f64(x.a, x.b), uniform_f64(x.c, x.d));
    else
        STORE_DRAWS(f64, 2, normals_f64(x).first, normals_f64(x).second);
}
EXPORT_KERNEL(draw_f64, 1)
#endif

INLINE u64 draw_word(u64 seed, u64 attempt, i64 i) {
    random_bits x = philox(seed, attempt, i);
    return (u64)x.a << 32 | x.b;
}

// The high half of word * span, where a span of 0 stands for 2^64. In pieces, so that it
// vectorises.
INLINE u64 scale_word(u64 word, u64 span) {
    u64 high = word >> 32, low = (u32)word, span_high = span >> 32, span_low = (u32)span;
    u64 middle = high * span_low + (low * span_low >> 32), other = low * span_high + (u32)middle;
    return span ? high * span_high + (middle >> 32) + (other >> 32) : word;
}

// Lemire's method (2019). The few words that would favour some values are drawn again, afterwards.
KERNEL void draw_i64(GLOBAL u64 *out, GIVEN(draw_values)) {
    u64 span = given->span, surplus = span ? -span % span : 0, unfair = 0;
    FOR_EACH (i, given->count) {
        u64 word = draw_word(given->seed, 0, i);
        unfair |= word * span < surplus;
        out[i] = given->least + scale_word(word, span);
    }
    if (!unfair) return;
    FOR_EACH (i, given->count) {
        u64 word, attempt = 0;
        do word = draw_word(given->seed, attempt++, i);
        while (word * span < surplus);
        out[i] = given->least + scale_word(word, span);
    }
}
EXPORT_KERNEL(draw_i64, 1)

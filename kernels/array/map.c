// Element-wise operations: out = f(x, y). `out` may be the very same elements as x or y.
#include "array/blocks.h"
#include "array/vector_math.h"

// Division and remainder round down, as Lua's do. The host refuses integer division by zero; the
// guards keep it, and the least integer over -1, from trapping.
#ifdef REAL_ELEMENTS
#define ABSOLUTE fabs
INLINE element floor_divide(element a, element b) { return floor(a / b); }

INLINE element modulo(element a, element b) {
    element rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
#else
#define ABSOLUTE(a) ((a) > 0 ? (wrapping)(a) : 0 - (wrapping)(a))
INLINE bool signs_differ(element a, element b) { return (u64)(i64)(a ^ b) >> 63; }
INLINE bool may_trap(element b) { return (u64)(i64)b + 1 <= 1; }

INLINE element floor_divide(element a, element b) {
    if (may_trap(b)) return (element)((wrapping)a * (wrapping)b);
    return (element)(a / b - (a % b != 0 && signs_differ(a, b)));
}

INLINE element modulo(element a, element b) {
    if (may_trap(b)) return 0;
    element rest = a % b;
    return (element)(rest != 0 && signs_differ(rest, b) ? rest + b : rest);
}
#endif

#define EACH(formula)                                                                              \
    INDEPENDENT for (i64 k = 0; k < n; k++) out[k] = (element)(formula);                           \
    break

INLINE void arithmetic(int operation, element *out, const element *x, const element *y, i64 first,
                       i64 n) {
    switch (operation) {
    case MAP_RAMP: EACH((wrapping)x[k] + (wrapping)(first + k) * (wrapping)y[k]);
    case MAP_ADD: EACH((wrapping)x[k] + (wrapping)y[k]);
    case MAP_SUBTRACT: EACH((wrapping)x[k] - (wrapping)y[k]);
    case MAP_MULTIPLY: EACH((wrapping)x[k] * (wrapping)y[k]);
    case MAP_FLOOR_DIVIDE: EACH(floor_divide(x[k], y[k]));
    case MAP_MODULO: EACH(modulo(x[k], y[k]));
    case MAP_MINIMUM: EACH(MINIMUM(x[k], y[k]));
    case MAP_MAXIMUM: EACH(MAXIMUM(x[k], y[k]));
    case MAP_NEGATE: EACH(-(wrapping)x[k]);
    case MAP_ABS: EACH(ABSOLUTE(x[k]));
#ifdef REAL_ELEMENTS
    case MAP_FLOOR: EACH(floor(x[k]));
    case MAP_CEIL: EACH(ceil(x[k]));
    case MAP_DIVIDE: EACH(x[k] / y[k]);
    case MAP_SQUARE: EACH(x[k] * x[k]);
    case MAP_SQRT: EACH(sqrt(x[k]));
#endif
    default: EACH(x[k]);
    }
}

#define DEFINE_MAP(name, apply)                                                                    \
    KERNEL void name(GLOBAL u8 *out, GLOBAL const u8 *x, GLOBAL const u8 *y, GIVEN(map_values)) {  \
        BLOCK_OF(out_block);                                                                       \
        BLOCK_OF(x_block);                                                                         \
        BLOCK_OF(y_block);                                                                         \
        fill_if_constant(x_block, &given->x, given->count);                                        \
        if (given->inputs == 2) fill_if_constant(y_block, &given->y, given->count);                \
        i64 start = given->first + share_start(given->count, GROUP, GROUPS);                       \
        i64 end = given->first + share_start(given->count, GROUP + 1, GROUPS);                     \
        FOR_BLOCKS(first, n, start, end, BLOCK) {                                                  \
            const element *xs = fetch(x_block, x, &given->x, first, n);                            \
            const element *ys = given->inputs == 2 ? fetch(y_block, y, &given->y, first, n) : xs;  \
            element *dense = in_place(out, &given->out, first, n);                                 \
            apply(given->operation, dense ? dense : out_block, xs, ys, first, n);                  \
            if (!dense) scatter((GLOBAL element *)out, out_block, &given->out, first, n);          \
        }                                                                                          \
    }                                                                                              \
    EXPORT_KERNEL(name, 3)

DEFINE_MAP(map_arithmetic, arithmetic)

#ifdef REAL_ELEMENTS
INLINE void transcendental(int operation, element *out, const element *x, const element *y,
                           __attribute__((unused)) i64 first, i64 n) {
    switch (operation) {
    case MAP_POWER: EACH(pow(x[k], y[k]));
    case MAP_ATAN2: EACH(atan2(x[k], y[k]));
    case MAP_EXP: EACH(exp(x[k]));
    case MAP_LOG: EACH(log(x[k]));
    case MAP_LOG2: EACH(log2(x[k]));
    case MAP_LOG10: EACH(log10(x[k]));
    case MAP_SIN: EACH(sin(x[k]));
    case MAP_COS: EACH(cos(x[k]));
    case MAP_TAN: EACH(tan(x[k]));
    case MAP_ASIN: EACH(asin(x[k]));
    case MAP_ACOS: EACH(acos(x[k]));
    case MAP_ATAN: EACH(atan(x[k]));
    default: EACH(tanh(x[k]));
    }
}

DEFINE_MAP(map_transcendental, transcendental)
#endif

// Vectors for compiled kernels, on CPUs in C and under an OpenCL driver alike.
//
// Unlike simd/, a loop here mixes types. In the wide family a register holds WIDE lanes of 64 bits,
// and smaller types have as many lanes. In the narrow family it holds NARROW lanes of 32 bits. A
// mask has all bits set in its true lanes. Intrinsics are avoided, since their header takes longer
// to parse than a kernel does to compile.
#ifndef COMPILED_VECTORS_H
#define COMPILED_VECTORS_H

#include "compiled/numbers.h"

#if GROUP_SIZE == 1 && !defined(WITH_single) && (!defined(__OPENCL_VERSION__) || defined(__clang__))
#define HAS_VECTORS

#if defined(__AVX512DQ__) || PREFERRED_F32_WIDTH >= 16
#define WIDE 8
#define NARROW 16
#elif defined(__AVX2__) || PREFERRED_F32_WIDTH >= 8
#define WIDE 4
#define NARROW 8
#else
#define WIDE 2
#define NARROW 4
#endif

#define EACH_LANE(lanes)                                                                           \
    UNROLL                                                                                         \
    for (int lane = 0; lane < lanes; lane++)

#define DEFINE_VECTOR(type, family, lanes)                                                         \
    typedef type type##_##family __attribute__((vector_size(sizeof(type) * lanes)));               \
    typedef type##_##family loose_##type##_##family                                                \
        __attribute__((aligned(sizeof(type)), may_alias));                                         \
    INLINE type##_##family zero_##type##_##family(void) {                                          \
        type##_##family zero;                                                                      \
        EACH_LANE(lanes) zero[lane] = 0;                                                           \
        return zero;                                                                               \
    }
DEFINE_VECTOR(f64, wide, WIDE)
DEFINE_VECTOR(f32, wide, WIDE)
DEFINE_VECTOR(i64, wide, WIDE)
DEFINE_VECTOR(u64, wide, WIDE)
DEFINE_VECTOR(i32, wide, WIDE)
DEFINE_VECTOR(u8, wide, WIDE)
DEFINE_VECTOR(f32, narrow, NARROW)
DEFINE_VECTOR(i32, narrow, NARROW)

// OpenCL wants a value for every lane of a literal.
#ifdef __OPENCL_VERSION__
#define ZERO(type) zero_##type()
#else
#define ZERO(type) ((type){0})
#endif
#define SPLAT(type, x) ((x)-ZERO(type))
#define CONVERT(type, v) __builtin_convertvector(v, type)
#define WRAP_LANES(a, operator, b) ((i64_wide)((u64_wide)(a) operator(u64_wide)(b)))

// Leaves the combination of all lanes in the first.
#define FOLD_LANES(v, lanes, combine)                                                              \
    UNROLL                                                                                         \
    for (int reach = lanes / 2; reach > 0; reach /= 2)                                             \
    EACH_LANE(reach) v[lane] = combine(v[lane], v[lane + reach])

#define DEFINE_BLEND(type, mask, bits)                                                             \
    INLINE type blend_##type(mask m, type a, type b) {                                             \
        return (type)((CONVERT(bits, m) & (bits)a) | (~CONVERT(bits, m) & (bits)b));               \
    }
DEFINE_BLEND(f64_wide, i64_wide, i64_wide)
DEFINE_BLEND(i64_wide, i64_wide, i64_wide)
DEFINE_BLEND(f32_wide, i64_wide, i32_wide)
DEFINE_BLEND(f32_narrow, i32_narrow, i32_narrow)
DEFINE_BLEND(i32_narrow, i32_narrow, i32_narrow)

INLINE bool any_narrow(i32_narrow mask) {
#if WIDE == 8 && defined(__AVX512DQ__)
    return __builtin_ia32_cvtd2mask512(mask) != 0;
#elif WIDE == 4 && defined(__AVX2__)
    return __builtin_ia32_movmskps256((f32_narrow)mask) != 0;
#elif WIDE == 2 && defined(__SSE2__)
    return __builtin_ia32_movmskps((f32_narrow)mask) != 0;
#else
    i32 all = 0;
    EACH_LANE(NARROW) all |= mask[lane];
    return all != 0;
#endif
}

INLINE bool any_wide(i64_wide mask) { return any_narrow((i32_narrow)mask); }

INLINE i64_wide lane_numbers(void) {
    i64_wide numbers;
    EACH_LANE(WIDE) numbers[lane] = lane;
    return numbers;
}

INLINE i64_wide saturate_lanes(f64_wide x) {
    i64_wide high = (i64_wide)(x >= 0x1p63), inside = (i64_wide)(x >= -0x1p63) & ~high;
    i64_wide whole = CONVERT(i64_wide, (f64_wide)((i64_wide)x & inside));
    return blend_i64_wide(inside, whole, high ^ LEAST_INTEGER);
}

// Processors divide floats in vectors but not integers. Below 2^52, the whole part is the same.
INLINE i64_wide floor_divide_lanes(i64_wide a, i64_wide b) {
    u64_wide sizes = ((u64_wide)a + ((u64)1 << 52)) | ((u64_wide)b + ((u64)1 << 52));
    if (RARELY(any_wide((i64_wide)(sizes >> 53 != 0) | (i64_wide)(b == 0)))) {
        for (int lane = 0; lane < WIDE; lane++) a[lane] = floor_divide(a[lane], b[lane]);
        return a;
    }
    f64_wide quotient = CONVERT(f64_wide, a) / CONVERT(f64_wide, b);
    i64_wide whole = CONVERT(i64_wide, quotient);
    return whole + (i64_wide)(quotient < CONVERT(f64_wide, whole));
}

INLINE i64_wide floor_modulo_lanes(i64_wide a, i64_wide b) {
    return WRAP_LANES(a, -, WRAP_LANES(floor_divide_lanes(a, b), *, b)) & (i64_wide)(b != 0);
}

#define PREFETCH(address) __builtin_prefetch((const void *)((size_t)(address) + 2048))

// Writes past the cache, which saves reading lines that are about to be overwritten.
#ifdef __x86_64__
#define CAN_STREAM(address) ((size_t)(address) % sizeof(f32_narrow) == 0)
#define END_STREAMING() __builtin_ia32_sfence()
#else
#define CAN_STREAM(address) false
#define END_STREAMING() (void)0
#endif

INLINE void stream(GLOBAL f32 *address, f32_narrow bits) {
#if defined(__clang__)
    __builtin_nontemporal_store(bits, (GLOBAL f32_narrow *)address);
#elif WIDE == 8
    __builtin_ia32_movntps512(address, bits);
#elif WIDE == 4
    __builtin_ia32_movntps256(address, bits);
#elif defined(__x86_64__)
    __builtin_ia32_movntps(address, bits);
#else
    *(f32_narrow *)address = bits;
#endif
}

#include "compiled/functions.h"

#endif
#endif

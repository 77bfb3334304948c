// Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A draw is a
// pure function of (seed, stream, index), so it is the same whoever computes it, in any order.
//
// Nothing here branches or calls a maths library. Loops over `index` therefore vectorise, and every
// device whose division and square root round correctly gives the same bits.
#ifndef RANDOM_PHILOX_H
#define RANDOM_PHILOX_H

#include "dialect/dialect.h"

typedef struct {
    u32 a, b, c, d;
} random_bits;

// The words stay 64 bits wide until the end, so that vectors of them need no shuffles. Only their
// low halves count.
INLINE random_bits philox(u64 seed, u64 stream, u64 index) {
    u64 a = index, b = index >> 32, c = stream, d = stream >> 32;
    u64 low_key = seed, high_key = seed >> 32;
    UNROLL
    for (int pass = 0; pass < 10; pass++) {
        const u64 first = (a & 0xFFFFFFFFU) * 0xD2511F53U, second = (c & 0xFFFFFFFFU) * 0xCD9E8D57U;
        a = second >> 32 ^ b ^ low_key, b = second;
        c = first >> 32 ^ d ^ high_key, d = first;
        low_key += 0x9E3779B9U;
        high_key += 0xBB67AE85U;
    }
    const random_bits x = {(u32)a, (u32)b, (u32)c, (u32)d};
    return x;
}

// Defines normal_pair_REAL, and box_muller_REAL(u, v), which makes two independent standard normal
// numbers of two uniform ones in [0, 1). The series have enough terms for the type's precision.
#define DEFINE_BOX_MULLER(real, word, fraction_bits, log_terms, sine_terms)                        \
    typedef struct {                                                                               \
        real first, second;                                                                        \
    } normal_pair_##real;                                                                          \
                                                                                                   \
    typedef union {                                                                                \
        real number;                                                                               \
        word bits;                                                                                 \
    } pun_##real;                                                                                  \
                                                                                                   \
    /* With x = m 2^e and m within a factor sqrt 2 of 1, log x = e log 2 + 2 atanh((m-1)/(m+1)) */ \
    INLINE real series_log_##real(real x) {                                                        \
        pun_##real m = {x}, least = {(real)0.70710678f};                                           \
        word e = (m.bits - least.bits) >> (fraction_bits);                                         \
        m.bits -= e * ((word)1 << (fraction_bits));                                                \
        real s = (m.number - 1) / (m.number + 1), sum = 0;                                         \
        UNROLL                                                                                     \
        for (int k = (log_terms)-1; k >= 0; k--) sum = sum * (s * s) + 2 / (real)(2 * k + 1);      \
        return (real)(i32)e * LOG_2_##real + s * sum;                                              \
    }                                                                                              \
                                                                                                   \
    /* The angle is eight times one within pi/8 of zero, where short series do */                  \
    INLINE normal_pair_##real box_muller_##real(real u, real v) {                                  \
        real angle = (v - (real)0.5f) * (PI_##real / 4), sine = 1, cosine = 1;                     \
        UNROLL                                                                                     \
        for (int k = 2 * (sine_terms); k > 0; k -= 2) {                                            \
            sine = 1 - sine * (angle * angle * (1 / (real)(k * (k + 1))));                         \
            cosine = 1 - cosine * (angle * angle * (1 / (real)(k * (k - 1))));                     \
        }                                                                                          \
        sine *= angle;                                                                             \
        UNROLL                                                                                     \
        for (int doubling = 0; doubling < 3; doubling++) {                                         \
            real twice = 2 * sine;                                                                 \
            real next_cosine = 1 - twice * sine;                                                   \
            sine = twice * cosine;                                                                 \
            cosine = next_cosine;                                                                  \
        }                                                                                          \
        real radius = sqrt(-2 * series_log_##real(1 - u));                                         \
        normal_pair_##real pair = {radius * cosine, radius * sine};                                \
        return pair;                                                                               \
    }

#define PI_f32 3.14159265f
#define LOG_2_f32 0.693147181f
DEFINE_BOX_MULLER(f32, i32, 23, 5, 3)

// In [0, 1), on a grid of 2^-24.
INLINE f32 uniform_f32(u32 bits) { return (f32)(i32)(bits >> 8) * 0x1p-24f; }

// One draw serves two calls: (a, b) and (c, d).
INLINE normal_pair_f32 normals_f32(u32 first, u32 second) {
    return box_muller_f32(uniform_f32(first), uniform_f32(second));
}

#ifdef HAS_F64
#define PI_f64 3.14159265358979323846
#define LOG_2_f64 0.69314718055994530942
DEFINE_BOX_MULLER(f64, i64, 52, 10, 6)

// In [0, 1), on a grid of 2^-53. Only AVX-512 converts 64-bit integers, hence the two halves.
INLINE f64 uniform_f64(u32 high, u32 low) {
    return (f64)(i32)(high >> 5) * 0x1p-27 + (f64)(i32)(low >> 6) * 0x1p-53;
}

INLINE normal_pair_f64 normals_f64(random_bits x) {
    return box_muller_f64(uniform_f64(x.a, x.b), uniform_f64(x.c, x.d));
}
#endif

#endif

// Lua's float modulo, which takes the divisor's sign.
#ifndef DIALECT_REMAINDER_H
#define DIALECT_REMAINDER_H

#include "dialect/dialect.h"

// The short cut needs a quick fma, and a division that rounds correctly, as OpenCL's f32 need not.
#if defined(__OPENCL_VERSION__)
#define HAS_SHORT_CUT(type) (sizeof(type) == 8)
#elif defined(FP_FAST_FMA)
#define HAS_SHORT_CUT(type) true
#else
#define HAS_SHORT_CUT(type) false
#endif

// libm's fmod works bit by bit. While the quotient is small, rounding makes it at most one too
// large, and a fused product then leaves an exact remainder, or that less the divisor.
#define DEFINE_MODULO(name, type)                                                                  \
    INLINE type name(type a, type b) {                                                             \
        type size = fabs(a), step = fabs(b), rest, quotient = trunc(size / step);                  \
        if (HAS_SHORT_CUT(type) && quotient < (sizeof(type) == 4 ? 0x1p23f : 0x1p52f) &&           \
            step < INFINITY) {                                                                     \
            rest = fma(-quotient, step, size);                                                     \
            rest = copysign(rest < 0 ? rest + step : rest, a);                                     \
        } else {                                                                                   \
            rest = fmod(a, b);                                                                     \
        }                                                                                          \
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;                               \
    }

#endif

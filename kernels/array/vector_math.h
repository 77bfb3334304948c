// Lets plain loops over libm's functions vectorise, through glibc's libmvec, which -lm links.
// glibc itself declares them only under fast-math. They are within 4 ulp, special values included.
#ifndef ARRAY_VECTOR_MATH_H
#define ARRAY_VECTOR_MATH_H

#ifndef __OPENCL_VERSION__
#include <math.h>

#if defined(__x86_64__) && !defined(__clang__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#define VECTORISED __attribute__((simd("notinbranch")))
#define VECTORISED_UNARY(name)                                                                     \
    VECTORISED double(name)(double);                                                               \
    VECTORISED float(name##f)(float);
#define VECTORISED_BINARY(name)                                                                    \
    VECTORISED double(name)(double, double);                                                       \
    VECTORISED float(name##f)(float, float);

VECTORISED_UNARY(exp)
VECTORISED_UNARY(log)
VECTORISED_UNARY(log2)
VECTORISED_UNARY(log10)
VECTORISED_UNARY(sin)
VECTORISED_UNARY(cos)
VECTORISED_UNARY(tan)
VECTORISED_UNARY(asin)
VECTORISED_UNARY(acos)
VECTORISED_UNARY(atan)
VECTORISED_UNARY(tanh)
VECTORISED_BINARY(atan2)
VECTORISED_BINARY(pow)
#endif
#endif

#endif

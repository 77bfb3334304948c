// The number types of a kernel's variant: WITH_double, WITH_mixed, or else single.
//
//     real    the arithmetic of inner loops
//     whole   the integer of the same width
//     state   what is kept from step to step
//     total   sums over many items: the widest that the device has
#ifndef DIALECT_PRECISION_H
#define DIALECT_PRECISION_H

#include "dialect/dialect.h"

#ifdef WITH_double
typedef f64 real;
typedef i64 whole;
#define REAL_BYTES 8
#else
typedef f32 real;
typedef i32 whole;
#define REAL_BYTES 4
#endif

#if defined(WITH_double) || defined(WITH_mixed)
typedef f64 state;
#define AS_STATE(number) ((number).wide)
#else
typedef f32 state;
#define AS_STATE(number) ((number).narrow)
#endif

#ifdef HAS_F64
typedef f64 total;
#define AS_TOTAL(number) ((number).wide)
#else
typedef f32 total;
#define AS_TOTAL(number) ((number).narrow)
#endif

#endif

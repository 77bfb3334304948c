// Types that mean the same to the host, to C kernels and to OpenCL kernels. Structs that cross
// between them are made of these alone.
#ifndef DIALECT_TYPES_H
#define DIALECT_TYPES_H

#ifdef __OPENCL_VERSION__
typedef uchar u8;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
#if defined(cl_khr_fp64) && !defined(WITH_single)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_F64
#endif
#else
#include <stdbool.h>
#include <stdint.h>
typedef uint8_t u8;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;
#define HAS_F64
#endif

typedef float f32;
#ifdef HAS_F64
typedef double f64;
#endif

// A number in both widths, so that one struct serves kernels of every precision, also on a device
// that has no f64.
typedef struct {
#ifdef HAS_F64
    f64 wide;
#else
    u64 unused;
#endif
    f32 narrow;
} scalar;

#ifndef __OPENCL_VERSION__
static inline scalar to_scalar(double value) { return (scalar){value, (f32)value}; }
#endif

#endif

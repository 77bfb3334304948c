// The C spellings of dialect.h.
#ifndef DIALECT_C_H
#define DIALECT_C_H

#include <tgmath.h>

#include "dialect/entry.h"

#define KERNEL static inline
#define GLOBAL
#define LOCAL
#define INLINE static inline __attribute__((always_inline, unused))
#define UNROLL _Pragma("GCC unroll 16")
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#define GIVEN(type)                                                                                \
    __attribute__((unused)) const type *restrict given, __attribute__((unused)) i64 GROUP,         \
        __attribute__((unused)) i64 GROUPS
#define GROUP_SIZE 1
#define LANE 0

#ifdef FP_FAST_FMA
#define mul_add(a, b, c) fma(a, b, c)
#else
#define mul_add(a, b, c) ((a) * (b) + (c))
#endif

#define GROUP_SCRATCH(type, name) (void)0
#define GROUP_REDUCE(scratch, x, combine) (void)0

// The build names the unit, variant and instruction set of a built-in kernel. One that is compiled
// at run time is found by its symbol.
#ifdef BUILTIN_UNIT
#define ENTRY_LINKAGE static
#define LIST_ENTRY(name)                                                                           \
    __attribute__((used, section("pg_builtins"),                                                   \
                   aligned(8))) static const pg_builtin builtin_##name = {                         \
        BUILTIN_UNIT, BUILTIN_VARIANT, BUILTIN_SIMD, #name, pg_entry_##name};
#else
#define ENTRY_LINKAGE __attribute__((visibility("default")))
#define LIST_ENTRY(name)
#endif

#define EXPORT_KERNEL(name, buffers)                                                               \
    ENTRY_LINKAGE void pg_entry_##name(const pg_argument *arguments, size_t group,                 \
                                       size_t groups) {                                            \
        name(PASS_##buffers, (i64)group, (i64)groups);                                             \
    }                                                                                              \
    LIST_ENTRY(name)

#define PASS_0 arguments[0].pointer
#define PASS_1 PASS_0, arguments[1].pointer
#define PASS_2 PASS_1, arguments[2].pointer
#define PASS_3 PASS_2, arguments[3].pointer
#define PASS_4 PASS_3, arguments[4].pointer
#define PASS_5 PASS_4, arguments[5].pointer
#define PASS_6 PASS_5, arguments[6].pointer
#define PASS_7 PASS_6, arguments[7].pointer
#define PASS_8 PASS_7, arguments[8].pointer
#define PASS_9 PASS_8, arguments[9].pointer
#define PASS_10 PASS_9, arguments[10].pointer
#define PASS_11 PASS_10, arguments[11].pointer
#define PASS_12 PASS_11, arguments[12].pointer
#define PASS_13 PASS_12, arguments[13].pointer
#define PASS_14 PASS_13, arguments[14].pointer

#endif

// How the host calls a kernel that was compiled as C.
#ifndef DIALECT_ENTRY_H
#define DIALECT_ENTRY_H

#include <stddef.h>

// A buffer (size 0), a value (its address and size), or OpenCL local memory (NULL and a size).
typedef struct {
    void *pointer;
    size_t size;
} pg_argument;

typedef void pg_entry(const pg_argument *arguments, size_t group, size_t groups);

// The linker gathers one of these for each built-in kernel, variant and instruction set.
typedef struct {
    const char *unit, *variant, *simd, *name;
    pg_entry *entry;
} pg_builtin;

#endif

// Single numbers, and how they and whole arrays pass from one element type to another.
#ifndef PG_ARRAY_NUMBERS_H
#define PG_ARRAY_NUMBERS_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "base/status.h"
#include "runtime/view.h"

// An integer or a real, as a Lua number is.
typedef struct {
    bool is_real;
    union {
        int64_t integer;
        double real;
    };
} pg_number;

static inline pg_number pg_integer(int64_t value) { return (pg_number){false, .integer = value}; }
static inline pg_number pg_real(double value) { return (pg_number){true, .real = value}; }

static inline double pg_number_as_real(pg_number number) {
    return number.is_real ? number.real : (double)number.integer;
}

// Indexed by pg_dtype, and ended by NULL.
extern const char *const pg_dtype_names[];

static inline bool pg_dtype_is_real(pg_dtype dtype) { return dtype >= PG_F32; }

// The narrowest type that holds both, as in NumPy.
static inline pg_dtype pg_promote(pg_dtype a, pg_dtype b) {
    pg_dtype lower = a < b ? a : b, higher = a < b ? b : a;
    return higher == PG_F32 && (lower == PG_I32 || lower == PG_I64) ? PG_F64 : higher;
}

static inline pg_number pg_load_number(pg_dtype dtype, const void *element) {
    switch (dtype) {
    case PG_U8: return pg_integer(*(const uint8_t *)element);
    case PG_I32: return pg_integer(*(const int32_t *)element);
    case PG_I64: return pg_integer(*(const int64_t *)element);
    case PG_F32: return pg_real(*(const float *)element);
    default: return pg_real(*(const double *)element);
    }
}

// Refuses a number that the type cannot hold, and then writes nothing. Reals may round.
pg_status pg_store_number(pg_dtype dtype, pg_number number, void *element);

#endif

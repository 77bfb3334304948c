// An external field: an energy of each body's position.
#ifndef PG_EXTERNAL_H
#define PG_EXTERNAL_H

#include "nbody/system.h"

typedef struct {
    pg_kernel *kernel; // NULL when there is no field
    pg_room parameters;
    int value_count; // its planes of PG_VALUES, which follow the law's
} pg_external;

// `text` is as kernels/control/field.h says. On failure, the parameters are still to be freed.
pg_status pg_external_create(pg_external *external, pg_system *system, const char *text,
                             const double *parameters, size_t parameter_count, int value_count);

// Adds to PG_FORCE, and to `*energy` unless that is NULL.
pg_status pg_external_add(const pg_external *external, pg_system *system, double *energy);

#endif

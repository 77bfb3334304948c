// The columns of a neighbour search on an OpenCL device. They depend on the listed box, the law and
// the number of bodies alone, so that a restored run has the same ones.
#ifndef PG_COLUMN_GRID_H
#define PG_COLUMN_GRID_H

#include "columns/values.h"
#include "nbody/law.h"

// Sets what follows from the system's listed box.
pg_status pg_columns_choose(placing_values *job, const pg_system *system, const pg_law *law);

// Sets what follows from the box as it is now.
void pg_columns_follow_box(placing_values *job, const pg_system *system, const pg_law *law);

binning_values pg_columns_binning(const placing_values *job, const pg_system *system);

// Whether the box has been scaled so much that the columns should be chosen again.
bool pg_columns_are_outgrown(const pg_system *system, const pg_law *law);

#endif

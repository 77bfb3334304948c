// Bodies go to the ranks whose domains they are in, however far that is.
#ifndef PG_MIGRATION_H
#define PG_MIGRATION_H

#include "nbody/sharing/partition.h"

// Every rank calls it. The others cannot go on after a failure.
pg_status pg_migrate(pg_system *system, pg_partition *partition);

#endif

#ifndef PG_CPU_SPIN_H
#define PG_CPU_SPIN_H

// Takes back the variable that was set for OpenMP while the library loaded.
void pg_restore_environment(void);

#endif

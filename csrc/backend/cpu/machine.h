// What Linux says of the processor and of this process's share of it. `root` goes before every
// path that is read, and is "" for the real machine.
#ifndef PG_CPU_MACHINE_H
#define PG_CPU_MACHINE_H

#include <stddef.h>

void pg_processor_name(const char *root, char *name, size_t size);

// How many processors the control groups' quotas keep busy. INT_MAX if there is no quota.
int pg_processor_quota(const char *root);

#endif

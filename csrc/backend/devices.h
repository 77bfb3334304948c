// The process-wide list of devices. OpenCL is not started until a request needs it.
#ifndef PG_DEVICES_H
#define PG_DEVICES_H

#include "backend/backend.h"

enum { PG_MOST_DEVICES = 64 };

// Discovers everything, and gives the count for pg_device_at.
int pg_device_count(void);
const pg_device *pg_device_at(int index);

const pg_device *pg_cpu_device(void);

// The device that a selector names. The error lists the devices.
pg_status pg_find_device(const char *selector, const pg_device **device);

// What PERIGEE_DEVICE names, or else the fastest device that can do the job.
pg_status pg_default_device(bool needs_f64, const pg_device **device);

#endif

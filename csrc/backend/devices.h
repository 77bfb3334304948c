// The process-wide list of devices. OpenCL is not started until a request needs it.
#ifndef PG_DEVICES_H
#define PG_DEVICES_H

#include "backend/backend.h"

enum { PG_MOST_DEVICES = 64 };

// Discovers everything, and gives the count for pg_device_at.
int pg_device_count(void);
const pg_device *pg_device_at(int index);

const pg_device *pg_cpu_device(void);

// Where a selector has no number, this process takes the `turn`th of the equal devices, counted
// from 0 and going round. So the processes of one machine each get their own GPU.
void pg_take_turn_at_devices(int turn);

// The device that a selector names. The error lists the devices.
pg_status pg_find_device(const char *selector, const pg_device **device);

// What PERIGEE_DEVICE names, or else the fastest device that can do the job.
pg_status pg_default_device(bool needs_f64, const pg_device **device);

#endif

// Makes a record that a job left behind, perhaps in mid-frame, ready to be appended to.
#ifndef PG_RESUME_H
#define PG_RESUME_H

#include "io/formats.h"

typedef struct {
    const char *path;
    const char *csv_header; // the first line that a table must have, or NULL for a trajectory
    pg_format format;
    int64_t latest_step; // frames after it will be recorded again

    int64_t kept_bytes;
    bool has_last_step;
    int64_t last_step;
} pg_resumption;

// Fills in the last three fields. What is cut off goes to a file with ".cut" added to the name.
pg_status pg_resume(pg_resumption *record);

#endif

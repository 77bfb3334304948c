// The readers of files of bodies. Each reads the next frame of an input that has more content.
#ifndef PG_FORMATS_H
#define PG_FORMATS_H

#include "io/frame.h"

typedef enum { PG_XYZ, PG_LAMMPS_DUMP, PG_LAMMPS_DATA } pg_format;

// Indexed by pg_format, and ended by NULL.
extern const char *const pg_format_names[];

typedef struct {
    bool skims;         // only the header is wanted
    bool ignores_bonds; // and angles, dihedrals and impropers
    const char *style;  // of a data file's atoms, or NULL for what the file says
} pg_read_options;

pg_status pg_read_xyz(pg_input *input, pg_read_options options, pg_frame *frame);
pg_status pg_read_lammps_dump(pg_input *input, pg_read_options options, pg_frame *frame);
pg_status pg_read_lammps_data(pg_input *input, pg_read_options options, pg_frame *frame);

// Reads the next frame, if one is `found`.
pg_status pg_read_frame(pg_input *input, pg_format format, pg_read_options options, pg_frame *frame,
                        bool *found);

// Tells the format from the start of an unread input.
pg_status pg_guess_format(pg_input *input, pg_format *format);

#endif

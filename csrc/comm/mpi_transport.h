// The transport over MPI. Like MPI itself, there is one in a process.
#ifndef PG_MPI_TRANSPORT_H
#define PG_MPI_TRANSPORT_H

#include "ranks/transport.h"

extern pg_transport pg_mpi;

// Starts MPI, unless the host has. Gives NULL, or why it cannot.
const char *pg_mpi_open(void);

// Ends MPI only if opening started it.
void pg_mpi_close(void);

#endif

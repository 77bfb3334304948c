// The texts of kernels/, which are built into the library.
#ifndef PG_SOURCES_H
#define PG_SOURCES_H

#include "backend/backend.h"

// A program as one text that stands alone: the variant's defines, then the unit or the text with
// each #include "..." of kernels/ replaced by that file. The caller frees it.
pg_status pg_source_text(const pg_source *source, pg_dialect dialect, char **text);

#endif

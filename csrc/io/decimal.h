// Numbers to and from text: exact both ways, fast, and the same in every locale.
#ifndef PG_DECIMAL_H
#define PG_DECIMAL_H

#include <stdint.h>

enum { PG_DECIMAL_SIZE = 32 };

// Each returns where the number ends, or NULL if there is none. A real may have Fortran's D for its
// exponent, or be "nan" or "inf".
const char *pg_parse_real(const char *text, double *value);
const char *pg_parse_integer(const char *text, int64_t *value);

// The same, but faster, for a text with PG_TEXT_PADDING readable bytes from its end on.
enum { PG_TEXT_PADDING = 8 };
const char *pg_parse_padded_real(const char *text, double *value);

// Each may use PG_DECIMAL_SIZE bytes, and returns the end of a text that reads back to the value.
char *pg_format_real(char *text, double value);
char *pg_format_integer(char *text, int64_t value);

#endif

// Files that the build puts inside the library, so that nothing is looked up by path.
#ifndef PG_TEXTS_H
#define PG_TEXTS_H

// A list of these ends with a NULL path.
typedef struct {
    const char *path, *text;
} pg_text;

#endif

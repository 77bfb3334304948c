// Bounds the folder of compiled code. Nothing here needs a lock or can fail: a library stays loaded
// when its file goes, and an entry that is missing is compiled again.
#ifndef PG_EVICTION_H
#define PG_EVICTION_H

void pg_note_use(const char *path);

// Deletes the entries of a folder that were used longest ago, if it holds too much.
void pg_trim_cache(const char *path);

#endif

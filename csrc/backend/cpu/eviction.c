#include "backend/cpu/eviction.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { HASH_DIGITS = 32, MOST_BYTES = 64 << 20, DRAFT_SECONDS = 24 * 3600 };

typedef struct {
    const char *name;
    time_t used;
    off_t bytes;
} entry;

void pg_note_use(const char *path) { utimensat(AT_FDCWD, path, NULL, 0); }

// An entry, or a draft of one. The folder may also hold the user's own files.
static int is_ours(const struct dirent *file) {
    return strspn(file->d_name, "0123456789abcdef") == HASH_DIGITS &&
           strncmp(file->d_name + HASH_DIGITS, ".so", 3) == 0;
}

static int latest_first(const void *a, const void *b) {
    time_t x = ((const entry *)a)->used, y = ((const entry *)b)->used;
    return (x < y) - (x > y);
}

// A draft is another process's work in progress, unless it is so old that the process was killed.
static void evict(int folder, struct dirent **files, int count, entry *entries) {
    size_t found = 0;
    for (int k = 0; k < count; k++) {
        const char *name = files[k]->d_name;
        struct stat file;
        if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) != 0) continue;
        if (strcmp(name + HASH_DIGITS, ".so") == 0)
            entries[found++] = (entry){name, file.st_mtime, file.st_size};
        else if (file.st_mtime < time(NULL) - DRAFT_SECONDS)
            unlinkat(folder, name, 0);
    }
    qsort(entries, found, sizeof *entries, latest_first);
    off_t total = 0;
    for (size_t k = 0; k < found; k++)
        if ((total += entries[k].bytes) > MOST_BYTES) unlinkat(folder, entries[k].name, 0);
}

void pg_trim_cache(const char *path) {
    struct dirent **files = NULL;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    int count = scandirat(folder, ".", &files, is_ours, NULL);
    entry *entries = count > 0 ? calloc((size_t)count, sizeof *entries) : NULL;
    if (entries) evict(folder, files, count, entries);
    for (int k = 0; k < count; k++) free(files[k]);
    free((void *)files);
    free(entries);
    close(folder);
}

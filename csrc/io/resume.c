#include "io/resume.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/output.h"

static void keep_if_due(pg_resumption *record, const pg_input *input, bool has_step, int64_t step) {
    if (input->line_unended || (has_step && step > record->latest_step)) return;
    record->kept_bytes = pg_input_offset(input);
    record->has_last_step = has_step;
    record->last_step = step;
}

static pg_status scan_table(pg_resumption *record, pg_input *input) {
    const char *line;
    PG_TRY(pg_input_line(input, &line));
    if (line && !input->line_unended && strcmp(line, record->csv_header) != 0)
        return pg_input_fail(input, "cannot append, as the columns are not %s", record->csv_header);
    for (int64_t step = 0; line;) {
        bool has_step = pg_parse_integer(line, &step) != NULL;
        if (has_step || input->line_number == 1) keep_if_due(record, input, has_step, step);
        PG_TRY(pg_input_line(input, &line));
    }
    return PG_OK;
}

static pg_status scan_frames(pg_resumption *record, pg_input *input) {
    pg_frame *frame;
    PG_TRY(PG_NEW(frame, 1));
    pg_read_options options = {.skims = true};
    pg_status status;
    bool found;
    while ((status = pg_read_frame(input, record->format, options, frame, &found)) == PG_OK &&
           found)
        keep_if_due(record, input, frame->has_step, frame->step);
    pg_frame_clear(frame);
    free(frame);
    return status;
}

typedef struct {
    const char *path;
    int64_t start, end;
} excerpt;

static pg_status copy_excerpt(pg_output *output, const void *subject) {
    const excerpt *part = subject;
    pg_input input;
    pg_status status = pg_input_open(part->path, &input);
    for (int64_t at = 0; status == PG_OK && at < part->end;) {
        char piece[1 << 14];
        int64_t left = (at < part->start ? part->start : part->end) - at;
        size_t count = left < (int64_t)sizeof piece ? (size_t)left : sizeof piece;
        status = pg_input_bytes(&input, piece, count);
        if (status == PG_OK && at >= part->start) pg_output_bytes(output, piece, count);
        at += (int64_t)count;
    }
    pg_input_close(&input);
    return status;
}

// Under the first name that is free, since an earlier cut may hold more.
static pg_status set_aside(const excerpt *part) {
    char aside[PATH_MAX + 32];
    snprintf(aside, sizeof aside, "%s.cut", part->path);
    for (int k = 2; access(aside, F_OK) == 0; k++)
        snprintf(aside, sizeof aside, "%s.cut%d", part->path, k);
    return pg_write_file(aside, PG_REPLACE_DURABLY, copy_excerpt, part);
}

static pg_status cut(const char *path, int64_t kept, int64_t size, bool compressed) {
    if (kept < size) PG_TRY(set_aside(&(excerpt){path, kept, size}));
    if (compressed)
        return pg_write_file(path, PG_REPLACE_DURABLY, copy_excerpt, &(excerpt){path, 0, kept});
    if (truncate(path, kept) == 0) return PG_OK;
    return pg_fail(PG_IO_FAILED, "cannot write %s: %s", path, strerror(errno));
}

pg_status pg_resume(pg_resumption *record) {
    struct stat facts;
    if (stat(record->path, &facts) != 0 || !S_ISREG(facts.st_mode)) return PG_OK;
    pg_input input;
    pg_status status = pg_input_open(record->path, &input);
    if (status == PG_OK) status = (record->csv_header ? scan_table : scan_frames)(record, &input);
    // A fault at the very end is what a killed job leaves. Any other is for the user to look at.
    bool torn = status == PG_IO_FAILED && input.drained;
    int64_t size = input.buffer_offset + (int64_t)input.end;
    bool compressed = input.file && pg_input_is_compressed(&input);
    pg_input_close(&input);
    if (!torn) PG_TRY(status);
    // zlib overlooks stray bytes after the last frame, and would never read what came after them.
    if (!compressed && record->kept_bytes == size) return PG_OK;
    return cut(record->path, record->kept_bytes, size, compressed);
}

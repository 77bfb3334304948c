#include "io/text.h"

#include <inttypes.h>
#include <string.h>

#include "io/decimal.h"

typedef struct {
    const pg_text_part *parts;
    int count;
} document;

static int64_t integer_at(const pg_text_column *column, int64_t at) {
    switch (column->dtype) {
    case PG_U8: return ((const uint8_t *)column->data)[at];
    case PG_I32: return ((const int32_t *)column->data)[at];
    default: return ((const int64_t *)column->data)[at];
    }
}

static char *format_cell(char *text, const pg_text_column *column, int64_t at) {
    switch (column->dtype) {
    case PG_F64: return pg_format_real(text, ((const double *)column->data)[at]);
    case PG_F32: return pg_format_real(text, ((const float *)column->data)[at]);
    default: return pg_format_integer(text, integer_at(column, at));
    }
}

static pg_status write_name(pg_output *output, const pg_text_column *column, int64_t at) {
    int64_t key = integer_at(column, at);
    const char *name = key >= 0 && key < column->name_count ? column->names[key] : NULL;
    if (!name) return pg_fail(PG_INVALID, "species has no name for type %" PRId64, key);
    pg_output_bytes(output, name, strlen(name));
    return PG_OK;
}

static pg_status write_row(pg_output *output, const pg_text_part *table, int64_t row) {
    for (int c = 0; c < table->column_count; c++) {
        const pg_text_column *column = &table->columns[c];
        for (int64_t k = 0; k < column->width; k++) {
            int64_t at = row * column->row_stride + k * column->stride;
            if (column->names) PG_TRY(write_name(output, column, at));
            char *end = pg_output_room(output);
            if (!column->names) end = format_cell(end, column, at);
            *end++ =
                c + 1 == table->column_count && k + 1 == column->width ? '\n' : table->separator;
            pg_output_advance(output, end);
        }
    }
    return PG_OK;
}

static pg_status write_parts(pg_output *output, const void *subject) {
    const document *all = subject;
    for (const pg_text_part *part = all->parts; part < all->parts + all->count; part++) {
        if (part->text) pg_output_bytes(output, part->text, part->length);
        for (int64_t row = 0; row < part->rows; row++) PG_TRY(write_row(output, part, row));
    }
    return PG_OK;
}

pg_status pg_write_text(const char *path, pg_output_mode mode, const pg_text_part *parts,
                        int count) {
    return pg_write_file(path, mode, write_parts, &(document){parts, count});
}

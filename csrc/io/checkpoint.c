// The container of a checkpoint, as docs/checkpoints.md describes it. It knows nothing of what the
// sections mean.
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "io/arrays.h"

enum { VERSION = 1, LONGEST_NAME = 1024, MOST_SECTIONS = 1 << 24 };

typedef struct {
    char magic[8];
    uint32_t version, section_count;
} file_header;

typedef struct {
    uint8_t kind, dtype;
    uint16_t rank;
    uint32_t name_length;
} section_header;

static const file_header HEADER = {{'\x89', 'P', 'E', 'R', 'I', 'G', 'E', 'E'}, VERSION, 0};

static void add_to_sum(uint32_t *sum, const void *bytes, size_t count) {
    if (count) *sum = (uint32_t)crc32_z(*sum, bytes, count);
}

static void put(pg_output *output, uint32_t *sum, const void *bytes, size_t count) {
    add_to_sum(sum, bytes, count);
    if (count) pg_output_bytes(output, bytes, count);
}

static pg_status write_sections(pg_output *output, const void *subject) {
    const pg_checkpoint *checkpoint = subject;
    uint32_t sum = 0;
    file_header header = HEADER;
    header.section_count = (uint32_t)checkpoint->count;
    put(output, &sum, &header, sizeof header);
    for (size_t k = 0; k < checkpoint->count; k++) {
        const pg_section *section = &checkpoint->sections[k];
        const pg_block *block = &section->block;
        section_header start = {section->kind, block->dtype, block->rank, strlen(section->name)};
        size_t count;
        if (start.name_length > LONGEST_NAME || k == MOST_SECTIONS ||
            !pg_block_count(block, &count))
            return pg_fail(PG_INVALID, "\"%.60s\" is past the limits of a checkpoint",
                           section->name);
        put(output, &sum, &start, sizeof start);
        put(output, &sum, section->name, start.name_length);
        put(output, &sum, block->shape, block->rank * sizeof *block->shape);
        put(output, &sum, block->data, count * pg_dtype_size(block->dtype));
    }
    pg_output_bytes(output, &sum, sizeof sum);
    return PG_OK;
}

pg_status pg_write_checkpoint(const char *path, const pg_checkpoint *checkpoint) {
    return pg_write_file(path, PG_REPLACE_DURABLY, write_sections, checkpoint);
}

static pg_status take(pg_input *input, uint32_t *sum, void *bytes, size_t count) {
    PG_TRY(pg_input_bytes(input, bytes, count));
    add_to_sum(sum, bytes, count);
    return PG_OK;
}

static pg_status take_block(pg_input *input, uint32_t *sum, void **bytes, size_t count) {
    PG_TRY(pg_input_block(input, count, bytes));
    add_to_sum(sum, *bytes, count);
    return PG_OK;
}

static pg_status refuse_corrupt(pg_input *input, const char *sign) {
    return pg_input_fail(input, "the checkpoint is corrupt: %s", sign);
}

static pg_status read_section(pg_input *input, uint32_t *sum, pg_section *section) {
    section_header start;
    PG_TRY(take(input, sum, &start, sizeof start));
    if (start.kind > PG_SECTION_GROUP || start.dtype >= PG_DTYPE_COUNT ||
        start.rank > PG_MOST_RANK || start.name_length > LONGEST_NAME)
        return refuse_corrupt(input, "a section has no known form");
    section->kind = start.kind;
    pg_block *block = &section->block;
    block->dtype = start.dtype;
    block->rank = start.rank;
    PG_TRY(take_block(input, sum, (void **)&section->name, start.name_length));
    PG_TRY(take(input, sum, block->shape, block->rank * sizeof *block->shape));
    size_t count;
    if (!pg_block_count(block, &count))
        return refuse_corrupt(input, "a shape is beyond any memory");
    return take_block(input, sum, &block->data, count * pg_dtype_size(block->dtype));
}

pg_status pg_read_checkpoint(pg_input *input, pg_checkpoint *checkpoint) {
    file_header header;
    size_t given;
    PG_TRY(pg_input_some(input, &header, sizeof header, &given));
    if (given < sizeof header || memcmp(header.magic, HEADER.magic, sizeof header.magic) != 0)
        return pg_input_fail(input, "this is not a perigee checkpoint");
    if (header.version != VERSION)
        return pg_input_fail(input, "the checkpoint has version %u, and this perigee reads only %d",
                             header.version, VERSION);
    if (header.section_count > MOST_SECTIONS)
        return refuse_corrupt(input, "it has too many sections");
    uint32_t sum = 0, stated;
    add_to_sum(&sum, &header, sizeof header);
    while (checkpoint->count < header.section_count) {
        PG_TRY(PG_RESERVE(checkpoint->sections, checkpoint->capacity, checkpoint->count + 1));
        pg_section *section = &checkpoint->sections[checkpoint->count++];
        *section = (pg_section){0};
        PG_TRY(read_section(input, &sum, section));
    }
    PG_TRY(pg_input_bytes(input, &stated, sizeof stated));
    if (stated != sum) return refuse_corrupt(input, "its checksum does not match");
    PG_TRY(pg_input_some(input, &stated, 1, &given));
    return given ? refuse_corrupt(input, "something follows its checksum") : PG_OK;
}

void pg_checkpoint_clear(pg_checkpoint *checkpoint) {
    for (size_t k = 0; k < checkpoint->count; k++) {
        free(checkpoint->sections[k].name);
        free(checkpoint->sections[k].block.data);
    }
    free(checkpoint->sections);
    *checkpoint = (pg_checkpoint){0};
}

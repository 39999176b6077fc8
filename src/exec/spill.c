// A batch is each vector in turn: a header, its offsets or nulls, then its values. Strings are
// their lengths and then their bytes. Sections are aligned, so they are used where they are read.
// Only this process can reach the file, so what is read back is trusted.
#include "exec/spill.h"

#include "base/buffer.h"
#include "base/temp_file.h"

enum { SECTION_ALIGNMENT = 8, SHORT_STRING = 32, LANES = 8 };

// Writes to one file wait for each other in the kernel, so each takes a lane that is free. An
// extent's offset is its place in the lane's file, times LANES, plus the lane.
struct SpillFile {
    Budget *budget;
    TempFile lanes[LANES];
    atomic_uint writers[LANES];
};

typedef struct {
    uint32_t rows;
    uint8_t type;
    bool constant;
    bool has_nulls;
    bool has_offsets;
} Header;

Status spill_create(Context *context, SpillFile **file) {
    TRY_ALLOC(*file = memory_zeroed(context->budget, sizeof **file));
    (*file)->budget = context->budget;
    for (size_t i = 0; i < LANES; i++) {
        temp_file_init(&(*file)->lanes[i], context);
    }
    return STATUS_OK;
}

void spill_destroy(SpillFile *file) {
    for (size_t i = 0; file && i < LANES; i++) {
        temp_file_close(&file->lanes[i]);
    }
    memory_free(file);
}

// NULL when memory runs out.
static void *add_section(Buffer *batch, size_t size) {
    size_t padded = round_up(size, SECTION_ALIGNMENT);
    if (buffer_reserve(batch, padded)) {
        return NULL;
    }
    char *section = batch->data + batch->length;
    memset(section + size, 0, padded - size);
    batch->length += padded;
    return section;
}

static Status put_section(Buffer *batch, const void *bytes, size_t size) {
    void *section;
    TRY_ALLOC(section = add_section(batch, size));
    if (size) {
        memcpy(section, bytes, size);
    }
    return STATUS_OK;
}

static Status put_strings(Buffer *batch, const Str *strings, uint32_t count) {
    uint32_t *lengths;
    TRY_ALLOC(lengths = add_section(batch, count * sizeof *lengths));
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(strings[i].data);
        lengths[i] = (uint32_t)strings[i].length;
        total += lengths[i];
    }
    char *bytes;
    TRY_ALLOC(bytes = add_section(batch, total));
    for (uint32_t i = 0; i < count; i++) {
        if (strings[i].length <= SHORT_STRING) {
            memcpy(bytes, strings[i].data, SHORT_STRING);
        } else {
            memcpy(bytes, strings[i].data, strings[i].length);
        }
        bytes += strings[i].length;
    }
    return STATUS_OK;
}

static Status put_vector(Buffer *batch, const Vector *vector, Arena *scratch) {
    if (vector->form == VECTOR_DICTIONARY) {
        TRY_ALLOC(vector = vector_flatten(vector, scratch));
    }
    Header header = {.rows = vector->rows,
                     .type = (uint8_t)vector->type,
                     .constant = vector->form == VECTOR_CONSTANT,
                     .has_nulls = vector->nulls != NULL,
                     .has_offsets = vector->offsets != NULL};
    TRY(put_section(batch, &header, sizeof header));
    size_t rows = header.constant ? 1 : header.rows;
    if (vector->nulls) {
        TRY(put_section(batch, vector->nulls, rows));
    }
    if (vector->offsets) {
        TRY(put_section(batch, vector->offsets, (rows + 1) * sizeof(uint32_t)));
    }
    uint32_t count = vector->offsets ? vector->offsets[rows] : (uint32_t)rows;
    return type_storage(vector->type) == STORAGE_STR
               ? put_strings(batch, vector->values, count)
               : put_section(batch, vector->values, count * type_width(vector->type));
}

static Status append_batch(SpillFile *file, const Buffer *batch, SpillExtent *extent,
                           Error *error) {
    size_t lane = 0;
    for (size_t i = 1; i < LANES; i++) {
        lane = file->writers[i] < file->writers[lane] ? i : lane;
    }
    uint64_t offset = 0;
    file->writers[lane]++;
    Status status =
        temp_file_append(&file->lanes[lane], batch->data, batch->length, &offset, error);
    file->writers[lane]--;
    *extent = (SpillExtent){offset * LANES + lane, batch->length};
    return status;
}

Status spill_write(SpillFile *file, const Vector *const *vectors, size_t count, SpillExtent *extent,
                   Error *error) {
    Buffer batch = {.budget = file->budget};
    Arena scratch = {.budget = batch.budget};
    Status status = STATUS_OK;
    for (size_t i = 0; i < count && !status; i++) {
        status = put_vector(&batch, vectors[i], &scratch);
    }
    if (!status) {
        status = append_batch(file, &batch, extent, error);
    }
    arena_free(&scratch);
    buffer_free(&batch);
    return status;
}

static const void *take_section(const char **cursor, size_t size) {
    const char *section = *cursor;
    *cursor += round_up(size, SECTION_ALIGNMENT);
    return section;
}

static const Str *take_strings(const char **cursor, uint32_t count, Arena *arena) {
    Str *strings = ARENA_ARRAY(arena, Str, count);
    if (strings) {
        const uint32_t *lengths = take_section(cursor, count * sizeof *lengths);
        size_t total = 0;
        for (uint32_t i = 0; i < count; i++) {
            strings[i] = (Str){*cursor + total, lengths[i]};
            total += lengths[i];
        }
        take_section(cursor, total);
    }
    return strings;
}

static Status take_vector(const char **cursor, Arena *arena, Vector *vector) {
    const Header *header = take_section(cursor, sizeof *header);
    *vector = (Vector){.type = header->type,
                       .form = header->constant ? VECTOR_CONSTANT : VECTOR_FLAT,
                       .rows = header->rows};
    size_t rows = header->constant ? 1 : header->rows;
    if (header->has_nulls) {
        vector->nulls = take_section(cursor, rows);
    }
    if (header->has_offsets) {
        vector->offsets = take_section(cursor, (rows + 1) * sizeof(uint32_t));
    }
    uint32_t count = vector->offsets ? vector->offsets[rows] : (uint32_t)rows;
    if (type_storage(vector->type) == STORAGE_STR) {
        TRY_ALLOC(vector->values = take_strings(cursor, count, arena));
    } else {
        vector->values = take_section(cursor, count * type_width(vector->type));
    }
    return STATUS_OK;
}

Status spill_read(SpillFile *file, SpillExtent extent, Arena *arena, const Vector **vectors,
                  size_t count, Error *error) {
    char *batch;
    Vector *read;
    TRY_ALLOC(batch = arena_alloc(arena, extent.size));
    TRY_ALLOC(read = ARENA_ARRAY(arena, Vector, count));
    TRY(temp_file_read(&file->lanes[extent.offset % LANES], extent.offset / LANES, extent.size,
                       batch, error));
    const char *cursor = batch;
    for (size_t i = 0; i < count; i++) {
        TRY(take_vector(&cursor, arena, &read[i]));
        vectors[i] = &read[i];
    }
    return STATUS_OK;
}

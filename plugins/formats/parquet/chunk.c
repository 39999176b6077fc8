// Opens pages, and turns their values into vectors.
#include "chunk.h"

#include "base/cpu.h"
#include "common/spread.h"

static void close_chunk(void *object) {
    ChunkReader *reader = object;
    pages_close(&reader->pages);
    values_free(&reader->values);
    buffer_free(&reader->reversed_levels[0]);
    buffer_free(&reader->reversed_levels[1]);
    buffer_free(&reader->levels);
}

Status chunk_open(const RowGroup *group, const Leaf *leaf, Arena *arena, ChunkReader **opened,
                  Error *error) {
    ChunkReader *reader;
    TRY_ALLOC(reader = ARENA_NEW(arena, ChunkReader));
    reader->leaf = leaf;
    reader->arena = arena;
    reader->levels = reader->reversed_levels[0] = reader->reversed_levels[1] =
        (Buffer){.budget = arena->budget};
    values_init(&reader->values, leaf, arena->budget);
    TRY(arena_defer(arena, close_chunk, reader));
    TRY(pages_start(&reader->pages, group, leaf, error));
    *opened = reader;
    return STATUS_OK;
}

// ---- Levels

static unsigned level_width(uint8_t max_level) {
    return max_level ? 32 - (unsigned)__builtin_clz(max_level) : 0;
}

static Status take_level_bytes(ChunkReader *reader, size_t size, Str *bytes, Error *error) {
    Unpacker *body = &reader->pages.body;
    if (size > body->output.capacity - reader->values_offset) {
        return FAIL(error, STATUS_BAD_DATA, "a page's levels are longer than the page");
    }
    *bytes = (Str){body->output.data + reader->values_offset, size};
    reader->values_offset += size;
    return unpacker_advance(body, reader->values_offset, error);
}

// The deprecated BIT_PACKED fills bytes from the high bit down. Rewrites it the usual way.
static Status reverse_levels(Str packed, unsigned width, Buffer *reversed) {
    reversed->length = 0;
    TRY(buffer_reserve(reversed, packed.length));
    memset(reversed->data, 0, packed.length);
    reversed->length = packed.length;
    uint8_t *bytes = (uint8_t *)reversed->data;
    for (size_t from = 0; from < packed.length * 8 / width * width; from++) {
        size_t to = from / width * width + (width - 1 - from % width);
        bytes[to / 8] |= ((uint8_t)packed.data[from / 8] >> (7 - from % 8) & 1) << to % 8;
    }
    return STATUS_OK;
}

static Status start_v1_levels(ChunkReader *reader, Encoding encoding, unsigned width,
                              Buffer *reversed, Rle *levels, Error *error) {
    Str bytes;
    if (width == 0) {
        return STATUS_OK;
    }
    if (encoding == ENCODING_RLE) {
        TRY(take_level_bytes(reader, sizeof(uint32_t), &bytes, error));
        TRY(take_level_bytes(reader, load_u32(bytes.data), &bytes, error));
        *levels = rle_over(bytes, width);
        return STATUS_OK;
    }
    if (encoding != ENCODING_BIT_PACKED) {
        return FAIL(error, STATUS_BAD_DATA, "encoding %u is not supported for levels", encoding);
    }
    size_t count = (size_t)reader->pages.header.value_count;
    TRY(take_level_bytes(reader, (count * width + 7) / 8, &bytes, error));
    TRY(reverse_levels(bytes, width, reversed));
    *levels = rle_over_packed(buffer_str(reversed), width);
    return STATUS_OK;
}

Status chunk_open_page(ChunkReader *reader, Error *error) {
    const PageHeader *header = &reader->pages.header;
    TRY(pages_open(&reader->pages, error));
    reader->values_offset = reader->values_behind = 0;
    reader->values_started = false;
    unsigned repetition_width = level_width(reader->leaf->max_repetition);
    unsigned definition_width = level_width(reader->leaf->max_definition);
    if (header->type == PAGE_TYPE_DATA_V2) {
        Str levels = reader->pages.levels;
        size_t split = (size_t)header->repetitions_size;
        reader->repetitions = rle_over(str_slice(levels, 0, split), repetition_width);
        reader->definitions = rle_over(str_slice(levels, split, levels.length), definition_width);
        return STATUS_OK;
    }
    TRY(start_v1_levels(reader, header->repetition_encoding, repetition_width,
                        &reader->reversed_levels[0], &reader->repetitions, error));
    return start_v1_levels(reader, header->definition_encoding, definition_width,
                           &reader->reversed_levels[1], &reader->definitions, error);
}

// ---- Values

static Status new_vector(Vector fields, Arena *arena, Vector **vector) {
    TRY_ALLOC(*vector = ARENA_ARRAY(arena, Vector, 1));
    **vector = fields;
    return STATUS_OK;
}

// Stored values that need no conversion are used where they lie. Others get a spare slot.
static Status read_flat(ValueReader *values, Picks picks, Arena *arena, Vector **vector,
                        Error *error) {
    const Leaf *leaf = values->leaf;
    const void *stored;
    TRY(values_read(values, picks, arena, &stored, error));
    size_t width = type_width(leaf->type);
    if (leaf->conversion != CONVERT_NONE || (uintptr_t)stored % MIN(width, sizeof(void *))) {
        void *converted;
        TRY_ALLOC(converted = arena_alloc(arena, ((size_t)picks.count + 1) * width));
        TRY(leaf_convert(leaf, stored, picks.count, arena, converted, error));
        stored = converted;
    }
    bool lies_in_page = leaf->conversion == CONVERT_NONE || leaf->conversion == CONVERT_FIXED_TEXT;
    return new_vector((Vector){.type = leaf->type,
                               .rows = picks.count,
                               .values = stored,
                               .contiguous = type_storage(leaf->type) == STORAGE_STR &&
                                             lies_in_page && picks.count >= picks.span / 2},
                      arena, vector);
}

// The entries stay as they are: the new one is the spare slot after them.
static Status add_null_entry(ChunkReader *reader) {
    uint32_t count = reader->code_limit;
    Vector *dictionary;
    uint8_t *nulls;
    TRY(new_vector(*reader->dictionary, reader->arena, &dictionary));
    TRY_ALLOC(dictionary->nulls = nulls = ARENA_ZEROED(reader->arena, uint8_t, (size_t)count + 1));
    nulls[count] = 1;
    dictionary->rows = count + 1;
    dictionary->identity = context_new_identity(reader->pages.group->file->context);
    Value harmless = {0};
    if (type_storage(dictionary->type) == STORAGE_STR) {
        Str last = count ? ((const Str *)dictionary->values)[count - 1] : STR_EMPTY;
        harmless.str = str_slice(last, last.length, last.length);
    }
    values_set(dictionary->type, (void *)dictionary->values, count, harmless);
    reader->dictionary = dictionary;
    return STATUS_OK;
}

static Status decode_dictionary(ChunkReader *reader, PageReader *page, uint32_t most,
                                Error *error) {
    PageHeader *header = &page->header;
    int64_t entries_per_byte = reader->leaf->physical == PHYSICAL_BOOLEAN ? 8 : 1;
    if ((header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY) ||
        header->value_count > header->size * entries_per_byte) {
        return FAIL(error, STATUS_BAD_DATA, "the dictionary page is damaged");
    }
    header->encoding = ENCODING_PLAIN;
    ValueReader values = {.leaf = reader->leaf};
    TRY(values_start(&values, header, &page->body, 0, error));
    Vector *dictionary;
    uint32_t count = MIN(most, (uint32_t)header->value_count);
    TRY(read_flat(&values, picks_all(count), reader->arena, &dictionary, error));
    dictionary->identity = context_new_identity(page->group->file->context);
    reader->dictionary = dictionary;
    reader->code_limit = count;
    reader->has_all_entries = count == (uint32_t)header->value_count;
    // Adding it now spares the engine a second dictionary.
    bool has_nulls = page->chunk.statistics.null_count > 0 && !reader->leaf->max_repetition;
    return has_nulls ? add_null_entry(reader) : STATUS_OK;
}

static Status load_entries(ChunkReader *reader, uint32_t most, Error *error) {
    PageReader page;
    Status status = pages_open_dictionary(&reader->pages, &page, error);
    status = status ? status : decode_dictionary(reader, &page, most, error);
    void *entries = page.room.data;
    page.room.data = NULL;
    pages_close(&page);
    TRY(arena_defer(reader->arena, memory_free, entries));
    return status;
}

Status chunk_load_dictionary(ChunkReader *reader, Error *error) {
    return reader->has_all_entries ? STATUS_OK : load_entries(reader, UINT32_MAX, error);
}

VECTORIZED(uint32_t, highest_code, (const uint32_t *codes, size_t count), (codes, count)) {
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = MAX(highest, codes[i]);
    }
    return highest;
}

static Status read_coded(ChunkReader *reader, Picks picks, Arena *arena, Vector **vector,
                         Error *error) {
    if (!reader->wants_few_rows) {
        TRY(chunk_load_dictionary(reader, error));
    }
    Rle *runs = &reader->values.runs;
    uint32_t highest = 0;
    const void *codes = NULL;
    if (!reader->has_all_entries || !rle_take_repeat(runs, picks.span, &highest)) {
        TRY(values_read(&reader->values, picks, arena, &codes, error));
        if ((uint64_t)1 << runs->width > reader->code_limit) {
            highest = highest_code(codes, picks.count);
        }
    }
    // Entries come in the order of their first use, so a chunk's first rows need only a few.
    if (highest >= reader->code_limit && !reader->has_all_entries) {
        TRY(load_entries(reader, reader->dictionary ? UINT32_MAX : highest + 1, error));
    }
    if (highest >= reader->code_limit) {
        return FAIL(error, STATUS_BAD_DATA, "a code points past the end of the dictionary");
    }
    const Vector *dictionary = reader->dictionary;
    if (codes) {
        TRY_ALLOC(*vector = vector_dictionary(dictionary, codes, picks.count, arena));
        return STATUS_OK;
    }
    const char *entry = (const char *)dictionary->values + highest * type_width(dictionary->type);
    return new_vector((Vector){dictionary->type, VECTOR_CONSTANT, picks.count, .values = entry},
                      arena, vector);
}

Status chunk_read_values(ChunkReader *reader, Picks picks, Arena *arena, Vector **vector,
                         Error *error) {
    const PageHeader *header = &reader->pages.header;
    if (!reader->values_started) {
        TRY(values_start(&reader->values, header, &reader->pages.body, reader->values_offset,
                         error));
        reader->values_started = true;
    }
    TRY(values_skip(&reader->values, reader->values_behind, error));
    reader->values_behind = 0;
    if (picks.count == picks.span) {
        picks.positions = NULL;
    }
    return encoding_uses_dictionary(header->encoding)
               ? read_coded(reader, picks, arena, vector, error)
               : read_flat(&reader->values, picks, arena, vector, error);
}

// A constant that came from the dictionary points at its entry.
static void write_codes(const ChunkReader *reader, const Vector *coded, uint32_t *codes) {
    if (coded->form == VECTOR_DICTIONARY) {
        memcpy(codes, coded->codes, coded->rows * sizeof *codes);
        return;
    }
    size_t offset =
        (size_t)((const char *)coded->values - (const char *)reader->dictionary->values);
    uint32_t code = (uint32_t)(offset / type_width(coded->type));
    for (uint32_t i = 0; i < coded->rows; i++) {
        codes[i] = code;
    }
}

Status chunk_insert_nulls(ChunkReader *reader, const uint8_t *nulls, uint32_t rows, Arena *arena,
                          Vector **spread) {
    Vector *vector = *spread;
    if (vector->form == VECTOR_FLAT) {
        TRY_ALLOC(vector->values = spread_values(vector->type, vector->values, nulls, rows, arena));
        vector->nulls = nulls;
        vector->rows = rows;
        return STATUS_OK;
    }
    if (!reader->dictionary->nulls) {
        TRY(add_null_entry(reader));
    }
    if (vector->form == VECTOR_CONSTANT) {
        uint32_t *codes;
        TRY_ALLOC(vector->codes = codes = ARENA_ARRAY(arena, uint32_t, vector->rows));
        write_codes(reader, vector, codes);
    }
    const uint32_t *codes;
    TRY_ALLOC(codes = spread_codes(vector->codes, reader->code_limit, nulls, rows, arena));
    TRY_ALLOC(*spread = vector_dictionary(reader->dictionary, codes, rows, arena));
    return STATUS_OK;
}

// ---- Batches that straddle pages

Status parts_detach(Parts *parts, Arena *arena) {
    const Vector **last = parts->count ? &parts->items[parts->count - 1] : NULL;
    if (last && (*last)->form == VECTOR_FLAT) {
        TRY_ALLOC(*last = vector_copy(*last, arena));
    }
    return STATUS_OK;
}

Status parts_join(const Parts *parts, const ChunkReader *reader, Arena *arena,
                  const Vector **vector) {
    if (parts->count == 1) {
        *vector = parts->items[0];
        return STATUS_OK;
    }
    bool all_coded = true;
    size_t rows = 0;
    for (size_t i = 0; i < parts->count; i++) {
        const Vector *part = parts->items[i];
        all_coded &= part->form == VECTOR_DICTIONARY
                         ? part->dictionary->values == reader->dictionary->values
                         : part->form == VECTOR_CONSTANT && !part->nulls;
        rows += part->rows;
    }
    if (!all_coded) {
        TRY_ALLOC(*vector = vector_concat(parts->items, parts->count, arena));
        return STATUS_OK;
    }
    uint32_t *codes;
    TRY_ALLOC(codes = ARENA_ARRAY(arena, uint32_t, rows));
    for (size_t i = 0, done = 0; i < parts->count; done += parts->items[i++]->rows) {
        write_codes(reader, parts->items[i], codes + done);
    }
    TRY_ALLOC(*vector = vector_dictionary(reader->dictionary, codes, (uint32_t)rows, arena));
    return STATUS_OK;
}

#include "avro.h"

#include <libdeflate.h>

#include "common/json_tree.h"

enum {
    SYNC_MARKER_SIZE = 16,
    CHECKSUM_SIZE = 4,
    MAX_DEPTH = 32,
    MAX_TYPES = 100000,
};

// ---- Values

static Str take(Avro *avro, uint64_t size) {
    if (size > (uint64_t)(avro->end - avro->at)) {
        avro_fail(avro);
        return STR_EMPTY;
    }
    avro->at += size;
    return (Str){(const char *)avro->at - size, size};
}

static Str take_counted(Avro *avro) {
    return take(avro, (uint64_t)avro_long(avro));
}

const AvroType *avro_expect(Avro *avro, const AvroType *type, AvroKind kind) {
    type = avro_resolve(avro, type);
    if (type && type->kind != kind) {
        avro_fail(avro);
        return NULL;
    }
    return type;
}

int64_t avro_integer(Avro *avro, const AvroType *type, int64_t if_null) {
    type = avro_resolve(avro, type);
    if (!type) {
        return if_null;
    }
    if (type->kind == AVRO_BOOLEAN) {
        return take(avro, 1).data[0] != 0;
    }
    if (type->kind != AVRO_INT && type->kind != AVRO_LONG) {
        avro_fail(avro);
    }
    return avro_long(avro);
}

Str avro_bytes(Avro *avro, const AvroType *type) {
    type = avro_resolve(avro, type);
    if (!type) {
        return (Str){0};
    }
    if (type->kind < AVRO_BYTES || type->kind > AVRO_DOUBLE) {
        avro_fail(avro);
    }
    return type->kind == AVRO_BYTES ? take_counted(avro) : take(avro, type->size);
}

bool avro_next_item(Avro *avro, int64_t *left) {
    if (*left == 0) {
        int64_t count = avro_long(avro);
        if (count < 0) {
            avro_long(avro); // the size of the items
        }
        uint64_t magnitude = count < 0 ? -(uint64_t)count : (uint64_t)count;
        if (magnitude > (uint64_t)(avro->end - avro->at)) {
            avro_fail(avro);
            return false;
        }
        *left = (int64_t)magnitude;
    }
    return (*left)-- > 0 && !avro->failed;
}

void avro_skip(Avro *avro, const AvroType *type) {
    type = avro_resolve(avro, type);
    switch (type ? type->kind : AVRO_NULL) {
    case AVRO_NULL:
        break;
    case AVRO_INT:
    case AVRO_LONG:
        avro_long(avro);
        break;
    case AVRO_RECORD:
        for (size_t i = 0; i < type->child_count; i++) {
            avro_skip(avro, &type->children[i]);
        }
        break;
    case AVRO_ARRAY:
    case AVRO_MAP:
        for (int64_t left = 0; avro_next_item(avro, &left);) {
            if (type->kind == AVRO_MAP) {
                take_counted(avro);
            }
            avro_skip(avro, type->children);
        }
        break;
    default:
        avro_bytes(avro, type);
    }
}

// ---- The schema

typedef struct {
    Arena *arena;
    LIST(const json_t *) named;
    size_t type_count;
    Error *error;
} SchemaParser;

static const struct {
    const char *name;
    AvroKind kind;
    size_t size;
} kinds[] = {
    {"null", AVRO_NULL, 0},     {"int", AVRO_INT, 0},         {"long", AVRO_LONG, 0},
    {"enum", AVRO_INT, 0},      {"string", AVRO_BYTES, 0},    {"bytes", AVRO_BYTES, 0},
    {"fixed", AVRO_FIXED, 0},   {"boolean", AVRO_BOOLEAN, 1}, {"float", AVRO_FLOAT, 4},
    {"double", AVRO_DOUBLE, 8}, {"record", AVRO_RECORD, 0},   {"array", AVRO_ARRAY, 0},
    {"map", AVRO_MAP, 0},
};

static Status parse_type(SchemaParser *parser, const json_t *json, int depth, AvroType *type);

static bool takes_no_bytes(const AvroType *type) {
    bool is_empty = type->kind == AVRO_NULL || type->kind == AVRO_RECORD ||
                    (type->kind == AVRO_FIXED && !type->size);
    for (size_t i = 0; is_empty && i < type->child_count; i++) {
        is_empty = takes_no_bytes(&type->children[i]);
    }
    return is_empty;
}

static Status parse_children(SchemaParser *parser, const json_t *json, int depth, AvroType *type) {
    bool is_single = type->kind == AVRO_ARRAY || type->kind == AVRO_MAP;
    const json_t *list = type->kind == AVRO_RECORD ? json_object_get(json, "fields") : json;
    type->child_count = is_single ? 1 : json_array_size(list);
    TRY_ALLOC(type->children = ARENA_ARRAY(parser->arena, AvroType, type->child_count));
    for (size_t i = 0; i < type->child_count; i++) {
        const json_t *item = json_array_get(list, i);
        const json_t *child = type->kind == AVRO_ARRAY    ? json_object_get(json, "items")
                              : type->kind == AVRO_MAP    ? json_object_get(json, "values")
                              : type->kind == AVRO_RECORD ? json_object_get(item, "type")
                                                          : item;
        TRY(parse_type(parser, child, depth + 1, &type->children[i]));
        type->children[i].id = (int32_t)json_integer_at(item, "field-id", -1);
    }
    // Such items could go on almost for ever.
    if (type->kind == AVRO_ARRAY && takes_no_bytes(type->children)) {
        return FAIL(parser->error, STATUS_BAD_DATA, "the Avro schema has an array of empty items");
    }
    return STATUS_OK;
}

static Status parse_type(SchemaParser *parser, const json_t *json, int depth, AvroType *type) {
    if (depth > MAX_DEPTH || ++parser->type_count > MAX_TYPES) {
        return FAIL(parser->error, STATUS_BAD_DATA, "the Avro schema is too large or too deep");
    }
    *type = (AvroType){.kind = AVRO_UNION, .id = -1};
    if (json_is_array(json)) {
        return parse_children(parser, json, depth, type);
    }
    Str name = json_is_object(json) ? json_str_at(json, "type") : json_str(json);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (str_is(name, kinds[i].name)) {
            type->kind = kinds[i].kind;
            type->size = type->kind == AVRO_FIXED ? (size_t)json_integer_at(json, "size", -1)
                                                  : kinds[i].size;
            type->is_decimal = str_is(json_str_at(json, "logicalType"), "decimal");
            if (json_str_at(json, "name").length) {
                TRY(LIST_PUSH(parser->arena, &parser->named, json));
            }
            return type->kind >= AVRO_RECORD ? parse_children(parser, json, depth, type)
                                             : STATUS_OK;
        }
    }
    for (size_t i = parser->named.count; i-- > 0;) {
        if (str_equal(json_str_at(parser->named.items[i], "name"), name)) {
            return parse_type(parser, parser->named.items[i], depth + 1, type);
        }
    }
    return FAIL(parser->error, STATUS_BAD_DATA, "the Avro schema has an unknown type");
}

// ---- The container

static Avro avro_over(Str bytes) {
    const uint8_t *start = (const uint8_t *)bytes.data;
    return (Avro){.at = start, .end = start + bytes.length};
}

static Status damaged(Error *error) {
    return FAIL(error, STATUS_BAD_DATA, "the Avro file is damaged or cut short");
}

static Status choose_codec(Str name, Codec *codec, Error *error) {
    *codec = str_is(name, "deflate")     ? CODEC_DEFLATE
             : str_is(name, "snappy")    ? CODEC_SNAPPY
             : str_is(name, "zstandard") ? CODEC_ZSTD
                                         : CODEC_NONE;
    if (*codec == CODEC_NONE && !str_is(name, "null")) {
        return FAIL(error, STATUS_BAD_DATA, "the Avro codec [%.*s] is not supported",
                    STR_ARGS(name));
    }
    return STATUS_OK;
}

static void free_block(void *block) {
    buffer_free(block);
}

Status avro_open(AvroFile *file, Str bytes, Arena *arena, Error *error) {
    *file = (AvroFile){.rest = avro_over(bytes), .spec_id = STR_EMPTY};
    Avro *header = &file->rest;
    if (!str_equal(take(header, 4), STR("Obj\1"))) {
        return FAIL(error, STATUS_BAD_DATA, "not an Avro file");
    }
    Str schema = STR_EMPTY, codec = STR("null");
    for (int64_t left = 0; avro_next_item(header, &left);) {
        Str key = take_counted(header);
        Str value = take_counted(header);
        schema = str_is(key, "avro.schema") ? value : schema;
        codec = str_is(key, "avro.codec") ? value : codec;
        file->spec_id = str_is(key, "partition-spec-id") ? value : file->spec_id;
    }
    file->sync_marker = take(header, SYNC_MARKER_SIZE);
    if (header->failed) {
        return damaged(error);
    }
    TRY(choose_codec(codec, &file->codec, error));
    TRY_ALLOC(file->block = ARENA_NEW(arena, Buffer));
    file->block->budget = arena->budget;
    TRY(arena_defer(arena, free_block, file->block));

    json_t *json;
    TRY(error_prefix(error, json_tree_parse(schema, arena, &json, error), "the Avro schema"));
    TRY(parse_type(&(SchemaParser){.arena = arena, .error = error}, json, 0, &file->schema));
    return file->schema.kind == AVRO_RECORD ? STATUS_OK : damaged(error);
}

static Status next_block(AvroFile *file, Error *error) {
    file->records_in_block = avro_long(&file->rest);
    Str bytes = take_counted(&file->rest);
    size_t checksum_size = file->codec == CODEC_SNAPPY ? CHECKSUM_SIZE : 0;
    if (!str_equal(take(&file->rest, SYNC_MARKER_SIZE), file->sync_marker) ||
        file->records_in_block < 0 || bytes.length < checksum_size) {
        return damaged(error);
    }
    bytes.length -= checksum_size;
    if (file->codec != CODEC_NONE) {
        TRY(inflate_whole(file->codec, bytes, file->block, error));
    }
    Str plain = file->codec == CODEC_NONE ? bytes : buffer_str(file->block);
    file->record = avro_over(plain);
    bool intact = !checksum_size || libdeflate_crc32(0, plain.data, plain.length) ==
                                        __builtin_bswap32(load_u32(bytes.data + bytes.length));
    return intact ? STATUS_OK : damaged(error);
}

Status avro_next(AvroFile *file, bool *found, Error *error) {
    *found = false;
    while (!file->records_in_block) {
        if (file->record.failed || file->record.at != file->record.end) {
            return damaged(error);
        }
        if (file->rest.at == file->rest.end) {
            return STATUS_OK;
        }
        TRY(next_block(file, error));
    }
    file->records_in_block--;
    *found = true;
    return file->record.at == file->record.end ? damaged(error) : STATUS_OK;
}

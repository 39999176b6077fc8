// Kinds that differ only in the width of their offsets, or in being text, become one kind here.
#include "fields.h"

#include "base/calendar.h"

typedef struct {
    IpcSchema *schema;
    bool binary_as_string;
    size_t fields_left; // references can form a graph, which must not unfold without end
    Arena *arena;
    Error *error;
    const IpcField *path[MAX_FIELD_DEPTH + 1];
} Parser;

static Str metadata_value(FlatTable field, Str key) {
    FlatVector pairs = flat_vector(field, FIELD_METADATA, 4);
    for (size_t i = 0; i < pairs.count; i++) {
        if (str_equal(flat_string(flat_table_at(pairs, i), PAIR_KEY), key)) {
            return flat_string(flat_table_at(pairs, i), PAIR_VALUE);
        }
    }
    return STR_EMPTY;
}

Type ipc_field_named_type(FlatTable field) {
    Type type;
    return type_from_name(metadata_value(field, STR(ARROW_TYPE_KEY)), &type) ? type : TYPE_NULL;
}

// ---- Types. Each of these is false when the parameters make no sense.

static bool set_width(IpcField *field, int64_t bits, int64_t least, int64_t most) {
    field->width = (size_t)bits / 8;
    return bits >= least && bits <= most && (bits & (bits - 1)) == 0;
}

static bool describe_integer(IpcField *field, FlatTable type) {
    int64_t bits = type.at ? flat_integer(type, 0, 4, 0) : 32;
    field->kind = ARROW_INT;
    field->is_signed = flat_integer(type, 1, 1, !type.at);
    field->type = bits < 32 + field->is_signed   ? TYPE_INTEGER
                  : bits < 64 + field->is_signed ? TYPE_LONG
                                                 : TYPE_UNSIGNED_LONG;
    return set_width(field, bits, 8, 64);
}

static bool describe_time(IpcField *field, FlatTable type) {
    static const int64_t per_second[] = {1, 1000, 1000000, NANOS_PER_SECOND};
    static const Type instants[] = {TYPE_DATE, TYPE_DATE, TYPE_DATE_MICROS, TYPE_DATE_NANOS};
    bool timestamp = field->kind == ARROW_TIMESTAMP;
    int64_t unit = flat_integer(type, 0, 2, timestamp ? ARROW_SECOND : ARROW_MILLISECOND);
    if (unit < ARROW_SECOND || unit > ARROW_NANOSECOND) {
        return false;
    }
    field->type = timestamp ? instants[unit] : TYPE_TIME;
    field->factor = type_ticks_per_second(field->type) / per_second[unit];
    return set_width(field, timestamp ? 64 : flat_integer(type, 1, 4, 32), 32, 64);
}

static bool describe_date(IpcField *field, FlatTable type) {
    bool days = flat_integer(type, 0, 2, 1) == 0;
    field->type = TYPE_DATE;
    field->factor = days ? SECONDS_PER_DAY * 1000 : 1;
    return set_width(field, days ? 32 : 64, 32, 64);
}

static bool describe_number(IpcField *field, FlatTable type) {
    field->type = TYPE_DOUBLE;
    if (field->kind == ARROW_DECIMAL) {
        field->scale = (int)flat_integer(type, 1, 4, 0);
        return set_width(field, flat_integer(type, 2, 4, 128), 32, 256) && field->scale > -1000 &&
               field->scale < 1000;
    }
    int64_t precision = flat_integer(type, 0, 2, ARROW_HALF);
    return precision >= ARROW_HALF && precision <= ARROW_DOUBLE &&
           set_width(field, 16 << precision, 16, 64);
}

static bool set_layout(IpcField *field, ArrowKind kind, int64_t width, size_t children) {
    field->kind = kind;
    field->width = (size_t)width;
    return width >= 0 && field->child_count == children;
}

static bool describe_nested(IpcField *field, FlatTable type) {
    switch (field->kind) {
    case ARROW_LIST:
    case ARROW_LARGE_LIST:
        return set_layout(field, ARROW_LIST, field->kind == ARROW_LIST ? 4 : 8, 1);
    case ARROW_LIST_VIEW:
    case ARROW_LARGE_LIST_VIEW:
        return set_layout(field, ARROW_LIST_VIEW, field->kind == ARROW_LIST_VIEW ? 4 : 8, 1);
    case ARROW_FIXED_SIZE_LIST:
        return set_layout(field, field->kind, flat_integer(type, 0, 4, 0), 1);
    case ARROW_MAP:
        return set_layout(field, ARROW_MAP, 4, 1) && field->children[0].kind == ARROW_STRUCT &&
               field->children[0].child_count == 2;
    case ARROW_RUN_END_ENCODED:
        return field->child_count == 2 && field->children[0].kind == ARROW_INT;
    case ARROW_UNION:
        field->is_dense = flat_integer(type, 0, 2, 0);
        return field->child_count <= UNION_CODES;
    default:
        return field->kind == ARROW_STRUCT;
    }
}

static bool describe_type(IpcField *field, FlatTable type) {
    ArrowKind kind = field->kind;
    field->type = TYPE_KEYWORD;
    field->is_signed = true;
    field->factor = 1;
    field->as_base64 = kind == ARROW_BINARY || kind == ARROW_LARGE_BINARY ||
                       kind == ARROW_BINARY_VIEW || kind == ARROW_FIXED_SIZE_BINARY;
    switch (kind) {
    case ARROW_NULL:
    case ARROW_BOOL:
        field->type = kind == ARROW_NULL ? TYPE_NULL : TYPE_BOOLEAN;
        return !field->child_count;
    case ARROW_INT:
        return describe_integer(field, type) && !field->child_count;
    case ARROW_DURATION:
        field->type = TYPE_LONG;
        return set_layout(field, ARROW_INT, 8, 0);
    case ARROW_FLOATING_POINT:
    case ARROW_DECIMAL:
        return describe_number(field, type) && !field->child_count;
    case ARROW_DATE:
        return describe_date(field, type) && !field->child_count;
    case ARROW_TIME:
    case ARROW_TIMESTAMP:
        return describe_time(field, type) && !field->child_count;
    case ARROW_INTERVAL:
        return !field->child_count;
    case ARROW_BINARY:
    case ARROW_UTF8:
        return set_layout(field, ARROW_BINARY, 4, 0);
    case ARROW_LARGE_BINARY:
    case ARROW_LARGE_UTF8:
        return set_layout(field, ARROW_BINARY, 8, 0);
    case ARROW_BINARY_VIEW:
    case ARROW_UTF8_VIEW:
        return set_layout(field, ARROW_BINARY_VIEW, 16, 0);
    case ARROW_FIXED_SIZE_BINARY:
        return set_layout(field, kind, flat_integer(type, 0, 4, 0), 0);
    default:
        return describe_nested(field, type);
    }
}

// ---- The tree

static Status map_union_codes(Parser *parser, IpcField *field, FlatTable type) {
    uint8_t *children;
    TRY_ALLOC(field->child_for_code = children = ARENA_ARRAY(parser->arena, uint8_t, UNION_CODES));
    memset(children, (int)field->child_count, UNION_CODES);
    FlatVector codes = flat_vector(type, 1, 4);
    for (size_t i = 0; i < field->child_count; i++) {
        size_t code = i < codes.count ? load_u32(flat_items(codes) + 4 * i) : i;
        if (code >= UNION_CODES) {
            return FAIL_DAMAGED(parser->error, "a union has a type code out of range");
        }
        children[code] = (uint8_t)i;
    }
    return STATUS_OK;
}

// Moves what has been parsed into the field's `entries`, and makes the field itself their index.
static Status add_dictionary(Parser *parser, IpcField *field, FlatTable encoding) {
    IpcField *entries;
    TRY_ALLOC(entries = ARENA_NEW(parser->arena, IpcField));
    *entries = *field;
    entries->node = 0;
    *field = (IpcField){.name = field->name, .node = field->node, .entries = entries};
    if (!describe_integer(field, flat_table(encoding, ENCODING_INDEX_TYPE))) {
        return FAIL_DAMAGED(parser->error, "a dictionary's index is no integer");
    }
    field->type = entries->type;
    DictionarySpec spec = {flat_integer(encoding, ENCODING_ID, 8, 0), entries};
    IpcSchema *schema = parser->schema;
    for (; field->dictionary < schema->dictionaries.count; field->dictionary++) {
        const DictionarySpec *known = &schema->dictionaries.items[field->dictionary];
        if (known->id == spec.id) {
            return known->entries->kind == entries->kind && known->entries->type == entries->type
                       ? STATUS_OK
                       : FAIL_DAMAGED(parser->error, "fields of two types share a dictionary");
        }
    }
    return LIST_PUSH(parser->arena, &schema->dictionaries, spec);
}

static Status parse_children(Parser *parser, FlatVector tables, size_t depth, IpcField *parent);

static Status parse_field(Parser *parser, FlatTable table, size_t depth, IpcField *field) {
    TRY(arena_copy_str(parser->arena, flat_string(table, FIELD_NAME), &field->name));
    field->node = parser->schema->node_count++;
    TRY(parse_children(parser, flat_vector(table, FIELD_CHILDREN, 4), depth + 1, field));

    FlatTable type = flat_table(table, FIELD_TYPE);
    int64_t kind = flat_integer(table, FIELD_KIND, 1, 0);
    field->kind = (ArrowKind)kind;
    if (!describe_type(field, type)) {
        return FAIL(parser->error, STATUS_BAD_DATA,
                    "field [%.*s] has an unknown or damaged Arrow type (number %d)",
                    STR_ARGS(field->name), (int)kind);
    }
    field->is_uuid = field->kind == ARROW_FIXED_SIZE_BINARY && field->width == 16 &&
                     str_is(metadata_value(table, STR("ARROW:extension:name")), "arrow.uuid");
    field->as_base64 &= !parser->binary_as_string && !field->is_uuid;
    if (field->kind == ARROW_UNION) {
        TRY(map_union_codes(parser, field, type));
    }
    FlatTable encoding = flat_table(table, FIELD_DICTIONARY);
    if (!encoding.at) {
        return STATUS_OK;
    }
    parser->schema->node_count = field->node + 1;
    return add_dictionary(parser, field, encoding);
}

static Status parse_children(Parser *parser, FlatVector tables, size_t depth, IpcField *parent) {
    if (tables.count > parser->fields_left) {
        return FAIL_DAMAGED(parser->error, "the schema repeats its fields");
    }
    if (tables.count && depth >= MAX_FIELD_DEPTH) {
        return FAIL(parser->error, STATUS_BAD_DATA, "fields nest more than %d deep",
                    MAX_FIELD_DEPTH);
    }
    parser->fields_left -= tables.count;
    parent->child_count = tables.count;
    TRY_ALLOC(parent->children = ARENA_ZEROED(parser->arena, IpcField, tables.count));
    for (size_t i = 0; i < tables.count; i++) {
        TRY(parse_field(parser, flat_table_at(tables, i), depth, &parent->children[i]));
    }
    return STATUS_OK;
}

// ---- Columns

// `column` has the name and the marked type that the fields above have given it.
static Status add_columns(Parser *parser, const IpcField *field, size_t depth, Field column) {
    Arena *arena = parser->arena;
    parser->path[depth++] = field;
    if (field_is_list(field) || field->kind == ARROW_RUN_END_ENCODED) {
        column.multivalued |= field_is_list(field);
        return add_columns(parser, &field->children[field->child_count - 1], depth, column);
    }
    if (field->kind == ARROW_STRUCT) {
        for (size_t i = 0; i < field->child_count; i++) {
            const char *name;
            TRY_ALLOC(name = arena_printf(arena, "%.*s.%.*s", STR_ARGS(column.name),
                                          STR_ARGS(field->children[i].name)));
            TRY(add_columns(parser, &field->children[i], depth,
                            (Field){.name = str_from(name), .multivalued = column.multivalued}));
        }
        return STATUS_OK;
    }
    if (field->type != TYPE_KEYWORD || column.type == TYPE_NULL) {
        column.type = field->type;
    }
    column.multivalued &= column.type != TYPE_NULL;
    ColumnPath path = {.depth = depth};
    TRY_ALLOC(path.fields = ARENA_ARRAY(arena, const IpcField *, depth));
    memcpy(path.fields, parser->path, depth * sizeof(IpcField *));
    TRY(LIST_PUSH(arena, &parser->schema->paths, path));
    return LIST_PUSH(arena, &parser->schema->columns, column);
}

static Type marked_type(FlatTable field) {
    Type type = ipc_field_named_type(field);
    return type != TYPE_NULL && type_storage(type) == STORAGE_STR ? type : TYPE_NULL;
}

Status ipc_schema_parse(FlatTable table, bool binary_as_string, Arena *arena, IpcSchema *schema,
                        Error *error) {
    *schema = (IpcSchema){.root = {.kind = ARROW_STRUCT}};
    if (flat_integer(table, SCHEMA_ENDIANNESS, 2, 0)) {
        return FAIL(error, STATUS_BAD_DATA, "big-endian Arrow data is not supported");
    }
    Parser parser = {.schema = schema,
                     .binary_as_string = binary_as_string,
                     .fields_left = table.input->bytes.length / 4,
                     .arena = arena,
                     .error = error};
    FlatVector tables = flat_vector(table, SCHEMA_FIELDS, 4);
    TRY(parse_children(&parser, tables, 0, &schema->root));
    for (size_t i = 0; i < tables.count; i++) {
        const IpcField *field = &schema->root.children[i];
        Field column = {.name = field->name, .type = marked_type(flat_table_at(tables, i))};
        TRY(add_columns(&parser, field, 0, column));
    }
    return table.at && !table.input->damaged ? STATUS_OK
                                             : FAIL_DAMAGED(error, "the schema is malformed");
}

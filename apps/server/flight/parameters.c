#include "server/flight/parameters.h"

#include <ctype.h>
#include <math.h>

#include "base/json_text.h"
#include "common/arrow/fields.h"
#include "common/arrow/reader.h"
#include "data/convert.h"

// A whole number that was declared as a double, and sent as declared.
static Status restore_whole(Type *type, Value *value, Error *error) {
    if (fabs(value->real) >= 0x1p53) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "the driver may have rounded %.17g, which is past 2^53: write "
                    "CAST(? AS BIGINT) or TO_LONG(?), and bind the number as a string",
                    value->real);
    }
    if (value->real == (double)(int64_t)value->real) {
        *type = TYPE_LONG;
        *value = (Value){.int64 = (int64_t)value->real};
    }
    return STATUS_OK;
}

// Instants and addresses become text, which the engine reads as what it is compared with.
static Status append_value(Buffer *json, Type type, Value value, bool is_whole, Error *error) {
    if (type == TYPE_DOUBLE && !isfinite(value.real)) {
        return FAIL(error, STATUS_BAD_QUERY, "a parameter is not a finite number");
    }
    TRY(type == TYPE_DOUBLE && is_whole ? restore_whole(&type, &value, error) : STATUS_OK);
    if (type >= TYPE_BOOLEAN && type <= TYPE_DOUBLE) {
        return value_format(type, value, json);
    }
    Buffer text = {.budget = json->budget};
    Status status = value_format(type, value, &text);
    status = status ? status : json_append_string(json, buffer_str(&text));
    buffer_free(&text);
    return status;
}

// An array of one is that value, and of none is null.
static Status append_cell(Buffer *json, Cell cell, bool is_whole, Error *error) {
    Type type = cell.owner->type;
    TRY(buffer_append_str(json, STR("[")));
    for (uint32_t i = 0; i < cell.count; i++) {
        TRY(buffer_append_str(json, i ? STR(",") : STR_EMPTY));
        TRY(append_value(json, type, values_get(type, cell.owner->values, cell.first + i), is_whole,
                         error));
    }
    return buffer_append_str(json, STR("]"));
}

// Drivers number the parameters that have no name, or give them all the same one.
static bool is_named(const Schema *schema, size_t column) {
    Str name = schema->items[column].name;
    bool named = name.length && (isalpha((uint8_t)name.data[0]) || name.data[0] == '_');
    return named && (!column || !str_equal(name, schema->items[column - 1].name));
}

static Status make_parameter(Request *request, const Vector *vector, Str name, bool is_whole,
                             Sql__Statement__Parameter **made) {
    Sql__Statement__Parameter *parameter;
    TRY_ALLOC(*made = parameter = ARENA_NEW(request->arena, Sql__Statement__Parameter));
    sql__statement__parameter__init(parameter);
    if (name.length) {
        TRY_ALLOC(parameter->name = arena_c_string(request->arena, name));
    }
    Buffer json = {.budget = request->arena->budget};
    Cell cell = vector_cell(vector, 0);
    Status status = append_cell(&json, cell, is_whole, request->error);
    if (!status) {
        Str text = buffer_str(&json);
        parameter->json = arena_c_string(
            request->arena, cell.count == 1 ? str_slice(text, 1, text.length - 1) : text);
    }
    buffer_free(&json);
    return status || parameter->json ? status : STATUS_NO_MEMORY;
}

static bool is_declared_whole(FlatVector fields, size_t column) {
    Type type =
        column < fields.count ? ipc_field_named_type(flat_table_at(fields, column)) : TYPE_NULL;
    return type != TYPE_DOUBLE && type_in(type, TYPES_NUMERIC);
}

static Status take_row(Request *request, const Schema *schema, FlatVector fields, Split *split,
                       Sql__Statement *statement) {
    if (split->statistics.rows > 1 || statement->parameters) {
        return FAIL(request->error, STATUS_BAD_QUERY, "a query takes one row of parameters");
    }
    Reader *reader;
    Batch batch;
    TRY_ALLOC(statement->parameters =
                  ARENA_ARRAY(request->arena, Sql__Statement__Parameter *, schema->count));
    TRY(split->read(split, ALL_ROWS, &reader, request->error));
    Status status = reader->next(reader, &batch, request->error);
    for (uint32_t i = 0; !status && i < schema->count; i++) {
        const Vector *vector;
        status = reader->load(reader, i, (Selection){.count = 1}, request->arena, &vector,
                              request->error);
        if (!status) {
            status = make_parameter(
                request, vector, is_named(schema, i) ? schema->items[i].name : STR_EMPTY,
                is_declared_whole(fields, i), &statement->parameters[statement->n_parameters++]);
        }
    }
    reader->close(reader);
    return status;
}

static Status scan_rows(Request *request, Source *source, FlatVector fields,
                        Sql__Statement *statement) {
    uint32_t *columns;
    TRY_ALLOC(columns = ARENA_ARRAY(request->arena, uint32_t, source->schema.count));
    for (uint32_t i = 0; i < source->schema.count; i++) {
        // The reader makes a column of each leaf, which would shift the later parameters.
        Str name = source->schema.items[i].name;
        if (memchr(name.data, '.', name.length)) {
            return FAIL(request->error, STATUS_BAD_QUERY,
                        "[%.*s] is part of a struct, which cannot be bound", STR_ARGS(name));
        }
        columns[i] = i;
    }
    ScanRequest wanted = {
        .columns = columns, .column_count = source->schema.count, .limit = COUNT_UNKNOWN};
    Scan *scan;
    Split *split;
    TRY(source->scan(source, &wanted, &scan, request->error));
    Status status = STATUS_OK;
    while (!status && !(status = scan->next_split(scan, &split, request->error)) && split) {
        if (split->statistics.rows) {
            status = take_row(request, &source->schema, fields, split, statement);
        }
        split->close(split);
    }
    scan->close(scan);
    return status;
}

Status parameters_read(Request *request, FlightStream *stream, Sql__Statement *statement) {
    statement->parameters = NULL;
    statement->n_parameters = 0;
    if (stream->ended) {
        return STATUS_OK;
    }
    FlatInput header = {0};
    TRY(arena_copy_str(request->arena, stream->data.header, &header.bytes));
    FlatVector fields =
        flat_vector(flat_table(flat_root(&header), MESSAGE_HEADER), SCHEMA_FIELDS, 4);
    SourceConfig config = {.context = stream->context};
    Source *source;
    TRY(arrow_reader.open(&config, &stream->file, &source, request->error));
    Status status = scan_rows(request, source, fields, statement);
    source->close(source);
    return status;
}

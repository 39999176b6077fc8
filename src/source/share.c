// Shares as bytes.
#include "source/share.h"

#include "base/date_pattern.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "data/builder.h"
#include "data/ip.h"

static void wire_type(Wire *wire, Type *type) {
    WIRE_NUMBER(wire, *type, TYPE_COUNT - 1);
    wire_expect(wire, type_in(*type, TYPES_ANY));
}

static void wire_utf8(Wire *wire, Str *text) {
    wire_text(wire, text);
    wire_expect(wire, !wire_is_reading(wire) || utf8_is_valid(*text));
}

static void wire_value(Wire *wire, Type type, Value *value) {
    wire_expect(wire, type != TYPE_NULL && type != TYPE_VERSION);
    if (type_in(type, TYPES_STRING)) {
        wire_utf8(wire, &value->str);
    } else if (type_storage(type) == STORAGE_STR) {
        wire_text(wire, &value->str);
        wire_expect(wire, value->str.length == IP_BYTES);
    } else if (type_storage(type) == STORAGE_BOOL) {
        WIRE_FLAG(wire, value->boolean);
    } else if (type_storage(type) == STORAGE_INT32) {
        WIRE_SIGNED(wire, value->int32);
    } else {
        WIRE_SIGNED(wire, value->int64);
    }
}

static Status read_constant(Wire *wire, Type type, size_t count, const Vector **constant) {
    VectorBuilder builder;
    TRY(builder_start(&builder, type, 1, wire->arena));
    for (size_t i = 0; i < count; i++) {
        Value value = {0};
        wire_value(wire, type, &value);
        TRY(wire->status ? wire->status : builder_add(&builder, value));
    }
    builder_end_row(&builder);
    TRY_ALLOC(*constant = builder_finish(&builder));
    TRY_ALLOC(*constant = vector_repeat(*constant, 1, wire->arena));
    return STATUS_OK;
}

void wire_constant(Wire *wire, const Vector **constant) {
    Cell cell = wire_is_reading(wire) ? (Cell){0} : vector_cell(*constant, 0);
    Type type = cell.owner ? cell.owner->type : TYPE_NULL;
    wire_type(wire, &type);
    size_t count = wire_number(wire, cell.count, wire->in.length);
    if (!cell.owner) {
        wire->status = wire->status ? wire->status : read_constant(wire, type, count, constant);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        Value value = cell_value(cell, i);
        wire_value(wire, type, &value);
    }
}

static void wire_option(Wire *wire, Option *option) {
    wire_c_string(wire, &option->key);
    wire_c_string(wire, &option->value);
}

void wire_options(Wire *wire, Options *options) {
    WIRE_LIST(wire, options, wire_option);
}

static void wire_field(Wire *wire, Field *field) {
    wire_utf8(wire, &field->name);
    wire_type(wire, &field->type);
    WIRE_FLAG(wire, field->multivalued);
    WIRE_FLAG(wire, field->provisional);
    WIRE_FLAG(wire, field->metadata);
    WIRE_FLAG(wire, field->declared);
    WIRE_FLAG(wire, field->hidden);
    Str format = field->format ? field->format->text : STR_EMPTY;
    wire_utf8(wire, &format);
    if (wire_is_reading(wire) && format.length && !wire->status) {
        wire->status =
            date_pattern_compile(format, &us_english, wire->arena, &field->format, &(Error){0});
    }
}

void wire_outline(Wire *wire, Outline *outline) {
    WIRE_LIST(wire, &outline->schema, wire_field);
    WIRE_FLAG(wire, outline->may_gain_columns);
    WIRE_FLAG(wire, outline->has_delegate);
}

static void wire_dataset(Wire *wire, SharedDataset *dataset) {
    wire_utf8(wire, &dataset->name);
    wire_options(wire, &dataset->reading);
    wire_options(wire, &dataset->catalog_access);
    wire_options(wire, &dataset->query_access);
    WIRE_LIST(wire, &dataset->declared, wire_field);
    WIRE_LIST(wire, &dataset->metadata, wire_field);
    WIRE_FLAG(wire, dataset->only_declared);
    WIRE_FLAG(wire, dataset->is_of_cluster);
    WIRE_NUMBER(wire, dataset->file_count, UINT32_MAX);
}

static void wire_column(Wire *wire, SharedColumn *column) {
    WIRE_NUMBER(wire, column->column, UINT32_MAX);
    WIRE_NUMBER(wire, column->binding.kind, BINDING_METADATA);
    if (column->binding.kind == BINDING_PARTITION) {
        wire_constant(wire, &column->constant);
    } else {
        WIRE_NUMBER(wire, column->binding.index, UINT32_MAX);
    }
}

static void wire_split_range(Wire *wire, SplitRange *range) {
    WIRE_NUMBER(wire, range->first, UINT32_MAX);
    WIRE_NUMBER(wire, range->end, UINT32_MAX);
}

static void wire_portion(Wire *wire, Portion *portion) {
    wire_text(wire, &portion->token);
    WIRE_SIGNED(wire, portion->size);
}

static void wire_member(Wire *wire, SharedMember *member) {
    WIRE_NUMBER(wire, member->dataset, UINT32_MAX);
    WIRE_FLAG(wire, member->is_table);
    wire_c_string(wire, &member->reader);
    wire_c_string(wire, &member->info.location);
    WIRE_SIGNED(wire, member->info.size);
    WIRE_SIGNED(wire, member->info.modified);
    wire_text(wire, &member->info.version);
    wire_c_string(wire, &member->shown);
    wire_expect(wire, utf8_is_valid(str_from(member->shown)));
    WIRE_FLAG(wire, member->is_settled);
    WIRE_FLAG(wire, member->shapes_schema);
    WIRE_FLAG(wire, member->was_counted);
    WIRE_LIST(wire, &member->declared, wire_field);
    WIRE_LIST(wire, &member->columns, wire_column);
    WIRE_NUMBER(wire, member->stored_hash, UINT64_MAX);
    WIRE_LIST(wire, &member->splits, wire_split_range);
    wire_text(wire, &member->division.view);
    WIRE_LIST(wire, &member->division.portions, wire_portion);
}

static void wire_name(Wire *wire, SourceName *name) {
    wire_utf8(wire, &name->text);
}

void wire_share(Wire *wire, Share *share) {
    WIRE_LIST(wire, &share->metadata, wire_name);
    WIRE_LIST(wire, &share->datasets, wire_dataset);
    WIRE_LIST(wire, &share->members, wire_member);
}

uint64_t share_hash_stored(const SharedMember *member, const Schema *stored) {
    uint64_t hash = 0;
    for (size_t i = 0; i < member->columns.count; i++) {
        FieldBinding binding = member->columns.items[i].binding;
        if (binding.kind == BINDING_STORED && binding.index < stored->count) {
            const Field *field = &stored->items[binding.index];
            hash = hash_combine(hash + hash_str(field->name), field->type);
        }
    }
    return hash;
}

#include "source/translate.h"

#include <stdlib.h>

#include "data/builder.h"
#include "data/convert.h"
#include "data/date_text.h"
#include "source/fields.h"

// Whether every stored value has a merged one of its own, in the same order.
static bool is_faithful(Type stored, Type merged) {
    TypeSet both = TYPE_BIT(stored) | TYPE_BIT(merged);
    if (stored == merged || !(both & ~TYPES_STRING)) {
        return true;
    }
    if (!(both & ~TYPES_INSTANT)) {
        return type_ticks_per_second(stored) < type_ticks_per_second(merged);
    }
    return stored == TYPE_INTEGER && (merged == TYPE_LONG || merged == TYPE_DOUBLE);
}

static bool convert_exactly(Type from, Value value, Type to, Value *converted) {
    if (from == to || type_in(from, TYPES_STRING)) {
        *converted = value;
        return true;
    }
    return value_convert_exactly(from, value, to, converted);
}

static Type stored_type(const Part *part, uint32_t column) {
    return part->member->source->schema.items[part->bindings[column].index].type;
}

// A column that a sample lacks may yet turn up.
static bool is_constant(const Part *part, uint32_t column) {
    BindingKind kind = part->bindings[column].kind;
    return kind != BINDING_STORED &&
           (kind != BINDING_ABSENT || !part->member->source->may_gain_columns);
}

// ---- Statistics

void translate_describe(const Merged *merged, const Part *part, const Statistics *own,
                        uint32_t column, ColumnStatistics *known) {
    Type type = merged->schema.items[column].type;
    if (is_constant(part, column)) {
        Value value;
        bool present = part_constant(merged, part, column, &value);
        *known = statistics_of_constant(type, present ? &value : NULL, own->rows);
        if (own->deleted_rows && !known->has_bounds) {
            *known = STATISTICS_UNKNOWN; // its counts would include the deleted rows
        }
        return;
    }
    if (part->bindings[column].kind == BINDING_ABSENT) {
        return;
    }
    Type stored = stored_type(part, column);
    *known = statistics_describe(own, part->bindings[column].index);
    if (stored != type) {
        known->has_bounds = known->has_bounds && is_faithful(stored, type) &&
                            convert_exactly(stored, known->min, type, &known->min) &&
                            convert_exactly(stored, known->max, type, &known->max);
        known->exact &= known->has_bounds;
        known->nan_count = type_in(stored, TYPES_STRING) ? COUNT_UNKNOWN : 0;
    }
}

Status translate_may_contain(const Merged *merged, const Part *part, const Statistics *own,
                             uint32_t column, const Value *values, size_t count, bool *possible,
                             Error *error) {
    Type type = merged->schema.items[column].type;
    FieldBinding binding = part->bindings[column];
    if (binding.kind != BINDING_STORED || !own->may_contain) {
        return STATUS_OK;
    }
    Type stored = stored_type(part, column);
    if (stored == type) {
        return own->may_contain(own, binding.index, values, count, possible, error);
    }
    *possible = !is_faithful(stored, type);
    for (size_t i = 0; i < count && !*possible; i++) {
        Value value;
        *possible = true;
        if (convert_exactly(type, values[i], stored, &value)) {
            TRY(own->may_contain(own, binding.index, &value, 1, possible, error));
        }
    }
    return STATUS_OK;
}

// ---- Filters

typedef struct {
    Statistics statistics;
    const Merged *merged;
    const Part *part;
} Constants;

static void describe_constant(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    const Constants *constants = (const Constants *)self;
    translate_describe(constants->merged, constants->part, self, column, known);
}

// Leaves `*translated` unknown where it cannot be exact.
static Status translate_stored_leaf(const Part *part, const Predicate *leaf, Arena *arena,
                                    Predicate *translated) {
    Predicate result = *leaf;
    result.column = part->bindings[leaf->column].index;
    result.type = stored_type(part, leaf->column);
    if (result.type != leaf->type && leaf->value_count) {
        if (!is_faithful(result.type, leaf->type)) {
            return STATUS_OK;
        }
        Value *values;
        TRY_ALLOC(result.values = values = ARENA_ARRAY(arena, Value, leaf->value_count));
        for (size_t i = 0; i < leaf->value_count; i++) {
            if (!convert_exactly(leaf->type, leaf->values[i], result.type, &values[i])) {
                return STATUS_OK;
            }
        }
    }
    *translated = result;
    return STATUS_OK;
}

static Status translate_junction(const Merged *merged, const Part *part, const Predicate *filter,
                                 Arena *arena, Predicate *translated, Match *match, Error *error) {
    Match decisive = filter->kind == PREDICATE_AND ? MATCH_NONE : MATCH_ALL;
    Predicate *children;
    size_t count = 0;
    TRY_ALLOC(children = ARENA_ARRAY(arena, Predicate, filter->child_count));
    for (size_t i = 0; i < filter->child_count; i++) {
        TRY(translate_filter(merged, part, &filter->children[i], arena, &children[count], match,
                             error));
        if (*match == decisive) {
            return STATUS_OK;
        }
        count += *match == MATCH_SOME;
    }
    *match = count ? MATCH_SOME : decisive == MATCH_NONE ? MATCH_ALL : MATCH_NONE;
    *translated = (Predicate){.kind = filter->kind, .children = children, .child_count = count};
    return STATUS_OK;
}

Status translate_filter(const Merged *merged, const Part *part, const Predicate *filter,
                        Arena *arena, Predicate *translated, Match *match, Error *error) {
    *translated = (Predicate){.kind = PREDICATE_UNKNOWN};
    *match = MATCH_SOME;
    if (filter->kind == PREDICATE_AND || filter->kind == PREDICATE_OR) {
        return translate_junction(merged, part, filter, arena, translated, match, error);
    }
    // Within a table of files, only a split knows its own metadata.
    if (filter->kind == PREDICATE_UNKNOWN ||
        (part->member->source->has_files &&
         part->bindings[filter->column].kind == BINDING_METADATA)) {
        return STATUS_OK;
    }
    if (is_constant(part, filter->column)) {
        Constants constants = {{.rows = 1, .describe = describe_constant}, merged, part};
        return predicate_judge(filter, &constants.statistics, match, error);
    }
    return part->bindings[filter->column].kind == BINDING_STORED
               ? translate_stored_leaf(part, filter, arena, translated)
               : STATUS_OK;
}

// ---- Requests

Status translate_request(const FieldBinding *bindings, const ScanRequest *request, Arena *arena,
                         ScanRequest *own) {
    uint32_t *columns;
    size_t count = 0;
    TRY_ALLOC(columns = ARENA_ARRAY(arena, uint32_t, request->column_count));
    for (size_t i = 0; i < request->column_count; i++) {
        FieldBinding binding = bindings[request->columns[i]];
        if (binding.kind == BINDING_STORED) {
            columns[count++] = binding.index;
        }
    }
    qsort(columns, count, sizeof *columns, compare_uint32_at);
    *own = *request;
    own->columns = columns;
    own->column_count = count;
    own->filter = NULL;
    ScanKey *order;
    TRY_ALLOC(own->order = order = ARENA_ARRAY(arena, ScanKey, request->order_count));
    for (size_t i = 0; i < request->order_count; i++) {
        order[i] = request->order[i];
        order[i].column = bindings[order[i].column].index;
    }
    return STATUS_OK;
}

// ---- Vectors

// Numbers are read as their digits, as in 20240301 or seconds since 1970.
static Status read_by_format(const Field *field, const DatePattern *format, Arena *arena,
                             const Vector **vector, Error *error) {
    const Vector *texts;
    VectorBuilder builder;
    DateReader reader = {.arena = arena};
    TRY(vector_convert(*vector, TYPE_KEYWORD, NULL, arena, &texts, &(size_t){0}));
    TRY(builder_start(&builder, field->type, texts->rows, arena));
    for (uint32_t row = 0; row < texts->rows; row++) {
        Cell cell = vector_cell(texts, row);
        for (uint32_t i = 0; i < cell.count; i++) {
            Str text = cell_value(cell, i).str;
            Value date;
            Status status = date_from_text(field->type, text, format, &reader, &date.int64);
            if (status == STATUS_BAD_DATA) {
                error_set(error, "column [%.*s]: [%.*s] is not of type %s in its declared format",
                          STR_ARGS(field->name), STR_ARGS(text), type_name(field->type));
            }
            TRY(status ? status : builder_add(&builder, date));
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}

Status translate_vector(const Merged *merged, const Part *part, uint32_t column, Arena *arena,
                        const Vector **vector, Error *error) {
    const Field *field = &merged->schema.items[column];
    const Vector *stored = *vector;
    if (stored->type == TYPE_NULL) {
        TRY_ALLOC(*vector = vector_constant(field->type, NULL, stored->rows, arena));
        return STATUS_OK;
    }
    const Member *member = part->member;
    const Field *declared =
        field_named(&member->dataset->config.declared,
                    member->source->schema.items[part->bindings[column].index].name);
    if (declared && declared->format && type_in(field->type, TYPES_INSTANT) &&
        !type_in(stored->type, TYPES_INSTANT)) {
        return read_by_format(field, declared->format, arena, vector, error);
    }
    size_t failures = 0;
    TRY(vector_convert(stored, field->type, NULL, arena, vector, &failures));
    // A cast rounds without a word.
    Value rounded;
    if (stored->type == TYPE_DOUBLE && type_in(field->type, TYPES_NUMERIC)) {
        failures += !vector_converts_exactly(stored, field->type, &rounded);
    } else if (type_may_round(stored->type, field->type) &&
               !(declared && declared->type == TYPE_DOUBLE) &&
               !vector_converts_exactly(stored, field->type, &rounded)) {
        char text[VALUE_TEXT_MAX];
        int length = (int)value_format_short(stored->type, rounded, text);
        return FAIL(error, STATUS_BAD_DATA,
                    "column [%.*s] is double in other files, which would round %.*s; declare it "
                    "keyword or double in the catalog, or cast it in a subquery of FROM",
                    STR_ARGS(field->name), length, text);
    }
    if (failures) {
        return FAIL(error, STATUS_BAD_DATA,
                    "column [%.*s] has a value of type %s that does not fit %s, its type in the "
                    "table; declare a wider type in the catalog",
                    STR_ARGS(field->name), type_name(stored->type), type_name(field->type));
    }
    return STATUS_OK;
}

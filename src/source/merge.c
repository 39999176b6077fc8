#include "source/merge.h"

#include "data/convert.h"
#include "data/date_text.h"
#include "source/fields.h"

// Members in a row whose schemas are alike. The work of merging is done once for each run.
typedef struct {
    Dataset *dataset;
    Member *members;
    size_t count;
    Schema schema;
} Run;

typedef LIST(Run) RunList;

// One dataset's columns. Until they are renamed, they have the names that its files use.
typedef struct {
    Dataset *dataset;
    IndexedSchema fields;
    RunList runs;
} Columns;

static bool schemas_alike(const Schema *a, const Schema *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        Field x = a->items[i], y = b->items[i];
        if (x.type != y.type || x.multivalued != y.multivalued || x.provisional != y.provisional ||
            !x.doubt != !y.doubt || x.misorders != y.misorders || !str_equal(x.name, y.name)) {
            return false;
        }
    }
    return a->count == b->count;
}

static Status find_runs(Dataset *dataset, Arena *arena, RunList *runs) {
    for (size_t i = 0; i < dataset->members.count; i++) {
        Member *member = &dataset->members.items[i];
        if (i && schemas_alike(&member->source->schema, &runs->items[runs->count - 1].schema)) {
            runs->items[runs->count - 1].count++;
        } else {
            TRY(LIST_PUSH(arena, runs, (Run){dataset, member, 1, member->source->schema}));
        }
    }
    return STATUS_OK;
}

// ---- One dataset's schema

static Status unite(IndexedSchema *fields, Field field, Arena *arena) {
    Field *merged = indexed_schema_find(fields, field.name);
    if (!merged) {
        return indexed_schema_add(fields, field, arena);
    }
    merged->type = type_widen(merged->type, field.type);
    merged->multivalued |= field.multivalued;
    merged->provisional |= field.provisional;
    merged->declared |= field.declared;
    merged->conflict = merged->conflict ? merged->conflict : field.conflict;
    merged->doubt = merged->doubt ? merged->doubt : field.doubt;
    merged->misorders |= field.misorders;
    return STATUS_OK;
}

// An empty text file has no columns, and no say in what they are.
static const Run *first_run(const Columns *columns) {
    const Run *run = columns->runs.items;
    while (!run->schema.count && run + 1 < columns->runs.items + columns->runs.count) {
        run++;
    }
    return run;
}

static Status check_strictly(const Columns *columns, const Run *run, Error *error) {
    const IndexedSchema *fields = &columns->fields;
    const char *first = first_run(columns)->members->shown;
    for (size_t i = 0; i < run->schema.count; i++) {
        Field field = run->schema.items[i];
        const Field *expected = indexed_schema_find(fields, field.name);
        if (!expected) {
            return FAIL(error, STATUS_BAD_DATA, "it has a column [%.*s] that %s lacks",
                        STR_ARGS(field.name), first);
        }
        Type type = expected->type;
        if (strcmp(type_name(type), type_name(field.type)) != 0 && type != TYPE_NULL &&
            field.type != TYPE_NULL) {
            return FAIL(error, STATUS_BAD_DATA, "column [%.*s] is %s here, but %s in %s",
                        STR_ARGS(field.name), type_name(field.type), type_name(type), first);
        }
    }
    for (size_t i = 0; run->schema.count < fields->schema.count && i < fields->schema.count; i++) {
        Str name = fields->schema.items[i].name;
        if (!field_named(&run->schema, name)) {
            return FAIL(error, STATUS_BAD_DATA, "it lacks the column [%.*s] of %s", STR_ARGS(name),
                        first);
        }
    }
    return STATUS_OK;
}

// By name, only one of the two could be read.
static Status check_names_differ(const Run *run, Budget *budget, Error *error) {
    Arena scratch = {.budget = budget};
    IndexedSchema seen = {0};
    Status status = STATUS_OK;
    for (size_t i = 0; !status && i < run->schema.count; i++) {
        Field field = run->schema.items[i];
        status = field.hidden || !indexed_schema_find(&seen, field.name)
                     ? indexed_schema_add(&seen, field, &scratch)
                     : FAIL(error, STATUS_BAD_DATA, "two columns are named [%.*s]",
                            STR_ARGS(field.name));
    }
    arena_free(&scratch);
    return member_blame(run->members, status, error);
}

static Status add_run(Columns *columns, const Run *run, Arena *arena, Error *error) {
    TRY(check_names_differ(run, arena->budget, error));
    SchemaResolution resolution = run == first_run(columns) || !run->schema.count
                                      ? RESOLUTION_UNION_BY_NAME
                                      : columns->dataset->resolution;
    if (resolution == RESOLUTION_STRICT) {
        TRY(error_prefix(error, check_strictly(columns, run, error),
                         "%s breaks the strict [schema_resolution]", run->members->shown));
    }
    for (size_t i = 0; i < run->schema.count; i++) {
        Field field = run->schema.items[i];
        if (field.hidden || field.metadata) {
            continue;
        }
        if (resolution == RESOLUTION_FIRST_FILE_WINS) {
            const Field *winner = indexed_schema_find(&columns->fields, field.name);
            if (!winner) {
                continue;
            }
            Type first = winner->type;
            bool same_to_users = strcmp(type_name(first), type_name(field.type)) == 0;
            field.type = first == TYPE_NULL || same_to_users ? field.type : first;
        }
        TRY(unite(&columns->fields, field, arena));
    }
    return STATUS_OK;
}

// Takes the place of any field of its name.
static Status impose(IndexedSchema *fields, Field field, Arena *arena) {
    Field *existing = indexed_schema_find(fields, field.name);
    if (!existing) {
        return indexed_schema_add(fields, field, arena);
    }
    *existing = field;
    return STATUS_OK;
}

static Field declare(const IndexedSchema *found, const Dataset *dataset, size_t index) {
    Field declared = dataset->definition->declared.items[index];
    const Field *stored = indexed_schema_find(found, declared.name);
    Field field = stored ? *stored : declared;
    bool finer_date = declared.type == TYPE_DATE && field.type == TYPE_DATE_MICROS;
    field.type = finer_date ? field.type : declared.type;
    field.name = dataset->definition->renamed.items[index];
    field.declared = true;
    field.conflict = NULL;
    return field;
}

// Gives the fields as the query sees them.
static Status apply_mappings(const Columns *columns, Arena *arena, IndexedSchema *fields) {
    const Dataset *dataset = columns->dataset;
    const Schema *declared = &dataset->definition->declared;
    for (size_t i = 0; !dataset->config.only_declared && i < columns->fields.schema.count; i++) {
        Field field = columns->fields.schema.items[i];
        const Field *mapping = field_named(declared, field.name);
        if (mapping) {
            field.name = dataset->definition->renamed.items[mapping - declared->items];
        }
        TRY(impose(fields, field, arena));
    }
    for (size_t i = 0; i < declared->count; i++) {
        TRY(impose(fields, declare(&columns->fields, dataset, i), arena));
    }
    return STATUS_OK;
}

// Here the coarser unit is the wider type.
static void make_room_for_far_dates(Columns *columns, const Member *member) {
    const Schema *stored = &member->source->schema;
    for (size_t i = 0; member->outgrew_nanos && i < stored->count; i++) {
        Field *merged = indexed_schema_find(&columns->fields, stored->items[i].name);
        if (merged && merged->type == TYPE_DATE_NANOS &&
            stored->items[i].type == TYPE_DATE_MICROS) {
            merged->type = TYPE_DATE_MICROS;
        }
    }
}

static Status add_dataset(Columns *columns, Arena *arena, IndexedSchema *table, Error *error) {
    Dataset *dataset = columns->dataset;
    TRY(find_runs(dataset, arena, &columns->runs));
    for (size_t i = 0; i < columns->runs.count; i++) {
        TRY(add_run(columns, &columns->runs.items[i], arena, error));
    }
    for (size_t i = 0; i < dataset->members.count; i++) {
        make_room_for_far_dates(columns, &dataset->members.items[i]);
    }
    // Where some files have a column and others a folder of that name, both count.
    for (size_t k = 0; k < dataset->keys.count; k++) {
        const PartitionKey *key = &dataset->keys.items[k];
        bool everywhere = true;
        for (size_t i = 0; everywhere && i < dataset->members.count; i++) {
            everywhere = partition_find(&dataset->members.items[i].partition, key->name);
        }
        Field field = {.name = key->name, .type = partition_key_type(key)};
        TRY((everywhere ? impose : unite)(&columns->fields, field, arena));
    }
    IndexedSchema seen = {0};
    TRY(apply_mappings(columns, arena, &seen));
    for (size_t i = 0; i < seen.schema.count; i++) {
        TRY(unite(table, seen.schema.items[i], arena));
    }
    return STATUS_OK;
}

// ---- Bindings

typedef struct {
    const IndexedSchema *table;
    const Columns *columns;
    Arena *arena;
    Merged *merged;
} Binder;

// Binds the column or columns that the query sees a name of the files as.
static void bind_name(const Binder *binder, FieldBinding *bindings, Str name,
                      FieldBinding binding) {
    const Dataset *dataset = binder->columns->dataset;
    const DatasetDefinition *definition = dataset->definition;
    bool claimed = dataset->config.only_declared;
    for (size_t i = 0; i < definition->declared.count; i++) {
        if (str_equal(definition->declared.items[i].name, name)) {
            bindings[indexed_schema_position(binder->table, definition->renamed.items[i])] =
                binding;
            claimed = true;
        }
        claimed |= str_equal(definition->renamed.items[i], name);
    }
    if (!claimed && indexed_schema_find(&binder->columns->fields, name)) {
        bindings[indexed_schema_position(binder->table, name)] = binding;
    }
}

Status merge_check_types(const Schema *stored, const Schema *table, const FieldBinding *bindings,
                         Error *error) {
    for (size_t i = 0; i < table->count; i++) {
        Field to = table->items[i];
        Type from =
            bindings[i].kind == BINDING_STORED ? stored->items[bindings[i].index].type : to.type;
        if (from != to.type && from != TYPE_NULL && !type_can_convert(from, to.type)) {
            return FAIL(error, STATUS_BAD_DATA, "column [%.*s] is %s, which cannot be read as %s",
                        STR_ARGS(to.name), type_name(from), type_name(to.type));
        }
    }
    return STATUS_OK;
}

static Status bind_member(const Binder *binder, const Member *member, const FieldBinding **bound,
                          Error *error) {
    const Schema *stored = &member->source->schema;
    const PartitionKeys *keys = &member->dataset->keys;
    const Schema *table = &binder->table->schema;
    FieldBinding *bindings;
    TRY_ALLOC(bindings = ARENA_ZEROED(binder->arena, FieldBinding, table->count));
    for (uint32_t i = 0; i < stored->count; i++) {
        if (!stored->items[i].hidden) {
            bind_name(binder, bindings, stored->items[i].name, (FieldBinding){BINDING_STORED, i});
        }
    }
    for (uint32_t k = 0; k < keys->count; k++) {
        if (partition_find(&member->partition, keys->items[k].name)) {
            bind_name(binder, bindings, keys->items[k].name, (FieldBinding){BINDING_PARTITION, k});
        }
    }
    for (uint32_t i = 0; i < binder->merged->metadata.count; i++) {
        Str name = str_from(binder->merged->metadata.items[i]->name);
        uint32_t column = indexed_schema_position(binder->table, name);
        const Field *own = member->factory ? field_named(stored, name) : NULL;
        bindings[column] = (FieldBinding){BINDING_METADATA, i};
        if (own && own->metadata) {
            bindings[column] = (FieldBinding){BINDING_STORED, (uint32_t)(own - stored->items)};
            table->items[column].multivalued |= own->multivalued;
        }
    }
    *bound = bindings;
    return merge_check_types(stored, table, bindings, error);
}

// `columns[k]` is where the table has key k, or -1.
static Status parse_partition(const Binder *binder, const int32_t *columns, Part *part,
                              Error *error) {
    const PartitionKeys *keys = &part->member->dataset->keys;
    Value *values;
    TRY_ALLOC(values = ARENA_ARRAY(binder->arena, Value, keys->count));
    TRY_ALLOC(part->partition = ARENA_ZEROED(binder->arena, const Value *, keys->count));
    for (size_t k = 0; k < keys->count; k++) {
        const PartitionValue *found = partition_find(&part->member->partition, keys->items[k].name);
        if (columns[k] < 0 || !found->text.data) {
            continue;
        }
        Type type = binder->table->schema.items[columns[k]].type;
        const Field *declared = field_named(&part->member->dataset->config.declared, found->key);
        Status status =
            declared && declared->format && type_in(type, TYPES_INSTANT)
                ? date_from_text(type, found->text, declared->format,
                                 &(DateReader){.arena = binder->arena}, &values[k].int64)
                : value_parse(type, found->text, NULL, binder->arena, &values[k]);
        if (status == STATUS_BAD_DATA) {
            error_set(error, "the partition value [%.*s] of [%.*s] is not a valid %s",
                      STR_ARGS(found->text), STR_ARGS(found->key), type_name(type));
        }
        TRY(status);
        part->partition[k] = &values[k];
    }
    return STATUS_OK;
}

static void locate_keys(const Binder *binder, const FieldBinding *bindings, int32_t *columns) {
    memset(columns, -1, binder->columns->dataset->keys.count * sizeof *columns);
    for (size_t i = 0; i < binder->table->schema.count; i++) {
        if (bindings[i].kind == BINDING_PARTITION) {
            columns[bindings[i].index] = (int32_t)i;
        }
    }
}

static Status bind_run(const Binder *binder, const Run *run, Error *error) {
    const Dataset *dataset = run->dataset;
    int32_t *key_columns;
    TRY_ALLOC(key_columns = ARENA_ARRAY(binder->arena, int32_t, dataset->keys.count));
    Part part = {0};
    for (Member *member = run->members; member < run->members + run->count; member++) {
        if (!part.member || !partition_same_keys(&member->partition, &part.member->partition)) {
            TRY(member_blame(member, bind_member(binder, member, &part.bindings, error), error));
            locate_keys(binder, part.bindings, key_columns);
        }
        bool same_folder = part.member && member->partition.items == part.member->partition.items;
        part.member = member;
        part.shapes_schema =
            !dataset->config.only_declared && (dataset->resolution != RESOLUTION_FIRST_FILE_WINS ||
                                               member == first_run(binder->columns)->members);
        if (!same_folder) {
            TRY(member_blame(member, parse_partition(binder, key_columns, &part, error), error));
        }
        TRY(LIST_PUSH(binder->arena, &binder->merged->parts, part));
    }
    return STATUS_OK;
}

Status merge_datasets(const DatasetList *datasets, MetadataList metadata, Arena *arena,
                      Merged *merged, Error *error) {
    *merged = (Merged){.metadata = metadata};
    IndexedSchema table = {0};
    Columns *columns;
    TRY_ALLOC(columns = ARENA_ZEROED(arena, Columns, datasets->count));
    for (size_t i = 0; i < datasets->count; i++) {
        columns[i].dataset = &datasets->items[i];
        TRY(add_dataset(&columns[i], arena, &table, error));
    }
    for (size_t i = 0; i < metadata.count; i++) {
        const MetadataColumn *column = metadata.items[i];
        Field field = {.name = str_from(column->name), .type = column->type, .metadata = true};
        TRY(impose(&table, field, arena));
    }
    for (size_t i = 0; i < datasets->count; i++) {
        Binder binder = {&table, &columns[i], arena, merged};
        for (size_t r = 0; r < columns[i].runs.count; r++) {
            TRY(bind_run(&binder, &columns[i].runs.items[r], error));
        }
    }
    // A file that is opened again takes its names with it.
    for (size_t i = 0; i < table.schema.count; i++) {
        TRY(arena_copy_str(arena, table.schema.items[i].name, &table.schema.items[i].name));
    }
    merged->schema = table.schema;
    return STATUS_OK;
}

bool part_constant(const Merged *merged, const Part *part, uint32_t column, Value *value) {
    FieldBinding binding = part->bindings[column];
    if (binding.kind == BINDING_METADATA) {
        const MetadataColumn *metadata = merged->metadata.items[binding.index];
        return metadata->get && metadata->get(part->member, value);
    }
    if (binding.kind != BINDING_PARTITION || !part->partition[binding.index]) {
        return false;
    }
    *value = *part->partition[binding.index];
    return true;
}

#include "table.h"

#include <inttypes.h>

#include "data/convert.h"

enum { LATEST_FORMAT_VERSION = 3, NO_SNAPSHOT = -1 };

// ---- The snapshot

static Status find_as_of(Table *table, const char *text, int64_t *id, Error *error) {
    Value time;
    if (value_parse(TYPE_DATE, str_from(text), NULL, &table->arena, &time)) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "[as_of] takes a time such as 2026-03-01T12:00:00Z, not [%s]", text);
    }
    const json_t *log = json_object_get(table->metadata, "snapshot-log");
    for (size_t i = json_array_size(log); i-- > 0;) {
        if (json_integer_at(json_array_get(log, i), "timestamp-ms", INT64_MAX) <= time.int64) {
            *id = json_integer_at(json_array_get(log, i), "snapshot-id", NO_SNAPSHOT);
            return STATUS_OK;
        }
    }
    return FAIL(error, STATUS_BAD_QUERY, "the table's history does not reach back to [%s]", text);
}

// The main branch is the current snapshot, also in tables from before there were branches.
static Status find_ref(const Table *table, const char *kind, const char *name, int64_t *id,
                       Error *error) {
    const json_t *ref = json_object_get(json_object_get(table->metadata, "refs"), name);
    if (str_is(json_str_at(ref, "type"), kind)) {
        *id = json_integer_at(ref, "snapshot-id", NO_SNAPSHOT);
    } else if (strcmp(kind, "branch") != 0 || strcmp(name, "main") != 0) {
        return FAIL(error, STATUS_BAD_QUERY, "the table has no %s [%s]", kind, name);
    }
    return STATUS_OK;
}

// A branch moves on with the table's schema; anything else is read with the schema that it had.
static Status choose_view(Table *table, bool *is_past, Error *error) {
    const Options *options = &table->storage.config->options;
    const char *number = options_get(options, "snapshot_id");
    const char *as_of = options_get(options, "as_of");
    const char *branch = options_get(options, "branch");
    const char *tag = options_get(options, "tag");
    if (!!number + !!as_of + !!branch + !!tag > 1) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "give only one of [snapshot_id], [as_of], [branch] and [tag]");
    }
    *is_past = number || as_of || tag;
    int64_t id = json_integer_at(table->metadata, "current-snapshot-id", NO_SNAPSHOT);
    TRY(options_integer(options, "snapshot_id", INT64_MIN, INT64_MAX, &id, error));
    TRY(as_of ? find_as_of(table, as_of, &id, error) : STATUS_OK);
    TRY(branch ? find_ref(table, "branch", branch, &id, error) : STATUS_OK);
    TRY(tag ? find_ref(table, "tag", tag, &id, error) : STATUS_OK);
    const json_t *snapshot =
        json_find(json_object_get(table->metadata, "snapshots"), "snapshot-id", id);
    int64_t schema_id = json_integer_at(table->metadata, "current-schema-id", -1);
    table->view.snapshot_id = id;
    table->view.schema_id =
        *is_past ? json_integer_at(snapshot, "schema-id", schema_id) : schema_id;
    return STATUS_OK;
}

static Status find_snapshot(Table *table, bool is_past, Error *error) {
    int64_t id = table->view.snapshot_id;
    table->snapshot = json_find(json_object_get(table->metadata, "snapshots"), "snapshot-id", id);
    if (!table->snapshot && (is_past || id != NO_SNAPSHOT)) {
        return FAIL(error, is_past ? STATUS_BAD_QUERY : STATUS_BAD_DATA,
                    "the table has no snapshot %" PRId64
                    "; the option \"metadata_table\": \"snapshots\" lists those that it has",
                    id);
    }
    if (json_str_at(table->snapshot, "key-id").length) {
        return FAIL(error, STATUS_BAD_DATA, "encrypted tables are not supported");
    }
    return STATUS_OK;
}

// ---- Schemas and specs

static Status read_schema(Table *table, Error *error) {
    const json_t *metadata = table->metadata;
    int64_t id = table->view.schema_id;
    const json_t *schemas = json_object_get(metadata, "schemas");
    const json_t *schema =
        schemas ? json_find(schemas, "schema-id", id) : json_object_get(metadata, "schema");
    TRY(columns_parse(&table->columns, schema, &table->arena, error));

    Str text = json_str_at(json_object_get(metadata, "properties"), "schema.name-mapping.default");
    if (!text.length) {
        return STATUS_OK;
    }
    json_t *mapping;
    Status status = json_tree_parse(text, &table->arena, &mapping, error);
    status = status ? status : columns_map_names(&table->columns, mapping, &table->arena, error);
    return error_prefix(error, status, "the name mapping");
}

static Status add_spec(Table *table, int64_t id, const json_t *fields) {
    Spec spec;
    TRY(spec_parse(id, fields, &table->arena, &spec));
    return LIST_PUSH(&table->arena, &table->specs, spec);
}

static Status read_specs(Table *table) {
    const json_t *specs = json_object_get(table->metadata, "partition-specs");
    for (size_t i = 0; i < json_array_size(specs); i++) {
        const json_t *spec = json_array_get(specs, i);
        TRY(add_spec(table, json_integer_at(spec, "spec-id", -1), json_object_get(spec, "fields")));
    }
    return specs ? STATUS_OK
                 : add_spec(table, 0, json_object_get(table->metadata, "partition-spec"));
}

Status table_interpret(Table *table, Error *error) {
    int64_t version = json_integer_at(table->metadata, "format-version", 0);
    if (version < 1) {
        return FAIL(error, STATUS_BAD_DATA,
                    "this is no Iceberg metadata: it has no format version; for a plain file, set "
                    "[format]");
    }
    if (version > LATEST_FORMAT_VERSION) {
        return FAIL(error, STATUS_BAD_DATA, "Iceberg format version %" PRId64 " is not supported",
                    version);
    }
    bool is_past = false;
    TRY(table->chosen ? STATUS_OK : choose_view(table, &is_past, error));
    TRY(find_snapshot(table, is_past, error));
    TRY(read_schema(table, error));
    return read_specs(table);
}

const Spec *table_find_spec(const Table *table, int64_t id) {
    for (size_t i = 0; i < table->specs.count; i++) {
        if (table->specs.items[i].id == id) {
            return &table->specs.items[i];
        }
    }
    return NULL;
}

Status table_recall_column(const Table *table, int64_t id, Columns *columns, Arena *arena,
                           Error *error) {
    const json_t *schemas = json_object_get(table->metadata, "schemas");
    for (size_t i = json_array_size(schemas); i-- > 0;) {
        Columns other = {0};
        TRY(columns_parse(&other, json_array_get(schemas, i), arena, error));
        int32_t column = columns_find(&other, id);
        if (column >= 0) {
            return columns_add(columns, &other, (uint32_t)column, arena);
        }
    }
    return FAIL(error, STATUS_BAD_DATA, "no schema has a column with the id %" PRId64, id);
}

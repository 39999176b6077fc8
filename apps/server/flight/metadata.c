#include "server/flight/metadata.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "server/flight/batches.h"
#include "server/flight/statements.h"

#define TABLE_TYPE STR("TABLE")

#define TEXT(name) FIELD(name, "u", false)
#define OPTIONAL_TEXT(name) FIELD(name, "u", true)
#define PLACE_FIELDS(prefix)                                                      \
    OPTIONAL_TEXT(prefix "catalog_name"), OPTIONAL_TEXT(prefix "db_schema_name"), \
        TEXT(prefix "table_name")

enum { TABLE_CATALOG, TABLE_SCHEMA_NAME, TABLE_NAME, TABLE_KIND, TABLE_COLUMNS };

// ---- Tables

static int compare_names(const void *a, const void *b) {
    return str_compare(*(const Str *)a, *(const Str *)b);
}

Status metadata_table_names(Request *request, Names *names) {
    char *text;
    EsqlakeStatus status = esqlake_list_names(request->server->engine, ESQLAKE_NAMES_OF_SOURCES,
                                              &text, &request->problem);
    TRY(request_check(request, fault_of(status, &request->problem)));
    TRY(arena_defer(request->arena, free, text));
    *names = (Names){0};
    for (Str rest = str_from(text), name; str_split(&rest, '\n', &name);) {
        TRY(name.length ? LIST_PUSH(request->arena, names, name) : STATUS_OK);
    }
    if (names->count) {
        qsort(names->items, names->count, sizeof(Str), compare_names);
    }
    return STATUS_OK;
}

Status metadata_table_schema(Request *request, Str name, Str *schema) {
    Sql__Statement statement;
    TRY(statement_of_name(name, request->arena, &statement));
    Fault fault = statement_describe(request, &statement, schema, NULL);
    if (fault != FAULT_SYNTAX && fault != FAULT_BAD_QUERY && fault != FAULT_BAD_DATA &&
        fault != FAULT_IO && fault != FAULT_DENIED) {
        return request_check(request, fault);
    }
    const char *warning;
    TRY_ALLOC(warning = arena_printf(request->arena, "the columns of [%.*s] cannot be read",
                                     STR_ARGS(name)));
    TRY(request_warn(request, warning));
    return schema_serialize(&(struct ArrowSchema){.format = "+s"}, request->arena, schema);
}

// From LIKE's wildcards to the shell's; both escape with a backslash. No pattern matches all.
static Status translate_pattern(bool given, Str like, Arena *arena, const char **pattern) {
    char *to;
    like = given ? like : STR("%");
    TRY_ALLOC(*pattern = to = arena_zeroed(arena, 2 * like.length + 1));
    for (size_t i = 0; i < like.length; i++) {
        bool escaped = like.data[i] == '\\' && i + 1 < like.length;
        char byte = like.data[i += escaped];
        if (!escaped && (byte == '%' || byte == '_')) {
            *to++ = byte == '%' ? '*' : '?';
        } else {
            *to++ = '\\';
            *to++ = byte;
        }
    }
    return STATUS_OK;
}

static Status read_filter(Request *request, Str command, Sql__TableFilter **read, bool *wanted) {
    TRY(proto_unpack(&sql__table_filter__descriptor, command, request->arena, read,
                     request->error));
    const Sql__TableFilter *filter = *read;
    const char *pattern;
    TRY(translate_pattern(filter->has_schema_pattern, proto_str(filter->schema_pattern),
                          request->arena, &pattern));
    bool of_type = !filter->n_table_types;
    for (size_t i = 0; i < filter->n_table_types; i++) {
        of_type |= str_equal(proto_str(filter->table_types[i]), TABLE_TYPE);
    }
    *wanted = of_type && !filter->catalog.len && fnmatch(pattern, "", 0) == 0;
    return STATUS_OK;
}

static Status add_table(Request *request, Str name, bool with_schema, Column *columns) {
    TRY(column_add_null(&columns[TABLE_CATALOG]));
    TRY(column_add_null(&columns[TABLE_SCHEMA_NAME]));
    TRY(column_add_text(&columns[TABLE_NAME], name));
    TRY(column_add_text(&columns[TABLE_KIND], TABLE_TYPE));
    if (!with_schema) {
        return STATUS_OK;
    }
    Str schema;
    TRY(metadata_table_schema(request, name, &schema));
    return column_add_text(&columns[TABLE_COLUMNS], schema);
}

static Status fill_tables(Request *request, Str command, Column *columns) {
    Sql__TableFilter *filter;
    bool wanted;
    const char *pattern;
    Names names = {0};
    TRY(read_filter(request, command, &filter, &wanted));
    TRY(translate_pattern(filter->has_table_pattern, proto_str(filter->table_pattern),
                          request->arena, &pattern));
    TRY(wanted ? metadata_table_names(request, &names) : STATUS_OK);
    for (size_t i = 0; i < names.count; i++) {
        const char *name;
        TRY_ALLOC(name = arena_c_string(request->arena, names.items[i]));
        if (fnmatch(pattern, name, 0) == 0) {
            TRY(add_table(request, names.items[i], filter->include_schema, columns));
        }
    }
    return STATUS_OK;
}

// Drivers that walk down from schemas to tables need a nameless one to walk through.
static Status fill_schemas(Request *request, Str command, Column *columns) {
    Sql__TableFilter *filter;
    bool wanted;
    TRY(read_filter(request, command, &filter, &wanted));
    TRY(wanted ? column_add_null(&columns[TABLE_CATALOG]) : STATUS_OK);
    return wanted ? column_add_text(&columns[TABLE_SCHEMA_NAME], STR_EMPTY) : STATUS_OK;
}

static Status fill_table_types(UNUSED Request *request, UNUSED Str command, Column *columns) {
    return column_add_text(columns, TABLE_TYPE);
}

// ---- The commands

static const Listing catalogs = {.schema = SCHEMA(TEXT("catalog_name"))};
static const Listing schemas = {SCHEMA(OPTIONAL_TEXT("catalog_name"), TEXT("db_schema_name")),
                                fill_schemas};
static const Listing tables = {SCHEMA(PLACE_FIELDS(""), TEXT("table_type")), fill_tables};
static const Listing tables_with_columns = {
    SCHEMA(PLACE_FIELDS(""), TEXT("table_type"), FIELD("table_schema", "z", false)), fill_tables};
static const Listing table_types = {SCHEMA(TEXT("table_type")), fill_table_types};
static const Listing primary_keys = {.schema = SCHEMA(PLACE_FIELDS(""), TEXT("column_name"),
                                                      OPTIONAL_TEXT("key_name"),
                                                      FIELD("key_sequence", "i", false))};
static const Listing foreign_keys = {
    .schema = SCHEMA(PLACE_FIELDS("pk_"), TEXT("pk_column_name"), PLACE_FIELDS("fk_"),
                     TEXT("fk_column_name"), FIELD("key_sequence", "i", false),
                     OPTIONAL_TEXT("fk_key_name"), OPTIONAL_TEXT("pk_key_name"),
                     FIELD("update_rule", "C", false), FIELD("delete_rule", "C", false))};

Status metadata_find(Request *request, const char *type, Str command, Listing *listing) {
    static const struct {
        const char *type;
        const Listing *listing;
    } commands[] = {
        {"CommandGetSqlInfo", &sql_info_listing},
        {"CommandGetXdbcTypeInfo", &type_info_listing},
        {"CommandGetCatalogs", &catalogs},
        {"CommandGetDbSchemas", &schemas},
        {"CommandGetTables", &tables},
        {"CommandGetTableTypes", &table_types},
        {"CommandGetPrimaryKeys", &primary_keys},
        {"CommandGetExportedKeys", &foreign_keys},
        {"CommandGetImportedKeys", &foreign_keys},
        {"CommandGetCrossReference", &foreign_keys},
    };
    *listing = (Listing){0};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        *listing = strcmp(type, commands[i].type) == 0 ? *commands[i].listing : *listing;
    }
    if (listing->fill == fill_tables) {
        Sql__TableFilter *filter;
        bool wanted;
        TRY(read_filter(request, command, &filter, &wanted));
        *listing = filter->include_schema ? tables_with_columns : tables;
    }
    return STATUS_OK;
}

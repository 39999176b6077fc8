// What the server tells drivers about its SQL and its types.
#include "server/flight/metadata.h"
#include "sql.pb-c.h"

// ---- SqlInfo

// The children of the union, in order.
typedef enum { INFO_TEXT, INFO_FLAG, INFO_LONG, INFO_BITS, INFO_NAMES, INFO_MAP } InfoKind;

// Neighbouring items with one value share a line. Lists and maps are empty.
typedef struct {
    uint32_t first;
    uint32_t last;
    InfoKind kind;
    int64_t number;
    const char *text;
} Info;

// JDBC's driver fails on an item that is missing, so all are here.
static const Info infos[] = {
    {0, 0, INFO_TEXT, .text = "esqlake"},       // the server's name
    {1, 1, INFO_TEXT, .text = ESQLAKE_VERSION}, // its version
    {2, 2, INFO_TEXT, .text = "1.0"},           // of the Arrow format
    {3, 4, INFO_FLAG, .number = true},          // read-only; takes SQL
    {5, 5, INFO_FLAG, .number = false},         // takes Substrait
    {8, 8, INFO_BITS, .number = 0},             // no transactions
    {9, 9, INFO_FLAG, .number = true},          // can cancel
    {10, 11, INFO_FLAG, .number = false},       // ingests
    {100, 101, INFO_BITS, .number = 0},         // handles never expire
    {500, 502, INFO_FLAG, .number = false},     // creates catalogs, schemas, tables
    {503, 503, INFO_BITS, .number = 0},         // names keep their case
    {504, 504, INFO_TEXT, .text = "\""},        // quotes a name
    {505, 505, INFO_BITS, .number = 0},         // so do quoted names
    {506, 506, INFO_FLAG, .number = true},      // all tables can be read
    {507, 507, INFO_BITS, .number = 0},         // nulls sort high
    {508, 512, INFO_NAMES, .number = 0},        // extra keywords; functions for {fn ...}
    {513, 513, INFO_TEXT, .text = "\\"},        // escapes a wildcard
    {514, 514, INFO_TEXT, .text = ""},          // extra characters of names
    {515, 516, INFO_FLAG, .number = true},      // column aliases; null + null is null
    {517, 517, INFO_MAP, .number = 0},          // CONVERT
    {518, 518, INFO_FLAG, .number = true},      // table aliases
    {519, 519, INFO_FLAG, .number = false},     // which must differ from the tables' names
    {520, 521, INFO_FLAG, .number = true},      // ORDER BY expressions and unselected columns
    {522, 522, INFO_BITS, .number = 3},         // GROUP BY unselected columns
    {523, 523, INFO_FLAG, .number = true},      // LIKE ... ESCAPE
    {524, 524, INFO_FLAG, .number = false},     // columns that cannot be null
    {525, 526, INFO_BITS, .number = 0},         // no whole level of ODBC's or ANSI's grammar
    {527, 527, INFO_FLAG, .number = false},     // integrity constraints
    {528, 528, INFO_BITS, .number = 1},         // no joins
    {529, 529, INFO_TEXT, .text = "schema"},    // what three things are called
    {530, 530, INFO_TEXT, .text = "procedure"},
    {531, 531, INFO_TEXT, .text = "catalog"},
    {532, 532, INFO_FLAG, .number = true},  // a catalog would start a name
    {533, 535, INFO_BITS, .number = 0},     // uses of schemas, catalogs and cursors
    {536, 537, INFO_FLAG, .number = false}, // SELECT FOR UPDATE; procedures
    {538, 538, INFO_BITS, .number = 0},     // subqueries
    {539, 539, INFO_FLAG, .number = false}, // correlated ones
    {540, 540, INFO_BITS, .number = 0},     // unions
    {541, 555, INFO_LONG, .number = 0},     // limits, where 0 is none
    {556, 556, INFO_FLAG, .number = true},  // the size of a row counts its blobs
    {557, 559, INFO_LONG, .number = 0},     // more limits
    {560, 560, INFO_LONG, .number = 1},     // tables in a SELECT
    {561, 562, INFO_LONG, .number = 0},     // the length of a user's name; no isolation
    {563, 563, INFO_FLAG, .number = false}, // transactions
    {564, 564, INFO_BITS, .number = 1},     // the only level of isolation is none
    {565, 566, INFO_FLAG, .number = false}, // definitions in transactions
    {567, 567, INFO_BITS, .number = 2},     // results go only forward
    {572, 576, INFO_FLAG, .number = false}, // batches, savepoints, and features of procedures
};

static Status add_info(Column *columns, uint32_t name, const Info *info) {
    Column *value = &columns[1].children[info->kind];
    TRY(column_add_number(&columns[0], name));
    TRY(column_choose(&columns[1], (int8_t)info->kind));
    return info->kind == INFO_TEXT    ? column_add_text(value, str_from(info->text))
           : info->kind >= INFO_NAMES ? column_end_list(value)
                                      : column_add_number(value, info->number);
}

static Status fill_sql_info(Request *request, Str command, Column *columns) {
    Sql__Numbers *asked;
    TRY(proto_unpack(&sql__numbers__descriptor, command, request->arena, &asked, request->error));
    for (const Info *info = infos; info < infos + COUNT_OF(infos); info++) {
        for (uint32_t name = info->first; name <= info->last; name++) {
            bool wanted = !asked->n_numbers;
            for (size_t i = 0; i < asked->n_numbers; i++) {
                wanted |= asked->numbers[i] == name;
            }
            TRY(wanted ? add_info(columns, name, info) : STATUS_OK);
        }
    }
    return STATUS_OK;
}

const Listing sql_info_listing = {
    SCHEMA(FIELD("info_name", "I", false),
           NESTED("value", "+ud:0,1,2,3,4,5", false, FIELD("string_value", "u", true),
                  FIELD("bool_value", "b", true), FIELD("bigint_value", "l", true),
                  FIELD("int32_bitmask", "i", true),
                  NESTED("string_list", "+l", true, FIELD("item", "u", true)),
                  NESTED("int32_to_int32_list_map", "+m", true,
                         NESTED("entries", "+s", false, FIELD("key", "i", false),
                                NESTED("value", "+l", true, FIELD("item", "i", true)))))),
    fill_sql_info};

// ---- Types

enum {
    XDBC_BIT = -7,
    XDBC_BIGINT = -5,
    XDBC_INTEGER = 4,
    XDBC_DOUBLE = 8,
    XDBC_DATETIME = 9,
    XDBC_VARCHAR = 12,
    XDBC_TIME = 92,
    XDBC_TIMESTAMP = 93,
};
enum {
    NULLABLE = 1,
    SEARCHABLE_BUT_BY_LIKE = 2,
    SEARCHABLE = 3,
    SUBCODE_TIME = 2,
    SUBCODE_INSTANT
};

typedef struct {
    const char *name;
    int code;
    int size;  // in digits, bits or characters; or 0
    int radix; // of a number
    int subcode;
    bool is_unsigned;
    bool is_text;
} TypeInfo;

// By code, then by name.
static const TypeInfo types[] = {
    {"boolean", XDBC_BIT, .size = 1},
    {"long", XDBC_BIGINT, .size = 19, .radix = 10},
    {"unsigned_long", XDBC_BIGINT, .size = 20, .radix = 10, .is_unsigned = true},
    {"integer", XDBC_INTEGER, .size = 10, .radix = 10},
    {"double", XDBC_DOUBLE, .size = 53, .radix = 2},
    {"ip", XDBC_VARCHAR, .size = 45},
    {"keyword", XDBC_VARCHAR, .is_text = true},
    {"text", XDBC_VARCHAR, .is_text = true},
    {"version", XDBC_VARCHAR, .size = 0},
    {"time", XDBC_TIME, .size = 18, .subcode = SUBCODE_TIME},
    {"date", XDBC_TIMESTAMP, .size = 27, .subcode = SUBCODE_INSTANT},
    {"date_nanos", XDBC_TIMESTAMP, .size = 30, .subcode = SUBCODE_INSTANT},
};

static Status add_if(bool applies, Column *column, int64_t number) {
    return applies ? column_add_number(column, number) : column_add_null(column);
}

// In the order of the schema below.
static Status add_type(Column *next, const TypeInfo *type) {
    bool quoted = type->code == XDBC_VARCHAR || type->subcode;
    TRY(column_add_text(next++, str_from(type->name)));
    TRY(column_add_number(next++, type->code));
    TRY(add_if(type->size, next++, type->size));
    for (int end = 0; end < 2; end++, next++) {
        TRY(quoted ? column_add_text(next, STR("'")) : column_add_null(next));
    }
    TRY(column_add_null(next++));
    TRY(column_add_number(next++, NULLABLE));
    TRY(column_add_number(next++, type->is_text));
    TRY(column_add_number(next++, type->is_text ? SEARCHABLE : SEARCHABLE_BUT_BY_LIKE));
    TRY(add_if(type->radix, next++, type->is_unsigned));
    TRY(column_add_number(next++, false));
    TRY(add_if(type->radix, next++, false));
    TRY(column_add_null(next++));
    TRY(add_if(type->radix == 10, next++, 0));
    TRY(add_if(type->radix == 10, next++, 0));
    TRY(column_add_number(next++, type->subcode ? XDBC_DATETIME : type->code));
    TRY(add_if(type->subcode, next++, type->subcode));
    TRY(add_if(type->radix, next++, type->radix));
    return column_add_null(next);
}

static Status fill_type_info(Request *request, Str command, Column *columns) {
    Sql__Number *code;
    TRY(proto_unpack(&sql__number__descriptor, command, request->arena, &code, request->error));
    for (const TypeInfo *type = types; type < types + COUNT_OF(types); type++) {
        TRY(code->has_number && code->number != type->code ? STATUS_OK : add_type(columns, type));
    }
    return STATUS_OK;
}

const Listing type_info_listing = {
    SCHEMA(FIELD("type_name", "u", false), FIELD("data_type", "i", false),
           FIELD("column_size", "i", true), FIELD("literal_prefix", "u", true),
           FIELD("literal_suffix", "u", true),
           NESTED("create_params", "+l", true, FIELD("item", "u", false)),
           FIELD("nullable", "i", false), FIELD("case_sensitive", "b", false),
           FIELD("searchable", "i", false), FIELD("unsigned_attribute", "b", true),
           FIELD("fixed_prec_scale", "b", false), FIELD("auto_increment", "b", true),
           FIELD("local_type_name", "u", true), FIELD("minimum_scale", "i", true),
           FIELD("maximum_scale", "i", true), FIELD("sql_data_type", "i", false),
           FIELD("datetime_subcode", "i", true), FIELD("num_prec_radix", "i", true),
           FIELD("interval_precision", "i", true)),
    fill_type_info};

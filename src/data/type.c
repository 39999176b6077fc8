#include "data/type.h"

const TypeInfo type_infos[TYPE_COUNT] = {
    [TYPE_NULL] = {"null", STORAGE_BOOL, 1, 0},
    [TYPE_BOOLEAN] = {"boolean", STORAGE_BOOL, 1, 0},
    [TYPE_INTEGER] = {"integer", STORAGE_INT32, 4, 0},
    [TYPE_LONG] = {"long", STORAGE_INT64, 8, 0},
    [TYPE_UNSIGNED_LONG] = {"unsigned_long", STORAGE_UINT64, 8, 0},
    [TYPE_DOUBLE] = {"double", STORAGE_DOUBLE, 8, 0},
    [TYPE_KEYWORD] = {"keyword", STORAGE_STR, sizeof(Str), 0},
    [TYPE_TEXT] = {"text", STORAGE_STR, sizeof(Str), 0},
    [TYPE_IP] = {"ip", STORAGE_STR, sizeof(Str), 0},
    [TYPE_VERSION] = {"version", STORAGE_STR, sizeof(Str), 0},
    [TYPE_DATE] = {"date", STORAGE_INT64, 8, 1000},
    [TYPE_DATE_MICROS] = {"date", STORAGE_INT64, 8, 1000000},
    [TYPE_DATE_NANOS] = {"date_nanos", STORAGE_INT64, 8, 1000000000},
    [TYPE_TIME] = {"time", STORAGE_INT64, 8, 1000000000},
    [TYPE_DATE_PERIOD] = {"date_period", STORAGE_INT64, 8, 0},
    [TYPE_TIME_DURATION] = {"time_duration", STORAGE_INT64, 8, 1000},
};

bool type_from_name(Str name, Type *type) {
    static const struct {
        const char *name;
        Type type;
    } aliases[] = {
        {"bool", TYPE_BOOLEAN},
        {"int", TYPE_INTEGER},
        {"short", TYPE_INTEGER},
        {"byte", TYPE_INTEGER},
        {"float", TYPE_DOUBLE},
        {"half_float", TYPE_DOUBLE},
        {"scaled_float", TYPE_DOUBLE},
        {"string", TYPE_KEYWORD},
        {"constant_keyword", TYPE_KEYWORD},
        {"wildcard", TYPE_KEYWORD},
        {"match_only_text", TYPE_TEXT},
        {"datetime", TYPE_DATE},
    };
    for (Type known = 0; known < TYPE_COUNT; known++) {
        if (str_is(name, type_name(known))) {
            *type = known;
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (str_is(name, aliases[i].name)) {
            *type = aliases[i].type;
            return true;
        }
    }
    return false;
}

Type type_widen(Type a, Type b) {
    Type lower = MIN(a, b);
    Type higher = MAX(a, b);
    if (lower == higher || lower == TYPE_NULL) {
        return higher;
    }
    // No number holds both the negative longs and the largest unsigned ones.
    TypeSet both = TYPE_BIT(a) | TYPE_BIT(b);
    bool numbers = !(both & ~TYPES_NUMERIC) && higher != TYPE_UNSIGNED_LONG;
    return numbers || !(both & ~TYPES_INSTANT) ? higher : TYPE_KEYWORD;
}

int value_compare(Type type, Value a, Value b) {
    switch (type_storage(type)) {
    case STORAGE_BOOL:
        return COMPARE(a.boolean, b.boolean);
    case STORAGE_INT32:
        return COMPARE(a.int32, b.int32);
    case STORAGE_INT64:
        return COMPARE(a.int64, b.int64);
    case STORAGE_UINT64:
        return COMPARE(a.uint64, b.uint64);
    case STORAGE_DOUBLE:
        return compare_doubles(a.real, b.real);
    default:
        return str_compare(a.str, b.str);
    }
}

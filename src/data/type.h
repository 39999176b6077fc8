// ES|QL's types, and how each is held in memory.
#pragma once

#include "base/str.h"

typedef enum {
    TYPE_NULL,
    TYPE_BOOLEAN,
    TYPE_INTEGER,
    TYPE_LONG,
    TYPE_UNSIGNED_LONG,
    TYPE_DOUBLE,
    TYPE_KEYWORD,
    TYPE_TEXT,
    TYPE_IP,          // 16 bytes, with IPv4 mapped into IPv6
    TYPE_VERSION,     // encoded so that the bytes sort as the versions do
    TYPE_DATE,        // milliseconds since the epoch
    TYPE_DATE_MICROS, // also "date" to users
    TYPE_DATE_NANOS,
    TYPE_TIME,          // nanoseconds since midnight
    TYPE_DATE_PERIOD,   // a Period
    TYPE_TIME_DURATION, // milliseconds
    TYPE_COUNT,
} Type;

// Ordering, hashing and copying depend on the storage alone.
typedef enum {
    STORAGE_BOOL, // a uint8_t that is 0 or 1; also the null type's
    STORAGE_INT32,
    STORAGE_INT64,
    STORAGE_UINT64,
    STORAGE_DOUBLE,
    STORAGE_STR,
    STORAGE_COUNT,
} Storage;

// Instantiates X(storage, suffix, C type) for each storage that C's operators can compare.
#define FOR_EACH_SCALAR_STORAGE(X)      \
    X(STORAGE_BOOL, bool, uint8_t)      \
    X(STORAGE_INT32, int32, int32_t)    \
    X(STORAGE_INT64, int64, int64_t)    \
    X(STORAGE_UINT64, uint64, uint64_t) \
    X(STORAGE_DOUBLE, double, double)

typedef struct {
    int32_t months;
    int32_t days;
} Period;

// One value, whose type is known from elsewhere. Its address is an array of one.
typedef union {
    uint8_t boolean;
    int32_t int32;
    int64_t int64;
    uint64_t uint64;
    double real;
    Period period;
    Str str;
} Value;

typedef uint32_t TypeSet;

#define TYPE_BIT(type) ((TypeSet)1 << (type))
enum {
    TYPES_SIGNED = TYPE_BIT(TYPE_INTEGER) | TYPE_BIT(TYPE_LONG) | TYPE_BIT(TYPE_DOUBLE),
    TYPES_NUMERIC = TYPES_SIGNED | TYPE_BIT(TYPE_UNSIGNED_LONG),
    TYPES_STRING = TYPE_BIT(TYPE_KEYWORD) | TYPE_BIT(TYPE_TEXT),
    TYPES_DATE = TYPE_BIT(TYPE_DATE) | TYPE_BIT(TYPE_DATE_MICROS),
    TYPES_INSTANT = TYPES_DATE | TYPE_BIT(TYPE_DATE_NANOS),
    TYPES_SPAN = TYPE_BIT(TYPE_DATE_PERIOD) | TYPE_BIT(TYPE_TIME_DURATION),
    // What a column can hold.
    TYPES_ANY = (TYPE_BIT(TYPE_COUNT) - 1) & ~TYPES_SPAN,
};

static inline bool type_in(Type type, TypeSet set) {
    return (TYPE_BIT(type) & set) != 0;
}

typedef struct {
    const char *name;
    Storage storage;
    uint8_t width;            // bytes a value
    int64_t ticks_per_second; // of instants, times and durations
} TypeInfo;

extern const TypeInfo type_infos[TYPE_COUNT];

static inline const char *type_name(Type type) {
    return type_infos[type].name;
}

static inline Storage type_storage(Type type) {
    return type_infos[type].storage;
}

static inline size_t type_width(Type type) {
    return type_infos[type].width;
}

static inline int64_t type_ticks_per_second(Type type) {
    return type_infos[type].ticks_per_second;
}

// Takes the names of casts and mappings, in any case: int, datetime, string, float, short...
bool type_from_name(Str name, Type *type);

// The type of a column that is `a` in one file and `b` in another: the wider number or finer
// instant, else keyword.
Type type_widen(Type a, Type b);

// The order of SORT, MIN and MAX: NaN is above every number, and the two zeros are equal.
static inline int compare_doubles(double a, double b) {
    return a < b ? -1 : a > b ? 1 : (a != a) - (b != b);
}

int value_compare(Type type, Value a, Value b);

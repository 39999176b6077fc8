// Conversions of whole vectors.
#include "data/convert.h"

#include "base/cpu.h"
#include "base/number.h"
#include "data/builder.h"
#include "data/date_text.h"
#include "data/version.h"

enum {
    TYPES_COUNTABLE = TYPES_NUMERIC | TYPES_INSTANT | TYPE_BIT(TYPE_BOOLEAN) | TYPE_BIT(TYPE_TIME)
};

bool type_can_convert(Type from, Type to) {
    if (from == to || from == TYPE_NULL) {
        return true;
    }
    if (type_in(from, TYPES_STRING) || type_in(to, TYPES_STRING)) {
        return to != TYPE_NULL && !type_in(from, TYPES_SPAN);
    }
    TypeSet both = TYPE_BIT(from) | TYPE_BIT(to);
    return !(both & ~TYPES_INSTANT) || (!(both & ~TYPES_COUNTABLE) && (both & TYPES_NUMERIC));
}

bool type_unify(Type a, Type b, Type *common) {
    TypeSet both = TYPE_BIT(a) | TYPE_BIT(b);
    *common = both == TYPES_STRING ? TYPE_KEYWORD : MAX(a, b);
    return a == b || type_in(TYPE_NULL, both) || both == TYPES_STRING || !(both & ~TYPES_NUMERIC) ||
           !(both & ~TYPES_INSTANT);
}

// ---- Numbers and instants

// `in` and `out` may be the same array.
typedef void (*NumberLoop)(const void *in, size_t count, void *out, uint8_t *failed);

// `fits` and `result` are expressions of `x`.
#define NUMBER_LOOP(name, From, To, fits, result)                                               \
    VECTORIZED(void, name, (const void *in, size_t count, void *out, uint8_t *restrict failed), \
               (in, count, out, failed)) {                                                      \
        for (size_t i = 0; i < count; i++) {                                                    \
            From x = ((const From *)in)[i];                                                     \
            bool good = (fits);                                                                 \
            x = good ? x : 0;                                                                   \
            ((To *)out)[i] = (To)(result);                                                      \
            failed[i] |= !good;                                                                 \
        }                                                                                       \
    }

NUMBER_LOOP(bool_to_int32, uint8_t, int32_t, true, x)
NUMBER_LOOP(bool_to_int64, uint8_t, int64_t, true, x)
NUMBER_LOOP(bool_to_double, uint8_t, double, true, x)
NUMBER_LOOP(int32_to_bool, int32_t, uint8_t, true, x != 0)
NUMBER_LOOP(int32_to_int64, int32_t, int64_t, true, x)
NUMBER_LOOP(int32_to_uint64, int32_t, uint64_t, x >= 0, x)
NUMBER_LOOP(int32_to_double, int32_t, double, true, x)
NUMBER_LOOP(int64_to_bool, int64_t, uint8_t, true, x != 0)
NUMBER_LOOP(int64_to_int32, int64_t, int32_t, x == (int32_t)x, x)
NUMBER_LOOP(int64_to_int64, int64_t, int64_t, true, x)
NUMBER_LOOP(change_signedness, int64_t, int64_t, x >= 0, x)
NUMBER_LOOP(int64_to_double, int64_t, double, true, x)
NUMBER_LOOP(uint64_to_int32, uint64_t, int32_t, x <= INT32_MAX, x)
NUMBER_LOOP(uint64_to_double, uint64_t, double, true, x)
NUMBER_LOOP(double_to_bool, double, uint8_t, true, x != 0)
NUMBER_LOOP(double_to_int32, double, int32_t, (x >= INT32_MIN) & (x <= INT32_MAX), round_half_up(x))
// The greatest long becomes 2^63 as a double, and must find its way back.
NUMBER_LOOP(double_to_int64, double, int64_t, (x >= -0x1p63) & (x <= 0x1p63),
            x == 0x1p63 ? INT64_MAX : (int64_t)round_half_up(x))
NUMBER_LOOP(double_to_uint64, double, uint64_t, (x >= 0) & (x < 0x1p64), x)

// By the storage that is read, then the one that is written.
static const NumberLoop number_loops[STORAGE_STR][STORAGE_STR] = {
    [STORAGE_BOOL] = {NULL, bool_to_int32, bool_to_int64, bool_to_int64, bool_to_double},
    [STORAGE_INT32] = {int32_to_bool, NULL, int32_to_int64, int32_to_uint64, int32_to_double},
    [STORAGE_INT64] = {int64_to_bool, int64_to_int32, int64_to_int64, change_signedness,
                       int64_to_double},
    [STORAGE_UINT64] = {int64_to_bool, uint64_to_int32, change_signedness, NULL, uint64_to_double},
    [STORAGE_DOUBLE] = {double_to_bool, double_to_int32, double_to_int64, double_to_uint64, NULL},
};

#define FINER_LOOP(name, factor)                                                                   \
    NUMBER_LOOP(name, int64_t, int64_t, (x >= INT64_MIN / (factor)) & (x <= INT64_MAX / (factor)), \
                (factor)*x)

FINER_LOOP(finer_by_thousand, 1000)
FINER_LOOP(finer_by_million, 1000000)
NUMBER_LOOP(coarser_by_thousand, int64_t, int64_t, true, floor_divide(x, 1000))
NUMBER_LOOP(coarser_by_million, int64_t, int64_t, true, floor_divide(x, 1000000))

static NumberLoop number_loop(Type from, Type to) {
    static const NumberLoop unit_loops[] = {coarser_by_million, coarser_by_thousand, int64_to_int64,
                                            finer_by_thousand, finer_by_million};
    if (type_in(from, TYPES_INSTANT) && type_in(to, TYPES_INSTANT)) {
        return unit_loops[2 + (int)to - (int)from];
    }
    return number_loops[type_storage(from)][type_storage(to)];
}

// As a number, a date is its milliseconds, whatever its unit.
static Status convert_numbers(const Vector *flat, Type to, Arena *arena, void *out,
                              uint8_t *failed) {
    Type from = flat->type;
    const void *in = flat->values;
    size_t count = vector_value_count(flat);
    TypeSet both = TYPE_BIT(from) | TYPE_BIT(to);
    if (type_in(TYPE_DATE_MICROS, both) && (both & TYPES_NUMERIC)) {
        int64_t *millis;
        TRY_ALLOC(millis = ARENA_ARRAY(arena, int64_t, count));
        number_loop(from, TYPE_DATE)(in, count, millis, failed);
        in = millis;
        from = TYPE_DATE;
    }
    number_loop(from, to)(in, count, out, failed);
    return STATUS_OK;
}

bool value_convert_exactly(Type from, Value value, Type to, Value *converted) {
    TypeSet both = TYPE_BIT(from) | TYPE_BIT(to);
    *converted = value;
    if (from == to || both == TYPES_STRING) {
        return true;
    }
    if ((both & ~TYPES_NUMERIC) && (both & ~TYPES_INSTANT)) {
        return false;
    }
    uint8_t failed = 0;
    Value back = {0};
    number_loop(from, to)(&value, 1, converted, &failed);
    number_loop(to, from)(converted, 1, &back, &failed);
    bool saturated = both == (TYPE_BIT(TYPE_LONG) | TYPE_BIT(TYPE_DOUBLE)) &&
                     (from == TYPE_LONG ? value : *converted).int64 == INT64_MAX;
    return !failed && !saturated && value_compare(from, value, back) == 0;
}

static bool is_small_whole_number(Type type, Value value) {
    const int64_t exact = (int64_t)1 << 53;
    return type == TYPE_LONG ? value.int64 >= -exact && value.int64 <= exact
                             : type == TYPE_UNSIGNED_LONG && value.uint64 <= (uint64_t)exact;
}

bool vector_converts_exactly(const Vector *vector, Type to, Value *rounded) {
    for (uint32_t row = 0; row < vector->rows; row++) {
        Cell cell = vector_cell(vector, row);
        for (uint32_t i = 0; i < cell.count; i++) {
            Value value = cell_value(cell, i);
            if (!(to == TYPE_DOUBLE && is_small_whole_number(vector->type, value)) &&
                !value_convert_exactly(vector->type, value, to, &(Value){0})) {
                *rounded = value;
                return false;
            }
        }
    }
    return true;
}

// ---- Text

static Status parse_values(const Vector *flat, Type to, const TimeZone *zone, Arena *arena,
                           void *out, uint8_t *failed) {
    const Str *texts = flat->values;
    DateReader dates = {.zone = zone, .arena = arena};
    uint32_t count = vector_value_count(flat);
    for (uint32_t i = 0; i < count; i++) {
        Value value = {.str = STR_EMPTY};
        Status status = flat->nulls && flat->nulls[i] ? STATUS_BAD_DATA
                        : type_in(to, TYPES_INSTANT)
                            ? date_from_text(to, texts[i], NULL, &dates, &value.int64)
                            : value_parse(to, texts[i], zone, arena, &value);
        if (status != STATUS_BAD_DATA) {
            TRY(status);
        }
        failed[i] = status != STATUS_OK;
        values_set(to, out, i, to == TYPE_BOOLEAN && failed[i] ? (Value){0} : value);
    }
    return STATUS_OK;
}

static Status format_values(const Vector *flat, const TimeZone *zone, Arena *arena, Str *out) {
    enum { CHUNK = 16384 };
    Type type = flat->type;
    bool is_date = type_in(type, TYPES_INSTANT);
    ZoneCursor cursor = {.zone = zone};
    uint32_t count = vector_value_count(flat);
    char *next = NULL;
    size_t room = 0;
    for (uint32_t i = 0; i < count; i++) {
        Value value = values_get(type, flat->values, i);
        size_t most = VALUE_TEXT_MAX + (type == TYPE_VERSION ? value.str.length : 0);
        if (UNLIKELY(room < most)) {
            room = MAX(most, MIN((size_t)CHUNK, (size_t)(count - i) * VALUE_TEXT_MAX));
            TRY_ALLOC(next = arena_bytes(arena, room));
        }
        size_t length = type == TYPE_VERSION ? version_decode(value.str, next)
                        : is_date            ? date_to_string(type, value.int64, &cursor, next)
                                             : value_format_short(type, value, next);
        out[i] = (Str){next, length};
        next += length;
        room -= length;
    }
    return STATUS_OK;
}

// ---- Vectors

static bool same_representation(Type from, Type to) {
    return from == to || (type_in(from, TYPES_STRING) && type_in(to, TYPES_STRING));
}

Status values_convert(const Vector *flat, Type to, const TimeZone *zone, Arena *arena, void *out,
                      uint8_t *failed) {
    size_t count = vector_value_count(flat);
    memset(failed, 0, count);
    if (same_representation(flat->type, to)) {
        memcpy(out, flat->values, count * type_width(to));
        return STATUS_OK;
    }
    if (type_in(flat->type, TYPES_STRING)) {
        return parse_values(flat, to, zone, arena, out, failed);
    }
    if (type_in(to, TYPES_STRING)) {
        return format_values(flat, zone, arena, out);
    }
    return convert_numbers(flat, to, arena, out, failed);
}

static Status drop_failed(const Vector *flat, const uint8_t *failed, Arena *arena,
                          const Vector **kept, size_t *failures) {
    VectorBuilder builder;
    TRY(builder_start(&builder, flat->type, flat->rows, arena));
    for (uint32_t row = 0; row < flat->rows; row++) {
        Cell cell = vector_cell(flat, row);
        for (uint32_t i = 0; i < cell.count; i++) {
            if (failed[cell.first + i]) {
                ++*failures;
            } else {
                TRY(builder_add(&builder, cell_value(cell, i)));
            }
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(*kept = builder_finish(&builder));
    return STATUS_OK;
}

static Status convert_flat(const Vector *flat, Type to, const TimeZone *zone, Arena *arena,
                           const Vector **converted, size_t *failures) {
    uint32_t count = vector_value_count(flat);
    Vector *result;
    void *values;
    uint8_t *failed;
    TRY_ALLOC(result = vector_new(to, count, arena, &values));
    TRY_ALLOC(failed = ARENA_ARRAY(arena, uint8_t, count));
    TRY(values_convert(flat, to, zone, arena, values, failed));
    result->rows = flat->rows;
    result->nulls = flat->nulls;
    result->offsets = flat->offsets;
    *converted = result;
    return memchr(failed, 1, count) ? drop_failed(result, failed, arena, converted, failures)
                                    : STATUS_OK;
}

static Status relabel(const Vector *vector, Type to, Arena *arena, const Vector **relabelled) {
    Vector *copy;
    TRY_ALLOC(copy = ARENA_NEW(arena, Vector));
    *copy = *vector;
    copy->type = to;
    *relabelled = copy;
    return vector->form == VECTOR_DICTIONARY
               ? relabel(vector->dictionary, to, arena, &copy->dictionary)
               : STATUS_OK;
}

Status vector_convert(const Vector *vector, Type to, const TimeZone *zone, Arena *arena,
                      const Vector **converted, size_t *failures) {
    *failures = 0;
    if (same_representation(vector->type, to)) {
        return relabel(vector, to, arena, converted);
    }
    if (vector->type == TYPE_NULL) {
        TRY_ALLOC(*converted = vector_constant(to, NULL, vector->rows, arena));
        return STATUS_OK;
    }
    const Vector *entries;
    if (vector->form == VECTOR_CONSTANT) {
        Vector one = *vector;
        one.form = VECTOR_FLAT;
        one.rows = 1;
        TRY(convert_flat(&one, to, zone, arena, &entries, failures));
        *failures *= vector->rows;
        TRY_ALLOC(*converted = vector_repeat(entries, vector->rows, arena));
        return STATUS_OK;
    }
    if (vector->form == VECTOR_DICTIONARY && vector->dictionary->rows <= vector->rows) {
        size_t failed_entries = 0;
        TRY(convert_flat(vector->dictionary, to, zone, arena, &entries, &failed_entries));
        if (failed_entries == 0) {
            TRY_ALLOC(*converted = vector_dictionary(entries, vector->codes, vector->rows, arena));
            return STATUS_OK;
        }
    }
    TRY_ALLOC(vector = vector_flatten(vector, arena));
    return convert_flat(vector, to, zone, arena, converted, failures);
}

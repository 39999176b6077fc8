// Converts texts to typed values. Each type has a quick parser for its usual spelling, and leaves
// anything else to read_carefully().
#include "common/text/cells.h"

#include "common/text/usual.h"
#include "data/convert.h"
#include "data/date_text.h"

typedef struct {
    Cells *cells;
    const TextColumn *column;
    const ValueRules *rules;
    Arena *arena;
    void *values;
    Misfits *misfits;
} Conversion;

// ---- Any spelling

static bool read_number(Str text, Reading reading, Value *value) {
    char room[RESPELT_MAX + MEMORY_PADDING];
    Value number;
    if (!respell_number(text, reading.notation, room, &text)) {
        return false;
    }
    if (reading.type == TYPE_DOUBLE) {
        return parse_double(text, &value->real) || parse_special_double(text, &value->real);
    }
    if (parse_int64(text, &number.int64)) {
        return value_convert_exactly(TYPE_LONG, number, reading.type, value);
    }
    if (parse_uint64(text, &number.uint64)) {
        return value_convert_exactly(TYPE_UNSIGNED_LONG, number, reading.type, value);
    }
    // Such as 12.0 or 1e3, while a double is sure to be exact.
    return parse_double(text, &number.real) && number.real > -0x1p53 && number.real < 0x1p53 &&
           value_convert_exactly(TYPE_DOUBLE, number, reading.type, value);
}

static bool read_boolean(Str text, Value *value) {
    value->boolean = str_is(text, "true") || str_is(text, "t") || str_is(text, "1");
    return value->boolean || str_is(text, "false") || str_is(text, "f") || str_is(text, "0");
}

// As milliseconds these lie in the first months of 1970. They are rather a spreadsheet's days,
// yyyyMMdd or seconds.
static bool is_other_count(int64_t number) {
    return number >= 10000 && number < 10000000000;
}

static bool read_instant(Str text, bool is_json_number, Reading reading, const ValueRules *rules,
                         Value *value) {
    Instant instant;
    if (!parse_instant(text, reading.date_order, rules, &instant)) {
        IsoTimestamp year_or_month;
        int64_t millis;
        if (!is_json_number && parse_iso_timestamp(text, &year_or_month)) {
            instant = year_or_month.instant;
        } else if (parse_int64(text, &millis) && !(rules->is_table && is_other_count(millis))) {
            instant = instant_from_ticks(millis, 1000);
        } else {
            return false;
        }
    }
    return instant_to_ticks(instant, type_ticks_per_second(reading.type), &value->int64);
}

// STATUS_BAD_DATA for a misfit.
static Status read_value(const Conversion *job, Str text, bool quoted, Value *value) {
    Reading reading = job->column->reading;
    bool fits;
    Instant instant;
    if (job->column->format) {
        return date_from_text(reading.type, text, job->column->format,
                              &job->rules->pattern_reader->reader, &value->int64);
    }
    if (!job->column->is_declared && type_in(reading.type, TYPES_INSTANT) &&
        !job->rules->pattern_is_epoch) {
        fits = parse_instant(text, reading.date_order, job->rules, &instant) &&
               instant_fits(instant, reading.type, &value->int64);
    } else if (reading.type == TYPE_NULL ||
               (!job->column->is_declared &&
                readings_of(text, quoted, reading.needs, job->rules) != reading.needs)) {
        fits = false;
    } else if (type_in(reading.type, TYPES_NUMERIC)) {
        fits = read_number(text, reading, value);
    } else if (reading.type == TYPE_BOOLEAN) {
        fits = read_boolean(text, value);
    } else if (type_in(reading.type, TYPES_INSTANT)) {
        fits = read_instant(text, !job->rules->is_table && !quoted, reading, job->rules, value);
    } else {
        return value_parse(reading.type, text, NULL, job->arena, value);
    }
    return fits ? STATUS_OK : STATUS_BAD_DATA;
}

static NO_INLINE Status read_carefully(const Conversion *job, uint32_t position) {
    Cells *cells = job->cells;
    Type type = job->column->reading.type;
    Str text = cells->texts[position];
    text = job->rules->is_table ? str_trim(text) : text;
    bool may_be_blank = job->column->is_declared || (job->rules->is_table && type != TYPE_NULL);
    bool is_blank = job->rules->is_table ? is_blank_cell(text, job->rules) : text.length == 0;
    if (!is_blank || !may_be_blank) {
        Value value;
        Status status = read_value(job, text, cells->quoted && cells->quoted[position], &value);
        if (!status) {
            values_set(type, job->values, position, value);
        }
        if (status != STATUS_BAD_DATA) {
            return status;
        }
        if (!(job->column->is_declared && type == TYPE_NULL)) {
            TRY(LIST_PUSH(job->arena, job->misfits, position));
        }
    }
    if (!cells->nulls) {
        TRY_ALLOC(cells->nulls = ARENA_ZEROED(job->arena, uint8_t, cells->count));
    }
    cells->nulls[position] = 1;
    values_set(type, job->values, position, harmless_value(type));
    return STATUS_OK;
}

// ---- The usual spellings

static ALWAYS_INLINE Status convert_as(const Conversion *job, Type usual, size_t width) {
    const Cells cells = *job->cells;
    Type type = job->column->reading.type;
    UsualReader reader = usual_reader(job->column->reading);
    char *values = job->values;
    for (uint32_t i = 0; i < cells.count; i++) {
        Value value = {.uint64 = 0};
        bool is_null = cells.nulls && cells.nulls[i];
        if (usual != TYPE_NULL &&
            (is_null || LIKELY(read_usual(&reader, usual, &cells, i, &value)))) {
            memcpy(values + i * width, &value, width);
        } else if (is_null) {
            values_set(type, values, i, harmless_value(type));
        } else {
            TRY(read_carefully(job, i));
        }
    }
    return STATUS_OK;
}

VECTORIZED(Status, convert_texts, (const Conversion *job), (job)) {
    switch (usual_type(job->column->reading, job->rules)) {
#define CONVERT(type, T) \
    case type:           \
        return convert_as(job, type, sizeof(T));
        FOR_EACH_USUAL_TYPE(CONVERT)
    default:
        return convert_as(job, TYPE_NULL, 0);
    }
}

// ---- Vectors

// A column that is left as text for a doubt, or for want of values, changes type when one decides.
static Status find_deciding_text(const Conversion *job) {
    Evidence evidence = job->column->evidence;
    TRY(cells_examine(job->cells, job->rules, job->arena, &evidence));
    bool decided = evidence.readings && evidence.readings != job->column->evidence.readings;
    return decided ? LIST_PUSH(job->arena, job->misfits, 0) : STATUS_OK;
}

// A multivalue holds no nulls.
static void drop_nulls(Cells *cells, Type type, void *values) {
    uint32_t kept = 0;
    uint32_t position = 0;
    for (uint32_t row = 1; row <= cells->rows; row++) {
        for (; position < cells->offsets[row]; position++) {
            values_set(type, values, kept, values_get(type, values, position));
            kept += !cells->nulls[position];
        }
        cells->offsets[row] = kept;
    }
}

Status cells_convert(Cells *cells, const TextColumn *column, const ValueRules *rules, Arena *arena,
                     const Vector **vector, Misfits *misfits) {
    Type type = column->reading.type;
    PatternReader pattern_reader = {.reader = {.arena = arena}};
    ValueRules own_rules = *rules;
    own_rules.pattern_reader = &pattern_reader;
    own_rules.date_pattern = column->format ? column->format : rules->date_pattern;
    Conversion job = {cells, column, &own_rules, arena, cells->texts, misfits};
    if (!type_in(type, TYPES_STRING)) {
        TRY_ALLOC(job.values = arena_alloc(arena, array_bytes(cells->count, type_width(type))));
        TRY(convert_texts(&job));
        TRY_ALLOC(!pattern_reader.out_of_memory);
    } else if (column->may_change) {
        TRY(find_deciding_text(&job));
    }
    Vector *result;
    TRY_ALLOC(result = ARENA_NEW(arena, Vector));
    *result = (Vector){.type = type, .rows = cells->rows, .values = job.values};
    *vector = result;
    if (!cells->offsets) {
        result->nulls = cells->nulls;
        return STATUS_OK;
    }
    Cells compact = *cells;
    if (cells->nulls) {
        // The caller still needs the rows of the misfits.
        size_t size = (cells->rows + 1) * sizeof(uint32_t);
        TRY_ALLOC(compact.offsets = arena_alloc(arena, size));
        memcpy(compact.offsets, cells->offsets, size);
        drop_nulls(&compact, type, job.values);
    }
    result->offsets = compact.offsets;
    return STATUS_OK;
}

uint32_t cells_row(const Cells *cells, uint32_t position) {
    if (!cells->offsets) {
        return position;
    }
    uint32_t low = 0;
    for (uint32_t high = cells->rows; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        *(cells->offsets[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

// Each kind of column has writers or values whose bounds do not hold, or are not exact.
#include "statistics.h"

#include <math.h>

#include "base/calendar.h"
#include "base/number.h"
#include "moments.h"

enum {
    MOST_DIGITS_IN_64_BITS = 18,
    // More than any doubt about a time zone, a rounding or a Julian leap day.
    SLACK_SECONDS = 2 * SECONDS_PER_DAY,
};

static bool is_by_apache(const OrcFile *file) {
    return file->footer->writer == WRITER_JAVA || file->footer->writer == WRITER_CPP;
}

static void set_bounds(ColumnStatistics *known, Value min, Value max, bool exact) {
    known->has_bounds = true;
    known->exact = exact;
    known->min = min;
    known->max = max;
}

static void bound_booleans(const StoredStatistics *stored, ColumnStatistics *known) {
    if (stored->booleans && stored->booleans->n_true_count == 1 && stored->has_value_count) {
        uint64_t trues = stored->booleans->true_count[0];
        set_bounds(known, (Value){.boolean = trues == stored->value_count},
                   (Value){.boolean = trues > 0}, true);
    }
}

static void bound_integers(const OrcFile *file, Type type, const StoredIntegers *stored,
                           ColumnStatistics *known) {
    if (!stored || !stored->has_min || !stored->has_max) {
        return;
    }
    int64_t bounds[2] = {stored->min, stored->max};
    if (type == TYPE_INTEGER) {
        if (bounds[0] == (int32_t)bounds[0] && bounds[1] == (int32_t)bounds[1]) {
            set_bounds(known, (Value){.int32 = (int32_t)bounds[0]},
                       (Value){.int32 = (int32_t)bounds[1]}, true);
        }
    } else if (type == TYPE_LONG ||
               (type == TYPE_TIME ? times_convert(bounds, 2)
                                  : dates_convert(bounds, 2, file->hybrid_calendar))) {
        set_bounds(known, (Value){.int64 = bounds[0]}, (Value){.int64 = bounds[1]}, true);
    }
}

// A NaN spoils the bounds, and only the sum shows that there was one. Presto and Trino write no
// sum, and no bounds after a NaN.
static void bound_doubles(const OrcFile *file, Kind kind, const StoredDoubles *stored,
                          ColumnStatistics *known) {
    bool drops_on_nan =
        file->footer->writer == WRITER_PRESTO || file->footer->writer == WRITER_TRINO;
    if (!stored || !stored->has_min || !stored->has_max || isnan(stored->min) ||
        isnan(stored->max) ||
        !(drops_on_nan || (is_by_apache(file) && stored->has_sum && !isnan(stored->sum)))) {
        return;
    }
    // A writer may note a value before it narrows it.
    double min = kind == KIND_FLOAT ? (float)stored->min : stored->min;
    double max = kind == KIND_FLOAT ? (float)stored->max : stored->max;
    known->nan_count = 0;
    // A zero bound does not tell which zero occurs.
    set_bounds(known, (Value){.real = min}, (Value){.real = max}, min != 0 && max != 0);
}

static void bound_decimals(const OrcFile *file, const Node *node, const StoredDecimals *stored,
                           ColumnStatistics *known) {
    bool is_faulty = file->footer->writer == WRITER_JAVA &&
                     file->writer_version < VERSION_SOUND_DECIMAL_BOUNDS &&
                     node->stored->precision <= MOST_DIGITS_IN_64_BITS;
    Value min;
    Value max;
    if (stored && node->stored->precision && !is_faulty &&
        parse_double(proto_str(stored->min), &min.real) &&
        parse_double(proto_str(stored->max), &max.real)) {
        set_bounds(known, min, max, true);
    }
}

// Other writers than Apache's may shorten a bound without saying so, and may not pad a char. The
// C++ writer stops comparing at a NUL.
static void bound_strings(const OrcFile *file, Kind kind, const StoredTexts *stored,
                          ColumnStatistics *known) {
    if (!stored || !(stored->has_min || stored->has_shortened_min) ||
        !(stored->has_max || stored->has_shortened_max) ||
        (kind == KIND_CHAR && !is_by_apache(file))) {
        return;
    }
    Str min = proto_str(stored->has_min ? stored->min : stored->shortened_min);
    Str max = proto_str(stored->has_max ? stored->max : stored->shortened_max);
    if (!memchr(min.data, 0, min.length) && !memchr(max.data, 0, max.length)) {
        set_bounds(known, (Value){.str = min}, (Value){.str = max},
                   stored->has_min && stored->has_max && is_by_apache(file));
    }
}

static Instant loosen(const OrcFile *file, int64_t millis, int64_t slack) {
    int64_t days = floor_divide(millis / 1000 + slack, SECONDS_PER_DAY) + (slack > 0);
    return (Instant){.seconds =
                         (file->hybrid_calendar ? days_from_hybrid(days) : days) * SECONDS_PER_DAY};
}

static Instant pinpoint(int64_t millis, int32_t nanos_plus_one) {
    Instant instant = instant_from_ticks(millis, 1000);
    instant.nanos += (uint32_t)nanos_plus_one - 1;
    return instant;
}

// Old writers give bounds in a zone that is not known here. Before 1970 all round in ways of their
// own, and disagree with the zone database.
static bool timestamp_bounds(const OrcFile *file, const StoredTimestamps *stored, Instant bounds[2],
                             bool *exact) {
    if (!stored || file->writer_version < VERSION_SOUND_BOUNDS) {
        return false;
    }
    bool is_utc =
        stored->has_min && stored->has_max && file->writer_version >= VERSION_UTC_TIMESTAMP_BOUNDS;
    bool is_tight = is_utc && stored->min > 0 && stored->min_nanos > 0 && stored->max_nanos > 0 &&
                    MAX(stored->min_nanos, stored->max_nanos) <= NANOS_PER_MILLI;
    if (is_tight) {
        bounds[0] = pinpoint(stored->min, stored->min_nanos);
        bounds[1] = pinpoint(stored->max, stored->max_nanos);
    } else {
        bounds[0] = loosen(file, is_utc ? stored->min : stored->zoned_min, -SLACK_SECONDS);
        bounds[1] = loosen(file, is_utc ? stored->max : stored->zoned_max, SLACK_SECONDS);
    }
    *exact = is_tight && stored->has_max_nanos;
    return is_utc || (stored->has_zoned_min && stored->has_zoned_max);
}

static void bound_timestamps(const OrcFile *file, Type type, const StoredTimestamps *stored,
                             ColumnStatistics *known) {
    Instant bounds[2];
    bool exact;
    Value min;
    Value max;
    if (timestamp_bounds(file, stored, bounds, &exact) &&
        instant_to_ticks(bounds[0], type_ticks_per_second(type), &min.int64) &&
        instant_to_ticks(bounds[1], type_ticks_per_second(type), &max.int64)) {
        set_bounds(known, min, max, exact);
    }
}

static void find_bounds(const OrcFile *file, const Node *node, const StoredStatistics *stored,
                        ColumnStatistics *known) {
    switch (node->kind) {
    case KIND_BOOLEAN:
        bound_booleans(stored, known);
        break;
    case KIND_BYTE:
    case KIND_SHORT:
    case KIND_INT:
    case KIND_LONG:
    case KIND_DATE:
        bound_integers(file, node->type, node->kind == KIND_DATE ? stored->dates : stored->integers,
                       known);
        break;
    case KIND_FLOAT:
    case KIND_DOUBLE:
        bound_doubles(file, node->kind, stored->doubles, known);
        break;
    case KIND_DECIMAL:
        bound_decimals(file, node, stored->decimals, known);
        break;
    case KIND_STRING:
    case KIND_CHAR:
        if (node->reading == READ_AS_TEXT) {
            bound_strings(file, node->kind, stored->strings, known);
        }
        break;
    case KIND_TIMESTAMP:
    case KIND_INSTANT:
        bound_timestamps(file, node->type, stored->timestamps, known);
        break;
    default:
        break;
    }
}

Status statistics_interpret(const OrcFile *file, uint32_t column, Str packed, int64_t rows,
                            Arena *arena, ColumnStatistics *known, Error *error) {
    const Node *node = file->layout.columns.items[column];
    *known = STATISTICS_UNKNOWN;
    known->multivalued = file->layout.schema.items[column].multivalued;
    known->nan_count = node->kind == KIND_FLOAT || node->kind == KIND_DOUBLE ? COUNT_UNKNOWN : 0;
    // A union is also null when its member is, which it does not count.
    if (file->writer_version < VERSION_SOUND_BOUNDS || node->kind == KIND_UNION) {
        return STATUS_OK;
    }
    StoredStatistics *stored;
    TRY(message_unpack(MESSAGE(statistics, "a statistics entry"), packed, arena, &stored, error));
    // With no row index, the Java writer reports no values and no nulls.
    bool adds_up = stored->value_count == (uint64_t)rows ||
                   (stored->value_count < (uint64_t)rows && stored->has_null);
    if (stored->has_value_count && !known->multivalued && adds_up) {
        known->null_count = rows - (int64_t)stored->value_count;
    }
    if (stored->value_count > 0) {
        find_bounds(file, node, stored, known);
    }
    if (known->has_bounds && value_compare(node->type, known->min, known->max) > 0) {
        known->has_bounds = known->exact = false;
    }
    return STATUS_OK;
}

Str statistics_of_file(const OrcFile *file, const Node *node) {
    const StoredFooter *footer = file->footer;
    return node->id < footer->n_statistics ? proto_str(footer->statistics[node->id]) : STR_EMPTY;
}

static bool fits_nanos(int64_t seconds) {
    return instant_to_ticks((Instant){.seconds = seconds}, NANOS_PER_SECOND, &(int64_t){0});
}

Status statistics_choose_unit(const OrcFile *file, Node *node, Arena *arena, Error *error) {
    StoredStatistics *stored;
    TRY(message_unpack(MESSAGE(statistics, "a statistics entry"), statistics_of_file(file, node),
                       arena, &stored, error));
    Instant bounds[2];
    if (!stored->value_count || !timestamp_bounds(file, stored->timestamps, bounds, &(bool){0})) {
        node->provisional = true;
        return STATUS_OK;
    }
    int64_t reach = MAX(-bounds[0].seconds, bounds[1].seconds);
    if (reach > 0 && !fits_nanos(reach - 2L * SLACK_SECONDS)) {
        node->type = TYPE_DATE_MICROS;
    } else {
        node->provisional = !fits_nanos(reach + 1);
    }
    return STATUS_OK;
}

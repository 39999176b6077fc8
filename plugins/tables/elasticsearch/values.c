#include "tables/elasticsearch/values.h"

#include <float.h>
#include <math.h>

#include "base/number_charconv.h"
#include "base/utf8.h"
#include "common/text/usual.h"
#include "data/builder.h"
#include "data/convert.h"
#include "data/date_text.h"
#include "data/ip.h"

enum { LONGEST_QUOTED = 80, PREFETCHED_AHEAD = 24 };

typedef struct {
    const IndexField *field;
    const DatePattern *format; // NULL for ISO-8601
    const Cells *cells;
    Context *context;
    DateReader dates;
    void *values;
    uint8_t *nulls;
    Error *error;
} Conversion;

bool keyword_is_ignored(const IndexField *field, Str keyword) {
    if (!field->ignore_above || keyword.length <= (size_t)field->ignore_above) {
        return false;
    }
    size_t units = utf8_count(keyword);
    for (size_t i = 0; i < keyword.length; i++) {
        units += (uint8_t)keyword.data[i] >= 0xF0;
    }
    return units > (size_t)field->ignore_above;
}

// ---- One value, however it is spelt

// Java allows spaces around it, and a letter for its type.
static bool read_double(Str text, double *value) {
    text = str_trim(text);
    text.length -= text.length && str_contains(STR("dDfF"), text.data[text.length - 1]);
    return parse_double(text, value);
}

// A fraction is cut off. The cluster reads an integer by way of a double, and so too a long that
// is a JSON number with a point; other text it reads exactly.
static bool read_whole(Str text, bool quoted, Type type, Value *value) {
    Value number;
    if (type == TYPE_INTEGER) {
        bool fits =
            read_double(text, &number.real) && number.real >= INT32_MIN && number.real <= INT32_MAX;
        value->int32 = fits ? (int32_t)number.real : 0;
        return fits;
    }
    double real;
    if (!parse_double(text, &real)) {
        return false;
    }
    const char *point = memchr(text.data, '.', text.length);
    Str digits = point ? str_slice(text, 0, (size_t)(point - text.data)) : text;
    bool is_exact = !str_contains(text, 'e') && !str_contains(text, 'E') &&
                    !(point && !quoted && type == TYPE_LONG && real < 0x1p63);
    if (is_exact && parse_int64(digits, &number.int64)) {
        return value_convert_exactly(TYPE_LONG, number, type, value);
    }
    if (is_exact && parse_uint64(digits, &number.uint64)) {
        return value_convert_exactly(TYPE_UNSIGNED_LONG, number, type, value);
    }
    return value_convert_exactly(TYPE_DOUBLE, (Value){.real = trunc(real)}, type, value);
}

static Status read_date(Conversion *job, Str text, bool quoted, Value *value) {
    Type type = job->field->type;
    Status status = date_from_text(type, text, job->format, &job->dates, &value->int64);
    double real;
    if (status != STATUS_BAD_DATA || quoted || !parse_double(text, &real) || fabs(real) > 1e18) {
        return status;
    }
    char plain[NUMBER_TEXT_MAX + MEMORY_PADDING]; // of a number such as 1.7E12
    text = (Str){plain, (size_t)snprintf(plain, NUMBER_TEXT_MAX, "%.6f", real)};
    return date_from_text(type, text, job->format, &job->dates, &value->int64);
}

// STATUS_BAD_DATA if it is malformed.
static Status read_value(Conversion *job, Str text, bool quoted, Value *value) {
    Type type = job->field->type;
    bool fits;
    if (type == TYPE_DOUBLE) {
        fits = read_double(text, &value->real);
    } else if (type_in(type, TYPES_NUMERIC)) {
        fits = read_whole(text, quoted, type, value);
    } else if (type == TYPE_BOOLEAN) {
        value->boolean = str_equal(text, STR("true"));
        fits = value->boolean || !text.length || str_equal(text, STR("false"));
    } else if (type_in(type, TYPES_INSTANT)) {
        return read_date(job, text, quoted, value);
    } else {
        return value_parse(type, text, NULL, job->dates.arena, value);
    }
    return fits ? STATUS_OK : STATUS_BAD_DATA;
}

static void set_null(Conversion *job, uint32_t position) {
    job->nulls[position] = 1;
    values_set(job->field->type, job->values, position, harmless_value(job->field->type));
}

static Status skip_malformed(Conversion *job, uint32_t position) {
    const IndexField *field = job->field;
    Str text = job->cells->texts[position];
    if (!field->skips_malformed) {
        text.length = utf8_forward(text, 0, LONGEST_QUOTED);
        return FAIL(job->error, STATUS_BAD_DATA, "field [%s]: [%.*s] is not of type %s",
                    field->name, STR_ARGS(text), type_name(field->type));
    }
    context_warn(job->context, "field [%s] has malformed values, which are null as in the index",
                 field->name);
    set_null(job, position);
    return STATUS_OK;
}

static NO_INLINE Status read_carefully(Conversion *job, uint32_t position) {
    Str text = job->cells->texts[position];
    if (job->nulls[position] || (!text.length && type_in(job->field->type, TYPES_NUMERIC))) {
        set_null(job, position);
        return STATUS_OK;
    }
    Value value;
    Status status = read_value(job, text, job->cells->quoted[position], &value);
    if (!status) {
        values_set(job->field->type, job->values, position, value);
    }
    return status == STATUS_BAD_DATA ? skip_malformed(job, position) : status;
}

// ---- A column

// The texts of a column lie a hit apart, in a reply that is larger than the cache.
static ALWAYS_INLINE void prefetch_text(const Cells *cells, uint32_t position) {
    __builtin_prefetch(cells->texts[MIN(position + PREFETCHED_AHEAD, cells->count - 1)].data);
}

static ALWAYS_INLINE Status convert_as(Conversion *job, Type usual, size_t width) {
    const Cells cells = *job->cells;
    UsualReader reader = {.decimal_mark = '.'};
    char *values = job->values;
    const uint8_t *nulls = job->nulls;
    for (uint32_t i = 0; i < cells.count; i++) {
        Value value = {.uint64 = 0};
        prefetch_text(&cells, i);
        if (usual != TYPE_NULL &&
            (nulls[i] || LIKELY(read_usual(&reader, usual, &cells, i, &value)))) {
            memcpy(values + i * width, &value, width);
        } else {
            TRY(read_carefully(job, i));
        }
    }
    return STATUS_OK;
}

VECTORIZED(Status, convert_texts, (Conversion * job), (job)) {
    switch (job->format && !job->format->is_iso ? TYPE_NULL : job->field->type) {
#define CONVERT(type, T) \
    case type:           \
        return convert_as(job, type, sizeof(T));
        FOR_EACH_USUAL_TYPE(CONVERT)
    default:
        return convert_as(job, TYPE_NULL, 0);
    }
}

static Status convert_addresses(Conversion *job, Arena *arena) {
    const Cells cells = *job->cells;
    Str *values = job->values;
    char *address;
    TRY_ALLOC(address = arena_alloc(arena, array_bytes(cells.count, IP_BYTES)));
    for (uint32_t i = 0; i < cells.count; i++, address += IP_BYTES) {
        prefetch_text(&cells, i);
        values[i] = (Str){address, IP_BYTES};
        if (job->nulls[i] || !ip_parse(cells.texts[i], LEADING_ZEROS_REJECT, (uint8_t *)address)) {
            TRY(read_carefully(job, i));
        }
    }
    return STATUS_OK;
}

// Halfway between two floats, only the text tells which is nearer.
static float nearest_float(double value, Str text) {
    const uint64_t half = (uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    float nearest = (float)value;
    if (UNLIKELY((load_u64(&value) & (2 * half - 1)) == half)) {
        text = str_trim(text);
        (void)str_take_prefix(&text, STR("+"));
        (void)charconv_read_float(text.data, text.data + text.length, &nearest);
    }
    return nearest;
}

static double narrow_double(const IndexField *field, double value, Str text) {
    enum { HALF_FRACTION_BITS = 10, HALF_LEAST_EXPONENT = -14, HALF_MOST = 65504 };
    if (field->narrowing == NARROW_SCALED) {
        return round_half_up(value * field->scale) / field->scale;
    }
    value = nearest_float(value, text);
    if (field->narrowing == NARROW_FLOAT || value == 0 || !isfinite(value)) {
        return value;
    }
    int shift = HALF_FRACTION_BITS - MAX(ilogb(value), HALF_LEAST_EXPONENT);
    value = ldexp(rint(ldexp(value, shift)), -shift);
    return fabs(value) > HALF_MOST ? INFINITY : value;
}

static Status narrow(Conversion *job) {
    const IndexField *field = job->field;
    int32_t most = field->narrowing == NARROW_BYTE ? INT8_MAX : INT16_MAX;
    for (uint32_t i = 0; i < job->cells->count; i++) {
        bool fits;
        if (field->type == TYPE_DOUBLE) {
            double *value = (double *)job->values + i;
            *value = narrow_double(field, *value, job->cells->texts[i]);
            fits = isfinite(*value);
        } else {
            int32_t value = ((const int32_t *)job->values)[i];
            fits = value <= most && value >= -most - 1;
        }
        TRY(fits ? STATUS_OK : skip_malformed(job, i));
    }
    return STATUS_OK;
}

// Our ISO-8601 takes a space for the T, and a cluster's does not.
static Status skip_spaced_dates(Conversion *job) {
    for (uint32_t i = 0; i < job->cells->count; i++) {
        Str text = job->cells->texts[i];
        TRY(!job->nulls[i] && memchr(text.data, ' ', text.length) ? skip_malformed(job, i)
                                                                  : STATUS_OK);
    }
    return STATUS_OK;
}

static Status gather_lists(const Conversion *job, Arena *arena, const Vector **vector) {
    const Cells *cells = job->cells;
    Type type = job->field->type;
    VectorBuilder builder;
    TRY(builder_start(&builder, type, cells->rows, arena));
    for (uint32_t row = 0; row < cells->rows; row++) {
        uint32_t first = builder.value_count;
        bool repeats_one = type_storage(type) == STORAGE_STR && type != TYPE_TEXT;
        for (uint32_t i = cells->offsets[row]; i < cells->offsets[row + 1]; i++) {
            Value value = values_get(type, job->values, i);
            if (!job->nulls[i]) {
                TRY(builder_add(&builder, value));
                repeats_one = repeats_one && str_equal(value.str, ((Str *)builder.values)[first]);
            }
        }
        builder.value_count = MIN(builder.value_count, repeats_one ? first + 1 : UINT32_MAX);
        builder_end_row(&builder);
    }
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}

Status values_read(const IndexField *field, Origin origin, const Cells *cells, Context *context,
                   Arena *arena, const Vector **vector, Error *error) {
    bool is_source = origin == ORIGIN_SOURCE;
    Conversion job = {.field = field,
                      .format = is_source || origin == ORIGIN_STORED ? field->format : NULL,
                      .cells = cells,
                      .context = context,
                      .dates.arena = arena,
                      .values = cells->texts,
                      .error = error};
    TRY_ALLOC(job.nulls = cells->nulls ? cells->nulls : ARENA_ZEROED(arena, uint8_t, cells->count));
    if (!type_in(field->type, TYPES_STRING)) {
        TRY_ALLOC(job.values =
                      arena_alloc(arena, array_bytes(cells->count, type_width(field->type))));
        TRY(field->type == TYPE_IP ? convert_addresses(&job, arena) : convert_texts(&job));
        TRY(job.format && field->skips_malformed && !field->spells_spaces ? skip_spaced_dates(&job)
                                                                          : STATUS_OK);
        TRY(field->narrowing ? narrow(&job) : STATUS_OK);
    }
    for (uint32_t i = 0; is_source && field->is_copy && field->ignore_above && i < cells->count;
         i++) {
        job.nulls[i] |= keyword_is_ignored(field, cells->texts[i]);
    }
    if (cells->offsets) {
        return gather_lists(&job, arena, vector);
    }
    Vector *flat;
    TRY_ALLOC(*vector = flat = ARENA_NEW(arena, Vector));
    *flat = (Vector){.type = field->type,
                     .rows = cells->rows,
                     .values = job.values,
                     .nulls = memchr(job.nulls, 1, cells->count) ? job.nulls : NULL};
    return STATUS_OK;
}

// Functions that write and read dates by patterns.
#include "base/date_pattern.h"
#include "functions/dates/dates.h"
#include "functions/dates/timeline.h"
#include "functions/kernel.h"

typedef struct {
    const DatePattern *pattern; // NULL when it varies by row
    const DateLocale *locale;
    const TimeZone *zone;
    TimeGrid grid; // in whose buckets the written text stays the same
} Formatting;

// The pattern of a row, compiled again only when its text changes.
typedef struct {
    Str text;
    const DatePattern *pattern;
} PatternCursor;

// Fails the row, and leaves no pattern, if it is bad.
static Status compile_row(Call *call, uint32_t row, PatternCursor *cursor) {
    const Formatting *how = call->bound;
    Str text = CALL_ARG(call, 0, Str)[row];
    if (!cursor->text.data || !str_equal(text, cursor->text)) {
        Error ignored;
        *cursor = (PatternCursor){.text = text};
        Status status =
            date_pattern_compile(text, how->locale, call->arena, &cursor->pattern, &ignored);
        TRY(status == STATUS_BAD_QUERY ? STATUS_OK : status);
    }
    if (!cursor->pattern) {
        call_fail(call, row, "bad date pattern");
    }
    return STATUS_OK;
}

// Where the texts of one call are written.
typedef struct {
    char *next;
    size_t room;
    LocalTime time;
} DateWriter;

static inline Status write_date(Call *call, DateWriter *writer, const DatePattern *pattern,
                                Instant instant, Str *text) {
    if (UNLIKELY(writer->room < pattern->most_bytes)) {
        writer->room = pattern->most_bytes + (size_t)MIN(call->rows, 512) * 32;
        TRY_ALLOC(writer->next = arena_bytes(call->arena, writer->room));
    }
    local_time_set(&writer->time, instant);
    *text = (Str){writer->next, date_pattern_write(pattern, &writer->time, writer->next)};
    writer->next += text->length;
    writer->room -= text->length;
    return STATUS_OK;
}

static Status format_each(Call *call) {
    const Formatting *how = call->bound;
    const int64_t *dates = call_dates(call)->values;
    int64_t ticks_per_second = type_ticks_per_second(call_dates(call)->type);
    PatternCursor cursor = {.pattern = how->pattern};
    DateWriter writer = {.time.zone.zone = how->zone};
    FOR_EACH_ROW (call, row) {
        TRY(how->pattern ? STATUS_OK : compile_row(call, row, &cursor));
        if (cursor.pattern) {
            TRY(write_date(call, &writer, cursor.pattern,
                           instant_from_ticks(dates[row], ticks_per_second),
                           (Str *)call->values + row));
        }
    }
    return STATUS_OK;
}

Status date_format(Call *call) {
    const Formatting *how = call->bound;
    return how->pattern && how->pattern->steady >= UNIT_SECOND
               ? timeline_apply(call, &how->grid, format_each)
               : format_each(call);
}

Status date_parse(Call *call) {
    const Formatting *how = call->bound;
    const Str *texts = CALL_ARG(call, call->arg_count - 1, Str);
    DateReader *reader = *call->state;
    if (!reader) {
        TRY_ALLOC(*call->state = reader = ARENA_NEW(call->state_arena, DateReader));
        *reader = (DateReader){.zone = how->zone, .arena = call->state_arena};
    }
    PatternCursor cursor = {.pattern = how->pattern};
    FOR_EACH_ROW (call, row) {
        TRY(how->pattern ? STATUS_OK : compile_row(call, row, &cursor));
        Instant instant;
        Status status = date_pattern_read(cursor.pattern, texts[row], reader, &instant);
        TRY(status == STATUS_BAD_DATA ? STATUS_OK : status);
        if (status || !instant_to_ticks(instant, 1000, (int64_t *)call->values + row)) {
            call_fail(call, row, "the text is not a date of that pattern");
        }
    }
    return STATUS_OK;
}

// `pattern` is NULL when it varies.
static Status bind_pattern(Binding *binding, const Str *pattern, Error *error) {
    Formatting how = {.locale = &us_english, .zone = binding->session->zone};
    const char *zone = options_get(&binding->options, "time_zone");
    const char *locale = options_get(&binding->options, "locale");
    locale = locale ? locale : binding->session->locale;
    if (zone) {
        TRY(time_zone_find(str_from(zone), binding->arena, &how.zone, error));
    }
    if (locale) {
        TRY(date_locale_find(locale, binding->arena, &how.locale, error));
    }
    if (pattern) {
        TRY(date_pattern_compile(*pattern, how.locale, binding->arena, &how.pattern, error));
    }
    Type last = binding->types[binding->arg_count - 1];
    if (pattern && type_in(last, TYPES_INSTANT)) {
        how.grid = time_grid_of_unit(how.pattern->steady, last, how.zone);
    }
    return binding_keep(binding, &how, sizeof how);
}

Status bind_date_pattern(Binding *binding, Error *error) {
    if (binding->arg_count == 2 && !binding->constants[0]) {
        return bind_pattern(binding, NULL, error);
    }
    Str pattern =
        binding->arg_count == 2 ? binding_value(binding, 0).str : STR("strict_date_optional_time");
    return bind_pattern(binding, &pattern, error);
}

Status bind_day_name(Binding *binding, Error *error) {
    return bind_pattern(binding, &STR("EEEE"), error);
}

Status bind_month_name(Binding *binding, Error *error) {
    return bind_pattern(binding, &STR("MMMM"), error);
}

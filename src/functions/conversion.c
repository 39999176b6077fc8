// The TO_ functions, which are also what `::` means. They convert each value of a multivalue.
#include "functions/conversion.h"

#include "base/number.h"
#include "base/utf8.h"
#include "data/convert.h"
#include "data/ip.h"
#include "functions/kernel.h"
#include "functions/multivalue/cells.h"

enum { MAX_QUOTED_BYTES = 60 };

// The warning quotes the first value that fails.
static Status fail_row(Call *call, uint32_t row) {
    const char *problem = call->problem;
    if (!problem) {
        const Vector *arg = call->args[0];
        Value value = values_get(arg->type, arg->values, row);
        char digits[VALUE_TEXT_MAX];
        Str text = value.str;
        if (type_storage(arg->type) != STORAGE_STR) {
            text = (Str){digits, value_format_short(arg->type, value, digits)};
        }
        text = utf8_truncate(text, MAX_QUOTED_BYTES);
        TRY_ALLOC(problem = arena_printf(call->arena, "cannot convert [%.*s] to %s", STR_ARGS(text),
                                         type_name(call->type)));
    }
    call_fail(call, row, problem);
    return STATUS_OK;
}

static Status convert(Call *call) {
    if (type_in(call->args[0]->type, TYPES_STRING) && type_in(call->type, TYPES_STRING)) {
        return call_pass_through(call);
    }
    uint8_t *failed;
    TRY_ALLOC(failed = ARENA_ARRAY(call->arena, uint8_t, call->rows));
    TRY(values_convert(call->args[0], call->type, call->session->zone, call->arena, call->values,
                       failed));
    if (memchr(failed, 1, call->rows)) {
        FOR_EACH_ROW (call, row) {
            TRY(failed[row] ? fail_row(call, row) : STATUS_OK);
        }
    }
    return STATUS_OK;
}

// Elasticsearch has no date_nanos before 1970. One that is read from a file is kept.
static Status convert_to_nanos(Call *call) {
    TRY(convert(call));
    FOR_EACH_ROW (call, row) {
        TRY(((int64_t *)call->values)[row] < 0 ? fail_row(call, row) : STATUS_OK);
    }
    return STATUS_OK;
}

static Status text_to_boolean(Call *call) {
    for (uint32_t row = 0; row < call->rows; row++) {
        Str text = CALL_ARG(call, 0, Str)[row];
        ((uint8_t *)call->values)[row] =
            (text.length == 4) & ((load_u32(text.data) | 0x20202020) == load_u32("true"));
    }
    return STATUS_OK;
}

static bool parse_in_base(Str text, int64_t base, int64_t *value) {
    bool negative = str_starts_with(text, STR("-"));
    size_t next = negative || str_starts_with(text, STR("+"));
    if (base == 16 && str_is(str_slice(text, next, MIN(next + 2, text.length)), "0x")) {
        next += 2;
    }
    bool valid = base >= 2 && base <= 36 && next < text.length;
    for (*value = 0; valid && next < text.length; next++) {
        char c = text.data[next];
        unsigned letter = (unsigned)((c | 0x20) - 'a');
        int64_t digit = is_digit(c) ? c - '0' : letter < 26 ? (int64_t)letter + 10 : base;
        valid = digit < base && !__builtin_mul_overflow(*value, base, value) &&
                !__builtin_add_overflow(*value, negative ? -digit : digit, value);
    }
    return valid;
}

static Status text_in_base(Call *call) {
    FOR_EACH_ROW (call, row) {
        Value value;
        bool valid = parse_in_base(CALL_ARG(call, 0, Str)[row], CALL_ARG(call, 1, int64_t)[row],
                                   &value.int64) &&
                     value_convert_exactly(TYPE_LONG, value, call->type, &value);
        values_set(call->type, call->values, row, value);
        TRY(valid ? STATUS_OK : fail_row(call, row));
    }
    return STATUS_OK;
}

static Status text_to_ip(Call *call) {
    LeadingZeros zeros = *(const int *)call->bound;
    char *addresses;
    TRY_ALLOC(addresses = arena_zeroed(call->arena, (size_t)call->rows * IP_BYTES));
    for (uint32_t row = 0; row < call->rows; row++) {
        char *address = addresses + (size_t)row * IP_BYTES;
        ((Str *)call->values)[row] = (Str){address, IP_BYTES};
        if (!call->nulls[row] &&
            !ip_parse(CALL_ARG(call, 0, Str)[row], zeros, (uint8_t *)address)) {
            TRY(fail_row(call, row));
        }
    }
    return STATUS_OK;
}

static Status bind_ip(Binding *binding, Error *error) {
    static const char *const choices[] = {"reject", "octal", "decimal", NULL};
    int zeros = LEADING_ZEROS_REJECT;
    TRY(options_choice(&binding->options, "leading_zeros", choices, &zeros, error));
    return binding_keep(binding, &zeros, sizeof zeros);
}

// A span is part of the query rather than of the data, so a bad one is an error.
static Status bind_span(Binding *binding, Error *error) {
    Str text = binding_value(binding, 0).str;
    Value span;
    if (value_parse(binding->type, text, NULL, binding->arena, &span) != STATUS_OK) {
        return FAIL_AT(error, binding->place, "[%.*s] is not a %s, such as \"3 %s\"",
                       STR_ARGS(text), type_name(binding->type),
                       binding->type == TYPE_DATE_PERIOD ? "days" : "hours");
    }
    return STATUS_OK;
}

enum {
    COUNTABLE =
        TYPES_NUMERIC | TYPES_STRING | TYPES_INSTANT | TYPE_BIT(TYPE_BOOLEAN) | TYPE_BIT(TYPE_TIME),
    WHOLE = TYPES_NUMERIC & ~TYPE_BIT(TYPE_DOUBLE),
};

#define CAST .input = TAKES_EACH_VALUE, .role = ROLE_CAST
#define FROM(types, type) \
    { {{types}}, .returns = (type), .kernel = convert }
#define IN_BASE(type) \
    { {{TYPES_STRING}, {WHOLE, .as = TYPE_LONG}}, .returns = (type), .kernel = text_in_base }
#define SPAN_FROM_TEXT(type) \
    { {{TYPES_STRING, .constant = true}}, .returns = (type), .kernel = convert }

const Function implicit_cast = {
    .name = "cast",
    .usage = "CAST(value)",
    SIGNATURES({{{TYPES_ANY}}, .kernel = convert}),
    CAST,
};

static Status convert_unless_rounded(Call *call) {
    Vector present = *call->args[0];
    present.nulls = call->nulls;
    Value rounded;
    if (vector_converts_exactly(&present, call->type, &rounded)) {
        return convert(call);
    }
    char text[VALUE_TEXT_MAX];
    int length = (int)value_format_short(present.type, rounded, text);
    return FAIL(call->error, STATUS_BAD_QUERY,
                "a column is double in another part of this FROM, which would round %.*s; cast it "
                "to double or keyword in its own subquery",
                length, text);
}

const Function exact_double_cast = {
    .name = "to_double",
    .usage = "TO_DOUBLE(value)",
    SIGNATURES({{{TYPES_NUMERIC}}, .returns = TYPE_DOUBLE, .kernel = convert_unless_rounded}),
    CAST,
};

static const Function functions[] = {
    {
        .name = "to_boolean",
        .aliases = "to_bool",
        .usage = "TO_BOOLEAN(value)",
        .doc = "True for a number other than zero, and for the string \"true\" in any case.",
        SIGNATURES(FROM(TYPES_NUMERIC | TYPE_BIT(TYPE_BOOLEAN), TYPE_BOOLEAN),
                   {{{TYPES_STRING}}, .returns = TYPE_BOOLEAN, .kernel = text_to_boolean}),
        CAST,
    },
    {
        .name = "to_integer",
        .aliases = "to_int",
        .usage = "TO_INTEGER(value[, base])",
        .doc = "The nearest integer. A date gives its milliseconds; the base is 2 to 36.",
        SIGNATURES(FROM(COUNTABLE, TYPE_INTEGER), IN_BASE(TYPE_INTEGER)),
        CAST,
    },
    {
        .name = "to_long",
        .usage = "TO_LONG(value[, base])",
        .doc = "The nearest long. A date gives its milliseconds, and a date_nanos its nanoseconds.",
        SIGNATURES(FROM(COUNTABLE, TYPE_LONG), IN_BASE(TYPE_LONG)),
        CAST,
    },
    {
        .name = "to_unsigned_long",
        .aliases = "to_ulong to_ul",
        .usage = "TO_UNSIGNED_LONG(value)",
        .doc = "The value as an unsigned_long, without its fraction.",
        SIGNATURES(FROM(COUNTABLE, TYPE_UNSIGNED_LONG)),
        CAST,
    },
    {
        .name = "to_double",
        .aliases = "to_dbl",
        .usage = "TO_DOUBLE(value)",
        .doc = "The nearest double.",
        SIGNATURES(FROM(COUNTABLE, TYPE_DOUBLE)),
        CAST,
    },
    {
        .name = "to_string",
        .aliases = "to_str",
        .usage = "TO_STRING(value)",
        .doc = "The value's text. A date is ISO-8601, in the query's time zone.",
        SIGNATURES(FROM(TYPES_ANY, TYPE_KEYWORD)),
        CAST,
    },
    {
        .name = "to_datetime",
        .aliases = "to_dt",
        .usage = "TO_DATETIME(value)",
        .doc = "A date, from ISO-8601 text or from milliseconds since 1970.",
        SIGNATURES(
            FROM(TYPES_NUMERIC | TYPES_STRING | TYPE_BIT(TYPE_DATE) | TYPE_BIT(TYPE_DATE_NANOS),
                 TYPE_DATE),
            FROM(TYPE_BIT(TYPE_DATE_MICROS), TYPE_DATE_MICROS)),
        CAST,
    },
    {
        .name = "to_date_nanos",
        .aliases = "to_datenanos",
        .usage = "TO_DATE_NANOS(value)",
        .doc =
            "A date_nanos of 1970 to 2262, from a date, ISO-8601 text or nanoseconds since 1970.",
        SIGNATURES({{{TYPES_NUMERIC | TYPES_STRING | TYPES_DATE}},
                    .returns = TYPE_DATE_NANOS,
                    .kernel = convert_to_nanos},
                   FROM(TYPE_BIT(TYPE_DATE_NANOS), TYPE_DATE_NANOS)),
        CAST,
    },
    {
        .name = "to_ip",
        .usage = "TO_IP(value[, options])",
        .doc = "An IPv4 or IPv6 address. Leading zeros are \"reject\"ed, \"octal\" or \"decimal\".",
        SIGNATURES({{{TYPES_STRING}}, .returns = TYPE_IP, .kernel = text_to_ip},
                   FROM(TYPE_BIT(TYPE_IP), TYPE_IP)),
        .options = (const char *const[]){"leading_zeros", NULL},
        CAST,
        .bind = bind_ip,
    },
    {
        .name = "to_version",
        .aliases = "to_ver",
        .usage = "TO_VERSION(value)",
        .doc = "A version, which sorts by Semantic Versioning's rules.",
        SIGNATURES(FROM(TYPES_STRING | TYPE_BIT(TYPE_VERSION), TYPE_VERSION)),
        CAST,
    },
    {
        .name = "to_dateperiod",
        .usage = "TO_DATEPERIOD(value)",
        .doc = "A span of days, weeks, months, quarters or years, from text such as \"3 days\".",
        SIGNATURES(SPAN_FROM_TEXT(TYPE_DATE_PERIOD),
                   FROM(TYPE_BIT(TYPE_DATE_PERIOD), TYPE_DATE_PERIOD)),
        CAST,
        .bind = bind_span,
    },
    {
        .name = "to_timeduration",
        .usage = "TO_TIMEDURATION(value)",
        .doc = "A span of milliseconds to hours, from text such as \"3 hours\".",
        SIGNATURES(SPAN_FROM_TEXT(TYPE_TIME_DURATION),
                   FROM(TYPE_BIT(TYPE_TIME_DURATION), TYPE_TIME_DURATION)),
        CAST,
        .bind = bind_span,
    },
};

const FunctionFamily conversion_functions = FUNCTION_FAMILY("Conversions", functions);

const Function *conversion_function(Type type) {
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (functions[i].signatures[0].returns == type) {
            return &functions[i];
        }
    }
    return NULL;
}

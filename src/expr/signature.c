#include "expr/signature.h"

#include "base/utf8.h"
#include "data/convert.h"
#include "functions/reference.h"

// How a signature failed to fit, or the furthest that any got.
typedef struct {
    size_t progress; // arguments that fitted
    size_t index;
    TypeSet expected; // empty if all fitted
} Misfit;

static size_t parameter_count(const Signature *signature) {
    size_t count = 0;
    while (count < MAX_PARAMETERS && signature->parameters[count].types) {
        count++;
    }
    return count;
}

static bool takes_count(const Signature *signature, size_t count) {
    size_t most = parameter_count(signature);
    size_t least = 0;
    while (least < most && !signature->parameters[least].optional) {
        least++;
    }
    return count >= least && (count <= most || signature->variadic);
}

const Parameter *overload_parameter(const Overload *overload, size_t index) {
    const Signature *signature = overload->signature;
    if (overload->function->role == ROLE_CASE) {
        bool is_value = index % 2 == 1 || index == overload->arg_count - 1;
        return &signature->parameters[is_value];
    }
    return &signature->parameters[MIN(index, parameter_count(signature) - 1)];
}

// What an argument may be, given those that were unified before it.
static TypeSet allowed_types(const Overload *overload, const Parameter *parameter) {
    TypeSet allowed = TYPE_BIT(TYPE_NULL);
    for (Type type = 0; type < TYPE_COUNT; type++) {
        Type common;
        if (!parameter->unify || type_unify(overload->unified, type, &common)) {
            allowed |= TYPE_BIT(type) & parameter->types;
        }
    }
    return allowed;
}

// A whole number is not rounded to fit: "1.5" is a double.
static Status try_literal(const ExprBuilder *builder, Type type, const Expr **literal) {
    Str text = cell_value(vector_cell((*literal)->constant, 0), 0).str;
    Value value;
    Value real;
    Value back;
    // SQL puts a space before the time.
    size_t day = strlen("2024-01-31");
    if (type_in(type, TYPES_INSTANT) && text.length > day && text.data[day] == ' ') {
        TRY(arena_copy_str(builder->arena, text, &text));
        ((char *)text.data)[day] = 'T';
    }
    TRY(value_parse(type, text, builder->session->zone, builder->arena, &value));
    if (type_in(type, TYPES_NUMERIC) && value_convert_exactly(type, value, TYPE_DOUBLE, &back)) {
        TRY(value_parse(TYPE_DOUBLE, text, NULL, builder->arena, &real));
        if (real.real != back.real) {
            return STATUS_BAD_DATA;
        }
    }
    return expr_literal(builder->arena, type, &value, (*literal)->place, literal);
}

// Leaves the literal as it is if it reads as none of the allowed types.
static Status read_literal(const ExprBuilder *builder, TypeSet allowed, TypeSet preferred,
                           const Expr **literal) {
    static const Type order[] = {
        TYPE_DOUBLE,  TYPE_INTEGER,     TYPE_LONG,        TYPE_UNSIGNED_LONG,
        TYPE_DATE,    TYPE_DATE_MICROS, TYPE_DATE_NANOS,  TYPE_TIME,
        TYPE_IP,      TYPE_BOOLEAN,     TYPE_DATE_PERIOD, TYPE_TIME_DURATION,
        TYPE_VERSION,
    };
    const TypeSet rounds[] = {allowed & preferred, allowed & ~preferred};
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        for (size_t i = 0; i < COUNT_OF(order); i++) {
            Status status = type_in(order[i], rounds[round])
                                ? try_literal(builder, order[i], literal)
                                : STATUS_BAD_DATA;
            if (status != STATUS_BAD_DATA) {
                return status;
            }
        }
    }
    return STATUS_OK;
}

static bool is_string_literal(const Expr *expr) {
    Value value;
    return type_in(expr->type, TYPES_STRING) && expr_single_value(expr, &value);
}

// String literals wait for a second round if they may be cast, and then follow the other arguments.
static Status fit(const ExprBuilder *builder, Overload *trial, const Expr *const *originals,
                  bool cast_literals, Misfit *misfit) {
    TypeSet seen = 0;
    *misfit = (Misfit){0};
    trial->unified = TYPE_NULL;
    for (int round = 0; round <= cast_literals; round++) {
        for (size_t i = 0; i < trial->arg_count; i++) {
            if (cast_literals && is_string_literal(originals[i]) != round) {
                continue;
            }
            const Parameter *parameter = overload_parameter(trial, i);
            TypeSet allowed = allowed_types(trial, parameter);
            trial->args[i] = originals[i];
            if (round == 1 && !type_in(originals[i]->type, allowed)) {
                TRY(read_literal(builder, allowed, seen, &trial->args[i]));
            }
            Type type = trial->args[i]->type;
            if (!type_in(type, allowed)) {
                *misfit = (Misfit){misfit->progress, i, allowed};
                return STATUS_OK;
            }
            if (parameter->unify) {
                type_unify(trial->unified, type, &trial->unified);
            }
            seen |= round == 0 ? TYPE_BIT(type) : 0;
            misfit->progress++;
        }
    }
    return STATUS_OK;
}

Status overload_reject(const ExprBuilder *builder, const Overload *overload, size_t index,
                       const char *must) {
    enum { MAX_QUOTE = 80 };
    const Expr *arg = overload->args[index];
    Str query = builder->session->context->query;
    size_t start = MIN(arg->place.offset, query.length);
    size_t end = MIN(start + arg->place.length, query.length);
    Str source = utf8_truncate(str_slice(query, start, end), MAX_QUOTE);
    return FAIL_AT(builder->error, arg->place,
                   "argument %zu of [%s] must be %s, found [%.*s] of type %s", index + 1,
                   function_display_name(overload->function).text, must, STR_ARGS(source),
                   type_name(arg->type));
}

Status overload_choose(const ExprBuilder *builder, Overload *overload) {
    const Function *function = overload->function;
    Overload trial = *overload;
    Misfit best = {0};
    TRY_ALLOC(trial.args = ARENA_ARRAY(builder->arena, const Expr *, trial.arg_count));
    for (int cast_literals = 0; cast_literals <= 1; cast_literals++) {
        best = (Misfit){0};
        for (size_t i = 0; i < function->signature_count; i++) {
            trial.signature = &function->signatures[i];
            if (!takes_count(trial.signature, trial.arg_count)) {
                continue;
            }
            Misfit misfit;
            TRY(fit(builder, &trial, overload->args, cast_literals, &misfit));
            if (!misfit.expected) {
                *overload = trial;
                return STATUS_OK;
            }
            if (!best.expected || misfit.progress > best.progress) {
                best = misfit;
            } else if (misfit.progress == best.progress && misfit.index == best.index) {
                best.expected |= misfit.expected;
            }
        }
    }
    if (!best.expected) {
        return FAIL_AT(builder->error, overload->place, "%s cannot take %zu argument%s; write %s",
                       function_display_name(function).text, trial.arg_count,
                       trial.arg_count == 1 ? "" : "s", function->usage);
    }
    TypeNames names = type_set_names(best.expected);
    const char *must =
        strcmp(names.text, "any") == 0 ? "a value that a column can hold" : names.text;
    Status status = overload_reject(builder, overload, best.index, must);
    for (size_t i = 0; i <= best.index; i++) {
        status = expr_blame_text(overload->args[i], status, builder->error);
    }
    return status;
}

// Builds calls: chooses the signature, casts the arguments, binds and folds.
#include "data/convert.h"
#include "expr/comparison.h"
#include "expr/evaluator.h"
#include "functions/conversion.h"
#include "functions/reference.h"

static Status finish_call(const ExprBuilder *builder, Expr draft, const Expr **result) {
    const Function *function = draft.function;
    bool as_arguments = function->yields == YIELDS_AS_ARGUMENTS;
    bool constant = !draft.aggregate;
    draft.kind = EXPR_CALL;
    draft.multivalued = function->yields == YIELDS_MANY ||
                        (function->input == TAKES_EACH_VALUE && draft.args[0]->multivalued);
    for (size_t i = 0; i < draft.arg_count; i++) {
        draft.multivalued |= as_arguments && draft.args[i]->multivalued;
        constant &= draft.args[i]->kind == EXPR_CONSTANT;
    }
    Expr *call;
    TRY_ALLOC(call = ARENA_NEW(builder->arena, Expr));
    *call = draft;
    const Vector *value = NULL;
    if (constant) {
        TRY(expr_fold(builder, call, &value));
    }
    TRY_ALLOC(*result = value ? expr_constant(builder->arena, value, call->place) : call);
    return STATUS_OK;
}

static Status check_convertible(const ExprBuilder *builder, Type from, Type to, Span place) {
    return type_can_convert(from, to) ? STATUS_OK
                                      : FAIL_AT(builder->error, place, "cannot cast %s to %s",
                                                type_name(from), type_name(to));
}

Status expr_convert(const ExprBuilder *builder, const Expr *expr, Type type,
                    const Expr **converted) {
    if (expr->type == type) {
        *converted = expr;
        return STATUS_OK;
    }
    TRY(check_convertible(builder, expr->type, type, expr->place));
    TRY(expr_substitute_known(builder->arena, &expr));
    if (expr_is_null(expr)) {
        return expr_literal(builder->arena, type, NULL, expr->place, converted);
    }
    const Expr **args;
    TRY_ALLOC(args = ARENA_NEW(builder->arena, const Expr *));
    args[0] = expr;
    Expr draft = {.type = type,
                  .place = expr->place,
                  .function = &implicit_cast,
                  .args = args,
                  .arg_count = 1,
                  .input_count = 1,
                  .kernel = implicit_cast.signatures[0].kernel};
    return finish_call(builder, draft, converted);
}

Status expr_cast(const ExprBuilder *builder, const Expr *expr, Type type, Span place,
                 const Expr **cast) {
    const Function *function = conversion_function(type);
    TRY(check_convertible(builder, expr->type, type, place));
    return function && expr->type != type
               ? expr_call(builder, function, &expr, 1, NULL, place, cast)
               : expr_convert(builder, expr, type, cast);
}

static Type result_type(const Overload *overload) {
    Type type = overload->signature->returns;
    if (type != TYPE_NULL || overload->arg_count == 0) {
        return type;
    }
    const Parameter *first = overload_parameter(overload, 0);
    type = first->as ? first->as : overload->args[0]->type;
    for (size_t i = 0; i < MIN(overload->arg_count, MAX_PARAMETERS); i++) {
        type = overload_parameter(overload, i)->unify ? overload->unified : type;
    }
    return type == TYPE_TEXT ? TYPE_KEYWORD : type;
}

static bool sees_single_values(const Function *function) {
    return function->input != TAKES_WHOLE_CELLS && !function_is_aggregate(function);
}

static bool is_always_null(const Overload *overload) {
    const Function *function = overload->function;
    size_t deciding = function->role == ROLE_IN ? 1 : overload->arg_count;
    for (size_t i = 0; sees_single_values(function) && i < deciding; i++) {
        if (expr_is_null(overload->args[i])) {
            return true;
        }
    }
    return result_type(overload) == TYPE_NULL && !function_is_aggregate(function);
}

static Status cast_arguments(const ExprBuilder *builder, Overload *overload) {
    for (size_t i = 0; i < overload->arg_count; i++) {
        const Parameter *parameter = overload_parameter(overload, i);
        const Expr **arg = &overload->args[i];
        Type type = parameter->as      ? parameter->as
                    : parameter->unify ? overload->unified
                                       : (*arg)->type;
        if (!type_in(type, parameter->types) && type == TYPE_NULL) {
            // The kernel reads the slots of nulls, so they must have a width that it expects.
            type = (Type)__builtin_ctz(parameter->types);
            overload->unified = parameter->unify ? type : overload->unified;
        }
        TRY(expr_convert(builder, *arg, type, arg));
        bool single = !(*arg)->multivalued || overload->function->input == TAKES_WHOLE_CELLS;
        if (parameter->constant && ((*arg)->kind != EXPR_CONSTANT || !single)) {
            return overload_reject(builder, overload, i,
                                   single ? "a constant" : "one constant value");
        }
    }
    return STATUS_OK;
}

static Status bind_call(const ExprBuilder *builder, const Overload *overload, Binding *binding) {
    Type *types;
    const Vector **constants;
    TRY_ALLOC(types = ARENA_ARRAY(builder->arena, Type, overload->arg_count));
    TRY_ALLOC(constants = ARENA_ARRAY(builder->arena, const Vector *, overload->arg_count));
    for (size_t i = 0; i < overload->arg_count; i++) {
        const Expr *arg = overload->args[i];
        types[i] = arg->type;
        constants[i] =
            arg->multivalued && sees_single_values(overload->function) ? NULL : arg->constant;
    }
    binding->types = types;
    binding->constants = constants;
    return error_locate(builder->error, overload->function->bind(binding, builder->error),
                        overload->place);
}

static Status build_call(const ExprBuilder *builder, Overload *overload, Options given,
                         const Expr **call) {
    const Function *function = overload->function;
    if (is_always_null(overload)) {
        return expr_literal(builder->arena, result_type(overload), NULL, overload->place, call);
    }
    TRY(cast_arguments(builder, overload));
    Options options = {0};
    TRY(LIST_APPEND(builder->arena, &options, &given));
    Binding binding = {.function = function,
                       .session = builder->session,
                       .arena = builder->arena,
                       .place = overload->place,
                       .arg_count = overload->arg_count,
                       .options = options,
                       .type = result_type(overload),
                       .kernel = overload->signature->kernel,
                       .aggregate = overload->signature->aggregate,
                       .input_count = overload->arg_count};
    if (function->role == ROLE_CAST && binding.kernel == implicit_cast.signatures[0].kernel &&
        overload->args[0]->type == binding.type) {
        *call = overload->args[0];
        return STATUS_OK;
    }
    if (function->bind) {
        TRY(bind_call(builder, overload, &binding));
    }
    Expr draft = {.type = binding.type,
                  .place = overload->place,
                  .function = function,
                  .args = overload->args,
                  .arg_count = overload->arg_count,
                  .input_count = binding.input_count,
                  .options = options,
                  .kernel = binding.kernel,
                  .aggregate = binding.aggregate,
                  .bound = binding.bound,
                  .rounds_down_by = binding.rounds_down_by};
    return finish_call(builder, draft, call);
}

static Status build_in(const ExprBuilder *builder, Overload *in, const Expr **call) {
    ExprList alternatives = {0};
    TRY(comparison_split_list(builder, in, &alternatives));
    if (in->arg_count > 1) {
        TRY(overload_choose(builder, in));
        TRY(build_call(builder, in, (Options){0}, call));
        TRY(LIST_PUSH(builder->arena, &alternatives, *call));
    }
    if (alternatives.count == 1) {
        *call = alternatives.items[0];
        return STATUS_OK;
    }
    return expr_call_named(builder, "or", alternatives.items, alternatives.count, in->place, call);
}

static Status check_options(const ExprBuilder *builder, const Function *function,
                            const Options *options, Span place) {
    if (options->count && !function->options) {
        return FAIL_AT(builder->error, place, "%s takes no options",
                       function_display_name(function).text);
    }
    return error_locate(builder->error,
                        options_check_known(options, &function->options, 1, builder->error), place);
}

Status expr_call(const ExprBuilder *builder, const Function *function, const Expr *const *args,
                 size_t arg_count, const Options *options, Span place, const Expr **call) {
    Options given = options ? *options : (Options){0};
    TRY(check_options(builder, function, &given, place));
    Overload overload = {.function = function, .arg_count = arg_count, .place = place};
    TRY_ALLOC(overload.args = ARENA_ARRAY(builder->arena, const Expr *, arg_count));
    for (size_t i = 0; i < arg_count; i++) {
        overload.args[i] = args[i];
        TRY(expr_substitute_known(builder->arena, &overload.args[i]));
    }
    if (function->role == ROLE_IN && arg_count > 1) {
        return build_in(builder, &overload, call);
    }
    TRY(role_is_comparison(function->role) ? comparison_choose(builder, &overload)
                                           : overload_choose(builder, &overload));
    return build_call(builder, &overload, given, call);
}

Status expr_call_named(const ExprBuilder *builder, const char *name, const Expr *const *args,
                       size_t arg_count, Span place, const Expr **call) {
    return expr_call(builder, function_find(str_from(name)), args, arg_count, NULL, place, call);
}

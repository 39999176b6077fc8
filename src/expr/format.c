// Expressions as ES|QL text.
#include "data/convert.h"
#include "expr/expr.h"
#include "functions/conversion.h"
#include "functions/reference.h"

static Status format_quoted(Str string, Buffer *text) {
    static const char plain[] = "\"\\\n\r\t";
    static const char escaped[] = "\"\\nrt";
    TRY(buffer_append_str(text, STR("\"")));
    for (size_t i = 0; i < string.length; i++) {
        const char *special = memchr(plain, string.data[i], sizeof plain - 1);
        TRY(special ? buffer_printf(text, "\\%c", escaped[special - plain])
                    : buffer_append(text, &string.data[i], 1));
    }
    return buffer_append_str(text, STR("\""));
}

static Status format_value(Type type, Value value, Buffer *text) {
    if (type_in(type, TYPES_STRING)) {
        return format_quoted(value.str, text);
    }
    Str quote =
        type_in(type, TYPES_NUMERIC | TYPES_SPAN | TYPE_BIT(TYPE_BOOLEAN)) ? STR("") : STR("\"");
    TRY(buffer_append_str(text, quote));
    TRY(value_format(type, value, text));
    return buffer_append_str(text, quote);
}

static Status format_constant(const Expr *expr, Buffer *text) {
    Cell cell = vector_cell(expr->constant, 0);
    if (cell.count <= 1) {
        return cell.count ? format_value(expr->type, cell_value(cell, 0), text)
                          : buffer_append_str(text, STR("null"));
    }
    for (uint32_t i = 0; i < cell.count; i++) {
        TRY(buffer_append_str(text, i ? STR(", ") : STR("[")));
        TRY(format_value(expr->type, cell_value(cell, i), text));
    }
    return buffer_append_str(text, STR("]"));
}

// How tightly an expression holds together; a looser operand needs parentheses.
static int precedence(const Expr *expr) {
    if (expr->kind != EXPR_CALL || !function_is_operator(expr->function)) {
        return 7;
    }
    switch (expr_role(expr)) {
    case ROLE_OR:
        return 1;
    case ROLE_AND:
        return 2;
    case ROLE_NOT:
        return 3;
    default:
        return expr->type == TYPE_BOOLEAN ? 4 : expr->arg_count > 1 ? 5 : 6;
    }
}

static Status format_operand(const Expr *parent, size_t index, Buffer *text) {
    const Expr *operand = parent->args[index];
    bool wrap = precedence(operand) <= MIN(precedence(parent), 6);
    TRY(buffer_append(text, "(", wrap));
    TRY(expr_format(operand, text));
    return buffer_append(text, ")", wrap);
}

static Status format_arguments(const Expr *call, size_t first, Buffer *text) {
    TRY(buffer_append_str(text, STR("(")));
    for (size_t i = first; i < call->arg_count; i++) {
        TRY(buffer_append_str(text, i > first ? STR(", ") : STR("")));
        TRY(expr_format(call->args[i], text));
    }
    for (size_t i = 0; i < call->options.count; i++) {
        TRY(buffer_append_str(text, i ? STR(", ") : STR(", {")));
        TRY(format_quoted(str_from(call->options.items[i].key), text));
        TRY(buffer_append_str(text, STR(": ")));
        TRY(format_quoted(str_from(call->options.items[i].value), text));
    }
    return buffer_append_str(text, call->options.count ? STR("})") : STR(")"));
}

static Status format_operator(const Expr *call, FunctionName name, Buffer *text) {
    Role role = expr_role(call);
    bool postfix = role == ROLE_IS_NULL || role == ROLE_NOT_NULL;
    if (call->arg_count == 1 && !postfix) {
        TRY(buffer_append_str(text, role == ROLE_NOT ? STR("NOT ") : STR("-")));
        return format_operand(call, 0, text);
    }
    TRY(format_operand(call, 0, text));
    if (postfix) {
        return buffer_printf(text, " %s", name.text);
    }
    if (role == ROLE_IN || (call->arg_count > 2 && role != ROLE_AND && role != ROLE_OR)) {
        TRY(buffer_printf(text, " %s ", name.text));
        return format_arguments(call, 1, text);
    }
    for (size_t i = 1; i < call->arg_count; i++) {
        TRY(buffer_printf(text, " %s ", name.text));
        TRY(format_operand(call, i, text));
    }
    return STATUS_OK;
}

Status expr_format(const Expr *expr, Buffer *text) {
    if (expr->kind != EXPR_CALL) {
        return expr->kind == EXPR_COLUMN ? buffer_append_str(text, expr->column->name)
                                         : format_constant(expr, text);
    }
    FunctionName name = function_display_name(expr->function);
    if (expr->function == &implicit_cast) {
        TRY(format_operand(expr, 0, text));
        return buffer_printf(text, "::%s", type_name(expr->type));
    }
    if (function_is_operator(expr->function)) {
        return format_operator(expr, name, text);
    }
    TRY(buffer_append_str(text, str_from(name.text)));
    return format_arguments(expr, 0, text);
}

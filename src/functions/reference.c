#include "functions/reference.h"

#include <ctype.h>
#include <stdio.h>

FunctionName function_display_name(const Function *function) {
    FunctionName name = {0};
    for (size_t i = 0; function->name[i] && i + 1 < sizeof name.text; i++) {
        name.text[i] = (char)toupper((unsigned char)function->name[i]);
    }
    return name;
}

bool function_is_operator(const Function *function) {
    size_t length = strlen(function->name);
    return strncasecmp(function->usage, function->name, length) != 0 ||
           function->usage[length] != '(';
}

static const char *take_type_name(TypeSet *types) {
    static const struct {
        TypeSet members;
        const char *name;
    } groups[] = {
        {TYPES_ANY & ~TYPE_BIT(TYPE_NULL), "any"},
        {TYPES_NUMERIC, "number"},
        {TYPES_STRING, "string"},
        {TYPES_DATE, "date"},
    };
    Type first = (Type)__builtin_ctz(*types);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (type_in(first, groups[i].members) && !(groups[i].members & ~*types)) {
            *types &= ~groups[i].members;
            return groups[i].name;
        }
    }
    *types &= ~TYPE_BIT(first);
    return type_name(first);
}

TypeNames type_set_names(TypeSet types) {
    TypeNames names = {0};
    types &= ~TYPE_BIT(TYPE_NULL);
    for (size_t length = 0; types; length = strlen(names.text)) {
        const char *name = take_type_name(&types);
        const char *joint = length == 0 ? "" : types ? ", " : " or ";
        (void)snprintf(names.text + length, sizeof names.text - length, "%s%s", joint, name);
    }
    return names;
}

// A signature as it is shown: those that differ only in their first or unified type are one.
typedef struct {
    Parameter parameters[MAX_PARAMETERS];
    bool variadic;
    Type returns; // or TYPE_NULL, for that type
} Shape;

static bool leads(const Parameter *parameters, size_t index) {
    return index == 0 || (parameters[0].unify && parameters[index].unify);
}

static Shape shape_of(const Signature *signature) {
    Shape shape = {.variadic = signature->variadic, .returns = signature->returns};
    memcpy(shape.parameters, signature->parameters, sizeof shape.parameters);
    return shape;
}

static bool shape_absorb(Shape *shape, const Signature *signature) {
    bool alike = shape->returns == signature->returns && shape->variadic == signature->variadic;
    for (size_t i = 0; alike && i < MAX_PARAMETERS; i++) {
        const Parameter *mine = &shape->parameters[i];
        const Parameter *other = &signature->parameters[i];
        alike = mine->optional == other->optional && mine->unify == other->unify &&
                (leads(shape->parameters, i) || mine->types == other->types);
    }
    for (size_t i = 0; alike && i < MAX_PARAMETERS; i++) {
        shape->parameters[i].types |= signature->parameters[i].types;
    }
    return alike;
}

static Status write_shape(const Shape *shape, Buffer *text) {
    size_t unified = 0;
    size_t decisive = 0;
    TRY(buffer_append_str(text, STR("(")));
    for (size_t i = 0; i < MAX_PARAMETERS && shape->parameters[i].types; i++) {
        const Parameter *parameter = &shape->parameters[i];
        TypeNames names =
            parameter->unify && unified ? (TypeNames){"alike"} : type_set_names(parameter->types);
        TRY(buffer_printf(text, "%s%s%s%s", i ? "; " : "", parameter->optional ? "optional " : "",
                          parameter->constant ? "constant " : "", names.text));
        unified += parameter->unify;
        decisive = parameter->unify ? i : decisive;
    }
    TRY(buffer_append_str(text, shape->variadic ? STR("; ...) -> ") : STR(") -> ")));
    if (shape->returns != TYPE_NULL) {
        return buffer_append_str(text, str_from(type_name(shape->returns)));
    }
    return unified + (unified && shape->variadic) > 1
               ? buffer_append_str(text, STR("their common type"))
               : buffer_printf(text, "the type of argument %zu", decisive + 1);
}

static Status write_signatures(const Function *function, const char *indent, Buffer *text) {
    for (size_t i = 0; i < function->signature_count;) {
        Shape shape = shape_of(&function->signatures[i++]);
        while (i < function->signature_count && shape_absorb(&shape, &function->signatures[i])) {
            i++;
        }
        TRY(buffer_append_str(text, str_from(indent)));
        TRY(write_shape(&shape, text));
        TRY(buffer_append_str(text, STR("\n")));
    }
    return STATUS_OK;
}

static Status write_details(const Function *function, Buffer *text) {
    TRY(buffer_append_str(text, str_from(function->doc)));
    if (function->aliases) {
        TRY(buffer_append_str(text, STR(" Also named ")));
        for (const char *c = function->aliases; *c; c++) {
            TRY(*c == ' ' ? buffer_append_str(text, STR(", "))
                          : buffer_printf(text, "%c", toupper((unsigned char)*c)));
        }
        TRY(buffer_append_str(text, STR(".")));
    }
    for (size_t i = 0; function->options && function->options[i]; i++) {
        TRY(buffer_printf(text, "%s%s%s", i ? ", " : " Options: ", function->options[i],
                          function->options[i + 1] ? "" : "."));
    }
    TRY(buffer_append_str(text, STR("\n\n")));
    return write_signatures(function, "    ", text);
}

static const char preface[] =
    "# Functions and operators\n\n"
    "`esqlake --help functions` prints this page, and `esqlake --help NAME` one entry. Under each\n"
    "entry stand the types of its arguments and of its result. A *number* is an integer, long,\n"
    "unsigned_long or double, and a *string* is a keyword or text. An argument that is *alike* "
    "has\n"
    "a common type with the one before it. [Expressions](expressions.md) gives those types, and "
    "the\n"
    "rules that all functions share.\n";

Status reference_write(Buffer *text) {
    TRY(buffer_append_str(text, str_from(preface)));
    for (const FunctionFamily *const *family = function_families; *family; family++) {
        if (family == function_families || strcmp(family[-1]->title, family[0]->title) != 0) {
            TRY(buffer_printf(text, "\n## %s\n", (*family)->title));
        }
        for (size_t i = 0; i < (*family)->count; i++) {
            TRY(buffer_printf(text, "\n### `%s`\n\n", (*family)->functions[i].usage));
            TRY(write_details(&(*family)->functions[i], text));
        }
    }
    return STATUS_OK;
}

Status reference_describe(Str name, Buffer *text, bool *found) {
    const Function *function = function_find(name);
    *found = function != NULL;
    if (!function) {
        return STATUS_OK;
    }
    TRY(buffer_printf(text, "%s\n\n", function->usage));
    return write_details(function, text);
}

// The function tables: the one source for type checks, help and the reference page. Operators are
// functions too, named by their symbols.
#pragma once

#include "base/context.h"
#include "base/time_zone.h"
#include "data/vector.h"

// What a query fixes for all its functions.
typedef struct {
    Context *context;
    int64_t now; // milliseconds since the epoch
    const TimeZone *zone;
    const char *locale; // or NULL
} Session;

// ---- Running

// One run of a kernel, over any number of rows.
typedef struct {
    const Session *session;
    const void *bound; // what `bind` prepared; shared by all threads
    Arena *arena;      // for the result
    uint32_t rows;

    // Flat, `rows` long, and of their parameters' types. Unless the function takes whole cells,
    // they have no offsets.
    const Vector *const *args;
    size_t arg_count;
    uint64_t constant_args; // bit i: all rows of argument i are the same

    // The result. The kernel fills in `values`; `nulls` already marks the rows with a null
    // argument, whose values it may skip. Or it sets `result` to any vector, nulls included.
    Type type;
    void *values;
    uint8_t *nulls;
    const Vector *result;

    const char *problem; // why the first failed row failed; it becomes a warning

    // The kernel's own state on this thread, kept from run to run: NULL at first, and allocated in
    // `state_arena`.
    void **state;
    Arena *state_arena;
    Error *error;
} Call;

typedef Status (*Kernel)(Call *call);

#define CALL_ARG(call, index, T) ((const T *)(call)->args[index]->values)

#define FOR_EACH_ROW(call, row)                       \
    for (uint32_t row = 0; row < (call)->rows; row++) \
        if (!(call)->nulls[row])

static inline bool call_arg_is_constant(const Call *call, size_t index) {
    return index < 64 && (call->constant_args >> index & 1);
}

// Makes a row null, with a warning. `reason` must outlive the run. A row that is null already
// cannot fail, so a kernel may compute on the slots of nulls.
static inline void call_fail(Call *call, uint32_t row, const char *reason) {
    if (!call->nulls[row]) {
        call->nulls[row] = 1;
        call->problem = call->problem ? call->problem : reason;
    }
}

// ---- Binding

// One use of a function in a query, after its arguments are cast.
typedef struct {
    const struct Function *function;
    const Session *session;
    Arena *arena; // the plan's
    Span place;
    size_t arg_count;
    const Type *types;
    const Vector *const *constants; // one row each; NULL for an argument that varies
    Options options;                // from a trailing map literal

    // `bind` may change these, which start as the signature says.
    Type type;
    Kernel kernel;
    const struct Aggregate *aggregate;
    const void *bound;
    size_t input_count; // leading arguments that the kernel gets; `bound` stands for the rest
    // If set, the result is the first input less at most this much, so statistics can bound it.
    double rounds_down_by;
} Binding;

// The value of an argument that is constant. Unless the function takes whole cells or is an
// aggregate, `bind` meets no null, and a constant multivalue counts as varying.
static inline Value binding_value(const Binding *binding, size_t index) {
    return cell_value(vector_cell(binding->constants[index], 0), 0);
}

// ---- Declaring

typedef struct {
    TypeSet types; // besides null, which every parameter takes
    Type as;       // if set, the argument is cast to this
    bool unify;    // cast to the common type of all the parameters so marked
    bool constant;
    bool optional; // as are all that follow
} Parameter;

enum { MAX_PARAMETERS = 5 };

// A call takes the first signature that fits its arguments; failing that, the first that fits once
// string literals are cast.
typedef struct {
    Parameter parameters[MAX_PARAMETERS];
    bool variadic; // the last parameter repeats
    // If not set: the unified type, or else the first argument's. Text comes back as keyword.
    Type returns;
    Kernel kernel;
    const struct Aggregate *aggregate;
} Signature;

// How a scalar function meets nulls and multivalues.
typedef enum {
    TAKES_SINGLE_VALUES, // null gives null; a multivalue gives null and a warning
    TAKES_EACH_VALUE,    // the same, but maps over its first argument, dropping what fails
    TAKES_WHOLE_CELLS,   // sees nulls and offsets as they are; `nulls` starts all zeros
} InputMode;

// What the planner and evaluator may assume of a function, instead of knowing names.
typedef enum {
    ROLE_NONE,
    ROLE_AND, // these four have no kernel: the evaluator runs their arguments only on the rows
    ROLE_OR,  // that need them. AND and OR take two or more
    ROLE_CASE,
    ROLE_COALESCE,
    ROLE_NOT,
    ROLE_IS_NULL,
    ROLE_NOT_NULL,
    ROLE_EQUAL,
    ROLE_NOT_EQUAL,
    ROLE_LESS,
    ROLE_LESS_EQUAL,
    ROLE_GREATER,
    ROLE_GREATER_EQUAL,
    ROLE_IN,
    ROLE_LIKE,
    ROLE_STARTS_WITH,
    ROLE_CAST,
} Role;

// Whether a result can be a multivalue, which decides its Arrow type.
typedef enum {
    YIELDS_ONE,
    YIELDS_MANY,
    YIELDS_AS_ARGUMENTS, // implied by TAKES_EACH_VALUE
} Yield;

typedef struct Function {
    const char *name;    // lower case
    const char *aliases; // separated by spaces; or NULL
    const char *usage;   // such as "SUBSTRING(text, start[, length])"
    const char *doc;     // one line
    const Signature *signatures;
    size_t signature_count;
    const char *const *options; // the keys of a trailing map literal, ending with NULL; or NULL
    InputMode input;
    Yield yields;
    Role role;
    bool searches_words; // in its first argument, if that is text
    bool ranks_values;   // picks among them by their order

    // Optional. Checks constants, prepares `bound`, or picks a better kernel.
    Status (*bind)(Binding *binding, Error *error);
} Function;

#define SIGNATURES(...)                             \
    .signatures = (const Signature[]){__VA_ARGS__}, \
    .signature_count = sizeof((const Signature[]){__VA_ARGS__}) / sizeof(Signature)

typedef struct {
    const char *title;
    const Function *functions;
    size_t count;
} FunctionFamily;

#define FUNCTION_FAMILY(title, table) \
    { title, table, COUNT_OF(table) }

// Ends with NULL.
extern const FunctionFamily *const function_families[];

// By name or alias, in any case; NULL if there is none. The operators are "+", "-", "*", "/", "%",
// "negate", "==", "!=", "<", "<=", ">", ">=", "=~", "and", "or", "not", "in", "is null",
// "is not null", "like" and "rlike" (text, then one or more patterns), and ":".
const Function *function_find(Str name);

static inline bool function_is_aggregate(const Function *function) {
    return function->signatures[0].aggregate != NULL;
}

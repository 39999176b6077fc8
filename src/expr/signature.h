// Chooses among a function's signatures.
#pragma once

#include "expr/expr.h"

// A call that is being checked. Its arguments are replaced as they are cast.
typedef struct {
    const Function *function;
    const Expr **args;
    size_t arg_count;
    Span place;

    const Signature *signature;
    Type unified; // of the arguments whose parameters ask for it
} Overload;

// Sets `signature` and `unified`, and reads string literals as the types they must be. If nothing
// fits, blames the argument where the best signature stopped fitting.
MUST_USE Status overload_choose(const ExprBuilder *builder, Overload *overload);

const Parameter *overload_parameter(const Overload *overload, size_t index);

// Reports that an argument is not what it `must` be.
MUST_USE Status overload_reject(const ExprBuilder *builder, const Overload *overload, size_t index,
                                const char *must);

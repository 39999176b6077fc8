// Restates a filter's condition in the terms that statistics can judge.
#pragma once

#include "plan/physical.h"

// What cannot be restated becomes PREDICATE_UNKNOWN.
MUST_USE Status condition_from_expr(const Expr *expr, const ScanNode *scan, Arena *arena,
                                    ScanCondition *condition);

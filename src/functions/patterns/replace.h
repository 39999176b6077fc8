// REPLACE: Java's regular expressions and replacement syntax.
#pragma once

#include "functions/function.h"

MUST_USE Status replace_bind(Binding *binding, Error *error);
MUST_USE Status replace(Call *call);

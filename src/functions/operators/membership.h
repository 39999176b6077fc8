// IN, for a list of constants of the value's type.
#pragma once

#include "functions/function.h"

MUST_USE Status bind_membership(Binding *binding, Error *error);

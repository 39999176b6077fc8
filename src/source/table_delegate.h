// Passes what a plan delegates to a table on to the members that are query services.
#pragma once

#include "esqlake/delegate.h"
#include "source/table_state.h"

extern const Delegate table_delegate;

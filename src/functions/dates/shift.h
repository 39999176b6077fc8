// Kernels that move a date by a span. A period follows the calendar in the query's zone; a duration
// is elapsed time.
#pragma once

#include "functions/function.h"

MUST_USE Status date_plus_span(Call *call);
MUST_USE Status span_plus_date(Call *call);
MUST_USE Status date_minus_span(Call *call);

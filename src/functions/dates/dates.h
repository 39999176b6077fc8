// The kernels and binders behind the table of date functions.
#pragma once

#include "functions/function.h"

MUST_USE Status date_extract(Call *call);
MUST_USE Status bind_date_extract(Binding *binding, Error *error);
MUST_USE Status date_diff(Call *call);
MUST_USE Status bind_date_diff(Binding *binding, Error *error);
MUST_USE Status date_unit_count(Call *call);
MUST_USE Status bind_date_unit_count(Binding *binding, Error *error);

MUST_USE Status date_format(Call *call);
MUST_USE Status date_parse(Call *call);
// For both: the pattern is the first of two arguments, or else ISO-8601.
MUST_USE Status bind_date_pattern(Binding *binding, Error *error);
MUST_USE Status bind_day_name(Binding *binding, Error *error);
MUST_USE Status bind_month_name(Binding *binding, Error *error);

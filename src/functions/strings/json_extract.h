// JSON_EXTRACT.
#pragma once

#include "functions/function.h"

MUST_USE Status json_extract(Call *call);

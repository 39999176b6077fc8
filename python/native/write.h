// The methods of _native.Query that run it into an output format.
#pragma once

#include "native/query.h"

PyObject *write_to_path(QueryObject *self, PyObject *arguments);
PyObject *write_to_function(QueryObject *self, PyObject *arguments);

// The type _native.Query: one run of a query. _native.pyi describes its methods.
#pragma once

#include <Python.h>

#include "native/run.h"

typedef struct {
    PyObject head;
    Run *run;
} QueryObject;

extern PyType_Spec query_spec;

// The name of the capsules that hold an EsqlakeEngine.
#define ENGINE_CAPSULE "esqlake_engine"

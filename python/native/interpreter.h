// What the bindings need of the interpreter: its lock, and the package's exceptions and warnings.
#pragma once

#include <Python.h>

#include "esqlake/esqlake.h"

// Lets go of the GIL if this thread holds it: some libraries hold it as they call a stream.
PyThreadState *gil_release_if_held(void);
void gil_restore(PyThreadState *state);

// Bytes that are not UTF-8 become U+FFFD.
PyObject *decode_text(const char *text);

// Raises the exception for a failure, unless a signal's handler raises one first. Returns NULL.
PyObject *raise_failure(EsqlakeStatus status, const EsqlakeError *error);

// Issues the warnings of a run that has ended. False, with the exception set, if one became an
// error.
bool issue_warnings(const EsqlakeQuery *query);

// A converter for "O&": from a tuple of strings, which must outlive the result, to EsqlakeSettings.
// The caller frees it with PyMem_Free.
int settings_from_tuple(PyObject *tuple, void *settings);

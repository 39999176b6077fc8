#include "native/interpreter.h"

// Every version of CPython exports this, though the limited API does not declare it.
extern int PyGILState_Check(void);

PyThreadState *gil_release_if_held(void) {
    return PyGILState_GetThisThreadState() && PyGILState_Check() ? PyEval_SaveThread() : NULL;
}

void gil_restore(PyThreadState *state) {
    if (state) {
        PyEval_RestoreThread(state);
    }
}

// Takes the arguments, which may be NULL after a failure.
static bool call_errors_module(const char *function, PyObject *arguments) {
    PyObject *module = arguments ? PyImport_ImportModule("esqlake.errors") : NULL;
    PyObject *result = module ? PyObject_CallMethod(module, function, "O", arguments) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(module);
    Py_XDECREF(result);
    return result != NULL;
}

PyObject *decode_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_failure(EsqlakeStatus status, const EsqlakeError *error) {
    if (PyErr_CheckSignals() == 0) {
        call_errors_module("_raise", Py_BuildValue("(iNIIi)", status, decode_text(error->message),
                                                   error->line, error->column, error->is_syntax));
    }
    return NULL;
}

bool issue_warnings(const EsqlakeQuery *query) {
    const char *warning;
    for (size_t i = 0; (warning = esqlake_query_warning(query, i)); i++) {
        if (!call_errors_module("_warn", Py_BuildValue("(N)", decode_text(warning)))) {
            return false;
        }
    }
    return true;
}

int settings_from_tuple(PyObject *tuple, void *settings) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) {
        return false;
    }
    const char **items = PyMem_Calloc((size_t)count + 1, sizeof *items);
    *(EsqlakeSettings *)settings = items;
    if (!items) {
        PyErr_NoMemory();
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &items[i])) {
            return false;
        }
    }
    return true;
}

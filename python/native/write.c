#include "native/write.h"

#include "common/destination.h"
#include "native/interpreter.h"
#include "native/interrupt.h"

static EsqlakeStatus run_to_end(Run *run, const EsqlakeOutput *output, EsqlakeError *error) {
    PyThreadState *state = PyEval_SaveThread();
    int ticket = run_watch(run);
    EsqlakeStatus status = esqlake_query_write(run->query, output, error);
    interrupt_unwatch(ticket);
    run->has_ended = true;
    PyEval_RestoreThread(state);
    return status;
}

static PyObject *raise_os_error(int code, const char *path) {
    errno = code;
    return PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
}

static PyObject *write_file(Run *run, const char *path, EsqlakeOutput output) {
    if (!output.format && !(output.format = destination_format(path))) {
        return PyErr_Format(PyExc_ValueError,
                            "the extension of [%s] names no format: give format=, or use %s", path,
                            destination_extensions);
    }
    Destination destination;
    PyThreadState *state = PyEval_SaveThread(); // a named pipe waits for its reader
    int code = destination_open(&destination, path);
    PyEval_RestoreThread(state);
    if (code) {
        return raise_os_error(code, path);
    }
    output.write = destination_write;
    output.user = &destination;
    output.rewind = destination.target ? destination_rewind : NULL;
    EsqlakeError error;
    EsqlakeStatus status = run_to_end(run, &output, &error);
    if (status || !issue_warnings(run->query)) {
        destination_discard(&destination);
        return status ? raise_failure(status, &error) : NULL;
    }
    code = destination_commit(&destination);
    return code ? raise_os_error(code, path) : Py_NewRef(Py_None);
}

PyObject *write_to_path(QueryObject *self, PyObject *arguments) {
    const char *path;
    EsqlakeOutput output = {0};
    PyObject *result = PyArg_ParseTuple(arguments, "yzO&", &path, &output.format,
                                        settings_from_tuple, &output.options)
                           ? write_file(self->run, path, output)
                           : NULL;
    PyMem_Free((void *)output.options);
    return result;
}

typedef struct {
    PyObject *function;
    PyObject *exception[3]; // what it raised, perhaps on another thread
} Sink;

static int call_sink(void *user, const void *bytes, size_t size) {
    Sink *sink = user;
    if (sink->exception[0]) {
        return EIO;
    }
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(sink->function, "y#", bytes, (Py_ssize_t)size);
    Py_XDECREF(result);
    PyErr_Fetch(&sink->exception[0], &sink->exception[1], &sink->exception[2]);
    PyGILState_Release(state);
    return sink->exception[0] ? EIO : 0;
}

static PyObject *write_sink(Run *run, Sink *sink, const EsqlakeOutput *output) {
    EsqlakeError error;
    EsqlakeStatus status = run_to_end(run, output, &error);
    if (sink->exception[0]) {
        PyErr_Restore(sink->exception[0], sink->exception[1], sink->exception[2]);
        return NULL;
    }
    if (status) {
        return raise_failure(status, &error);
    }
    return issue_warnings(run->query) ? Py_NewRef(Py_None) : NULL;
}

PyObject *write_to_function(QueryObject *self, PyObject *arguments) {
    Sink sink = {0};
    EsqlakeOutput output = {.write = call_sink, .user = &sink};
    PyObject *result = PyArg_ParseTuple(arguments, "OzO&", &sink.function, &output.format,
                                        settings_from_tuple, &output.options)
                           ? write_sink(self->run, &sink, &output)
                           : NULL;
    PyMem_Free((void *)output.options);
    return result;
}

#include "native/query.h"

#include "common/column_type.h"
#include "native/interpreter.h"
#include "native/reader.h"
#include "native/write.h"

static PyObject *none_or_raise(EsqlakeStatus status, const EsqlakeError *error) {
    return status ? raise_failure(status, error) : Py_NewRef(Py_None);
}

static PyObject *query_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *capsule;
    const char *text;
    int is_interruptible;
    EsqlakeEngine *engine;
    if (!PyArg_ParseTuple(arguments, "Osp", &capsule, &text, &is_interruptible) ||
        !(engine = PyCapsule_GetPointer(capsule, ENGINE_CAPSULE))) {
        return NULL;
    }
    EsqlakeQuery *query;
    EsqlakeError error;
    EsqlakeStatus status = esqlake_query_create(engine, text, &query, &error);
    if (status) {
        return raise_failure(status, &error);
    }
    Run *run = run_create(query);
    if (!run) {
        return PyErr_NoMemory();
    }
    run->is_interruptible = is_interruptible;
    QueryObject *self = PyObject_New(QueryObject, type);
    if (self) {
        self->run = run;
    } else {
        run_release(run);
    }
    return (PyObject *)self;
}

static void query_dealloc(QueryObject *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    run_release(self->run);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *configure(QueryObject *self, PyObject *tuple) {
    EsqlakeSettings settings = NULL;
    EsqlakeError error;
    PyObject *result =
        settings_from_tuple(tuple, (void *)&settings)
            ? none_or_raise(esqlake_query_configure(self->run->query, settings, &error), &error)
            : NULL;
    PyMem_Free((void *)settings);
    return result;
}

static PyObject *bind_json(QueryObject *self, PyObject *arguments) {
    const char *name;
    const char *json;
    if (!PyArg_ParseTuple(arguments, "zs", &name, &json)) {
        return NULL;
    }
    EsqlakeError error;
    return none_or_raise(esqlake_query_bind_json(self->run->query, name, json, &error), &error);
}

static PyObject *bind_name(QueryObject *self, PyObject *arguments) {
    const char *name;
    const char *text;
    int is_pattern;
    if (!PyArg_ParseTuple(arguments, "zsp", &name, &text, &is_pattern)) {
        return NULL;
    }
    EsqlakeError error;
    return none_or_raise(esqlake_query_bind_name(self->run->query, name, text, is_pattern, &error),
                         &error);
}

static PyObject *start(QueryObject *self, PyObject *Py_UNUSED(none)) {
    EsqlakeError error;
    return none_or_raise(run_start(self->run, &error), &error);
}

static PyObject *stop(QueryObject *self, PyObject *Py_UNUSED(none)) {
    if (atomic_exchange(&self->run->is_claimed, true)) {
        esqlake_query_cancel(self->run->query);
    } else {
        run_stop(self->run);
    }
    Py_RETURN_NONE;
}

// ---- The Arrow PyCapsule interface

static void free_stream(struct ArrowArrayStream *stream) {
    if (stream->release) {
        stream->release(stream);
    }
    free(stream);
}

static void free_schema(struct ArrowSchema *schema) {
    if (schema->release) {
        schema->release(schema);
    }
    free(schema);
}

static void destroy_stream_capsule(PyObject *capsule) {
    free_stream(PyCapsule_GetPointer(capsule, "arrow_array_stream"));
}

static void destroy_schema_capsule(PyObject *capsule) {
    free_schema(PyCapsule_GetPointer(capsule, "arrow_schema"));
}

static PyObject *export_stream(QueryObject *self, PyObject *arguments) {
    QueryObject *spare;
    if (!PyArg_ParseTuple(arguments, "O!", Py_TYPE((PyObject *)self), &spare)) {
        return NULL;
    }
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    if (!stream || !reader_open(self->run, spare->run, stream)) {
        free(stream);
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(stream, "arrow_array_stream", destroy_stream_capsule);
    if (!capsule) {
        free_stream(stream);
    }
    return capsule;
}

static bool get_schema(QueryObject *self, struct ArrowSchema *schema) {
    return self->run->stream.get_schema(&self->run->stream, schema) == 0;
}

static PyObject *export_schema(QueryObject *self, PyObject *Py_UNUSED(none)) {
    struct ArrowSchema *schema = malloc(sizeof *schema);
    if (!schema || !get_schema(self, schema)) {
        free(schema);
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(schema, "arrow_schema", destroy_schema_capsule);
    if (!capsule) {
        free_schema(schema);
    }
    return capsule;
}

// ---- What a run reports

static PyObject *columns(QueryObject *self, PyObject *Py_UNUSED(none)) {
    struct ArrowSchema schema;
    if (!get_schema(self, &schema)) {
        return PyErr_NoMemory();
    }
    PyObject *list = PyList_New((Py_ssize_t)schema.n_children);
    for (Py_ssize_t i = 0; list && i < schema.n_children; i++) {
        Str type = column_type(schema.children[i]);
        PyObject *column = Py_BuildValue("(Ns#)", decode_text(schema.children[i]->name), type.data,
                                         (Py_ssize_t)type.length);
        if (!column || PyList_SetItem(list, i, column)) {
            Py_CLEAR(list);
        }
    }
    schema.release(&schema);
    return list;
}

static PyObject *raise_if_failed(QueryObject *self, PyObject *Py_UNUSED(none)) {
    return none_or_raise(self->run->failure, &self->run->error);
}

static PyObject *profile(QueryObject *self, PyObject *Py_UNUSED(none)) {
    const char *json = self->run->has_ended ? esqlake_query_profile(self->run->query) : NULL;
    return json ? decode_text(json) : Py_NewRef(Py_None);
}

static PyObject *is_partial(QueryObject *self, PyObject *Py_UNUSED(none)) {
    return PyBool_FromLong(self->run->has_ended && esqlake_query_is_partial(self->run->query));
}

static PyObject *address(QueryObject *self, PyObject *Py_UNUSED(none)) {
    return PyLong_FromVoidPtr(self->run->query);
}

static PyMethodDef methods[] = {
    {"configure", (PyCFunction)configure, METH_O, NULL},
    {"bind_json", (PyCFunction)bind_json, METH_VARARGS, NULL},
    {"bind_name", (PyCFunction)bind_name, METH_VARARGS, NULL},
    {"start", (PyCFunction)start, METH_NOARGS, NULL},
    {"stop", (PyCFunction)stop, METH_NOARGS, NULL},
    {"export_stream", (PyCFunction)export_stream, METH_VARARGS, NULL},
    {"export_schema", (PyCFunction)export_schema, METH_NOARGS, NULL},
    {"write_to_path", (PyCFunction)write_to_path, METH_VARARGS, NULL},
    {"write_to_function", (PyCFunction)write_to_function, METH_VARARGS, NULL},
    {"columns", (PyCFunction)columns, METH_NOARGS, NULL},
    {"raise_if_failed", (PyCFunction)raise_if_failed, METH_NOARGS, NULL},
    {"profile", (PyCFunction)profile, METH_NOARGS, NULL},
    {"is_partial", (PyCFunction)is_partial, METH_NOARGS, NULL},
    {"address", (PyCFunction)address, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, query_new},
    {Py_tp_dealloc, query_dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec query_spec = {.name = "esqlake._native.Query",
                          .basicsize = sizeof(QueryObject),
                          .flags = Py_TPFLAGS_DEFAULT,
                          .slots = slots};

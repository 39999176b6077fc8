// The module esqlake._native: the C API, call for call.
#include <Python.h>
#include <dlfcn.h>
#include <pthread.h>

#include "native/interpreter.h"
#include "native/interrupt.h"
#include "native/query.h"

// In the child of a fork, another thread may have left the engine's locks held.
static void destroy_engine_capsule(PyObject *capsule) {
    if ((intptr_t)PyCapsule_GetContext(capsule) == getpid()) {
        EsqlakeEngine *engine = PyCapsule_GetPointer(capsule, ENGINE_CAPSULE);
        PyThreadState *state = PyEval_SaveThread();
        esqlake_close(engine);
        PyEval_RestoreThread(state);
    }
}

static PyObject *open_configured(const EsqlakeConfig *config) {
    EsqlakeEngine *engine;
    EsqlakeError error;
    EsqlakeStatus status = esqlake_open(config, &engine, &error);
    if (status) {
        return raise_failure(status, &error);
    }
    PyObject *capsule = PyCapsule_New(engine, ENGINE_CAPSULE, destroy_engine_capsule);
    if (capsule) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the context is never dereferenced
        PyCapsule_SetContext(capsule, (void *)(intptr_t)getpid());
    } else {
        esqlake_close(engine);
    }
    return capsule;
}

static PyObject *open_engine(PyObject *Py_UNUSED(module), PyObject *arguments) {
    EsqlakeConfig config = {0};
    int threads;
    int profile;
    PyObject *engine = NULL;
    if (PyArg_ParseTuple(arguments, "zzO&izzO&pzO&", &config.catalog, &config.es,
                         settings_from_tuple, &config.es_options, &threads, &config.memory_limit,
                         &config.total_memory_limit, settings_from_tuple, &config.pragmas, &profile,
                         &config.nodes, settings_from_tuple, &config.node_options)) {
        config.threads = (unsigned)threads;
        config.profile = profile;
        engine = open_configured(&config);
    }
    PyMem_Free((void *)config.es_options);
    PyMem_Free((void *)config.pragmas);
    PyMem_Free((void *)config.node_options);
    return engine;
}

static PyObject *library_path(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    Dl_info info;
    dladdr(esqlake_version(), &info);
    return PyUnicode_DecodeFSDefault(info.dli_fname);
}

static PyMethodDef functions[] = {
    {"open_engine", open_engine, METH_VARARGS, NULL},
    {"library_path", library_path, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "esqlake._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    if (pthread_atfork(NULL, NULL, interrupt_forget_all)) {
        return PyErr_NoMemory();
    }
    PyObject *module = PyModule_Create(&definition);
    PyObject *query_type = module ? PyType_FromSpec(&query_spec) : NULL;
    if (!query_type || PyModule_AddObjectRef(module, "Query", query_type) ||
        PyModule_AddStringConstant(module, "version", esqlake_version())) {
        Py_CLEAR(module);
    }
    Py_XDECREF(query_type);
    return module;
}

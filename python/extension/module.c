/* The module itself, and what all its calls share: errors, handles and callbacks. */
#include "extension.h"

#include <time.h>

/* Taking the GIL can mean waiting for another thread, so long work takes it only this often. */
static const double SECONDS_BETWEEN_REPORTS = 0.05;

PyObject *new_string(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

bool append(PyObject *list, PyObject *item) {
    bool appended = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return appended;
}

PyObject *raise_error(const wald_error *error) {
    if (PyErr_Occurred())
        return NULL;
    char whole[sizeof *error + 512];
    wald_error_format(error, whole, sizeof whole);
    PyObject *module = PyImport_ImportModule("wald.errors");
    PyObject *raised =
        module
            ? PyObject_CallMethod(module, "Error", "NiNNnn", new_string(whole), (int)error->status,
                                  new_string(error->message), new_string(error->file),
                                  (Py_ssize_t)error->line, (Py_ssize_t)error->column)
            : NULL;
    if (raised)
        PyErr_SetObject((PyObject *)Py_TYPE(raised), raised);
    Py_XDECREF(raised);
    Py_XDECREF(module);
    return NULL;
}

static void free_handle(PyObject *capsule) {
    wald_free(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

PyObject *wrap_handle(void *handle, const char *kind, PyObject *needs, const wald_error *error) {
    if (!handle)
        return raise_error(error);
    PyObject *capsule = PyErr_Occurred() ? NULL : PyCapsule_New(handle, kind, free_handle);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_XNewRef(needs));
    else
        wald_free(handle);
    return capsule;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool report_progress(void *context, const char *activity, double done) {
    Host *host = context;
    double now = seconds_now();
    if (host->has_raised || now < host->last_report + SECONDS_BETWEEN_REPORTS)
        return !host->has_raised;
    host->last_report = now;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_CheckSignals() == 0 && host->progress != Py_None)
        Py_XDECREF(PyObject_CallFunction(host->progress, "sd", activity, done));
    host->has_raised = PyErr_Occurred();
    PyGILState_Release(state);
    return !host->has_raised;
}

wald_settings host_settings(Host *host) {
    host->last_report = seconds_now();
    return (wald_settings){.progress = report_progress,
                           .progress_context = host,
                           .distribute = host->distribute == Py_None ? NULL : host_distribute,
                           .distribute_context = host};
}

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "wald._core"};

PyMODINIT_FUNC PyInit__core(void) { // NOLINT(bugprone-reserved-identifier): Python sets the name
    PyMethodDef *const lists[] = {operation_functions, document_functions, input_functions,
                                  network_functions,   pass_functions,     bandit_functions};
    PyObject *module = PyModule_Create(&definition);
    bool ready = module && PyModule_AddStringConstant(module, "version", wald_version()) == 0 &&
                 add_numbers_type(module);
    for (size_t i = 0; ready && i < sizeof lists / sizeof *lists; i++)
        ready = PyModule_AddFunctions(module, lists[i]) == 0;
    if (!ready)
        Py_CLEAR(module);
    return module;
}

/* Passes of a simulation, for cluster.py to share out. See wald/cluster.h. */
#include "extension.h"

#include "wald/cluster.h"

bool host_distribute(void *context, wald_pass *pass) {
    Host *host = context;
    if (host->has_raised)
        return false;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *capsule = PyCapsule_New(pass, "pass", NULL);
    PyObject *outcome =
        capsule
            ? PyObject_CallFunction(host->distribute, "Onn", capsule, (Py_ssize_t)pass->range_count,
                                    (Py_ssize_t)(pass->tally_length * sizeof(double)))
            : NULL;
    if (capsule) /* A traceback may hold on to it. */
        PyCapsule_SetName(capsule, "a pass that is over");
    bool is_done = outcome == Py_True;
    host->has_raised = !outcome;
    Py_XDECREF(outcome);
    Py_XDECREF(capsule);
    PyGILState_Release(state);
    return is_done;
}

static int to_pass(PyObject *capsule, void *pass) {
    return (*(wald_pass **)pass = PyCapsule_GetPointer(capsule, "pass")) != NULL;
}

static PyObject *refuse_mismatch(void) {
    return PyErr_Format(PyExc_ValueError, "the workers are not running the same simulation; give "
                                          "them the same version of Wald");
}

static PyObject *pass_compute(PyObject *module, PyObject *given) {
    (void)module;
    wald_pass *pass;
    Py_ssize_t first, end;
    if (!PyArg_ParseTuple(given, "O&nn", to_pass, &pass, &first, &end))
        return NULL;
    if (first < 0 || first > end || (size_t)end > pass->range_count)
        return refuse_mismatch();
    PyObject *tallies = PyBytes_FromStringAndSize(
        NULL, (end - first) * (Py_ssize_t)(pass->tally_length * sizeof(double)));
    if (!tallies)
        return NULL;
    double *room = (double *)PyBytes_AsString(tallies);
    PyThreadState *thread = PyEval_SaveThread();
    bool computed = wald_pass_compute(pass, (size_t)first, (size_t)end, room);
    PyEval_RestoreThread(thread);
    if (computed)
        return tallies;
    Py_DECREF(tallies);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *pass_merge(PyObject *module, PyObject *given) {
    (void)module;
    wald_pass *pass;
    Py_ssize_t count, length;
    const char *tallies;
    if (!PyArg_ParseTuple(given, "O&ny#", to_pass, &pass, &count, &tallies, &length))
        return NULL;
    if (count < 0 || (size_t)length != (size_t)count * pass->tally_length * sizeof(double))
        return refuse_mismatch();
    wald_pass_merge(pass, (size_t)count, (const double *)tallies);
    Py_RETURN_NONE;
}

static PyObject *pass_result(PyObject *module, PyObject *capsule) {
    (void)module;
    wald_pass *pass;
    if (!to_pass(capsule, &pass))
        return NULL;
    return PyBytes_FromStringAndSize((const char *)pass->result,
                                     (Py_ssize_t)(pass->result_length * sizeof(double)));
}

static PyObject *pass_restore(PyObject *module, PyObject *given) {
    (void)module;
    wald_pass *pass;
    const char *result;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(given, "O&y#", to_pass, &pass, &result, &length))
        return NULL;
    if ((size_t)length != pass->result_length * sizeof(double))
        return refuse_mismatch();
    memcpy(pass->result, result, (size_t)length);
    Py_RETURN_NONE;
}

PyMethodDef pass_functions[] = {{"pass_compute", pass_compute, METH_VARARGS},
                                {"pass_merge", pass_merge, METH_VARARGS},
                                {"pass_result", pass_result, METH_O},
                                {"pass_restore", pass_restore, METH_VARARGS},
                                {0}};

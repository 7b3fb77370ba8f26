/* Repeated queries on a compiled network, which take microseconds and so have direct calls. */
#include "extension.h"

#include "wald/network.h"

static PyObject *network(PyObject *module, PyObject *given) {
    (void)module;
    PyObject *capsule, *names;
    if (!PyArg_ParseTuple(given, "OO!", &capsule, &PyTuple_Type, &names))
        return NULL;
    const wald_model *model = PyCapsule_GetPointer(capsule, "model");
    PyObject *keeper = model ? PyList_New(0) : NULL;
    wald_strings wanted = {(size_t)PyTuple_Size(names), keeper ? read_texts(keeper, names) : NULL};
    PyObject *made = NULL;
    if (wanted.items) {
        Host host = {Py_None, Py_None};
        wald_settings settings = host_settings(&host);
        wald_error error;
        PyThreadState *thread = PyEval_SaveThread();
        wald_network *compiled = wald_network_compile(model, wanted, &settings, &error);
        PyEval_RestoreThread(thread);
        made = wrap_handle(compiled, "network", capsule, &error);
    }
    Py_XDECREF(keeper);
    return made;
}

static PyObject *new_state(const wald_variable *variable, size_t index) {
    wald_value state = variable->states[index];
    if (state.label)
        return new_string(state.label);
    if (variable->is_condition)
        return PyBool_FromLong(state.number != 0);
    return state.number == floor(state.number) && isfinite(state.number)
               ? PyLong_FromDouble(state.number)
               : PyFloat_FromDouble(state.number);
}

static PyObject *list_states(const wald_variable *variable) {
    PyObject *states = PyList_New(0);
    for (size_t i = 0; states && i < variable->state_count; i++)
        if (!append(states, new_state(variable, i)))
            Py_CLEAR(states);
    return states;
}

static PyObject *network_states(PyObject *module, PyObject *capsule) {
    (void)module;
    const wald_network *compiled = PyCapsule_GetPointer(capsule, "network");
    PyObject *list = compiled ? PyList_New(0) : NULL;
    const wald_variable *variable;
    for (size_t i = 0; list && (variable = wald_network_variable(compiled, i)); i++)
        if (!append(list, Py_BuildValue("NN", new_string(variable->name), list_states(variable))))
            Py_CLEAR(list);
    return list;
}

static PyObject *network_case(PyObject *module, PyObject *capsule) {
    (void)module;
    const wald_network *compiled = PyCapsule_GetPointer(capsule, "network");
    wald_error error;
    return compiled ? wrap_handle(wald_case_new(compiled, &error), "case", capsule, &error) : NULL;
}

static bool weigh(wald_case *findings, const char *name, PyObject *weights, wald_error *error) {
    Py_ssize_t count = PySequence_Size(weights);
    double *likelihood = count < 0 ? NULL : PyMem_Calloc((size_t)count + 1, sizeof *likelihood);
    if (!likelihood && !PyErr_Occurred())
        PyErr_NoMemory();
    bool weighed = likelihood && read_numbers(weights, count, likelihood) &&
                   wald_case_weigh(findings, name, likelihood, (size_t)count, error);
    PyMem_Free(likelihood);
    return weighed;
}

static bool observe(wald_case *findings, const char *name, PyObject *state, wald_error *error) {
    if (state == Py_None)
        return wald_case_observe(findings, name, NULL, error);
    PyObject *text = PyBool_Check(state) ? PyUnicode_FromString(state == Py_True ? "1" : "0")
                                         : PyObject_Str(state);
    const char *typed = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    bool observed = typed && wald_case_observe(findings, name, typed, error);
    Py_XDECREF(text);
    return observed;
}

typedef bool Finding(wald_case *findings, const char *name, PyObject *value, wald_error *error);

static bool enter_all(wald_case *findings, PyObject *dict, Finding *enter, wald_error *error) {
    PyObject *key, *value;
    if (dict != Py_None && !PyDict_Check(dict)) {
        PyObject *copy = PyObject_CallFunctionObjArgs((PyObject *)&PyDict_Type, dict, NULL);
        bool entered = copy && enter_all(findings, copy, enter, error);
        Py_XDECREF(copy);
        return entered;
    }
    for (Py_ssize_t at = 0; dict != Py_None && PyDict_Next(dict, &at, &key, &value);) {
        Py_INCREF(key); /* A value's __str__ could change the dict. */
        Py_INCREF(value);
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        bool entered = name && enter(findings, name, value, error);
        Py_DECREF(key);
        Py_DECREF(value);
        if (!entered)
            return false;
    }
    return true;
}

static PyObject *new_posterior(const double *posterior, PyObject *states) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0, count = PyTuple_Size(states); dict && i < count; i++) {
        PyObject *probability = PyFloat_FromDouble(posterior[i]);
        if (!probability || PyDict_SetItem(dict, PyTuple_GetItem(states, i), probability) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(probability);
    }
    return dict;
}

/* A posterior or, for the name None, the log evidence. */
static PyObject *read_case(wald_case *findings, PyObject *key, PyObject *states, bool is_large) {
    const char *name = key == Py_None ? NULL : PyUnicode_AsUTF8AndSize(key, NULL);
    if (!name && key != Py_None)
        return NULL;
    wald_error error;
    double log_evidence;
    PyThreadState *thread = is_large ? PyEval_SaveThread() : NULL;
    const double *posterior = name ? wald_case_posterior(findings, name, &error) : NULL;
    bool answered =
        name ? posterior != NULL : wald_case_log_evidence(findings, &log_evidence, &error);
    if (thread)
        PyEval_RestoreThread(thread);
    if (!answered)
        return raise_error(&error);
    return name ? new_posterior(posterior, PyDict_GetItem(states, key))
                : PyFloat_FromDouble(log_evidence);
}

static PyObject *case_read(PyObject *module, PyObject *const *given, Py_ssize_t count) {
    (void)module;
    if (count != 4)
        return PyErr_Format(PyExc_TypeError, "expected 4 arguments");
    wald_case *findings = PyCapsule_GetPointer(given[0], "case");
    return findings ? read_case(findings, given[3], given[1], given[2] == Py_True) : NULL;
}

static PyObject *case_ask(PyObject *module, PyObject *const *given, Py_ssize_t count) {
    (void)module;
    if (count != 6)
        return PyErr_Format(PyExc_TypeError, "expected 6 arguments");
    wald_case *findings = PyCapsule_GetPointer(given[0], "case");
    wald_error error;
    if (!findings)
        return NULL;
    wald_case_clear(findings);
    if (!enter_all(findings, given[4], observe, &error) ||
        !enter_all(findings, given[5], weigh, &error))
        return raise_error(&error);
    return read_case(findings, given[3], given[1], given[2] == Py_True);
}

PyMethodDef network_functions[] = {
    {"network", network, METH_VARARGS},     {"network_states", network_states, METH_O},
    {"network_case", network_case, METH_O}, {"case_ask", FAST(case_ask)},
    {"case_read", FAST(case_read)},         {0}};

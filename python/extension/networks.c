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

/* What answers a network's queries. Its capsule keeps the Python objects alive. */
typedef struct Asker {
    const wald_network *network;
    PyObject *states; /* For each name, a tuple of its states. */
    PyObject *codes;  /* For each name, from a state to its position and, above that, the name's. */
    wald_case *idle;  /* NULL while a thread is using it. */
    bool is_large;
} Asker;

enum { STATE_BITS = 32 };

/* Below this, giving up the GIL and waiting for it again would cost more than a query. */
static const double SECONDS_WORTH_RELEASING = 2e-4;

static void free_asker(PyObject *capsule) {
    Asker *asker = PyCapsule_GetPointer(capsule, "asker");
    wald_free(asker->idle);
    PyMem_Free(asker);
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static bool time_one_query(Asker *asker, wald_error *error) {
    PyThreadState *thread = PyEval_SaveThread();
    asker->idle = wald_case_new(asker->network, error);
    double log_evidence, started = seconds_now();
    bool answered = asker->idle && wald_case_log_evidence(asker->idle, &log_evidence, error);
    asker->is_large = seconds_now() - started > SECONDS_WORTH_RELEASING;
    PyEval_RestoreThread(thread);
    return answered;
}

static PyObject *network_asker(PyObject *module, PyObject *given) {
    (void)module;
    Asker made = {0};
    PyObject *compiled;
    wald_error error;
    if (!PyArg_ParseTuple(given, "OO!O!", &compiled, &PyDict_Type, &made.states, &PyDict_Type,
                          &made.codes) ||
        !(made.network = PyCapsule_GetPointer(compiled, "network")))
        return NULL;
    Asker *asker = PyMem_Malloc(sizeof *asker);
    PyObject *capsule = asker ? PyCapsule_New(asker, "asker", free_asker) : PyErr_NoMemory();
    if (!asker || !capsule) {
        PyMem_Free(asker);
        return NULL;
    }
    *asker = made;
    PyCapsule_SetContext(capsule, Py_NewRef(given));
    if (time_one_query(asker, &error))
        return capsule;
    Py_DECREF(capsule);
    return raise_error(&error);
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

/* A state spelt as the network spells it needs no text to be read. `codes` is NULL for weights. */
static bool enter(wald_case *findings, PyObject *codes, PyObject *key, PyObject *value,
                  wald_error *error) {
    PyObject *states = codes ? PyDict_GetItemWithError(codes, key) : NULL;
    PyObject *code = states ? PyDict_GetItemWithError(states, value) : NULL;
    if (code) {
        size_t positions = PyLong_AsSize_t(code);
        wald_case_observe_at(findings, positions >> STATE_BITS, (uint32_t)positions);
        return true;
    }
    const char *name = PyErr_Occurred() ? NULL : PyUnicode_AsUTF8AndSize(key, NULL);
    return name && (codes ? observe : weigh)(findings, name, value, error);
}

static bool enter_all(wald_case *findings, PyObject *codes, PyObject *dict, wald_error *error) {
    PyObject *key, *value;
    bool entered = true;
    for (Py_ssize_t at = 0;
         entered && PyDict_Check(dict) && PyDict_Next(dict, &at, &key, &value);) {
        Py_INCREF(key); /* A value's own methods could change the dict. */
        Py_INCREF(value);
        entered = enter(findings, codes, key, value, error);
        Py_DECREF(key);
        Py_DECREF(value);
    }
    return entered;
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
static PyObject *read_one(const Asker *asker, wald_case *findings, PyObject *key) {
    const char *name;
    if (!PyArg_Parse(key, "z", &name))
        return NULL;
    wald_error error;
    double log_evidence = NAN;
    PyThreadState *thread = asker->is_large ? PyEval_SaveThread() : NULL;
    const double *posterior = name ? wald_case_posterior(findings, name, &error) : NULL;
    bool answered =
        name ? posterior != NULL : wald_case_log_evidence(findings, &log_evidence, &error);
    if (thread)
        PyEval_RestoreThread(thread);
    if (!answered)
        return raise_error(&error);
    return name ? new_posterior(posterior, PyDict_GetItem(asker->states, key))
                : PyFloat_FromDouble(log_evidence);
}

static PyObject *read_all(const Asker *asker, wald_case *findings) {
    PyObject *all = PyDict_New();
    PyObject *key;
    for (Py_ssize_t at = 0; all && PyDict_Next(asker->states, &at, &key, NULL);) {
        PyObject *posterior = read_one(asker, findings, key);
        if (!posterior || PyDict_SetItem(all, key, posterior) < 0)
            Py_CLEAR(all);
        Py_XDECREF(posterior);
    }
    return all;
}

static PyObject *network_ask(PyObject *module, PyObject *const *given, Py_ssize_t count) {
    (void)module;
    if (count != 4)
        return PyErr_Format(PyExc_TypeError, "expected 4 arguments");
    Asker *asker = PyCapsule_GetPointer(given[0], "asker");
    if (!asker)
        return NULL;
    wald_error error;
    wald_case *findings = asker->idle ? asker->idle : wald_case_new(asker->network, &error);
    if (!findings)
        return raise_error(&error);
    asker->idle = NULL;
    wald_case_clear(findings);
    bool entered = enter_all(findings, asker->codes, given[2], &error) &&
                   enter_all(findings, NULL, given[3], &error);
    PyObject *answer = !entered                  ? raise_error(&error)
                       : given[1] == Py_Ellipsis ? read_all(asker, findings)
                                                 : read_one(asker, findings, given[1]);
    wald_free(asker->idle); /* Another thread's, made meanwhile. */
    asker->idle = findings;
    return answer;
}

PyMethodDef network_functions[] = {{"network", network, METH_VARARGS},
                                   {"network_states", network_states, METH_O},
                                   {"network_asker", network_asker, METH_VARARGS},
                                   {"network_ask", FAST(network_ask)},
                                   {0}};

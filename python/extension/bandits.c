/* A policy in memory. A choice takes nanoseconds, so these calls keep the GIL, which also lets
 * threads share a policy. */
#include "extension.h"

#include "wald/bandit.h"

/* What a capsule holds: the policy, and room for one call's arguments and answer. */
typedef struct Bandit {
    wald_bandit *handle;
    size_t arms, features;
    double *numbers; /* A context, and then a probability for each arm. */
    bool *available;
} Bandit;

static void free_bandit(PyObject *capsule) {
    Bandit *bandit = PyCapsule_GetPointer(capsule, "bandit");
    wald_free(bandit->handle);
    PyMem_Free(bandit);
}

static bool read_setting(const char *name, PyObject *value, wald_policy *policy) {
    const struct {
        const char *name;
        double *field;
    } settings[] = {{"prior_a", &policy->prior_a},
                    {"prior_b", &policy->prior_b},
                    {"sd", &policy->sd},
                    {"epsilon", &policy->epsilon},
                    {"exploration", &policy->exploration},
                    {"ridge", &policy->ridge},
                    {"discount_factor", &policy->discount_factor},
                    {"half_life", &policy->half_life}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (strcmp(name, settings[i].name) == 0)
            return PyArg_Parse(value, "d", settings[i].field);
    PyErr_Format(PyExc_TypeError, "a policy has no setting '%s'", name);
    return false;
}

static PyObject *policy_names(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    PyObject *names = PyList_New(0);
    for (wald_policy_kind kind = 0; names && wald_policy_name(kind); kind++)
        if (!append(names, new_string(wald_policy_name(kind))))
            Py_CLEAR(names);
    return names;
}

static PyObject *wrap_bandit(wald_bandit *handle, size_t arms, size_t features) {
    Bandit *bandit = PyMem_Malloc(sizeof *bandit + (features + arms) * sizeof(double) + arms);
    PyObject *capsule = bandit ? PyCapsule_New(bandit, "bandit", free_bandit) : PyErr_NoMemory();
    if (!bandit || !capsule) {
        wald_free(handle);
        PyMem_Free(bandit);
        return NULL;
    }
    double *numbers = (double *)(bandit + 1);
    *bandit = (Bandit){handle, arms, features, numbers, (bool *)(numbers + features + arms)};
    return capsule;
}

static PyObject *bandit_new(PyObject *module, PyObject *given) {
    (void)module;
    int kind, is_normal;
    Py_ssize_t arms, features, at = 0;
    PyObject *settings, *key, *value;
    if (!PyArg_ParseTuple(given, "inpnO!", &kind, &arms, &is_normal, &features, &PyDict_Type,
                          &settings))
        return NULL;
    if (features < 0 || features > INT_MAX)
        return PyErr_Format(PyExc_ValueError, "a context cannot have %zd features", features);
    wald_policy policy = wald_policy_default((wald_policy_kind)kind);
    policy.reward = is_normal ? WALD_NORMAL_REWARD : WALD_BINARY_REWARD;
    policy.features = (size_t)features;
    while (PyDict_Next(settings, &at, &key, &value)) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name || !read_setting(name, value, &policy))
            return NULL;
    }
    wald_error error;
    wald_bandit *handle = wald_bandit_new(&policy, (size_t)arms, NULL, &error);
    return handle ? wrap_bandit(handle, (size_t)arms, policy.features) : raise_error(&error);
}

/* Takes the capsule and the context, which begin the arguments of each call below. */
static Bandit *begin(PyObject *const *given, Py_ssize_t count, Py_ssize_t wanted) {
    if (count != wanted)
        return (Bandit *)PyErr_Format(PyExc_TypeError, "expected %zd arguments", wanted);
    Bandit *bandit = PyCapsule_GetPointer(given[0], "bandit");
    Py_ssize_t length = given[1] == Py_None ? 0 : PySequence_Size(given[1]);
    if (!bandit || length < 0)
        return NULL;
    if ((size_t)length != bandit->features)
        return (Bandit *)PyErr_Format(PyExc_ValueError, "a context has %zu numbers, not %zd",
                                      bandit->features, length);
    return read_numbers(given[1], length, bandit->numbers) ? bandit : NULL;
}

/* NULL for all, and also on failure. */
static const bool *read_available(Bandit *bandit, PyObject *flags) {
    char *bytes;
    Py_ssize_t length;
    if (flags == Py_None || PyBytes_AsStringAndSize(flags, &bytes, &length) < 0)
        return NULL;
    for (size_t arm = 0; arm < bandit->arms; arm++)
        bandit->available[arm] = arm < (size_t)length && bytes[arm];
    return bandit->available;
}

static PyObject *bandit_choose(PyObject *module, PyObject *const *given, Py_ssize_t count) {
    (void)module;
    Bandit *bandit = begin(given, count, 3);
    const bool *available = bandit ? read_available(bandit, given[2]) : NULL;
    wald_error error;
    size_t arm;
    if (!bandit || (!available && given[2] != Py_None))
        return NULL;
    return wald_bandit_choose(bandit->handle, bandit->numbers, available, &arm, &error)
               ? PyLong_FromSize_t(arm)
               : raise_error(&error);
}

static PyObject *bandit_update(PyObject *module, PyObject *const *given, Py_ssize_t count) {
    (void)module;
    Bandit *bandit = begin(given, count, 4);
    size_t arm = bandit ? PyLong_AsSize_t(given[2]) : 0;
    double reward = bandit ? PyFloat_AsDouble(given[3]) : 0;
    wald_error error;
    if (!bandit || PyErr_Occurred())
        return NULL;
    return wald_bandit_update(bandit->handle, arm, bandit->numbers, reward, &error)
               ? Py_NewRef(Py_None)
               : raise_error(&error);
}

static PyObject *bandit_probabilities(PyObject *module, PyObject *const *given, Py_ssize_t count) {
    (void)module;
    Bandit *bandit = begin(given, count, 3);
    const bool *available = bandit ? read_available(bandit, given[2]) : NULL;
    wald_error error;
    if (!bandit || PyErr_Occurred())
        return NULL;
    double *probabilities = bandit->numbers + bandit->features;
    return wald_bandit_probabilities(bandit->handle, bandit->numbers, available, probabilities,
                                     &error)
               ? list_numbers(probabilities, bandit->arms)
               : raise_error(&error);
}

static size_t state_bytes(const Bandit *bandit) {
    return bandit->arms * wald_bandit_state_length(bandit->handle) * sizeof(double);
}

static PyObject *bandit_save(PyObject *module, PyObject *capsule) {
    (void)module;
    const Bandit *bandit = PyCapsule_GetPointer(capsule, "bandit");
    PyObject *state =
        bandit ? PyBytes_FromStringAndSize(NULL, (Py_ssize_t)state_bytes(bandit)) : NULL;
    if (state)
        wald_bandit_save(bandit->handle, (double *)PyBytes_AsString(state));
    return state;
}

static PyObject *bandit_start(PyObject *module, PyObject *given) {
    (void)module;
    PyObject *capsule;
    unsigned long long seed, key;
    const char *state;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(given, "OKKz#", &capsule, &seed, &key, &state, &length))
        return NULL;
    const Bandit *bandit = PyCapsule_GetPointer(capsule, "bandit");
    wald_error error;
    if (!bandit)
        return NULL;
    if (state && (size_t)length != state_bytes(bandit))
        return PyErr_Format(PyExc_ValueError, "this is not the state of such a policy");
    if (state && !wald_bandit_restore(bandit->handle, (const double *)state, &error))
        return raise_error(&error);
    wald_bandit_seed(bandit->handle, seed, key);
    Py_RETURN_NONE;
}

PyMethodDef bandit_functions[] = {{"policy_names", policy_names, METH_NOARGS},
                                  {"bandit_new", bandit_new, METH_VARARGS},
                                  {"bandit_choose", FAST(bandit_choose)},
                                  {"bandit_update", FAST(bandit_update)},
                                  {"bandit_probabilities", FAST(bandit_probabilities)},
                                  {"bandit_save", bandit_save, METH_O},
                                  {"bandit_start", bandit_start, METH_VARARGS},
                                  {0}};

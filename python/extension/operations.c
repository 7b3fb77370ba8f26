/* The table of operations: listing it, and running one. */
#include "extension.h"

static const char *const type_names[] = {
    [WALD_FLAG] = "flag",       [WALD_TEXT] = "text",
    [WALD_NAMES] = "names",     [WALD_CHOICE] = "choice",
    [WALD_NUMBER] = "number",   [WALD_PROBABILITY] = "probability",
    [WALD_COUNT] = "count",     [WALD_NUMBERS] = "numbers",
    [WALD_ROWS] = "rows",       [WALD_DISTRIBUTION] = "distribution",
    [WALD_FILE] = "file",       [WALD_TABLE_FILE] = "table",
    [WALD_MODEL_FILE] = "model"};

static PyObject *list_parameters(const wald_operation *operation) {
    PyObject *list = PyList_New(0);
    const wald_parameter *one;
    for (size_t i = 0; list && (one = wald_parameter_at(operation, i)); i++)
        if (!append(list, Py_BuildValue(
                              "sszszNNN", one->name, type_names[one->type], one->placeholder,
                              one->help, one->fallback, PyBool_FromLong(one->positional),
                              PyBool_FromLong(one->required), PyBool_FromLong(one->repeatable))))
            Py_CLEAR(list);
    return list;
}

static PyObject *operations(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    PyObject *list = PyList_New(0);
    const wald_operation *one;
    for (size_t i = 0; list && (one = wald_operation_at(i)); i++)
        if (!append(list, Py_BuildValue("sszN", one->name, one->summary, one->description,
                                        list_parameters(one))))
            Py_CLEAR(list);
    return list;
}

/* A pair of a name and its value: bytes, None for a flag, or a model's or a table's capsule. */
static bool read_argument(PyObject *pair, wald_argument *argument) {
    PyObject *value;
    if (!PyArg_ParseTuple(pair, "sO", &argument->name, &value))
        return false;
    if (PyCapsule_IsValid(value, "model"))
        argument->model = PyCapsule_GetPointer(value, "model");
    else if (PyCapsule_IsValid(value, "table"))
        argument->table = PyCapsule_GetPointer(value, "table");
    else if (value != Py_None)
        return PyArg_Parse(value, "y", &argument->text);
    return true;
}

/* Streamed rows are computed at once, so that their errors are raised here. */
static wald_document *answer(const wald_request *request, Host *host, wald_error *error) {
    wald_settings settings = host_settings(host);
    PyThreadState *thread = PyEval_SaveThread();
    wald_document *document = wald_run(request, &settings, error);
    if (document && !wald_document_settle(document, error)) {
        wald_free(document);
        document = NULL;
    }
    PyEval_RestoreThread(thread);
    return document;
}

static PyObject *run(PyObject *module, PyObject *given) {
    (void)module;
    const char *name;
    PyObject *pairs;
    Host host = {0};
    wald_error error;
    if (!PyArg_ParseTuple(given, "sO!OO", &name, &PyTuple_Type, &pairs, &host.progress,
                          &host.distribute))
        return NULL;
    size_t count = (size_t)PyTuple_Size(pairs);
    wald_argument *arguments = PyMem_Calloc(count + 1, sizeof *arguments);
    if (!arguments)
        return PyErr_NoMemory();
    wald_request request = {wald_operation_find(name, &error), count, arguments, WALD_AS_JSON};
    bool is_read = request.operation;
    for (size_t i = 0; is_read && i < count; i++)
        is_read = read_argument(PyTuple_GetItem(pairs, (Py_ssize_t)i), &arguments[i]);
    wald_document *document = is_read ? answer(&request, &host, &error) : NULL;
    PyMem_Free(arguments);
    return wrap_handle(document, "document", pairs, &error);
}

PyMethodDef operation_functions[] = {
    {"operations", operations, METH_NOARGS}, {"run", run, METH_VARARGS}, {0}};

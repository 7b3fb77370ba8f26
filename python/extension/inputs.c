/* Models, and tables over Python's own memory. */
#include "extension.h"

#include "wald/table.h"

/* Zeroed memory that lasts as long as `keeper`, a list. */
static void *allocate(PyObject *keeper, size_t count, size_t size) {
    PyObject *block = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size + 1));
    bool kept = block && PyList_Append(keeper, block) == 0;
    Py_XDECREF(block);
    return kept ? memset(PyByteArray_AsString(block), 0, count * size) : NULL;
}

const char **read_texts(PyObject *keeper, PyObject *tuple) {
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **texts = count < 0 ? NULL : allocate(keeper, (size_t)count, sizeof *texts);
    for (Py_ssize_t i = 0; texts && i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "z", &texts[i]))
            return NULL;
    return texts;
}

/* The tuple goes by position, as a series' brackets do not. Making it may run Python code, and so
 * let in another thread, which must not find `numbers` half written. */
bool read_numbers(PyObject *sequence, Py_ssize_t count, double *numbers) {
    PyObject *items = count ? PySequence_Tuple(sequence) : NULL;
    bool is_read = !count || items;
    for (Py_ssize_t i = 0; is_read && i < count; i++) {
        PyObject *item = PyTuple_GetItem(items, i);
        numbers[i] = item ? PyFloat_AsDouble(item) : -1;
        is_read = numbers[i] != -1 || !PyErr_Occurred();
    }
    Py_XDECREF(items);
    return is_read;
}

static bool read_column(PyObject *keeper, PyObject *pair, Py_ssize_t rows, wald_column *column) {
    PyObject *cells;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(pair, "sO", &column->name, &cells))
        return false;
    if (PyTuple_Check(cells))
        column->text = read_texts(keeper, cells);
    else if (PyBytes_AsStringAndSize(cells, (char **)&column->numbers, &size) < 0)
        return false;
    if ((column->text ? PyTuple_Size(cells) : size / (Py_ssize_t)sizeof(double)) != rows &&
        !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "the column '%s' does not have %zd rows, as the first has",
                     column->name, rows);
    return !PyErr_Occurred();
}

static PyObject *make_table(PyObject *keeper, PyObject *pairs, Py_ssize_t rows) {
    size_t count = (size_t)PyTuple_Size(pairs);
    wald_column *columns = allocate(keeper, count, sizeof *columns);
    for (size_t i = 0; columns && i < count; i++)
        if (!read_column(keeper, PyTuple_GetItem(pairs, (Py_ssize_t)i), rows, &columns[i]))
            return NULL;
    wald_error error;
    return columns ? wrap_handle(wald_table_from_columns(columns, count, (size_t)rows, &error),
                                 "table", keeper, &error)
                   : NULL;
}

static PyObject *table(PyObject *module, PyObject *given) {
    (void)module;
    PyObject *pairs;
    Py_ssize_t rows;
    if (!PyArg_ParseTuple(given, "O!n", &PyTuple_Type, &pairs, &rows))
        return NULL;
    PyObject *keeper = Py_BuildValue("[O]", pairs);
    PyObject *made = keeper ? make_table(keeper, pairs, rows) : NULL;
    Py_XDECREF(keeper);
    return made;
}

static bool read_files(PyObject *keeper, PyObject *pairs, wald_reading *reading) {
    reading->file_count = (size_t)PyTuple_Size(pairs);
    wald_file *files = allocate(keeper, reading->file_count, sizeof *files);
    for (size_t i = 0; files && i < reading->file_count; i++) {
        PyObject *content;
        Py_ssize_t length = 0;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, (Py_ssize_t)i), "yO", &files[i].name,
                              &content))
            return false;
        if (PyCapsule_IsValid(content, "table"))
            files[i].table = PyCapsule_GetPointer(content, "table");
        else if (PyBytes_AsStringAndSize(content, (char **)&files[i].bytes, &length) < 0)
            return false;
        files[i].length = (size_t)length;
    }
    reading->files = files;
    return files;
}

static PyObject *open_model(PyObject *keeper, PyObject *given) {
    const char *source;
    int is_path, limited_memory, normalize;
    PyObject *lists[4], *files;
    wald_reading reading = {0};
    Host host = {Py_None, Py_None};
    if (!PyArg_ParseTuple(given, "yp(OOOO)ppzO!", &source, &is_path, &lists[0], &lists[1],
                          &lists[2], &lists[3], &limited_memory, &normalize, &reading.encoding,
                          &PyTuple_Type, &files) ||
        !read_files(keeper, files, &reading))
        return NULL;
    wald_scenario *scenario = &reading.scenario;
    wald_strings *fields[] = {&scenario->set, &scenario->given, &scenario->likelihood,
                              &scenario->fix};
    for (size_t i = 0; i < 4; i++) {
        *fields[i] = (wald_strings){(size_t)PyTuple_Size(lists[i]), read_texts(keeper, lists[i])};
        if (!fields[i]->items)
            return NULL;
    }
    scenario->limited_memory = limited_memory;
    reading.normalize = normalize;
    wald_settings settings = host_settings(&host);
    wald_error error;
    PyThreadState *thread = PyEval_SaveThread();
    wald_model *model =
        (is_path ? wald_model_load : wald_model_parse)(source, &reading, &settings, &error);
    PyEval_RestoreThread(thread);
    return wrap_handle(model, "model", files, &error);
}

static PyObject *model(PyObject *module, PyObject *given) {
    (void)module;
    PyObject *keeper = PyList_New(0);
    PyObject *made = keeper ? open_model(keeper, given) : NULL;
    Py_XDECREF(keeper);
    return made;
}

static PyObject *model_files(PyObject *module, PyObject *capsule) {
    (void)module;
    const wald_model *handle = PyCapsule_GetPointer(capsule, "model");
    PyObject *files = handle ? PyList_New(0) : NULL;
    const wald_file *file;
    for (size_t i = 0; files && (file = wald_model_file(handle, i)); i++)
        if (file->bytes &&
            !append(files, Py_BuildValue("yy#", file->name, file->bytes, (Py_ssize_t)file->length)))
            Py_CLEAR(files);
    return files;
}

PyMethodDef input_functions[] = {{"table", table, METH_VARARGS},
                                 {"model", model, METH_VARARGS},
                                 {"model_files", model_files, METH_O},
                                 {0}};

/* A document as Python objects, as columns, or as text. */
#include "extension.h"

#include <errno.h>

#include "wald/table.h"

enum { DEEPEST_TREE = 256 };

typedef struct Tree {
    bool packs_numbers;
    PyObject *root;
    size_t depth;
    PyObject *open[DEEPEST_TREE]; /* Each is owned by the one before. */
} Tree;

/* As in JSON, a figure that is not finite is None. */
static PyObject *new_figure(double number) {
    return isfinite(number) ? PyFloat_FromDouble(number) : Py_NewRef(Py_None);
}

static PyObject *pack_numbers(const double *numbers, size_t count) {
    return PyByteArray_FromStringAndSize((const char *)numbers,
                                         (Py_ssize_t)(count * sizeof *numbers));
}

PyObject *list_numbers(const double *numbers, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *figure = new_figure(numbers[i]);
        if (!figure || PyList_SetItem(list, (Py_ssize_t)i, figure) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *new_value(const Tree *tree, const wald_item *item) {
    switch (item->type) {
    case WALD_ITEM_BOOLEAN: return PyBool_FromLong(item->number != 0);
    case WALD_ITEM_INTEGER: return PyLong_FromDouble(item->number);
    case WALD_ITEM_NUMBER: return new_figure(item->number);
    case WALD_ITEM_STRING: return new_string(item->string);
    case WALD_ITEM_NUMBERS:
        return (tree->packs_numbers ? pack_numbers : list_numbers)(item->numbers, item->count);
    case WALD_ITEM_OBJECT: return PyDict_New();
    case WALD_ITEM_LIST: return PyList_New(0);
    default: return Py_NewRef(Py_None);
    }
}

static bool grow_tree(void *context, const wald_item *item) {
    Tree *tree = context;
    if (item->type == WALD_ITEM_END) {
        tree->depth--;
        return true;
    }
    PyObject *value = tree->depth < DEEPEST_TREE ? new_value(tree, item) : NULL;
    PyObject *parent = tree->depth ? tree->open[tree->depth - 1] : NULL;
    bool added = value && (!parent || (item->key ? PyDict_SetItemString(parent, item->key, value)
                                                 : PyList_Append(parent, value)) == 0);
    if (added && (item->type == WALD_ITEM_OBJECT || item->type == WALD_ITEM_LIST))
        tree->open[tree->depth++] = value;
    if (parent)
        Py_XDECREF(value);
    else
        tree->root = value;
    return added;
}

static int to_document(PyObject *capsule, void *document) {
    return (*(const wald_document **)document = PyCapsule_GetPointer(capsule, "document")) != NULL;
}

static PyObject *document_tree(PyObject *module, PyObject *given) {
    (void)module;
    const wald_document *document;
    int packs_numbers;
    wald_error error;
    if (!PyArg_ParseTuple(given, "O&p", to_document, &document, &packs_numbers))
        return NULL;
    Tree tree = {packs_numbers};
    if (wald_document_walk(document, grow_tree, &tree, &error))
        return tree.root;
    Py_XDECREF(tree.root);
    return raise_error(&error);
}

static PyObject *list_texts(const char *const *texts, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *text = texts[i] ? new_string(texts[i]) : Py_NewRef(Py_None);
        if (!text || PyList_SetItem(list, (Py_ssize_t)i, text) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* A column's numbers, lent through the buffer protocol. It keeps its frame alive. */
typedef struct Numbers {
    PyObject_HEAD PyObject *frame;
    const double *numbers;
    size_t count;
} Numbers;

static int lend_numbers(PyObject *self, Py_buffer *view, int flags) {
    const Numbers *lent = (Numbers *)self;
    return PyBuffer_FillInfo(view, self, (void *)lent->numbers,
                             (Py_ssize_t)(lent->count * sizeof(double)), 0, flags);
}

static void free_numbers(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    Py_XDECREF(((Numbers *)self)->frame);
    PyObject_Free(self);
    Py_DECREF(type);
}

bool add_numbers_type(PyObject *module) {
    PyType_Slot slots[] = {{Py_bf_getbuffer, lend_numbers}, {Py_tp_dealloc, free_numbers}, {0}};
    PyType_Spec spec = {"wald._core.Numbers", sizeof(Numbers), .slots = slots};
    PyObject *type = PyType_FromSpec(&spec);
    bool added = type && PyModule_AddObjectRef(module, "Numbers", type) == 0;
    Py_XDECREF(type);
    return added;
}

static PyObject *view_numbers(PyObject *module, PyObject *frame, const double *numbers,
                              size_t count) {
    PyObject *type = PyObject_GetAttrString(module, "Numbers");
    Numbers *lent = type ? (Numbers *)PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;
    Py_XDECREF(type);
    if (!lent)
        return NULL;
    *lent = (Numbers){lent->ob_base, Py_NewRef(frame), numbers, count};
    PyObject *view = PyMemoryView_FromObject((PyObject *)lent);
    Py_DECREF(lent);
    return view;
}

static PyObject *list_columns(PyObject *module, PyObject *capsule, const wald_frame *frame) {
    PyObject *list = PyList_New((Py_ssize_t)frame->column_count);
    for (size_t i = 0; list && i < frame->column_count; i++) {
        const wald_column *column = &frame->columns[i];
        PyObject *triple = Py_BuildValue(
            "NiN", new_string(column->name), (int)frame->types[i],
            column->numbers ? view_numbers(module, capsule, column->numbers, frame->row_count)
                            : list_texts(column->text, frame->row_count));
        if (!triple || PyList_SetItem(list, (Py_ssize_t)i, triple) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *document_columns(PyObject *module, PyObject *capsule) {
    const wald_document *document;
    wald_error error;
    if (!to_document(capsule, &document))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    wald_frame *frame = wald_document_table(document, &error);
    PyEval_RestoreThread(thread);
    PyObject *owner = wrap_handle(frame, "frame", NULL, &error);
    PyObject *columns = frame && owner ? list_columns(module, owner, frame) : NULL;
    Py_XDECREF(owner);
    return columns;
}

static int write_to_stream(void *stream, const char *bytes, size_t length) {
    return fwrite(bytes, 1, length, stream) == length ? 0 : ENOMEM;
}

static PyObject *document_text(PyObject *module, PyObject *given) {
    (void)module;
    const wald_document *document;
    int format;
    if (!PyArg_ParseTuple(given, "O&i", to_document, &document, &format))
        return NULL;
    char *bytes = NULL;
    size_t length = 0;
    wald_sink sink = {write_to_stream, open_memstream(&bytes, &length), .width = 100};
    if (!sink.context)
        return PyErr_NoMemory();
    wald_error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool rendered = wald_document_render(document, (wald_format)format, &sink, &error);
    bool is_whole = fclose(sink.context) == 0;
    PyEval_RestoreThread(thread);
    PyObject *text = !rendered  ? raise_error(&error)
                     : is_whole ? PyUnicode_DecodeUTF8(bytes, (Py_ssize_t)length, "replace")
                                : PyErr_NoMemory();
    free(bytes);
    return text;
}

PyMethodDef document_functions[] = {{"document_tree", document_tree, METH_VARARGS},
                                    {"document_columns", document_columns, METH_O},
                                    {"document_text", document_text, METH_VARARGS},
                                    {0}};

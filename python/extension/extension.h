/* wald._core: the library's handles as capsules, and calls on them. All that is Pythonic is in the
 * package's .py files, and _core.pyi describes each function. */
#ifndef WALD_PYTHON_EXTENSION_H
#define WALD_PYTHON_EXTENSION_H

#include <Python.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wald/commands.h"

/* Each file's functions; a list ends in an empty entry. */
extern PyMethodDef operation_functions[], document_functions[], input_functions[],
    network_functions[], pass_functions[], bandit_functions[];

/* The entry of a function that takes its arguments as an array, which is quicker. */
#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

bool add_numbers_type(PyObject *module);

/* Raises wald.Error, unless a callback has already raised something. Gives NULL. */
PyObject *raise_error(const wald_error *error);

/* A capsule that frees the handle, and keeps `needs` (which may be NULL) alive until then. If the
 * handle is NULL, raises the error. */
PyObject *wrap_handle(void *handle, const char *kind, PyObject *needs, const wald_error *error);

/* Text from a user's file need not be valid UTF-8 where it has been cut short. */
PyObject *new_string(const char *text);

/* Steals `item`, which may be NULL. */
bool append(PyObject *list, PyObject *item);

/* A tuple's strings, with NULL for None, in an array that lasts as long as `keeper`, a list. */
const char **read_texts(PyObject *keeper, PyObject *tuple);

/* A sequence's first `count` items as doubles, and back. As in JSON, what is not finite is None. */
bool read_numbers(PyObject *sequence, Py_ssize_t count, double *numbers);
PyObject *list_numbers(const double *numbers, size_t count);

/* Python's side of a call into the library, made without the GIL. */
typedef struct Host {
    PyObject *progress, *distribute; /* Callables, or None. */
    double last_report;
    bool has_raised;
} Host;

/* Settings whose callbacks obey Ctrl-C and call the host's. */
wald_settings host_settings(Host *host);
bool host_distribute(void *context, wald_pass *pass);

double seconds_now(void);

#endif

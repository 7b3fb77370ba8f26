/* Stand-ins for the functions through which Rmath and GSL print or abort. The linker meets these
 * before the libraries' own (cmake/dependencies.cmake), and they are not exported, so a program
 * that also uses either library keeps its own behaviour. GSL's callers check its status codes. */

void gsl_error(const char *reason, const char *file, int line, int status) {
    (void)reason, (void)file, (void)line, (void)status;
}

void cblas_xerbla(int position, const char *routine, const char *format, ...) {
    (void)position, (void)routine, (void)format;
}

void *const rmath_stderr = 0;

int rmath_fprintf(void *stream, ...) {
    (void)stream;
    return 0;
}

int rmath_printf(const char *format, ...) {
    (void)format;
    return 0;
}

int rmath_printf_chk(int flag, const char *format, ...) {
    (void)flag, (void)format;
    return 0;
}

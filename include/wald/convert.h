/* Models as other tools' files. */
#ifndef WALD_CONVERT_H
#define WALD_CONVERT_H

#include "wald/model.h"

typedef struct wald_conversion {
    const char *format; /* "BIF", "Hugin"... */
    size_t chance, decisions, utilities;
    wald_strings notes; /* Sentences on what was renamed or left out. */
} wald_conversion;

/* Writes the format that the path's extension names: .wald, .bif, .net, .xdsl, .bifxml or .dot.
 * The file is written whole or not at all, and what the format cannot hold is refused by name.
 * Free the result with wald_free. */
WALD_API wald_conversion *wald_convert(const wald_model *model, const char *path,
                                       const wald_settings *settings, wald_error *error);

#endif

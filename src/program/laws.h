/* Laws as nodes that draw from them; for the files of program/ only. */
#ifndef WALD_PROGRAM_LAWS_H
#define WALD_PROGRAM_LAWS_H

#include "program/nodes.h"

/* Works out the compiler's stream keys and its copula. */
bool laws_prepare(Compiler *compiler);

/* A draw of `quantity` from the stream `key`. `arguments` are the law's own, but for OP_TRUNCATE
 * the family's parameters and then the two bounds. A table of utilities is looked up here too. */
Node law_draw(Compiler *compiler, size_t quantity, uint64_t key, ExprId law, const Node *arguments,
              size_t count);

#endif

/* Other tools' network files: BIF, XMLBIF, Hugin, GeNIe and Netica. */
#ifndef WALD_FORMATS_NETWORKS_NETWORKS_H
#define WALD_FORMATS_NETWORKS_NETWORKS_H

#include "model/model.h"

/* By its extension, in any letter case, also under ".gz". */
bool network_recognises(const char *path);

/* Reads the format that source->name says. Chance nodes get OP_TABLE laws, and utility nodes that
 * feed no other add up to the objective. `normalize` rescales rows that do not sum to 1. */
Model *network_read(Job *job, const SourceText *source, bool normalize);

#endif

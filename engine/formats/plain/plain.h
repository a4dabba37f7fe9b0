/* The plain graph: sgengine's own JSON, in which any program can describe its nodes.
 * docs/plain.md defines it. */
#ifndef SG_PLAIN_H
#define SG_PLAIN_H

#include "graph/format.h"

extern const sg_format sg_plain_format;

#endif

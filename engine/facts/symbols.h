/* The names that a model has for sizes that are not fixed, and the sizes that a caller gives them.
 * They hold for a whole pool. The functions give false if memory runs out. */
#ifndef SG_SYMBOLS_H
#define SG_SYMBOLS_H

#include "graph/graph.h"

/* Notes the symbols in the inputs' declarations. */
bool sg_symbols_note_inputs(const sg_graph *graph);

/* Also gives them the sizes that are claimed for those inputs. Call this and the next before
 * anything is inferred. A symbol that is given two sizes has none. */
bool sg_symbols_bind_inputs(const sg_graph *graph);
bool sg_symbols_assume(sg_pool *pool, sg_text name, int64_t size);

/* One without sizes if nothing is known of the name. */
sg_symbol sg_symbols_find(const sg_pool *pool, sg_text name);

#endif

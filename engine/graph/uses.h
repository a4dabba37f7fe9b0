/* Who uses each value of a graph. Edges point only towards producers, so this is an index that is
 * built when it is needed. An editor keeps it up to date, so a value's readers are linked in a
 * ring. A zeroed index is empty. */
#ifndef SG_USES_H
#define SG_USES_H

#include "graph/graph.h"

typedef struct {
    uint32_t first_reader; /* An edge; it counts only if there are readers. */
    uint32_t readers, writers;
    bool is_output;
} sg_value_uses;

typedef struct {
    uint32_t node;
    uint32_t previous, next; /* Other edges that read the same value. */
} sg_reader;

typedef struct {
    SG_ARRAY(sg_value_uses) values;
    SG_ARRAY(sg_reader) edges;
} sg_uses;

/* Lists each value's readers in node order. These two give false if memory runs out. */
bool sg_uses_init(sg_uses *uses, const sg_graph *graph);

/* Makes room for as many values and edges as the graph has room for. */
bool sg_uses_cover(sg_uses *uses, const sg_graph *graph);

/* Notes that `edge`, which belongs to `node`, has begun or is about to cease to read its value. */
void sg_uses_link(sg_uses *uses, const sg_graph *graph, uint32_t node, uint32_t edge);
void sg_uses_unlink(sg_uses *uses, const sg_graph *graph, uint32_t edge);

/* Goes through the edges that read a value. */
typedef struct {
    const sg_uses *uses;
    uint32_t edge; /* That of the reader which was given last. */
    uint32_t next, left;
} sg_readers;

static inline sg_readers sg_readers_of(const sg_uses *uses, uint32_t value) {
    sg_value_uses own = uses->values.items[value];
    return (sg_readers){uses, SG_NONE, own.first_reader, own.readers};
}

/* Gives the next edge's node, and then SG_NONE. The edge that was given may be unlinked. */
static inline uint32_t sg_next_reader(sg_readers *readers) {
    if (!readers->left) return SG_NONE;
    sg_reader reader = readers->uses->edges.items[readers->next];
    readers->edge = readers->next;
    readers->next = reader.next;
    readers->left--;
    return reader.node;
}

void sg_uses_release(sg_uses *uses);

#endif

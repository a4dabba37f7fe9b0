/* How a symbol file spells the labels of graph/labels.h. MXNet's operators ignore an attribute that
 * is called __name__, so most labels are such attributes of their node. One more lists the keys
 * that a review gave, by which a reader tells those labels from the node's own attributes. It is on
 * the node because MXNet drops the attributes of a graph when it saves one.
 *
 * A list of strings among the latter has each label that its node cannot carry: the node's position
 * and name, the key and the value. */
#ifndef SG_MXNET_LABELS_H
#define SG_MXNET_LABELS_H

#include "formats/mxnet/draft.h"

#define SG_MXNET_LISTED_LABELS "sgengine_labels"

/* Turns the attributes that are labels, and those that the draft lists, into labels. */
sg_status sg_draft_read_labels(sg_draft *draft);

/* Writes the labels of one graph. Start with only `graph` set. */
typedef struct {
    const sg_graph *graph;
    bool has_own_keys;
    sg_strings own_keys;    /* Those of the nodes' own attributes, once a review's label is met. */
    sg_strings review_keys; /* Those that are on nodes. */
    sg_sink node_keys;      /* Those of them that are on the node in hand. */
    sg_sink listed, members;
} sg_label_writer;

/* These give members for the "attrs" of a node, and then for those of the graph, with commas
 * between them. The text is borrowed until the next call. */
sg_text sg_label_writer_node(sg_label_writer *writer, uint32_t node);
sg_text sg_label_writer_graph(sg_label_writer *writer);

/* Releases the writer, and leaves any failure of its own in the sink. */
void sg_label_writer_finish(sg_label_writer *writer, sg_sink *sink);

#endif

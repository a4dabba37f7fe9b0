/* A flat subgraph is a node in memory, but a file has its members in its place, and *labels* on
 * each that say where it belongs. inline.h puts the labels on as a model is written, and
 * partition/restore.h takes them off as one is read. In between, a label is a pair of texts that
 * the format keeps as an SG_ATTR_FOREIGN, so no strategy sees it among the attributes.
 *
 * The functions give false if memory runs out. */
#ifndef SG_LABELS_H
#define SG_LABELS_H

#include "graph/graph.h"

/* The keys. ONNX Runtime reads the first. A format may spell them otherwise in its files. */
#define SG_STRATEGY_KEY "layer_ann"
#define SG_SUBGRAPH_KEY "sgengine.subgraph"
#define SG_ATTRIBUTE_PREFIX "sgengine.attr."
/* The key of a subgraph that holds the node's own has this in front, once for each level. */
#define SG_OUTER_PREFIX "sgengine.outer."

/* Stands in place of a strategy on a node that is in no subgraph. */
#define SG_HOST_LABEL "host"

typedef enum {
    SG_NO_LABEL,
    SG_STRATEGY_LABEL,
    SG_SUBGRAPH_LABEL,
    SG_ATTRIBUTE_LABEL
} sg_label_kind;

typedef struct {
    sg_label_kind kind;
    uint32_t level; /* 0 for the innermost subgraph. */
    sg_text key, value;
    sg_text attribute; /* For an attribute of the subgraph, that attribute's own key. */
} sg_label;

typedef SG_ARRAY(sg_attr) sg_labels;

sg_label sg_label_read(const sg_pool *pool, sg_attr attr);
bool sg_label_make(sg_pool *pool, sg_text key, sg_text value, sg_attr *label);

/* The label that names a node's subgraph. */
bool sg_subgraph_label(sg_pool *pool, sg_text name, sg_attr *label);

/* The value of the node's label of that kind and level, or no text. */
sg_text sg_node_label(const sg_graph *graph, uint32_t node, sg_label_kind kind, uint32_t level);

/* Fills the zeroed *out with the labels for the members of a flat subgraph node, which itself has
 * the labels `around`. The caller releases *out even on failure. */
bool sg_labels_for_members(const sg_graph *graph, uint32_t node, const sg_labels *around,
                           sg_labels *out);

/* The nodes in flat subgraphs that have another program's strategy label, which saving replaces. */
typedef struct {
    uint32_t count;
    sg_text first_node, first_value;
} sg_replaced_labels;

sg_replaced_labels sg_graph_replaced_labels(const sg_graph *graph);

#endif

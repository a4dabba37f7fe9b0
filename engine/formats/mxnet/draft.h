/* A symbol file as it stands, between the steps of reading. Unlike a graph, its nodes are in any
 * order, its edges are unchecked, and it can be amended. */
#ifndef SG_MXNET_DRAFT_H
#define SG_MXNET_DRAFT_H

#include "formats/json_reader.h"
#include "formats/mxnet/mxnet.h"

typedef struct {
    uint32_t node, output;
    bool has_version; /* Some node has written the value: maybe this one. */
} sg_draft_edge;

typedef struct {
    size_t offset; /* In the text, for messages. */
    uint32_t name, op;
    sg_span inputs, attrs, control_deps, bodies;
} sg_draft_node;

typedef SG_ARRAY(sg_attr) sg_attr_array;

typedef struct {
    const sg_registry *registry;
    const sg_storage *file;
    sg_pool *pool;
    SG_ARRAY(const sg_op *) ops; /* For each operator of the pool, its record or NULL. */
    sg_json *json;               /* The text in hand. */
    sg_error *err;
    unsigned body_depth, text_depth;
    size_t outputs_left;   /* How many more values the file may claim. */
    sg_ids attr_positions; /* For each string, where it last stood as the key of an attribute. */
    sg_sink scratch;
} sg_mxnet_reader;

typedef struct {
    sg_mxnet_reader *reader;
    SG_ARRAY(sg_draft_node) nodes;
    uint32_t file_node_count; /* The nodes after these were added by upgrades. */
    SG_ARRAY(sg_draft_edge) edges;
    sg_attr_array attrs, own_attrs;
    sg_ids control_deps;
    SG_ARRAY(sg_graph *) bodies;
    sg_ids arg_nodes;
    sg_ids listed_labels; /* Strings; see labels.h. */
    sg_span heads;        /* In `edges`. */
    size_t heads_offset, arg_nodes_offset, own_attrs_offset;
} sg_draft;

static inline const sg_op *sg_draft_op(const sg_draft *draft, const sg_draft_node *node) {
    return node->op == SG_NONE ? NULL : draft->reader->ops.items[node->op];
}

static inline sg_attrs sg_draft_attrs(const sg_draft *draft, const sg_draft_node *node) {
    const sg_attr *items = node->attrs.count ? &draft->attrs.items[node->attrs.first] : NULL;
    return (sg_attrs){&draft->reader->pool->strings, items, node->attrs.count, 0};
}

static inline sg_attrs sg_draft_own_attrs(const sg_draft *draft) {
    return (sg_attrs){&draft->reader->pool->strings, draft->own_attrs.items, draft->own_attrs.count,
                      0};
}

/* Puts the node's place and name in front of the reader's error, and gives its status. */
sg_status sg_draft_blame(const sg_draft *draft, const sg_draft_node *node);

/* Gives false if memory runs out. Each may move the attributes of the draft. */
bool sg_draft_add_attr(sg_draft *draft, sg_draft_node *node, sg_attr attr);
bool sg_draft_set_attr(sg_draft *draft, sg_draft_node *node, const char *key, sg_text value);
void sg_draft_remove_attr(sg_draft *draft, sg_draft_node *node, uint32_t index);

/* Checks the references between nodes, and fills the empty *order with those that the heads need,
 * depth first. */
sg_status sg_draft_order(sg_draft *draft, sg_ids *order);

/* Applies the upgrades that MXNet would, and updates `order` to match. */
sg_status sg_draft_upgrade(sg_draft *draft, sg_ids *order);

sg_status sg_draft_build(sg_draft *draft, const sg_ids *order, sg_graph **out);

void sg_draft_release(sg_draft *draft);

#endif

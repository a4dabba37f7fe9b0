/* Makes a graph from a checked draft. It supplies what a symbol file leaves to the operators: how
 * many outputs each node has, and which inputs it writes. */
#include "formats/mxnet/draft.h"

typedef struct {
    sg_draft *draft;
    sg_graph *graph;
    uint32_t *outputs_read; /* For each node of the draft, its highest output in use, plus 1. */
    uint32_t *ids;          /* For each node of the draft, its id in the graph. */
} builder;

static void note_reads(builder *b, sg_span edges) {
    for (uint32_t i = 0; i < edges.count; i++) {
        sg_draft_edge edge = b->draft->edges.items[edges.first + i];
        if (edge.output >= b->outputs_read[edge.node]) b->outputs_read[edge.node] = edge.output + 1;
    }
}

/* The body that the node may stand for, if its inputs and outputs match; or NULL. */
static const sg_graph *lone_body(const sg_draft *draft, const sg_draft_node *node) {
    const sg_op *op = sg_draft_op(draft, node);
    if (node->bodies.count != 1 || (op && op->is_control_flow)) return NULL;
    return draft->bodies.items[node->bodies.first];
}

static sg_outputs declared_outputs(const sg_draft *draft, const sg_draft_node *node) {
    if (node->op == SG_NONE) return (sg_outputs){1, 1};
    const sg_op *op = sg_draft_op(draft, node);
    const sg_graph *body = lone_body(draft, node);
    sg_outputs outputs = op ? sg_op_outputs(op, sg_draft_attrs(draft, node)) : (sg_outputs){0};
    if (body && body->outputs.count > outputs.count) {
        /* An unknown operator may add outputs to its body's, as quantized ones do. */
        outputs.count = op ? body->outputs.count : 0;
        outputs.visible = body->outputs.count;
    }
    return outputs;
}

/* Gives all the node's outputs as `count`, and as `visible` those that get a value. */
static sg_status count_outputs(const builder *b, uint32_t id, sg_outputs *out) {
    sg_mxnet_reader *reader = b->draft->reader;
    sg_outputs outputs = declared_outputs(b->draft, &b->draft->nodes.items[id]);
    uint32_t read = b->outputs_read[id];
    if (outputs.count && read > outputs.count)
        return SG_FAIL(reader->err, SG_ERR_INVALID,
                       "expected edges from it to use an output below %u, but one uses output %u",
                       outputs.count, read - 1);
    if (outputs.visible < read) outputs.visible = read;
    if (outputs.visible == 0) outputs.visible = 1;
    if (outputs.count < outputs.visible) outputs.count = outputs.visible;
    if (outputs.count > SG_MOST_OUTPUTS)
        return SG_FAIL(reader->err, SG_ERR_INVALID, "expected at most %d outputs on a node",
                       SG_MOST_OUTPUTS);
    if (outputs.visible > reader->outputs_left)
        return SG_FAIL(reader->err, SG_ERR_INVALID,
                       "the nodes up to this one claim far more outputs than the file could use");
    reader->outputs_left -= outputs.visible;
    *out = outputs;
    return SG_OK;
}

static uint32_t value_of(const builder *b, sg_draft_edge edge) {
    return sg_graph_node(b->graph, b->ids[edge.node])->outputs.first + edge.output;
}

static bool add_inputs(const builder *b, const sg_draft_node *node) {
    const sg_op *op = sg_draft_op(b->draft, node);
    const sg_graph *body = lone_body(b->draft, node);
    if (body && body->inputs.count != node->inputs.count) body = NULL;
    bool *written = body ? sg_graph_find_written(body) : NULL;
    bool ok = !body || written;
    for (uint32_t i = 0; ok && i < node->inputs.count; i++) {
        sg_draft_edge edge = b->draft->edges.items[node->inputs.first + i];
        bool writes = edge.has_version; /* Where nothing better is known. */
        if (body)
            writes = written[body->inputs.items[i]];
        else if (op && op->writes_are_known)
            writes = sg_op_writes(op, sg_draft_attrs(b->draft, node), i);
        ok = sg_graph_add_edge(b->graph, (sg_edge){value_of(b, edge), writes});
    }
    free(written);
    return ok;
}

/* These have done their work once the nodes are in order. */
static void drop_state_deps(sg_draft *draft, sg_draft_node *node) {
    if (!node->control_deps.count) return;
    sg_attrs attrs = sg_draft_attrs(draft, node);
    uint32_t count = sg_number_read(sg_attrs_get(attrs, SG_MXNET_STATE_DEPS));
    if (count > node->control_deps.count) return;
    node->control_deps.count -= count;
    sg_draft_remove_attr(draft, node, sg_attrs_find(attrs, sg_text_of(SG_MXNET_STATE_DEPS)));
}

static bool add_parts(const builder *b, const sg_draft_node *node) {
    const sg_draft *draft = b->draft;
    bool ok = add_inputs(b, node);
    for (uint32_t i = 0; ok && i < node->attrs.count; i++)
        ok = sg_graph_add_attr(b->graph, draft->attrs.items[node->attrs.first + i]);
    for (uint32_t i = 0; ok && i < node->control_deps.count; i++)
        ok = sg_graph_add_control_dep(
            b->graph, b->ids[draft->control_deps.items[node->control_deps.first + i]]);
    for (uint32_t i = 0; ok && i < node->bodies.count; i++)
        ok = sg_graph_add_body(b->graph, draft->bodies.items[node->bodies.first + i]);
    return ok;
}

static sg_status add_node(const builder *b, uint32_t id) {
    sg_draft *draft = b->draft;
    sg_draft_node *node = &draft->nodes.items[id];
    sg_outputs outputs = {0};
    if (count_outputs(b, id, &outputs) != SG_OK) return sg_draft_blame(draft, node);
    drop_state_deps(draft, node);
    b->ids[id] = sg_graph_add_node(b->graph, node->name, node->op, outputs.visible);
    if (b->ids[id] == SG_NONE || !add_parts(b, node)) return SG_OUT_OF_MEMORY(draft->reader->err);

    sg_node *added = sg_graph_newest(b->graph);
    const sg_graph *body = lone_body(draft, node);
    added->file_id = id < draft->file_node_count ? id : SG_NONE;
    if (!sg_graph_hide_outputs(b->graph, b->ids[id], outputs.count - outputs.visible))
        return SG_OUT_OF_MEMORY(draft->reader->err);
    added->is_subgraph =
        body && body->inputs.count == node->inputs.count && body->outputs.count == outputs.visible;
    /* MXNet binds inputs in the order of the walk, whatever "arg_nodes" says. */
    if (node->op == SG_NONE && !SG_PUSH(b->graph->inputs, added->outputs.first))
        return SG_OUT_OF_MEMORY(draft->reader->err);
    return SG_OK;
}

static sg_status build(builder *b, const sg_ids *order) {
    const sg_draft *draft = b->draft;
    sg_graph *graph = b->graph;
    sg_attrs own = sg_draft_own_attrs(draft);
    if (!SG_RESERVE(graph->nodes, order->count) || !SG_RESERVE(graph->edges, draft->edges.count) ||
        !SG_RESERVE(graph->outputs, draft->heads.count) || !sg_graph_set_own_attrs(graph, own))
        return SG_OUT_OF_MEMORY(draft->reader->err);
    note_reads(b, draft->heads);
    for (uint32_t i = 0; i < order->count; i++)
        note_reads(b, draft->nodes.items[order->items[i]].inputs);
    for (uint32_t i = 0; i < order->count; i++) SG_TRY(add_node(b, order->items[i]));
    for (uint32_t i = 0; i < draft->heads.count; i++)
        graph->outputs.items[graph->outputs.count++] =
            value_of(b, draft->edges.items[draft->heads.first + i]);
    return SG_OK;
}

sg_status sg_draft_build(sg_draft *draft, const sg_ids *order, sg_graph **out) {
    builder b = {
        .draft = draft,
        .graph = sg_graph_new(draft->reader->pool),
        .outputs_read = SG_ALLOCATE(uint32_t, draft->nodes.count),
        .ids = sg_ids_new(draft->nodes.count),
    };
    sg_status status = b.graph && b.outputs_read && b.ids ? build(&b, order)
                                                          : SG_OUT_OF_MEMORY(draft->reader->err);
    free(b.outputs_read);
    free(b.ids);
    if (status == SG_OK)
        *out = b.graph;
    else
        sg_graph_free(b.graph);
    return status;
}

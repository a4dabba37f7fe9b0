/* Writes the inside of a graph or a function. Start at the last two functions. */
#include "formats/onnx/tensors.h"
#include "formats/onnx/writer.h"

/* The writing of one graph. */
typedef struct {
    sg_onnx_writer *writer;
    sg_message *out;
    const sg_graph *graph;
    sg_onnx_naming naming;
} level;

static void put_string(const level *here, uint32_t tag, uint32_t id) {
    sg_put_text(here->out, tag, sg_graph_string(here->graph, id));
}

static void write_stored_tensor(const level *here, uint32_t tag, sg_text tensor, uint32_t name) {
    sg_opening opening = sg_put_open(here->out, tag);
    put_string(here, TENSOR_NAME, name);
    sg_onnx_copy_tensor(here->writer, tensor, false);
    sg_put_close(here->out, opening);
}

static void write_initializer(const level *here, sg_stated stated, uint32_t name) {
    sg_field stored = {.tag = GRAPH_INITIALIZER};
    if (!stated.weight && sg_wire_next(&stated.stored_weight, &stored) &&
        stored.tag == GRAPH_INITIALIZER) {
        write_stored_tensor(here, GRAPH_INITIALIZER, stored.content, name);
        return;
    }
    sg_opening opening = sg_put_open(here->out, stored.tag);
    if (stated.weight) {
        put_string(here, TENSOR_NAME, name);
        sg_onnx_put_tensor_type(here->out, stated.weight);
        sg_onnx_put_data(here->writer, (sg_onnx_extent){NULL, sg_tensor_bytes(stated.weight)});
    }
    for (sg_field part; sg_wire_next(&stored.content, &part);) {
        if (part.tag == SPARSE_VALUES)
            write_stored_tensor(here, SPARSE_VALUES, part.content, name);
        else
            sg_onnx_copy_field(here->writer, SG_SPARSE, part);
    }
    sg_put_close(here->out, opening);
}

static void write_declaration(const level *here, uint32_t tag, uint32_t value, sg_text declaration,
                              uint32_t name) {
    sg_opening opening = sg_put_open(here->out, tag);
    put_string(here, VALUE_NAME, name);
    sg_onnx_put_declaration(here->writer, here->graph, value, declaration);
    sg_put_close(here->out, opening);
}

/* How far a node's bodies and captured inputs have been written. */
typedef struct {
    uint32_t node, body, input;
} body_cursor;

static void write_body(const level *here, uint32_t tag, body_cursor *cursor) {
    const sg_graph *body = sg_node_body(here->graph, cursor->node, cursor->body++);
    uint32_t *captured = sg_ids_new(body->inputs.count), count = 0;
    if (!sg_onnx_note(here->writer, captured)) return;
    for (uint32_t i = 0; i < body->inputs.count; i++)
        if (sg_value_stated(body, body->inputs.items[i]).binding == SG_CAPTURED)
            captured[count++] =
                here->naming
                    .values[sg_node_input(here->graph, cursor->node, cursor->input++).value];
    sg_opening opening = sg_put_open(here->out, tag);
    sg_onnx_write_graph(here->writer, body, captured);
    sg_put_close(here->out, opening);
    free(captured);
}

static void write_attr(const level *here, sg_attr attr, body_cursor *cursor) {
    sg_text value = sg_graph_string(here->graph, attr.value);
    if (attr.type == SG_ATTR_FOREIGN) {
        sg_put_raw(here->out, value);
        return;
    }
    sg_opening opening = sg_put_open(here->out, NODE_ATTRIBUTE);
    if (attr.type == SG_ATTR_STRING) {
        put_string(here, ATTRIBUTE_NAME, attr.key);
        sg_onnx_put_string_value(here->out, value);
    }
    for (sg_field field; attr.type == SG_ATTR_ENCODED && sg_wire_next(&value, &field);) {
        if (field.tag == ATTRIBUTE_GRAPH || field.tag == ATTRIBUTE_GRAPHS)
            write_body(here, field.tag, cursor);
        else
            sg_onnx_copy_field(here->writer, SG_ATTRIBUTE, field);
    }
    sg_put_close(here->out, opening);
}

/* By default a function is called after its subgraph, and else after its operator. */
static sg_text add_call(const level *here, uint32_t node) {
    sg_onnx_writer *writer = here->writer;
    uint32_t *shared = sg_onnx_shared_function(writer, here->graph, node);
    if (shared && *shared != SG_NONE) return writer->calls.items[*shared].name;
    const sg_pool *pool = here->graph->pool;
    const sg_node *record = sg_graph_node(here->graph, node);
    sg_text op = sg_pool_op_bare_name(pool, record->op);
    bool is_default = sg_text_is(op, pool->format->subgraph_op) &&
                      sg_graph_string(here->graph, record->name).length;
    sg_text wanted = is_default ? sg_graph_string(here->graph, record->name) : op;
    sg_onnx_call call = {here->graph, node, sg_onnx_name_function(writer, wanted), shared != NULL};
    if (sg_onnx_note(writer, SG_PUSH(writer->calls, call)) && shared)
        *shared = writer->calls.count - 1;
    return call.name;
}

static void write_node(const level *here, uint32_t tag, uint32_t node) {
    const sg_graph *graph = here->graph;
    const sg_node *record = sg_graph_node(graph, node);
    body_cursor cursor = {node, 0, record->inputs.count - sg_node_captures(graph, node)};
    sg_opening opening = sg_put_open(here->out, tag);
    for (uint32_t i = 0; i < cursor.input; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        put_string(here, NODE_INPUT, value == SG_NONE ? SG_NONE : here->naming.values[value]);
    }
    for (uint32_t i = 0; i < record->outputs.count; i++)
        put_string(here, NODE_OUTPUT, here->naming.values[record->outputs.first + i]);
    if (!record->is_unnamed) put_string(here, NODE_NAME, here->naming.nodes[node]);
    sg_put_text(here->out, NODE_OP,
                sg_node_is_new_call(graph, node) ? add_call(here, node)
                                                 : sg_pool_op_bare_name(graph->pool, record->op));
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; i < attrs.count; i++) write_attr(here, attrs.items[i], &cursor);
    sg_text domain = sg_pool_op_domain(graph->pool, record->op);
    if (!sg_text_is(domain, sg_onnx_format.name)) sg_put_text(here->out, NODE_DOMAIN, domain);
    sg_put_close(here->out, opening);
}

static void write_nodes(const level *here, uint32_t tag) {
    const sg_graph *graph = here->graph;
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (!sg_node_is_variable(graph, node)) write_node(here, tag, node);
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        uint32_t name = here->naming.values[graph->outputs.items[i]];
        if (name == here->naming.outputs[i] || here->naming.is_repeat[i]) continue;
        sg_opening opening = sg_put_open(here->out, tag);
        put_string(here, NODE_INPUT, name);
        put_string(here, NODE_OUTPUT, here->naming.outputs[i]);
        sg_put_text(here->out, NODE_OP, sg_text_of("Identity"));
        sg_put_close(here->out, opening);
    }
}

static bool is_listed(const sg_onnx_writer *writer, sg_stated stated) {
    return !sg_stated_has_weight(stated) || writer->ir_version < SG_IR_WITH_OVERRIDING ||
           sg_onnx_is_overridable(writer->model->pool, stated);
}

static void write_variables(const level *here, bool is_body) {
    for (uint32_t i = 0; i < here->graph->inputs.count; i++) {
        uint32_t value = here->graph->inputs.items[i], name = here->naming.values[value];
        sg_stated stated = sg_value_stated(here->graph, value);
        if (is_body && stated.binding == SG_CAPTURED) continue;
        if (sg_stated_has_weight(stated)) write_initializer(here, stated, name);
        if (is_listed(here->writer, stated))
            write_declaration(here, GRAPH_INPUT, value, stated.declaration, name);
        else if (stated.declaration.bytes && stated.stored_weight.bytes &&
                 stated.binding != SG_LISTED)
            write_declaration(here, GRAPH_VALUE_INFO, value, stated.declaration, name);
    }
}

static void write_element_type(const level *here, uint32_t tag, uint32_t value) {
    sg_dtype dtype = sg_onnx_read_type(sg_value_stated(here->graph, value).declaration).dtype;
    if (!dtype || sg_dtype_is_container(dtype)) return;
    sg_opening opening = sg_put_open(here->out, tag);
    put_string(here, VALUE_NAME, here->naming.values[value]);
    sg_onnx_put_element_type(here->writer, here->graph, value);
    sg_put_close(here->out, opening);
}

static void write_value_infos(const level *here, uint32_t tag, bool with_shapes) {
    const sg_graph *graph = here->graph;
    bool *is_output = SG_ALLOCATE(bool, graph->values.count);
    if (!sg_onnx_note(here->writer, is_output)) return;
    for (uint32_t i = 0; i < graph->outputs.count; i++) is_output[graph->outputs.items[i]] = true;
    for (uint32_t value = 0; value < graph->values.count; value++) {
        sg_text declaration = sg_value_stated(graph, value).declaration;
        if (!declaration.bytes || is_output[value] ||
            sg_node_is_variable(graph, sg_value_node(graph, value)))
            continue;
        if (with_shapes)
            write_declaration(here, tag, value, declaration, here->naming.values[value]);
        else
            write_element_type(here, tag, value);
    }
    free(is_output);
}

/* `declaration` is that of the file, if it has one for this output. */
static void write_output(const level *here, uint32_t index, sg_text declaration) {
    uint32_t value = here->graph->outputs.items[index];
    sg_stated stated = sg_value_stated(here->graph, value);
    if (stated.is_redeclared || !declaration.bytes) declaration = stated.declaration;
    write_declaration(here, GRAPH_OUTPUT, value, declaration, here->naming.outputs[index]);
}

/* Writes the outputs, and the fields that no part of the graph stands for. */
static void write_rest(const level *here) {
    const sg_graph *graph = here->graph;
    sg_text rest = graph->source;
    uint32_t output = 0;
    if (!rest.bytes) sg_put_text(here->out, GRAPH_NAME, sg_text_of("subgraph"));
    for (sg_field field; sg_wire_next(&rest, &field);) {
        if (field.tag == GRAPH_OUTPUT && !graph->has_new_outputs)
            write_output(here, output++, field.content);
        else if (sg_onnx_inner_kind(SG_GRAPH, field.tag) == SG_NO_MESSAGE)
            sg_put_raw(here->out, field.whole);
    }
    for (; output < graph->outputs.count; output++) write_output(here, output, (sg_text){0});
}

void sg_onnx_write_graph(sg_onnx_writer *writer, const sg_graph *graph, const uint32_t *captured) {
    level here = {writer, &writer->message, graph, {0}};
    if (sg_onnx_name_graph(writer, graph, false, captured, &here.naming)) {
        write_nodes(&here, GRAPH_NODE);
        write_variables(&here, captured != NULL);
        write_rest(&here);
        if (graph->stated.count) write_value_infos(&here, GRAPH_VALUE_INFO, true);
    }
    sg_onnx_end_naming(writer, &here.naming);
}

void sg_onnx_write_function_body(sg_onnx_writer *writer, sg_onnx_call call) {
    const sg_graph *body = sg_node_body(call.graph, call.node, 0);
    level here = {writer, &writer->message, body, {0}};
    if (sg_onnx_name_graph(writer, body, true, NULL, &here.naming)) {
        for (uint32_t i = 0; i < body->inputs.count; i++)
            put_string(&here, FUNCTION_INPUT, here.naming.values[body->inputs.items[i]]);
        for (uint32_t i = 0; i < body->outputs.count; i++)
            put_string(&here, FUNCTION_OUTPUT, here.naming.outputs[i]);
        write_nodes(&here, FUNCTION_NODE);
        if (body->stated.count) write_value_infos(&here, FUNCTION_VALUE_INFO, !call.is_shared);
    }
    sg_onnx_end_naming(writer, &here.naming);
}

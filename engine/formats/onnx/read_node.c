#include "formats/onnx/reader.h"

/* Longer attributes, which are mostly weights, stay in the file. */
enum { MOST_COPIED_SIZE = 256 };

static bool add_name(sg_onnx_reader *reader, sg_onnx_draft *draft, sg_text name, bool is_input) {
    if (is_input && !name.length) return SG_PUSH(draft->names, SG_NONE);
    uint32_t id = sg_strings_intern(&reader->pool->strings, name);
    return id != SG_NONE && SG_PUSH(draft->names, id);
}

static bool add_attr(sg_onnx_reader *reader, sg_onnx_draft *draft, sg_text key, sg_text value,
                     sg_attr_type type) {
    sg_strings *strings = &reader->pool->strings;
    sg_attr attr = {.key = sg_strings_intern(strings, key), .type = type};
    attr.value = type != SG_ATTR_STRING && value.length > MOST_COPIED_SIZE
                     ? sg_strings_borrow(strings, value)
                     : sg_strings_intern(strings, value);
    return attr.key != SG_NONE && attr.value != SG_NONE && SG_PUSH(draft->attrs, attr);
}

static sg_status add_body(sg_onnx_reader *reader, sg_onnx_draft *draft, sg_text source) {
    if (!SG_RESERVE(draft->bodies, 1)) return SG_OUT_OF_MEMORY(reader->err);
    SG_TRY(sg_onnx_read_graph(reader, source, SG_GRAPH, true,
                              &draft->bodies.items[draft->bodies.count]));
    draft->bodies.count++;
    return SG_OK;
}

static sg_status read_attribute(sg_onnx_reader *reader, sg_onnx_draft *draft, sg_text source) {
    if (reader->call) SG_TRY(sg_onnx_bind_attribute(reader, &source));
    if (!source.bytes) return SG_OK;
    sg_text name = sg_text_of(""), string = {0}, rest = source;
    bool is_string = false, has_more = false;
    for (sg_field field; sg_wire_next(&rest, &field);) {
        if (field.tag == ATTRIBUTE_NAME)
            name = field.content;
        else if (field.tag == ATTRIBUTE_STRING)
            string = field.content;
        else if (field.tag == ATTRIBUTE_TYPE)
            is_string = field.number == SG_HOLDS_STRING;
        else
            has_more = true;
        if (field.tag == ATTRIBUTE_REFERENCE) reader->has_references = true;
        if (field.tag == ATTRIBUTE_GRAPH || field.tag == ATTRIBUTE_GRAPHS)
            SG_TRY(add_body(reader, draft, field.content));
    }
    bool ok = is_string && string.bytes && !has_more
                  ? add_attr(reader, draft, name, string, SG_ATTR_STRING)
                  : add_attr(reader, draft, name, source, SG_ATTR_ENCODED);
    return ok ? SG_OK : SG_OUT_OF_MEMORY(reader->err);
}

static bool add_captures(sg_onnx_draft *draft, sg_onnx_node *node) {
    for (uint32_t index = 0; index < node->bodies.count; index++) {
        const sg_graph *body = draft->bodies.items[node->bodies.first + index];
        for (uint32_t i = 0; i < body->inputs.count; i++) {
            uint32_t value = body->inputs.items[i];
            if (sg_value_stated(body, value).binding == SG_CAPTURED &&
                !SG_PUSH(draft->names, sg_value_name(body, value)))
                return false;
        }
    }
    return true;
}

/* Reads all but the outputs, which must be apart from the inputs among the names. */
static sg_status read_fields(sg_onnx_reader *reader, sg_text source, sg_onnx_draft *draft,
                             sg_onnx_node *node) {
    sg_text domain = {0}, op = {0};
    bool ok = true;
    for (sg_field field; ok && sg_wire_next(&source, &field);) {
        if (field.tag == NODE_INPUT)
            ok = add_name(reader, draft, field.content, true);
        else if (field.tag == NODE_OP)
            op = field.content;
        else if (field.tag == NODE_DOMAIN)
            domain = field.content;
        else if (field.tag == NODE_ATTRIBUTE)
            SG_TRY(read_attribute(reader, draft, field.content));
        else if (field.tag == NODE_OVERLOAD && field.content.length)
            ok = add_attr(reader, draft, sg_text_of("overload"), field.whole, SG_ATTR_FOREIGN);
        else if (field.tag != NODE_OUTPUT && field.tag != NODE_NAME)
            ok =
                add_attr(reader, draft, sg_text_of(SG_UNKNOWN_FIELD), field.whole, SG_ATTR_FOREIGN);
    }
    node->attrs.count = draft->attrs.count - node->attrs.first;
    node->bodies.count = draft->bodies.count - node->bodies.first;
    if (!ok || !add_captures(draft, node)) return SG_OUT_OF_MEMORY(reader->err);
    node->inputs.count = draft->names.count - node->inputs.first;
    return sg_onnx_read_op(reader, domain, op, &node->op);
}

/* A node without a name goes by that of its first output. */
static sg_status read_outputs(sg_onnx_reader *reader, sg_text source, sg_onnx_draft *draft,
                              sg_onnx_node *node) {
    sg_text name = {0}, label = sg_text_of("");
    for (sg_field field; sg_wire_next(&source, &field);) {
        if (field.tag == NODE_NAME) name = field.content;
        if (field.tag != NODE_OUTPUT) continue;
        if (!add_name(reader, draft, field.content, false)) return SG_OUT_OF_MEMORY(reader->err);
        if (!label.length) label = field.content;
    }
    node->outputs.count = draft->names.count - node->outputs.first;
    node->is_unnamed = !name.length;
    node->name = sg_strings_intern(&reader->pool->strings, name.length ? name : label);
    if (node->name == SG_NONE) return SG_OUT_OF_MEMORY(reader->err);
    if (node->outputs.count <= SG_MOST_OUTPUTS) return SG_OK;
    return SG_FAIL(reader->err, SG_ERR_INVALID, "expected at most %d outputs on a node",
                   SG_MOST_OUTPUTS);
}

static sg_status add_function_body(sg_onnx_reader *reader, sg_onnx_draft *draft,
                                   sg_onnx_node *node) {
    sg_graph *body = NULL;
    bool may_fit = !node->bodies.count;
    for (uint32_t i = 0; i < node->inputs.count; i++)
        may_fit &= draft->names.items[node->inputs.first + i] != SG_NONE;
    SG_TRY(sg_onnx_find_body(reader, node->op, may_fit ? node->inputs.count : SG_NONE,
                             node->outputs.count, &body));
    if (!body) return SG_OK;
    if (!SG_PUSH(draft->bodies, body)) return SG_OUT_OF_MEMORY(reader->err);
    sg_graph_share(body);
    node->bodies.count = 1;
    node->is_call = true;
    return SG_OK;
}

static sg_status read_node(sg_onnx_reader *reader, sg_text source, sg_onnx_draft *draft,
                           sg_onnx_node *node) {
    node->outputs.first = draft->names.count;
    SG_TRY(read_outputs(reader, source, draft, node));
    node->inputs.first = draft->names.count;
    SG_TRY(read_fields(reader, source, draft, node));
    if (!reader->call) SG_TRY(add_function_body(reader, draft, node));
    if (++reader->nodes > SG_MOST_NODES)
        return SG_FAIL(reader->err, SG_ERR_INVALID, "expected at most %d nodes", SG_MOST_NODES);
    return SG_PUSH(draft->nodes, *node) ? SG_OK : SG_OUT_OF_MEMORY(reader->err);
}

sg_status sg_onnx_read_node(sg_onnx_reader *reader, sg_text source, sg_onnx_draft *draft) {
    sg_onnx_node node = {.name = SG_NONE,
                         .attrs.first = draft->attrs.count,
                         .bodies.first = draft->bodies.count,
                         .stated = SG_NONE};
    if (read_node(reader, source, draft, &node) == SG_OK) return SG_OK;
    sg_text name = sg_strings_get(&reader->pool->strings, node.name);
    /* The innermost and the outermost node are enough to find the place. */
    if (reader->depth > 1 && sg_text_starts_with(sg_text_of(reader->err->message), "node "))
        return reader->err->status;
    if (name.length)
        sg_error_prefix(reader->err, "node '%.*s'", SG_SHOWN(name));
    else
        sg_error_prefix(reader->err, "node %u", draft->nodes.count);
    return reader->err->status;
}

/* A function that refers to its attributes, or that is overloaded, is no one graph. To inline a
 * call of it, the function is read again for that call. */
#include "formats/onnx/reader.h"

static bool is_named(sg_text attribute, sg_text name) {
    return sg_text_equal(sg_wire_find(attribute, ATTRIBUTE_NAME).content, name);
}

/* Puts the fields of the call's attribute or of its default, but for the name. Gives false if there
 * is neither. */
static bool put_setting(const sg_onnx_binding *call, sg_text name, sg_message *out) {
    uint32_t index = sg_attrs_find(call->attrs, name);
    if (index != SG_NONE) {
        sg_attr attr = call->attrs.items[index];
        sg_text value = sg_strings_get(call->attrs.strings, attr.value);
        if (attr.type == SG_ATTR_STRING)
            sg_onnx_put_string_value(out, value);
        else
            sg_put_all_but(out, value, ATTRIBUTE_NAME);
        return true;
    }
    sg_text rest = call->function;
    for (sg_field field; sg_wire_next(&rest, &field);) {
        if (field.tag != FUNCTION_DEFAULT || !is_named(field.content, name)) continue;
        sg_put_all_but(out, field.content, ATTRIBUTE_NAME);
        return true;
    }
    return false;
}

sg_status sg_onnx_bind_attribute(sg_onnx_reader *reader, sg_text *attribute) {
    sg_text reference = sg_wire_find(*attribute, ATTRIBUTE_REFERENCE).content;
    if (!reference.length) return SG_OK;
    sg_message message = {0};
    sg_sink bound = {0};
    sg_put_text(&message, ATTRIBUTE_NAME, sg_wire_find(*attribute, ATTRIBUTE_NAME).content);
    bool is_set = put_setting(reader->call, reference, &message);
    sg_message_finish(&message, &bound);
    sg_strings *strings = &reader->pool->strings;
    uint32_t id = bound.failure ? SG_NONE : sg_strings_intern(strings, sg_sink_text(&bound));
    sg_sink_release(&bound);
    *attribute = is_set ? sg_strings_get(strings, id) : (sg_text){0};
    return id == SG_NONE ? SG_OUT_OF_MEMORY(reader->err) : SG_OK;
}

static sg_text overload_of(sg_attrs attrs) {
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (attrs.items[i].type != SG_ATTR_FOREIGN) continue;
        sg_field field =
            sg_wire_find(sg_strings_get(attrs.strings, attrs.items[i].value), NODE_OVERLOAD);
        if (field.tag) return field.content;
    }
    return (sg_text){0};
}

/* The FunctionProto, or no text if there is none that can be expanded. */
static sg_text find_function(const sg_onnx_file *file, uint32_t op, sg_attrs attrs) {
    uint32_t newest = sg_onnx_function_of(file, op);
    if (newest == SG_NONE || file->functions.items[newest].is_recursive) return (sg_text){0};
    for (uint32_t id = newest; id != SG_NONE; id = file->functions.items[id].older) {
        sg_text source = sg_wire_find(file->functions.items[id].field, MODEL_FUNCTION).content;
        sg_text own = sg_wire_find(source, FUNCTION_OVERLOAD).content, wanted = overload_of(attrs);
        if (own.length ? sg_text_equal(own, wanted) : !wanted.length)
            return sg_onnx_shares_imports(file, source) ? source : (sg_text){0};
    }
    return (sg_text){0};
}

static bool fits(const sg_graph *graph, uint32_t node, const sg_graph *body) {
    const sg_node *record = sg_graph_node(graph, node);
    for (uint32_t i = 0; i < record->inputs.count; i++)
        if (sg_node_input(graph, node, i).value == SG_NONE) return false;
    return body->inputs.count == record->inputs.count &&
           body->outputs.count >= record->outputs.count;
}

bool sg_onnx_specialize(const sg_graph *graph, uint32_t node, unsigned depth, sg_graph **out) {
    sg_onnx_file *file = graph->pool->file;
    sg_onnx_binding call = {.attrs = sg_node_attrs(graph, node)};
    call.function = find_function(file, sg_graph_node(graph, node)->op, call.attrs);
    *out = NULL;
    if (!call.function.bytes || sg_node_extras(graph, node)->bodies.count ||
        depth > SG_MOST_CALL_DEPTH)
        return true;
    sg_error err;
    sg_onnx_reader reader = {
        .pool = graph->pool, .file = file, .err = &err, .depth = depth, .call = &call};
    sg_graph *body = NULL;
    /* A function that is no proper graph keeps its calls. */
    if (sg_onnx_read_graph(&reader, call.function, SG_FUNCTION, false, &body) != SG_OK)
        return err.status != SG_ERR_MEMORY;
    if (!fits(graph, node, body)) {
        sg_graph_free(body);
        return true;
    }
    body->outputs.count = sg_graph_node(graph, node)->outputs.count;
    *out = body;
    return true;
}

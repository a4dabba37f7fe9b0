/* Finds the calls that can have one function. Names, metadata and shapes do not count, so such a
 * function has the names and metadata of its first call, and declares no shapes. */
#include "formats/onnx/writer.h"
#include "graph/labels.h"

/* Such as the overload that a call names, or the label of a subgraph within this one. Other
 * metadata and doc strings have no key of their own. */
static bool add_named_fields(const sg_graph *graph, uint32_t node, sg_ids *form) {
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; i < attrs.count; i++)
        if (attrs.items[i].type == SG_ATTR_FOREIGN &&
            (!sg_text_is(sg_graph_string(graph, attrs.items[i].key), SG_UNKNOWN_FIELD) ||
             sg_label_read(graph->pool, attrs.items[i]).kind == SG_SUBGRAPH_LABEL) &&
            !SG_PUSH(*form, attrs.items[i].value))
            return false;
    return SG_PUSH(*form, SG_NONE);
}

static bool add_node(const sg_graph *body, uint32_t node, sg_ids *form) {
    const sg_node *record = sg_graph_node(body, node);
    if (record->op == SG_NONE) return SG_PUSH(*form, SG_NONE);
    bool ok = sg_node_add_form(body, node, form) && add_named_fields(body, node, form);
    for (uint32_t i = 0; ok && i < record->inputs.count; i++)
        ok = SG_PUSH(*form, sg_node_input(body, node, i).value);
    for (uint32_t i = 0; ok && i < record->outputs.count; i++) {
        uint32_t value = record->outputs.first + i;
        uint32_t dtype = sg_onnx_read_type(sg_value_stated(body, value).declaration).dtype;
        ok = SG_PUSH(*form, sg_value_is_absent(body, value) ? SG_NONE : dtype);
    }
    return ok;
}

static bool add_ids(sg_ids *form, const sg_ids *ids) {
    bool ok = SG_PUSH(*form, ids->count);
    for (uint32_t i = 0; ok && i < ids->count; i++) ok = SG_PUSH(*form, ids->items[i]);
    return ok;
}

/* A function lists the keys of its call's attributes, and reads none of their values. */
static bool add_call(const sg_graph *graph, uint32_t node, sg_ids *form) {
    const sg_graph *body = sg_node_body(graph, node, 0);
    sg_attrs attrs = sg_node_attrs(graph, node);
    bool ok = SG_PUSH(*form, sg_node_extras(graph, node)->strategy) &&
              SG_PUSH(*form, sg_graph_node(graph, node)->op) && SG_PUSH(*form, attrs.count);
    for (uint32_t i = 0; ok && i < attrs.count; i++) ok = SG_PUSH(*form, attrs.items[i].key);
    ok = ok && add_ids(form, &body->inputs) && add_ids(form, &body->outputs);
    for (uint32_t inner = 0; ok && inner < body->nodes.count; inner++)
        ok = add_node(body, inner, form);
    return ok;
}

/* Inner graphs have weights and declarations of their own, which are not compared. */
static bool holds_inner_graph(const sg_graph *body) {
    for (uint32_t node = 0; node < body->nodes.count; node++)
        if (sg_node_extras(body, node)->bodies.count &&
            (!sg_graph_node(body, node)->is_subgraph || sg_node_is_new_call(body, node)))
            return true;
    return false;
}

uint32_t *sg_onnx_shared_function(sg_onnx_writer *writer, const sg_graph *graph, uint32_t node) {
    if (!sg_node_extras(graph, node)->shares_function ||
        holds_inner_graph(sg_node_body(graph, node, 0)))
        return NULL;
    sg_ids form = {0};
    uint32_t id = add_call(graph, node, &form)
                      ? sg_strings_intern(&writer->shared_forms, sg_ids_text(&form))
                      : SG_NONE;
    free(form.items);
    bool ok = id != SG_NONE && sg_ids_cover(&writer->call_of_form, id);
    return sg_onnx_note(writer, ok) ? &writer->call_of_form.items[id] : NULL;
}

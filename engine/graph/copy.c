#include "graph/copy.h"

bool sg_copier_init(sg_copier *copier, const sg_graph *from) {
    *copier = (sg_copier){
        .from = from,
        .to = sg_graph_new(from->pool),
        .nodes = sg_ids_new(from->nodes.count),
        .values = sg_ids_new(from->values.count),
    };
    return copier->to && copier->nodes && copier->values;
}

bool sg_copy_value(sg_copier *copier, uint32_t from, uint32_t to) {
    sg_value value = copier->from->values.items[from];
    copier->values[from] = to;
    copier->to->values.items[to].name = value.name;
    return value.stated == SG_NONE ||
           sg_graph_set_stated(copier->to, to, sg_value_stated(copier->from, from));
}

bool sg_copy_bare_node(sg_copier *copier, uint32_t node) {
    const sg_node *old = sg_graph_node(copier->from, node);
    uint32_t id = sg_graph_add_node(copier->to, old->name, old->op, old->outputs.count);
    if (id == SG_NONE) return false;
    sg_node *copy = sg_graph_newest(copier->to);
    copy->file_id = old->file_id;
    copy->is_subgraph = old->is_subgraph;
    copy->is_flat = old->is_flat;
    copy->is_unnamed = old->is_unnamed;
    copier->nodes[node] = id;
    if (old->extras) {
        sg_extras *extras = sg_graph_own_extras(copier->to, id);
        if (!extras) return false;
        sg_extras copied = *sg_node_extras(copier->from, node);
        copied.control_deps = extras->control_deps; /* These two are spans of the new graph. */
        copied.bodies = extras->bodies;
        *extras = copied;
    }
    for (uint32_t i = 0; i < old->outputs.count; i++)
        if (!sg_copy_value(copier, old->outputs.first + i, copy->outputs.first + i)) return false;
    return true;
}

bool sg_copy_inputs(sg_copier *copier, uint32_t node) {
    for (uint32_t i = 0; i < sg_graph_node(copier->from, node)->inputs.count; i++) {
        sg_edge edge = sg_node_input(copier->from, node, i);
        if (edge.value != SG_NONE) edge.value = copier->values[edge.value];
        if (!sg_graph_add_edge(copier->to, edge)) return false;
    }
    return true;
}

bool sg_copy_attrs(sg_copier *copier, uint32_t node) {
    sg_attrs attrs = sg_node_attrs(copier->from, node);
    for (uint32_t i = 0; i < attrs.count; i++)
        if (!sg_graph_add_attr(copier->to, attrs.items[i])) return false;
    return true;
}

bool sg_copy_control_deps(sg_copier *copier, uint32_t node) {
    for (uint32_t i = 0; i < sg_node_extras(copier->from, node)->control_deps.count; i++) {
        uint32_t awaited = copier->nodes[sg_node_control_dep(copier->from, node, i)];
        if (awaited != SG_NONE && !sg_graph_add_control_dep(copier->to, awaited)) return false;
    }
    return true;
}

bool sg_copy_bodies(sg_copier *copier, uint32_t node) {
    for (uint32_t i = 0; i < sg_node_extras(copier->from, node)->bodies.count; i++)
        if (!sg_graph_add_body(copier->to, sg_node_body(copier->from, node, i))) return false;
    return true;
}

bool sg_copy_all_but_bodies(sg_copier *copier, uint32_t node) {
    return sg_copy_bare_node(copier, node) && sg_copy_inputs(copier, node) &&
           sg_copy_attrs(copier, node) && sg_copy_control_deps(copier, node);
}

bool sg_copy_node(sg_copier *copier, uint32_t node) {
    return sg_copy_all_but_bodies(copier, node) && sg_copy_bodies(copier, node);
}

static bool copy_values(const sg_copier *copier, const sg_ids *from, sg_ids *to) {
    if (!SG_RESERVE(*to, from->count)) return false;
    for (uint32_t i = 0; i < from->count; i++)
        if (copier->values[from->items[i]] != SG_NONE)
            to->items[to->count++] = copier->values[from->items[i]];
    return true;
}

sg_graph *sg_copier_finish(sg_copier *copier, bool succeeded) {
    const sg_graph *from = copier->from;
    sg_graph *to = copier->to;
    succeeded = succeeded && copy_values(copier, &from->inputs, &to->inputs) &&
                copy_values(copier, &from->outputs, &to->outputs) &&
                sg_graph_set_own_attrs(to, sg_graph_attrs(from, from->own_attrs));
    if (succeeded) {
        to->source = from->source;
        to->has_new_shapes = from->has_new_shapes;
        to->has_new_outputs = from->has_new_outputs;
        to->is_as_read = from->is_as_read;
        to->labels_host = from->labels_host;
    }
    free(copier->nodes);
    free(copier->values);
    *copier = (sg_copier){0};
    if (succeeded) return to;
    sg_graph_free(to);
    return NULL;
}

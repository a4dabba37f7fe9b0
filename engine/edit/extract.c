#include "edit/extract.h"

typedef struct {
    const sg_graph *graph;
    sg_copier *copier;
    sg_ids nodes; /* Sorted. */
    sg_ids read;  /* The values that they read, and the outputs; sorted too. */
    sg_ids *entering;
    sg_strings names; /* Those of the variables so far. */
} extractor;

static bool is_inside(const extractor *e, uint32_t node) {
    return sg_ids_search(e->nodes.items, e->nodes.count, node) != SG_NONE;
}

static bool list_nodes(extractor *e, sg_ids given) {
    if (!SG_RESERVE(e->nodes, given.count)) return false;
    for (uint32_t i = 0; i < given.count; i++) e->nodes.items[e->nodes.count++] = given.items[i];
    sg_ids_sort_distinct(&e->nodes);
    return true;
}

static bool list_reads(extractor *e, const sg_ids *outputs) {
    for (uint32_t i = 0; i < e->nodes.count; i++) {
        sg_span inputs = sg_graph_node(e->graph, e->nodes.items[i])->inputs;
        for (uint32_t edge = inputs.first; edge < inputs.first + inputs.count; edge++) {
            uint32_t value = e->graph->edges.items[edge].value;
            if (value != SG_NONE && !SG_PUSH(e->read, value)) return false;
        }
    }
    for (uint32_t i = 0; i < outputs->count; i++)
        if (!SG_PUSH(e->read, outputs->items[i])) return false;
    sg_ids_sort(e->read.items, e->read.count);
    return true;
}

/* Inputs are bound by name, and different values may have one. */
static uint32_t unique_name(extractor *e, sg_text wanted) {
    sg_strings *strings = &e->graph->pool->strings;
    uint32_t name = sg_strings_intern(strings, wanted);
    for (uint32_t number = e->names.texts.count; name != SG_NONE; number++) {
        sg_text text = sg_strings_get(strings, name);
        if (sg_strings_find(&e->names, text) == SG_NONE)
            return sg_strings_intern(&e->names, text) == SG_NONE ? SG_NONE : name;
        sg_digits digits;
        name = sg_strings_join(strings, wanted, sg_text_of("_"), sg_number_text(number, &digits));
    }
    return SG_NONE;
}

static bool list_input(extractor *e, uint32_t value) {
    return SG_PUSH(*e->entering, value) && SG_PUSH(e->copier->to->inputs, e->copier->values[value]);
}

static bool add_input_if_entering(extractor *e, sg_wanted_input input) {
    sg_graph *to = e->copier->to;
    if (e->copier->values[input.value] != SG_NONE ||
        sg_ids_search(e->read.items, e->read.count, input.value) == SG_NONE ||
        is_inside(e, sg_value_node(e->graph, input.value)))
        return true;
    if (!input.name.bytes)
        input.name = sg_graph_string(e->graph, sg_value_name(e->graph, input.value));
    if (!input.name.bytes ||
        sg_graph_add_node(to, unique_name(e, input.name), SG_NONE, 1) == SG_NONE)
        return false;
    e->copier->values[input.value] = sg_graph_newest(to)->outputs.first;
    return list_input(e, input.value);
}

static bool add_variables(extractor *e, sg_extraction wanted) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < e->nodes.count; i++) {
        const sg_node *node = sg_graph_node(e->graph, e->nodes.items[i]);
        if (node->op != SG_NONE) continue;
        ok = sg_copy_node(e->copier, e->nodes.items[i]) && list_input(e, node->outputs.first) &&
             sg_strings_intern(&e->names, sg_graph_string(e->graph, node->name)) != SG_NONE;
    }
    for (uint32_t i = 0; ok && i < wanted.input_count; i++)
        ok = add_input_if_entering(e, wanted.inputs[i]);
    for (uint32_t i = 0; ok && i < e->read.count; i++)
        ok = add_input_if_entering(e, (sg_wanted_input){.value = e->read.items[i]});
    return ok;
}

/* Without the graph's own attributes, a file of it could be taken for one of the oldest version. */
static bool fill(extractor *e, sg_extraction wanted) {
    sg_graph *to = e->copier->to;
    bool ok = list_reads(e, &wanted.outputs) && add_variables(e, wanted);
    for (uint32_t i = 0; ok && i < e->nodes.count; i++)
        ok = sg_node_is_variable(e->graph, e->nodes.items[i]) ||
             sg_copy_node(e->copier, e->nodes.items[i]);
    for (uint32_t i = 0; ok && i < wanted.outputs.count; i++)
        ok = SG_PUSH(to->outputs, e->copier->values[wanted.outputs.items[i]]);
    return ok && sg_graph_set_own_attrs(to, sg_graph_attrs(e->graph, e->graph->own_attrs));
}

static void clear_maps(const extractor *e) {
    for (uint32_t i = 0; i < e->read.count; i++) e->copier->values[e->read.items[i]] = SG_NONE;
    for (uint32_t i = 0; i < e->nodes.count; i++) {
        sg_span outputs = sg_graph_node(e->graph, e->nodes.items[i])->outputs;
        for (uint32_t at = 0; at < outputs.count; at++)
            e->copier->values[outputs.first + at] = SG_NONE;
        e->copier->nodes[e->nodes.items[i]] = SG_NONE;
    }
}

static bool start_graph(sg_copier *copier, const sg_graph *from) {
    if (copier->from) return (copier->to = sg_graph_new(from->pool)) != NULL;
    if (sg_copier_init(copier, from)) return true;
    sg_copier_finish(copier, false);
    return false;
}

sg_graph *sg_extract(sg_editor *editor, sg_extraction wanted, sg_ids *entering) {
    extractor e = {editor->graph, &editor->extractor, .entering = entering};
    if (!start_graph(e.copier, e.graph)) return NULL;
    bool ok = list_nodes(&e, wanted.nodes) && fill(&e, wanted);
    sg_graph *made = e.copier->to;
    e.copier->to = NULL;
    clear_maps(&e);
    free(e.nodes.items);
    free(e.read.items);
    sg_strings_release(&e.names);
    if (ok) return made;
    sg_graph_free(made);
    return NULL;
}

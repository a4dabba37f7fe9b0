#include "graph/labels.h"

#include "graph/copy.h"
#include "graph/inline.h"

/* ONNX Runtime reads the first key. */
#define STRATEGY_KEY "layer_ann"
#define SUBGRAPH_KEY "sgengine.subgraph"
#define ATTRIBUTE_PREFIX "sgengine.attr."

/* The metadata that all nodes of one subgraph get. */
typedef SG_ARRAY(sg_attr) label_list;

static sg_graph *label_graph(const sg_graph *graph, uint32_t run, const label_list *outside);

static bool add_label(sg_pool *pool, sg_text key, sg_text value, label_list *labels) {
    sg_sink field = {0};
    pool->format->node_metadata->encode(key, value, &field);
    sg_attr label = {
        .key = sg_strings_intern(&pool->strings, sg_text_of(SG_UNKNOWN_FIELD)),
        .value = field.failure ? SG_NONE : sg_strings_intern(&pool->strings, sg_sink_text(&field)),
        .type = SG_ATTR_FOREIGN};
    sg_sink_release(&field);
    return label.key != SG_NONE && label.value != SG_NONE && SG_PUSH(*labels, label);
}

/* A review's attributes have no node of their own to go on. */
static bool list_labels(const sg_graph *graph, uint32_t node, label_list *labels) {
    sg_pool *pool = graph->pool;
    labels->count = 0;
    bool ok = add_label(pool, sg_text_of(STRATEGY_KEY),
                        sg_graph_string(graph, sg_node_extras(graph, node)->strategy), labels) &&
              add_label(pool, sg_text_of(SUBGRAPH_KEY),
                        sg_graph_string(graph, sg_graph_node(graph, node)->name), labels);
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; ok && i < attrs.count; i++) {
        sg_attr attr = attrs.items[i];
        if (attr.type != SG_ATTR_STRING) continue;
        uint32_t key = sg_strings_join(&pool->strings, sg_text_of(ATTRIBUTE_PREFIX), sg_text_of(""),
                                       sg_graph_string(graph, attr.key));
        ok = key != SG_NONE && add_label(pool, sg_graph_string(graph, key),
                                         sg_graph_string(graph, attr.value), labels);
    }
    return ok;
}

static bool is_old_label(const sg_graph *graph, sg_attr attr) {
    sg_text key, value;
    return attr.type == SG_ATTR_FOREIGN &&
           graph->pool->format->node_metadata->read(sg_graph_string(graph, attr.value), &key,
                                                    &value) &&
           (sg_text_is(key, STRATEGY_KEY) || sg_text_is(key, SUBGRAPH_KEY) ||
            sg_text_starts_with(key, ATTRIBUTE_PREFIX));
}

/* A function of the file may serve several calls, so only the call is labelled. */
static bool label_bodies(sg_copier *copier, uint32_t node, uint32_t run, const label_list *labels) {
    if (sg_graph_node(copier->from, node)->is_subgraph) return sg_copy_bodies(copier, node);
    bool ok = true;
    for (uint32_t i = 0; ok && i < sg_node_extras(copier->from, node)->bodies.count; i++) {
        sg_graph *body = label_graph(sg_node_body(copier->from, node, i), run, labels);
        ok = body && sg_graph_add_body(copier->to, body);
        sg_graph_free(body);
    }
    return ok;
}

static bool label_node(sg_copier *copier, uint32_t node, uint32_t run, const label_list *labels) {
    if (sg_node_is_variable(copier->from, node)) return sg_copy_node(copier, node);
    bool ok = sg_copy_bare_node(copier, node) && sg_copy_inputs(copier, node);
    sg_attrs attrs = sg_node_attrs(copier->from, node);
    for (uint32_t i = 0; ok && i < attrs.count; i++)
        ok = is_old_label(copier->from, attrs.items[i]) ||
             sg_graph_add_attr(copier->to, attrs.items[i]);
    for (uint32_t i = 0; ok && i < labels->count; i++)
        ok = sg_graph_add_attr(copier->to, labels->items[i]);
    return ok && label_bodies(copier, node, run, labels);
}

/* `became` has, for each node of `graph`, the nodes of `flat` that stand for it. */
static sg_graph *label_flat(const sg_graph *graph, const sg_graph *flat, const sg_span *became,
                            uint32_t run, const label_list *outside) {
    sg_copier copier;
    label_list inside = {0};
    bool ok = sg_copier_init(&copier, flat);
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++) {
        bool is_dissolved =
            sg_graph_node(graph, node)->is_subgraph && sg_node_extras(graph, node)->made_by == run;
        ok = !is_dissolved || list_labels(graph, node, &inside);
        for (uint32_t i = 0; ok && i < became[node].count; i++)
            ok = label_node(&copier, became[node].first + i, run, is_dissolved ? &inside : outside);
    }
    free(inside.items);
    return sg_copier_finish(&copier, ok);
}

/* `outside` is for the nodes that are in no subgraph of this graph. */
static sg_graph *label_graph(const sg_graph *graph, uint32_t run, const label_list *outside) {
    sg_span *became = SG_ALLOCATE(sg_span, graph->nodes.count);
    sg_graph *flat = became ? sg_graph_dissolve(graph, run, became) : NULL;
    sg_graph *labelled = flat ? label_flat(graph, flat, became, run, outside) : NULL;
    sg_graph_free(flat);
    free(became);
    return labelled;
}

sg_graph *sg_graph_labelled(const sg_graph *graph, uint32_t run) {
    label_list host = {0};
    bool ok = add_label(graph->pool, sg_text_of(STRATEGY_KEY), sg_text_of("host"), &host);
    sg_graph *labelled = ok ? label_graph(graph, run, &host) : NULL;
    free(host.items);
    return labelled;
}

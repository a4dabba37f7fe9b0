#include "graph/labels.h"

#include "graph/copy.h"
#include "graph/dependencies.h"
#include "graph/inline.h"

/* ONNX Runtime reads the first key. */
#define STRATEGY_KEY "layer_ann"
#define SUBGRAPH_KEY "sgengine.subgraph"
#define ATTRIBUTE_PREFIX "sgengine.attr."

/* The metadata that all nodes of one subgraph get. */
typedef SG_ARRAY(sg_attr) label_list;

static sg_graph *label_graph(const sg_graph *graph, uint32_t run, const label_list *outside);

static bool make_label(sg_pool *pool, sg_text key, sg_text value, sg_attr *label) {
    sg_sink field = {0};
    pool->format->node_metadata->encode(key, value, &field);
    *label = (sg_attr){
        .key = sg_strings_intern(&pool->strings, sg_text_of(SG_UNKNOWN_FIELD)),
        .value = field.failure ? SG_NONE : sg_strings_intern(&pool->strings, sg_sink_text(&field)),
        .type = SG_ATTR_FOREIGN};
    sg_sink_release(&field);
    return label->key != SG_NONE && label->value != SG_NONE;
}

static bool add_label(sg_pool *pool, sg_text key, sg_text value, label_list *labels) {
    sg_attr label;
    return make_label(pool, key, value, &label) && SG_PUSH(*labels, label);
}

bool sg_subgraph_label(sg_pool *pool, sg_text name, sg_attr *label) {
    return make_label(pool, sg_text_of(SUBGRAPH_KEY), name, label);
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

static int compare_keys(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* A runtime's fusions and its plan of memory depend on the order of the nodes, so they get the
 * order of the file again. A new node comes just before its first reader. */
static bool walk_in_file_order(sg_graph *flat, sg_walk *walk) {
    uint32_t count = flat->nodes.count;
    uint64_t *keys = SG_ALLOCATE(uint64_t, count);
    bool ok = keys && sg_walk_init(walk, count, sg_producer_at, flat);
    for (uint32_t node = 0; ok && node < count; node++) {
        uint64_t rank = sg_node_is_variable(flat, node) ? 0 : sg_graph_node(flat, node)->file_id;
        keys[node] = rank << 32 | node;
    }
    if (ok) qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 0; ok && i < count; i++) ok = sg_walk_from(walk, (uint32_t)keys[i]);
    free(keys);
    return ok;
}

/* For each node of the flat graph, the subgraph node of that run which held it, or SG_NONE. */
static uint32_t *find_holders(const sg_graph *graph, const sg_graph *flat, const sg_span *became,
                              uint32_t run) {
    uint32_t *holders = sg_ids_new(flat->nodes.count);
    for (uint32_t node = 0; holders && node < graph->nodes.count; node++) {
        if (!sg_graph_node(graph, node)->is_subgraph || sg_node_extras(graph, node)->made_by != run)
            continue;
        for (uint32_t i = 0; i < became[node].count; i++) holders[became[node].first + i] = node;
    }
    return holders;
}

/* `became` has, for each node of `graph`, the nodes of `flat` that stand for it. */
static sg_graph *label_flat(const sg_graph *graph, sg_graph *flat, const sg_span *became,
                            uint32_t run, const label_list *outside) {
    sg_copier copier;
    sg_walk walk = {0};
    label_list inside = {0};
    uint32_t *holders = find_holders(graph, flat, became, run), listed = SG_NONE;
    bool ok = sg_copier_init(&copier, flat) && holders && walk_in_file_order(flat, &walk);
    for (uint32_t i = 0; ok && i < walk.order.count; i++) {
        uint32_t node = walk.order.items[i], holder = holders[node];
        if (holder != SG_NONE && holder != listed) {
            ok = list_labels(graph, holder, &inside);
            listed = holder;
        }
        ok = ok && label_node(&copier, node, run, holder == SG_NONE ? outside : &inside);
    }
    sg_walk_release(&walk);
    free(holders);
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

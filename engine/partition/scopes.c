#include "partition/scopes.h"

static bool add_children(sg_scopes *scopes, uint32_t parent, const sg_registry *registry) {
    const sg_graph *graph = scopes->items[parent].graph;
    uint32_t first = scopes->count;
    for (uint32_t node = 0; graph->bodies.count && node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        uint32_t body_count = sg_node_extras(graph, node)->bodies.count;
        if (!body_count || record->is_subgraph) continue;
        const sg_op *op = sg_registry_find_id(registry, graph->pool, record->op);
        for (uint32_t body = 0; op && op->is_control_flow && body < body_count; body++) {
            sg_scope child = {sg_node_body(graph, node, body), parent, node, body, .next = SG_NONE};
            if (!SG_PUSH(*scopes, child)) return false;
        }
    }
    scopes->items[parent].children = (sg_span){first, scopes->count - first};
    return true;
}

bool sg_scopes_init(sg_scopes *scopes, sg_graph *model, const sg_registry *registry) {
    bool ok = SG_PUSH(*scopes, ((sg_scope){model, SG_NONE, SG_NONE, SG_NONE, .next = SG_NONE}));
    for (uint32_t scope = 0; ok && scope < scopes->count; scope++)
        ok = add_children(scopes, scope, registry);
    return ok;
}

uint32_t sg_scopes_find_child(const sg_scopes *scopes, uint32_t parent, uint32_t node,
                              uint32_t body) {
    sg_span span = scopes->items[parent].children;
    uint32_t low = span.first, end = span.first + span.count;
    for (uint32_t high = end; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (scopes->items[middle].node < node)
            low = middle + 1;
        else
            high = middle;
    }
    return low + body < end && scopes->items[low + body].node == node ? low + body : SG_NONE;
}

/* An edited copy of a body has other ids, but its nodes know their places in the file. */
static bool match_by_file_ids(sg_scope *scope, const sg_graph *next) {
    sg_ids by_file_id = {0};
    scope->places = sg_ids_new(scope->graph->nodes.count);
    bool ok = scope->places != NULL;
    for (uint32_t node = 0; ok && node < next->nodes.count; node++) {
        uint32_t id = sg_graph_node(next, node)->file_id;
        ok = id == SG_NONE || sg_ids_cover(&by_file_id, id);
        if (ok && id != SG_NONE) by_file_id.items[id] = node;
    }
    for (uint32_t node = 0; ok && node < scope->graph->nodes.count; node++) {
        const sg_node *old = sg_graph_node(scope->graph, node);
        uint32_t place = old->file_id < by_file_id.count ? by_file_id.items[old->file_id] : SG_NONE;
        if (place != SG_NONE && sg_graph_node(next, place)->op == old->op)
            scope->places[node] = place;
    }
    free(by_file_id.items);
    return ok;
}

/* A subgraph node is in no file, but has a name of its own. */
static bool match_subgraph_nodes(sg_scope *scope, const sg_graph *next) {
    sg_strings names = {0};
    sg_ids nodes = {0};
    bool ok = true;
    for (uint32_t node = 0; ok && node < next->nodes.count; node++) {
        if (!sg_node_extras(next, node)->made_by) continue;
        uint32_t id = sg_strings_intern(&names, sg_node_name_text(next, node));
        ok = id != SG_NONE && (id < nodes.count || SG_PUSH(nodes, node));
    }
    for (uint32_t node = 0; ok && node < scope->graph->nodes.count; node++) {
        if (!sg_node_extras(scope->graph, node)->made_by) continue;
        sg_text name = sg_node_name_text(scope->graph, node);
        uint32_t id = sg_strings_find(&names, name);
        if (id < nodes.count) scope->places[node] = nodes.items[id];
    }
    sg_strings_release(&names);
    free(nodes.items);
    return ok;
}

bool sg_scopes_link(sg_scopes *scopes, const sg_scopes *next) {
    scopes->items[0].next = 0;
    for (sg_scope *scope = scopes->items + 1; scope < scopes->items + scopes->count; scope++) {
        const sg_scope *parent = &scopes->items[scope->parent];
        if (parent->next == SG_NONE) continue;
        scope->next = sg_scopes_find_child(next, parent->next, sg_scope_place(parent, scope->node),
                                           scope->body);
        const sg_graph *graph = scope->next == SG_NONE ? NULL : next->items[scope->next].graph;
        if (!graph || scope->places || graph == scope->graph) continue;
        if (!match_by_file_ids(scope, graph) || !match_subgraph_nodes(scope, graph)) return false;
    }
    return true;
}

void sg_scopes_release(sg_scopes *scopes) {
    for (uint32_t scope = 0; scope < scopes->count; scope++) {
        sg_plan_free(scopes->items[scope].plan);
        free(scopes->items[scope].places);
        free(scopes->items[scope].not_compiled);
    }
    free(scopes->items);
}

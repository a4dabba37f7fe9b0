/* Finds which nodes of the file each added node replaces. A value *gives way* to another when one
 * of its readers, or an output of the graph, moves there. Its node is then replaced if it is gone,
 * and so are the nodes that are gone behind it. The node of the other value is their *heir*. Start
 * at the end. */
#include "edit/editor.h"

/* The nodes that were added on the way to an heir replace the same, but only up to so many. Else a
 * pass that rebuilds a whole graph would list every old node on every new one. */
enum { MOST_SHARED = 100 };

typedef struct {
    uint32_t gone, next;
} replaced;

typedef struct {
    const sg_editor *editor;
    const sg_graph *graph;
    const uint32_t *places;
    SG_ARRAY(replaced) links;
    uint32_t *first_link; /* For each added node, the nodes that it has replaced. */
    uint32_t *heir;       /* For each node that is gone, the latest to replace it. */
    uint32_t *listed_for; /* For each node that is gone, the latest node to list its ids. */
    bool *is_heir;
    sg_ids found, unvisited;
} lineage;

typedef bool node_test(const lineage *l, uint32_t node);

static bool is_added_operator(const lineage *l, uint32_t node) {
    return node >= l->editor->first_added && !sg_node_is_variable(l->graph, node);
}

static bool is_gone_operator(const lineage *l, uint32_t node) {
    return l->places[node] == SG_NONE && !sg_node_is_variable(l->graph, node);
}

static bool lacks_heir(const lineage *l, uint32_t node) {
    return is_gone_operator(l, node) && l->heir[node] == SG_NONE;
}

static bool lacks_links(const lineage *l, uint32_t node) {
    return is_added_operator(l, node) && l->first_link[node] == SG_NONE;
}

static bool visit_producers(lineage *l, uint32_t node, node_test *is_wanted) {
    SG_FOR_EACH_PRODUCER(producer, l->graph, node)
        if (is_wanted(l, producer) && !SG_PUSH(l->unvisited, producer)) return false;
    return true;
}

/* A node that was behind several goes to the first that replaces one of them. */
static bool find_gone(lineage *l, uint32_t old, uint32_t heir) {
    l->found.count = 0;
    bool ok = SG_PUSH(l->unvisited, old);
    while (ok && l->unvisited.count) {
        uint32_t node = l->unvisited.items[--l->unvisited.count];
        if (node != old && !lacks_heir(l, node)) continue;
        l->heir[node] = heir;
        ok = SG_PUSH(l->found, node) && visit_producers(l, node, lacks_heir);
    }
    return ok;
}

static bool link_found(lineage *l, uint32_t heir) {
    bool ok = SG_PUSH(l->unvisited, heir);
    l->is_heir[heir] = true;
    while (ok && l->unvisited.count) {
        uint32_t node = l->unvisited.items[--l->unvisited.count];
        if (node != heir && !lacks_links(l, node)) continue;
        for (uint32_t i = 0; ok && i < l->found.count; i++) {
            ok = SG_PUSH(l->links, ((replaced){l->found.items[i], l->first_link[node]}));
            if (ok) l->first_link[node] = l->links.count - 1;
        }
        ok = ok && (l->found.count > MOST_SHARED || visit_producers(l, node, lacks_links));
    }
    return ok;
}

static bool follow_change(lineage *l, sg_change change) {
    if (change.old_input == SG_NONE || change.new_input == SG_NONE) return true;
    uint32_t old = sg_value_node(l->graph, change.old_input);
    uint32_t heir = sg_value_node(l->graph, change.new_input);
    if (!is_gone_operator(l, old) || !is_added_operator(l, heir) || l->heir[old] == heir ||
        old == heir)
        return true;
    return find_gone(l, old, heir) && link_found(l, heir);
}

/* A node that is not in the file stands for what it replaced, or for its members. This stops once
 * there are more than `most`. */
static bool add_file_ids(const sg_graph *graph, uint32_t node, uint32_t most, sg_ids *ids) {
    const sg_node *record = sg_graph_node(graph, node);
    if (sg_node_is_variable(graph, node)) return true;
    if (record->file_id != SG_NONE) return SG_PUSH(*ids, record->file_id);
    bool ok = true;
    for (uint32_t i = 0; ok && ids->count <= most; i++) {
        uint32_t id = sg_node_replaced_id(graph, node, i);
        if (id == SG_NONE) break;
        ok = SG_PUSH(*ids, id);
    }
    const sg_graph *body = record->is_subgraph ? sg_node_body(graph, node, 0) : NULL;
    for (uint32_t member = 0; ok && body && member < body->nodes.count && ids->count <= most;
         member++)
        ok = add_file_ids(body, member, most, ids);
    return ok;
}

/* A node that was added and is gone again passes on what it replaced. */
static bool find_file_ids(lineage *l, uint32_t node, uint32_t most) {
    l->found.count = l->unvisited.count = 0;
    bool ok = SG_PUSH(l->unvisited, node);
    while (ok && l->unvisited.count && l->found.count <= most) {
        uint32_t at = l->first_link[l->unvisited.items[--l->unvisited.count]];
        for (; ok && at != SG_NONE && l->found.count <= most; at = l->links.items[at].next) {
            uint32_t gone = l->links.items[at].gone;
            if (l->listed_for[gone] == node) continue;
            l->listed_for[gone] = node;
            ok = add_file_ids(l->graph, gone, most, &l->found) && SG_PUSH(l->unvisited, gone);
        }
    }
    return ok;
}

static bool store_ids(lineage *l, uint32_t node, sg_graph *finished) {
    uint32_t most = l->is_heir[node] ? UINT32_MAX : MOST_SHARED;
    sg_ids *ids = &l->found;
    if (!find_file_ids(l, node, most)) return false;
    if (!ids->count || ids->count > most) return true;
    sg_ids_sort_distinct(ids);
    uint32_t text = sg_strings_intern(&finished->pool->strings, sg_ids_text(ids));
    sg_extras *extras = text == SG_NONE ? NULL : sg_graph_own_extras(finished, l->places[node]);
    if (extras) extras->replaces = text + 1;
    return extras != NULL;
}

bool sg_editor_note_replaced(const sg_editor *editor, const uint32_t *places, sg_graph *finished) {
    uint32_t count = editor->graph->nodes.count;
    if (!editor->is_edited || editor->first_added == count) return true;
    lineage l = {.editor = editor,
                 .graph = editor->graph,
                 .places = places,
                 .first_link = sg_ids_new(count),
                 .heir = sg_ids_new(count),
                 .listed_for = sg_ids_new(count),
                 .is_heir = SG_ALLOCATE(bool, count)};
    bool ok = l.first_link && l.heir && l.listed_for && l.is_heir;
    for (uint32_t i = 0; ok && i < editor->changes.count; i++)
        ok = follow_change(&l, editor->changes.items[i]);
    for (uint32_t node = editor->first_added; ok && node < count; node++)
        if (places[node] != SG_NONE && l.first_link[node] != SG_NONE)
            ok = store_ids(&l, node, finished);
    free(l.links.items);
    free(l.first_link);
    free(l.heir);
    free(l.listed_for);
    free(l.is_heir);
    free(l.found.items);
    free(l.unvisited.items);
    return ok;
}

/* Finds which nodes of the file each added node replaces. A value *gives way* to another when one
 * of its readers, or an output of the graph, moves there. Its node is then replaced if it is gone,
 * and so are the nodes that are gone behind it. Start at the end. */
#include "edit/editor.h"

typedef struct {
    uint32_t id, next;
} id_link;

typedef struct {
    const sg_editor *editor;
    const sg_graph *graph;
    const uint32_t *places;
    SG_ARRAY(id_link) links;
    uint32_t *first_link; /* For each added node, the ids so far. */
    uint32_t *heir;       /* For each node that is gone, the latest node to replace it. */
    sg_ids ids, unvisited;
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

static bool lacks_ids(const lineage *l, uint32_t node) {
    return is_added_operator(l, node) && l->first_link[node] == SG_NONE;
}

static bool visit_producers(lineage *l, uint32_t node, node_test *is_wanted) {
    for (uint32_t i = 0; i < sg_graph_node(l->graph, node)->inputs.count; i++) {
        uint32_t value = sg_node_input(l->graph, node, i).value;
        uint32_t producer = value == SG_NONE ? SG_NONE : sg_value_node(l->graph, value);
        if (producer != SG_NONE && is_wanted(l, producer) && !SG_PUSH(l->unvisited, producer))
            return false;
    }
    return true;
}

/* A node that is not in the file stands for what it replaced, or for its members. */
static bool add_file_ids(const sg_graph *graph, uint32_t node, sg_ids *ids) {
    const sg_node *record = sg_graph_node(graph, node);
    if (sg_node_is_variable(graph, node)) return true;
    if (record->file_id != SG_NONE) return SG_PUSH(*ids, record->file_id);
    bool ok = true;
    for (uint32_t i = 0, id; ok && (id = sg_node_replaced_id(graph, node, i)) != SG_NONE; i++)
        ok = SG_PUSH(*ids, id);
    const sg_graph *body = record->is_subgraph ? sg_node_body(graph, node, 0) : NULL;
    for (uint32_t member = 0; ok && body && member < body->nodes.count; member++)
        ok = add_file_ids(body, member, ids);
    return ok;
}

static bool add_linked_ids(lineage *l, uint32_t node) {
    for (uint32_t at = l->first_link[node]; at != SG_NONE; at = l->links.items[at].next)
        if (!SG_PUSH(l->ids, l->links.items[at].id)) return false;
    return true;
}

/* A node that was behind several goes to the first that replaces one of them. */
static bool collect_gone(lineage *l, uint32_t old, uint32_t heir) {
    l->ids.count = 0;
    bool ok = SG_PUSH(l->unvisited, old);
    while (ok && l->unvisited.count) {
        uint32_t node = l->unvisited.items[--l->unvisited.count];
        if (node != old && !lacks_heir(l, node)) continue;
        l->heir[node] = heir;
        ok = add_file_ids(l->graph, node, &l->ids) && add_linked_ids(l, node) &&
             visit_producers(l, node, lacks_heir);
    }
    return ok;
}

/* The nodes that were added on the way to the heir replace the same. */
static bool hand_on(lineage *l, uint32_t heir) {
    bool ok = !l->ids.count || SG_PUSH(l->unvisited, heir);
    while (ok && l->unvisited.count) {
        uint32_t node = l->unvisited.items[--l->unvisited.count];
        if (node != heir && !lacks_ids(l, node)) continue;
        for (uint32_t i = 0; ok && i < l->ids.count; i++) {
            ok = SG_PUSH(l->links, ((id_link){l->ids.items[i], l->first_link[node]}));
            if (ok) l->first_link[node] = l->links.count - 1;
        }
        ok = ok && visit_producers(l, node, lacks_ids);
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
    return collect_gone(l, old, heir) && hand_on(l, heir);
}

static bool store_ids(lineage *l, uint32_t node, sg_graph *finished) {
    l->ids.count = 0;
    if (!add_linked_ids(l, node)) return false;
    sg_ids_sort(l->ids.items, l->ids.count);
    uint32_t distinct = 1;
    for (uint32_t i = 1; i < l->ids.count; i++)
        if (l->ids.items[i] != l->ids.items[distinct - 1])
            l->ids.items[distinct++] = l->ids.items[i];
    l->ids.count = distinct;
    uint32_t text = sg_strings_intern(&finished->pool->strings, sg_ids_text(&l->ids));
    sg_extras *extras = text == SG_NONE ? NULL : sg_graph_own_extras(finished, l->places[node]);
    if (extras) extras->replaces = text + 1;
    return extras != NULL;
}

bool sg_editor_note_replaced(const sg_editor *editor, const uint32_t *places, sg_graph *finished) {
    uint32_t count = editor->graph->nodes.count;
    if (!editor->is_edited || editor->first_added == count) return true;
    lineage l = {editor, editor->graph, places, .first_link = sg_ids_new(count),
                 .heir = sg_ids_new(count)};
    bool ok = l.first_link && l.heir;
    for (uint32_t i = 0; ok && i < editor->changes.count; i++)
        ok = follow_change(&l, editor->changes.items[i]);
    for (uint32_t node = editor->first_added; ok && node < count; node++)
        if (places[node] != SG_NONE && l.first_link[node] != SG_NONE)
            ok = store_ids(&l, node, finished);
    free(l.links.items);
    free(l.first_link);
    free(l.heir);
    free(l.ids.items);
    free(l.unvisited.items);
    return ok;
}

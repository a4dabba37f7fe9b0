/* Each index is built when it is first asked for, and catches up with the nodes added since. */
#include "edit/editor.h"

void sg_editor_release(sg_editor *editor) {
    sg_graph_free(editor->graph);
    sg_uses_release(&editor->uses);
    free(editor->newest_named.items);
    free(editor->older_named.items);
    free(editor->remaining.items);
    free(editor->changes.items);
    free(editor->marks.items);
    sg_copier_finish(&editor->extractor, false);
    *editor = (sg_editor){.registry = editor->registry};
}

const sg_uses *sg_editor_uses(sg_editor *editor) {
    if (!editor->has_uses) editor->has_uses = sg_uses_init(&editor->uses, editor->graph);
    return editor->has_uses ? &editor->uses : NULL;
}

const sg_ids *sg_editor_nodes(sg_editor *editor) {
    const sg_graph *graph = editor->graph;
    sg_ids *remaining = &editor->remaining;
    uint32_t node = remaining->count ? remaining->items[remaining->count - 1] + 1 : 0;
    for (; node < graph->nodes.count; node++)
        if (!sg_graph_node(graph, node)->is_removed && !SG_PUSH(*remaining, node)) return NULL;
    return remaining;
}

bool sg_editor_has_weights(const sg_editor *editor) {
    if (editor->graph->pool->format->stored_tensors) return true;
    return editor->is_edited ? editor->given_weight_count
                             : sg_graph_count_given_weights(editor->graph);
}

static bool index_names(sg_editor *editor) {
    const sg_graph *graph = editor->graph;
    for (uint32_t node = editor->older_named.count; node < graph->nodes.count; node++) {
        uint32_t name = sg_graph_node(graph, node)->name;
        if (!sg_ids_cover(&editor->newest_named, name) ||
            !SG_PUSH(editor->older_named, editor->newest_named.items[name]))
            return false;
        editor->newest_named.items[name] = node;
    }
    return true;
}

static uint32_t skip_removed(const sg_editor *editor, uint32_t node) {
    while (node != SG_NONE && sg_graph_node(editor->graph, node)->is_removed)
        node = editor->older_named.items[node];
    return node;
}

bool sg_editor_newest_named(sg_editor *editor, sg_text name, uint32_t *node) {
    if (!index_names(editor)) return false;
    const sg_ids *newest = &editor->newest_named;
    uint32_t id = sg_strings_find(&editor->graph->pool->strings, name);
    *node = skip_removed(editor, id < newest->count ? newest->items[id] : SG_NONE);
    return true;
}

uint32_t sg_editor_older_named(const sg_editor *editor, uint32_t node) {
    return skip_removed(editor, editor->older_named.items[node]);
}

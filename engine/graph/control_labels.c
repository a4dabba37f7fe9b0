#include "graph/control_labels.h"

#include "graph/copy.h"
#include "support/sink.h"

static uint32_t label_of(const sg_graph *graph, uint32_t node) {
    return sg_number_read(sg_attrs_get(sg_node_attrs(graph, node), SG_CONTROL_LABEL));
}

static uint32_t first_free_label(const sg_graph *graph) {
    uint32_t first = 0;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        uint32_t label = label_of(graph, node);
        if (label != SG_NONE && label >= first) first = label + 1;
    }
    for (uint32_t i = 0; i < graph->bodies.count; i++) {
        uint32_t inner = first_free_label(graph->bodies.items[i]);
        if (inner > first) first = inner;
    }
    return first;
}

static bool needs_waits(const sg_graph *graph, uint32_t node) {
    return sg_node_extras(graph, node)->control_deps.count &&
           !sg_attrs_get(sg_node_attrs(graph, node), SG_CONTROL_WAITS).bytes;
}

static void choose_labels(const sg_graph *graph, uint32_t *labels) {
    uint32_t next = first_free_label(graph);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        labels[node] = label_of(graph, node);
        if (!needs_waits(graph, node)) continue;
        for (uint32_t i = 0; i < sg_node_extras(graph, node)->control_deps.count; i++) {
            uint32_t awaited = sg_node_control_dep(graph, node, i);
            if (labels[awaited] == SG_NONE) labels[awaited] = next++;
        }
    }
}

static bool add_waits(sg_copier *copier, uint32_t node, const uint32_t *labels) {
    sg_sink waits = {0};
    for (uint32_t i = 0; i < sg_node_extras(copier->from, node)->control_deps.count; i++) {
        if (i) sg_sink_print(&waits, " ");
        sg_sink_number(&waits, labels[sg_node_control_dep(copier->from, node, i)]);
    }
    bool ok = !waits.failure &&
              sg_graph_add_string_attr(copier->to, SG_CONTROL_WAITS, sg_sink_text(&waits));
    sg_sink_release(&waits);
    return ok;
}

static bool copy_labelled(sg_copier *copier, uint32_t node, const uint32_t *labels) {
    sg_digits digits;
    if (!sg_copy_node(copier, node)) return false;
    if (needs_waits(copier->from, node) && !add_waits(copier, node, labels)) return false;
    return labels[node] == label_of(copier->from, node) ||
           sg_graph_add_string_attr(copier->to, SG_CONTROL_LABEL,
                                    sg_number_text(labels[node], &digits));
}

sg_graph *sg_graph_label_control_deps(const sg_graph *graph) {
    sg_copier copier;
    uint32_t *labels = sg_ids_new(graph->nodes.count);
    bool ok = sg_copier_init(&copier, graph) && labels;
    if (ok) choose_labels(graph, labels);
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++)
        ok = copy_labelled(&copier, node, labels);
    free(labels);
    return sg_copier_finish(&copier, ok);
}

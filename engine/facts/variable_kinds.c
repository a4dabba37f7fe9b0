/* The kind of a variable may hang on how it is read. The reads of a node are found for all its
 * inputs at once, since that may take a look at its whole body, and are kept until it changes. */
#include "facts/column.h"

static bool goes_by_reads(const sg_column *column, uint32_t value) {
    return sg_kind_goes_by_reads(sg_value_stated(sg_column_graph(column), value),
                                 column->has_weights,
                                 column->editor->uses.values.items[value].writers > 0);
}

static bool find_reads(sg_column *column, uint32_t node) {
    const sg_graph *graph = sg_column_graph(column);
    if (column->flags.items[node] & SG_HAS_READS) return true;
    column->flags.items[node] |= SG_HAS_READS;
    return sg_find_reads(column->editor->registry, graph, node,
                         &column->reads.items[sg_graph_node(graph, node)->inputs.first]);
}

static sg_kind kind_with(const sg_column *column, uint32_t value, uint8_t reads) {
    return sg_variable_kind(sg_value_stated(sg_column_graph(column), value), column->has_weights,
                            reads);
}

bool sg_join_reads(sg_column *column, uint32_t value, uint8_t enough, uint8_t *reads) {
    sg_readers readers = sg_readers_of(&column->editor->uses, value);
    for (uint32_t node; !(*reads & enough) && (node = sg_next_reader(&readers)) != SG_NONE;) {
        if (!find_reads(column, node)) return false;
        *reads |= column->reads.items[readers.edge];
    }
    return true;
}

bool sg_find_variable_kind(sg_column *column, uint32_t value, sg_fact *kind) {
    bool has_weight = sg_stated_has_weight(sg_value_stated(sg_column_graph(column), value));
    uint8_t reads = 0;
    if (goes_by_reads(column, value) &&
        !sg_join_reads(column, value, has_weight ? SG_IS_CHANGED : SG_READ_AS_DATA, &reads))
        return false;
    *kind = kind_with(column, value, reads);
    return true;
}

static bool is_variable(const sg_column *column, uint32_t value) {
    const sg_graph *graph = sg_column_graph(column);
    return value != SG_NONE && sg_node_is_variable(graph, sg_value_node(graph, value));
}

static bool mark_value_stale(sg_column *column, uint32_t value) {
    return sg_mark_stale(column, sg_value_node(sg_column_graph(column), value));
}

/* A constant with many readers is not looked at again for each harmless one that comes or goes. */
static bool mark_inputs_stale(sg_column *column, uint32_t node) {
    const sg_graph *graph = sg_column_graph(column);
    sg_span inputs = sg_graph_node(graph, node)->inputs;
    if (!find_reads(column, node)) return false;
    for (uint32_t edge = inputs.first; edge < inputs.first + inputs.count; edge++) {
        uint32_t value = graph->edges.items[edge].value;
        if (!is_variable(column, value)) continue;
        bool stays_constant =
            column->facts.items[value] == SG_KIND_CONSTANT &&
            kind_with(column, value, column->reads.items[edge]) == SG_KIND_CONSTANT;
        if (!stays_constant && !mark_value_stale(column, value)) return false;
    }
    return true;
}

static bool mark_old_input_stale(sg_column *column, uint32_t value) {
    if (!is_variable(column, value)) return true;
    bool stays_constant = column->facts.items[value] == SG_KIND_CONSTANT &&
                          column->editor->uses.values.items[value].readers;
    return stays_constant || mark_value_stale(column, value);
}

/* A node with many inputs is not looked at again for each one that is rewired. */
static bool mark_new_reads_stale(sg_column *column, sg_change change) {
    if (change.new_input == SG_NONE) return mark_inputs_stale(column, change.node);
    if (!is_variable(column, change.new_input) || !goes_by_reads(column, change.new_input))
        return true;
    return column->facts.items[change.new_input] == SG_KIND_CONSTANT
               ? mark_inputs_stale(column, change.node)
               : mark_value_stale(column, change.new_input);
}

bool sg_mark_variable_kinds_stale(sg_column *column, const sg_change *changes, uint32_t count) {
    uint8_t *flags = column->flags.items;
    for (uint32_t i = 0; i < count; i++) flags[changes[i].node] &= (uint8_t)~SG_HAS_READS;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = changes[i].node;
        bool is_done =
            flags[node] & SG_HAS_READS || sg_graph_node(sg_column_graph(column), node)->is_removed;
        if (!mark_old_input_stale(column, changes[i].old_input)) return false;
        if (!is_done && !mark_new_reads_stale(column, changes[i])) return false;
    }
    return true;
}

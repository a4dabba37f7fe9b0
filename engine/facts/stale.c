/* Which nodes must be worked out again after edits, and in which order. */
#include "facts/column.h"

enum { RANK_SHIFT = 32 };

static bool push(sg_column *column, uint64_t key) {
    if (!SG_PUSH(column->stale, key)) return false;
    uint64_t *heap = column->stale.items;
    uint32_t at = column->stale.count - 1;
    for (; at && heap[(at - 1) / 2] > key; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = key;
    return true;
}

static uint64_t pop(sg_column *column) {
    uint64_t *heap = column->stale.items, first = heap[0], last = heap[--column->stale.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < column->stale.count; at = child) {
        if (child + 1 < column->stale.count && heap[child + 1] < heap[child]) child++;
        if (heap[child] >= last) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

bool sg_mark_stale(sg_column *column, uint32_t node) {
    uint8_t *flags = &column->flags.items[node];
    if (*flags & SG_IS_STALE || sg_graph_node(sg_column_graph(column), node)->is_removed)
        return true;
    *flags |= SG_IS_STALE;
    return push(column, (uint64_t)column->ranks.items[node] << RANK_SHIFT | node);
}

bool sg_mark_readers_stale(sg_column *column, uint32_t value) {
    sg_readers readers = sg_readers_of(&column->editor->uses, value);
    for (uint32_t node; (node = sg_next_reader(&readers)) != SG_NONE;)
        if (!sg_mark_stale(column, node)) return false;
    return true;
}

/* A node that was settled out of turn is still in the heap. */
uint32_t sg_next_stale(sg_column *column, uint32_t most_rank) {
    while (column->stale.count && column->stale.items[0] >> RANK_SHIFT <= most_rank) {
        uint32_t node = (uint32_t)pop(column);
        if (column->flags.items[node] & SG_IS_STALE) return node;
    }
    return SG_NONE;
}

/* The value's producer then gives it the fact that it would have had without being taught. */
static bool unteach_value(sg_column *column, uint32_t node, uint32_t value) {
    if (value == SG_NONE || !column->is_two_way) return true;
    uint32_t *teacher = &column->origins.items[value].teacher;
    if (*teacher != node && *teacher != SG_SEVERAL_TEACHERS) return true;
    *teacher = SG_NONE;
    return sg_mark_stale(column, sg_value_node(sg_column_graph(column), value));
}

bool sg_unteach(sg_column *column, uint32_t node) {
    const sg_graph *graph = sg_column_graph(column);
    for (uint32_t i = 0; column->is_two_way && i < sg_graph_node(graph, node)->inputs.count; i++)
        if (!unteach_value(column, node, sg_node_input(graph, node, i).value)) return false;
    return true;
}

static bool lift(sg_column *column, uint32_t node, uint32_t rank) {
    if (column->ranks.items[node] >= rank) return true;
    column->ranks.items[node] = rank;
    return SG_PUSH(column->stack, ((sg_walk_frame){node, 0}));
}

/* A new node takes the rank of its latest input, and no higher one, so that putting it in the place
 * of an old node, or after one, moves no other. */
static bool rank_after(sg_column *column, uint32_t node, uint32_t input) {
    const sg_graph *graph = sg_column_graph(column);
    uint32_t rank = column->ranks.items[sg_value_node(graph, input)];
    bool ok = lift(column, node, rank);
    while (ok && column->stack.count) {
        sg_span outputs =
            sg_graph_node(graph, column->stack.items[--column->stack.count].item)->outputs;
        for (uint32_t value = outputs.first; value < outputs.first + outputs.count; value++) {
            sg_readers readers = sg_readers_of(&column->editor->uses, value);
            for (uint32_t reader; ok && (reader = sg_next_reader(&readers)) != SG_NONE;)
                ok = lift(column, reader, rank);
        }
    }
    return ok;
}

bool sg_mark_changes_stale(sg_column *column) {
    const sg_change *changes = column->editor->changes.items + column->seen_changes;
    uint32_t count = column->editor->changes.count - column->seen_changes;
    column->seen_changes += count;
    for (const sg_change *change = changes; change < changes + count; change++)
        if (change->new_input != SG_NONE && !rank_after(column, change->node, change->new_input))
            return false;
    for (const sg_change *change = changes; change < changes + count; change++)
        if (!unteach_value(column, change->node, change->old_input) ||
            !sg_mark_stale(column, change->node))
            return false;
    return column->aspect != SG_KIND || sg_mark_variable_kinds_stale(column, changes, count);
}

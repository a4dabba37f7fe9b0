/* Decides between a new start and catching up. Start at sg_infer. */
#include "facts/column.h"
#include "facts/symbols.h"
#include "graph/dependencies.h"

void sg_inference_release(sg_inference *inference) {
    for (int aspect = 0; aspect < SG_ASPECT_COUNT; aspect++)
        sg_column_free(inference->columns[aspect]);
    *inference = (sg_inference){inference->editor, .rounds = inference->rounds};
}

bool sg_inference_is_busy(const sg_inference *inference, sg_aspect aspect) {
    return inference->columns[aspect] && inference->columns[aspect]->is_busy;
}

sg_fact sg_inferred(const sg_inference *inference, sg_aspect aspect, uint32_t value) {
    const sg_column *column = inference->columns[aspect];
    bool is_current =
        column && (column->is_busy || column->version == inference->editor->registry->version);
    return is_current && value < column->facts.count ? column->facts.items[value] : 0;
}

sg_kind sg_inferred_node_kind(const sg_inference *inference, uint32_t node) {
    return sg_node_kind(inference->editor->graph, node, inference->columns[SG_KIND]->facts.items);
}

/* Replaces the column with an empty one, or with NULL if memory runs out. */
static sg_column *start_again(sg_inference *inference, sg_aspect aspect) {
    sg_column **column = &inference->columns[aspect];
    sg_column_free(*column);
    *column = sg_column_new(inference->editor, aspect);
    inference->rounds++;
    return *column;
}

/* An edited graph's nodes are in no order. */
static bool rank_nodes(sg_column *column, sg_walk *walk) {
    sg_graph *graph = column->editor->graph;
    bool ok = sg_walk_init(walk, graph->nodes.count, sg_producer_at, graph);
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++) ok = sg_walk_from(walk, node);
    for (uint32_t i = 0; ok && i < walk->order.count; i++)
        column->ranks.items[walk->order.items[i]] = i;
    column->has_cycle = walk->cycle != SG_NONE;
    return ok;
}

/* In a two-way column, the operators only line up for sg_grow_facts. */
static sg_status derive_all(sg_column *column) {
    const sg_graph *graph = sg_column_graph(column);
    bool needs_uses = column->is_two_way || column->aspect == SG_KIND;
    sg_walk walk = {0};
    bool ok = (!needs_uses || sg_editor_uses(column->editor)) && rank_nodes(column, &walk);
    sg_status status = ok ? SG_OK : SG_OUT_OF_MEMORY(column->err);
    for (uint32_t i = 0; status == SG_OK && i < walk.order.count; i++) {
        uint32_t node = walk.order.items[i];
        if (!column->is_two_way || sg_node_is_variable(graph, node))
            status = sg_derive(column, node, false);
        else if (!sg_let_grow(column, node))
            status = SG_OUT_OF_MEMORY(column->err);
    }
    sg_walk_release(&walk);
    return status;
}

static void begin_work(sg_column *column, sg_rules rules, sg_error *err) {
    column->is_busy = true;
    column->rules = rules;
    column->err = err;
}

static sg_status end_work(sg_column *column, sg_status status) {
    column->is_busy = false;
    column->is_solved = status == SG_OK;
    return status;
}

static sg_status solve(sg_inference *inference, sg_aspect aspect, sg_rules rules, sg_error *err) {
    sg_column *column = start_again(inference, aspect);
    if (!column || (aspect >= SG_SHAPE && !sg_symbols_note_inputs(inference->editor->graph)))
        return SG_OUT_OF_MEMORY(err);
    if (aspect == SG_CERTAIN_SHAPE &&
        !sg_symbols_find_placeholders(inference->editor->graph, &column->placeholders))
        return SG_OUT_OF_MEMORY(err);
    column->has_weights = sg_editor_has_weights(column->editor);
    begin_work(column, rules, err);
    sg_status status = derive_all(column);
    if (status == SG_OK) status = sg_grow_facts(column);
    if (status != SG_OK && status != SG_ERR_MEMORY) {
        column->fault = malloc(sizeof *column->fault);
        if (column->fault) *column->fault = *err;
    }
    return end_work(column, status);
}

/* Whether nothing that is still stale could teach the node's outputs, or its bodies, more. */
static bool is_final(const sg_column *column, uint32_t node) {
    const sg_graph *graph = sg_column_graph(column);
    if (!column->is_two_way) return true;
    if (column->has_clash) return false;
    sg_span outputs = sg_graph_node(graph, node)->outputs;
    for (uint32_t value = outputs.first; value < outputs.first + outputs.count; value++)
        if (column->origins.items[value].depth ||
            !sg_column_is_whole(column, column->facts.items[value]))
            return false;
    return !sg_node_extras(graph, node)->bodies.count;
}

static sg_status catch_up(sg_column *column, uint32_t node) {
    if (column->seen_changes != column->editor->changes.count) {
        if (!sg_column_make_room(column) || !sg_mark_changes_stale(column))
            return SG_OUT_OF_MEMORY(column->err);
    }
    if (node != SG_NONE) {
        SG_TRY(sg_settle(column, column->ranks.items[node]));
        if (is_final(column, node)) return SG_OK;
    }
    SG_TRY(sg_settle(column, UINT32_MAX));
    column->has_clash = false;
    return sg_grow_facts(column);
}

static bool has_work_left(const sg_column *column) {
    return column->stale.count || column->growing.count || column->untyped.count;
}

static bool can_catch_up(const sg_column *column) {
    if (!column->is_solved || column->has_cycle || column->reads_others) return false;
    /* The first weight changes what counts as constant everywhere. */
    return column->aspect != SG_KIND || !column->editor->is_edited ||
           column->has_weights == sg_editor_has_weights(column->editor);
}

static void note_read(sg_inference *inference, sg_aspect aspect) {
    for (sg_aspect other = 0; other < SG_ASPECT_COUNT; other++)
        if (other != aspect && sg_inference_is_busy(inference, other))
            inference->columns[other]->reads_others = true;
}

sg_status sg_infer(sg_inference *inference, sg_aspect aspect, uint32_t node, sg_rules rules,
                   sg_error *err) {
    const sg_editor *editor = inference->editor;
    sg_column *column = inference->columns[aspect];
    note_read(inference, aspect);
    if (sg_inference_is_busy(inference, aspect)) return SG_OK;
    if (editor->has_lost_changes) return SG_OUT_OF_MEMORY(err);
    if (!column || column->is_body || column->version != editor->registry->version)
        return solve(inference, aspect, rules, err);
    if (column->seen_changes == editor->changes.count) {
        if (column->is_solved && !has_work_left(column)) return SG_OK;
        if (column->fault) return (*err = *column->fault).status;
    }
    if (!can_catch_up(column)) return solve(inference, aspect, rules, err);
    if (column->seen_changes != editor->changes.count) inference->rounds++;
    begin_work(column, rules, err);
    /* A rule may meet new facts beside old ones, so only a new start tells a true fault. */
    if (end_work(column, catch_up(column, node)) == SG_OK) return SG_OK;
    return err->status == SG_ERR_MEMORY ? SG_ERR_MEMORY : solve(inference, aspect, rules, err);
}

sg_status sg_infer_is_read_as_weight(sg_inference *inference, uint32_t value, bool *out,
                                     sg_error *err) {
    uint32_t node = sg_value_node(inference->editor->graph, value);
    SG_TRY(sg_infer(inference, SG_KIND, node, (sg_rules){0}, err));
    uint8_t reads = 0;
    if (!sg_join_reads(inference->columns[SG_KIND], value, SG_READ_AS_DATA, &reads))
        return SG_OUT_OF_MEMORY(err);
    *out = reads == SG_IS_READ;
    return SG_OK;
}

/* Whether the body's facts only grow with these at its ends. A node's rule may run many times while
 * facts grow, and starting again each time would multiply at each level of nesting. */
static bool can_continue(const sg_column *column, const sg_fact *ends) {
    if (!column || !column->is_two_way || !column->is_body || !column->is_solved ||
        column->version != column->editor->registry->version)
        return false;
    for (uint32_t i = 0; i < column->ends.count; i++) {
        sg_fact old = column->ends.items[i];
        if (old && (!ends[i] || sg_merge_facts(column, old, ends[i]) != ends[i])) return false;
    }
    return true;
}

static sg_status solve_body(sg_column *column, const sg_fact *ends) {
    const sg_graph *graph = sg_column_graph(column);
    column->ends.count = 0;
    for (uint32_t i = 0; i < graph->inputs.count + graph->outputs.count; i++)
        if (!SG_PUSH(column->ends, ends[i])) return SG_OUT_OF_MEMORY(column->err);
    for (uint32_t i = 0; !column->is_two_way && i < graph->inputs.count; i++)
        if (ends[i]) column->facts.items[graph->inputs.items[i]] = ends[i];
    if (!column->is_solved) SG_TRY(derive_all(column));
    if (!column->is_two_way) return SG_OK;
    SG_TRY(sg_learn_ends(column, &graph->inputs, ends, "input"));
    return sg_learn_ends(column, &graph->outputs, ends + graph->inputs.count, "output");
}

sg_status sg_infer_body(sg_inference *body, sg_aspect aspect, const sg_fact *ends, sg_rules rules,
                        sg_error *err) {
    sg_column *column = body->columns[aspect];
    if (sg_inference_is_busy(body, aspect)) return SG_OK;
    if (!can_continue(column, ends)) column = start_again(body, aspect);
    if (!column) return SG_OUT_OF_MEMORY(err);
    column->is_body = true;
    begin_work(column, rules, err);
    return end_work(column, solve_body(column, ends));
}

sg_status sg_infer_body_kinds(sg_inference *body, sg_inference *outer, uint32_t node,
                              uint32_t index, sg_error *err) {
    sg_column *around = outer->columns[SG_KIND], *column = body->columns[SG_KIND];
    if (column && column->is_solved && column->outer_rounds == outer->rounds &&
        column->version == around->version)
        return SG_OK;
    column = start_again(body, SG_KIND);
    if (!column) return SG_OUT_OF_MEMORY(err);
    sg_fact *kinds =
        sg_body_kinds(&around->finder, outer->editor->graph, node, index, around->facts.items);
    if (!kinds) return SG_OUT_OF_MEMORY(err);
    memcpy(column->facts.items, kinds, column->facts.count * sizeof *kinds);
    free(kinds);
    column->outer_rounds = outer->rounds;
    column->is_body = column->is_solved = true;
    return SG_OK;
}

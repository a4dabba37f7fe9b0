/* Only a span at the end of its array can grow, so one that must grow moves there first. Each edit
 * gets all the memory that it needs before it changes anything. */
#include "edit/editor.h"

#include "graph/entries.h"
#include "graph/labels.h"

static bool make_private_copy(sg_editor *editor) {
    sg_copier copier;
    bool ok = sg_copier_init(&copier, editor->graph);
    for (uint32_t node = 0; ok && node < editor->graph->nodes.count; node++)
        ok = sg_copy_node(&copier, node);
    sg_editor private = {.graph = sg_copier_finish(&copier, ok), .registry = editor->registry};
    if (!private.graph || !sg_editor_uses(&private)) {
        sg_editor_release(&private);
        return false;
    }
    private.is_edited = true;
    private.first_added = private.graph->nodes.count;
    private.given_weight_count = sg_graph_count_given_weights(private.graph);
    sg_editor_release(editor);
    *editor = private;
    return true;
}

bool sg_editor_begin(sg_editor *editor) {
    if (!editor->is_edited && !make_private_copy(editor)) return false;
    editor->graph->is_as_read = false;
    return true;
}

static sg_node *node_to_change(const sg_editor *editor, uint32_t node) {
    return &editor->graph->nodes.items[node];
}

static const sg_op *op_of(const sg_editor *editor, uint32_t op) {
    return sg_registry_find_id(editor->registry, editor->graph->pool, op);
}

static void note_change(sg_editor *editor, uint32_t node, uint32_t old_input, uint32_t new_input) {
    if (!SG_PUSH(editor->changes, ((sg_change){node, old_input, new_input})))
        editor->has_lost_changes = true;
}

static void note_node(sg_editor *editor, uint32_t node) {
    note_change(editor, node, SG_NONE, SG_NONE);
}

/* No node reads an output of the graph, so the change goes to the node that gives it now. Only
 * lineage.c needs it, and only for an added node. */
static void note_new_output(sg_editor *editor, uint32_t old_value, uint32_t new_value) {
    uint32_t node = sg_value_node(editor->graph, new_value);
    if (node >= editor->first_added) note_change(editor, node, old_value, new_value);
}

/* A rule may look at the elements of a constant, which no fact has. */
static void note_readers(sg_editor *editor, uint32_t value) {
    sg_readers readers = sg_readers_of(&editor->uses, value);
    for (uint32_t node; (node = sg_next_reader(&readers)) != SG_NONE;) note_node(editor, node);
}

static bool make_room(sg_editor *editor, size_t values, size_t edges) {
    sg_graph *graph = editor->graph;
    return SG_RESERVE(graph->values, values) && SG_RESERVE(graph->edges, edges) &&
           sg_uses_cover(&editor->uses, graph);
}

/* Where the registry does not say whether the input is written, the edge stays as it was. */
static void connect(sg_editor *editor, uint32_t node, uint32_t position, uint32_t value) {
    sg_graph *graph = editor->graph;
    const sg_node *record = sg_graph_node(graph, node);
    const sg_op *op = sg_node_extras(graph, node)->bodies.count ? NULL : op_of(editor, record->op);
    sg_edge *edge = &graph->edges.items[record->inputs.first + position];
    sg_uses_unlink(&editor->uses, graph, record->inputs.first + position);
    note_change(editor, node, edge->value, value);
    edge->value = value;
    if (op && op->writes_are_known)
        edge->writes = value != SG_NONE && sg_op_writes(op, sg_node_attrs(graph, node), position);
    sg_uses_link(&editor->uses, graph, node, record->inputs.first + position);
}

/* Appends the setting to the graph's attributes, where no node has it yet. */
static sg_status stage_attr(const sg_editor *editor, const sg_op *op, sg_setting setting,
                            sg_error *err) {
    sg_graph *graph = editor->graph;
    if (op && op->body_text_attr && sg_text_is(setting.key, op->body_text_attr))
        return SG_FAIL(err, SG_ERR_INVALID, "the attribute '%s' is written from the node's body",
                       op->body_text_attr);
    sg_attr attr = {.key = sg_strings_intern(&graph->pool->strings, setting.key),
                    .type = setting.type};
    attr.value = sg_strings_intern(&graph->pool->strings, setting.value);
    bool ok = attr.key != SG_NONE && attr.value != SG_NONE && SG_PUSH(graph->attrs, attr);
    return ok ? SG_OK : SG_OUT_OF_MEMORY(err);
}

static sg_status count_outputs(const sg_op *op, sg_attrs attrs, sg_outputs *outputs,
                               sg_error *err) {
    *outputs = op ? sg_op_outputs(op, attrs) : (sg_outputs){0};
    if (outputs->count <= SG_MOST_OUTPUTS) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "expected at most %d outputs on a node", SG_MOST_OUTPUTS);
}

static sg_status intern_op(const sg_editor *editor, sg_text name, uint32_t *id, sg_error *err) {
    sg_pool *pool = editor->graph->pool;
    *id = SG_NONE;
    if (sg_text_is(name, pool->format->variable_op)) return SG_OK;
    sg_text domain = sg_take_domain(&name, pool->format->name);
    bool may_be_foreign = pool->format->subgraph_domain && domain.length &&
                          !sg_text_is(domain, sg_registry_default_domain(editor->registry));
    if (!may_be_foreign && !sg_text_is(domain, pool->format->name))
        return SG_FAIL(err, SG_ERR_INVALID, "expected an operator of %s, got one of '%.*s'",
                       pool->format->name, SG_SHOWN(domain));
    if (!name.length)
        return SG_FAIL(err, SG_ERR_INVALID, "expected an operator's name after '%.*s:'",
                       SG_SHOWN(domain));
    const sg_op *op = sg_registry_find(editor->registry, domain, name);
    *id = sg_pool_op(pool, domain, op ? sg_text_of(op->name) : name);
    return *id == SG_NONE ? SG_OUT_OF_MEMORY(err) : SG_OK;
}

sg_status sg_editor_add_node(sg_editor *editor, const sg_new_node *node, sg_error *err) {
    sg_graph *graph = editor->graph;
    uint32_t op;
    SG_TRY(intern_op(editor, node->op, &op, err));
    if (op == SG_NONE && node->input_count)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a variable to have no inputs");
    if (graph->nodes.count == SG_MOST_NODES)
        return SG_FAIL(err, SG_ERR_INVALID, "expected at most %d nodes", SG_MOST_NODES);
    sg_span attrs = {graph->attrs.count, node->attr_count};
    for (uint32_t i = 0; i < node->attr_count; i++)
        SG_TRY(stage_attr(editor, op_of(editor, op), node->attrs[i], err));
    sg_outputs outputs;
    SG_TRY(count_outputs(op_of(editor, op), sg_graph_attrs(graph, attrs), &outputs, err));
    if (node->output_count) outputs = (sg_outputs){node->output_count, node->output_count};
    if (!outputs.visible) outputs.visible = 1;
    if (!outputs.count) outputs.count = 1;

    if (!SG_RESERVE(graph->inputs, 1) || !SG_RESERVE(graph->extras, 1) ||
        !make_room(editor, outputs.visible, node->input_count))
        return SG_OUT_OF_MEMORY(err);
    uint32_t name = sg_strings_intern(&graph->pool->strings, node->name);
    uint32_t id = sg_graph_add_node(graph, name, op, outputs.visible);
    if (id == SG_NONE) return SG_OUT_OF_MEMORY(err);
    sg_node *added = sg_graph_newest(graph);
    added->attrs = attrs;
    if (!node->input_count) note_node(editor, id);
    sg_graph_hide_outputs(graph, id, outputs.count - outputs.visible); /* There is room. */
    if (op == SG_NONE) graph->inputs.items[graph->inputs.count++] = added->outputs.first;
    for (uint32_t i = 0; i < node->input_count; i++)
        SG_TRY(sg_editor_set_input(editor, id, i, node->inputs[i], err));
    return SG_OK;
}

static bool nests_within(const sg_graph *graph, int levels) {
    for (uint32_t i = 0; i < graph->bodies.count; i++)
        if (!levels || !nests_within(graph->bodies.items[i], levels - 1)) return false;
    return true;
}

static sg_status check_copy(const sg_graph *graph, const sg_graph *from, uint32_t node,
                            const uint32_t *inputs, sg_error *err) {
    if (from->pool != graph->pool || sg_node_is_variable(from, node))
        return SG_FAIL(err, SG_ERR_INVALID, "expected an operator node of the same model");
    if (graph->nodes.count == SG_MOST_NODES)
        return SG_FAIL(err, SG_ERR_INVALID, "expected at most %d nodes", SG_MOST_NODES);
    uint32_t body_count = sg_node_extras(from, node)->bodies.count;
    for (uint32_t i = 0; body_count && i < sg_graph_node(from, node)->inputs.count; i++)
        if (inputs[i] == SG_NONE && sg_node_input(from, node, i).value != SG_NONE)
            return SG_FAIL(err, SG_ERR_INVALID, "expected a value, as a body may read this input");
    return SG_OK;
}

sg_status sg_editor_copy_node(sg_editor *editor, const sg_graph *from, uint32_t node,
                              const uint32_t *inputs, sg_error *err) {
    sg_graph *graph = editor->graph;
    SG_TRY(check_copy(graph, from, node, inputs, err));
    /* `from` may be the graph itself, whose arrays move as they grow. */
    const sg_node record = *sg_graph_node(from, node);
    uint32_t body_count = sg_node_extras(from, node)->bodies.count;
    if (!SG_RESERVE(graph->extras, 1) || !SG_RESERVE(graph->attrs, record.attrs.count) ||
        !SG_RESERVE(graph->bodies, body_count) ||
        !make_room(editor, record.outputs.count, record.inputs.count))
        return SG_OUT_OF_MEMORY(err);
    uint32_t id = sg_graph_add_node(graph, record.name, record.op, record.outputs.count);
    if (id == SG_NONE) return SG_OUT_OF_MEMORY(err);
    sg_graph_hide_outputs(graph, id, sg_node_extras(from, node)->hidden_outputs);
    sg_node *copy = sg_graph_newest(graph);
    copy->is_subgraph = record.is_subgraph;
    copy->is_flat = record.is_flat;
    copy->is_unnamed = record.is_unnamed;
    if (record.is_flat) { /* Its labels name its strategy. There is room. */
        uint32_t strategy = sg_node_extras(from, node)->strategy;
        sg_graph_own_extras(graph, id)->strategy = strategy;
    }
    for (uint32_t i = 0; i < record.outputs.count; i++)
        graph->values.items[copy->outputs.first + i].name =
            from->values.items[record.outputs.first + i].name;
    for (uint32_t i = 0; i < record.attrs.count; i++)
        sg_graph_add_attr(graph, from->attrs.items[record.attrs.first + i]);
    for (uint32_t i = 0; i < body_count; i++) sg_graph_add_body(graph, sg_node_body(from, node, i));
    for (uint32_t i = 0; i < record.inputs.count; i++) {
        sg_graph_add_edge(graph, (sg_edge){SG_NONE, sg_node_input(from, node, i).writes});
        connect(editor, id, i, inputs[i]);
    }
    note_node(editor, id);
    return SG_OK;
}

void sg_editor_remove_node(sg_editor *editor, uint32_t node) {
    sg_node *record = node_to_change(editor, node);
    for (uint32_t i = 0; i < record->inputs.count; i++) {
        sg_uses_unlink(&editor->uses, editor->graph, record->inputs.first + i);
        note_change(editor, node, sg_node_input(editor->graph, node, i).value, SG_NONE);
    }
    record->is_removed = true;
    editor->removed_count++;
    editor->remaining.count = 0;
}

static bool is_marked(const sg_editor *editor, uint32_t node) {
    return node < editor->marks.count && editor->marks.items[node] == editor->searches;
}

static void redirect(sg_editor *editor, uint32_t old_value, uint32_t new_value,
                     bool spares_marked) {
    sg_graph *graph = editor->graph;
    sg_value_uses *uses = editor->uses.values.items;
    sg_readers readers = sg_readers_of(&editor->uses, old_value);
    for (uint32_t node; (node = sg_next_reader(&readers)) != SG_NONE;)
        if (!spares_marked || !is_marked(editor, node))
            connect(editor, node, readers.edge - sg_graph_node(graph, node)->inputs.first,
                    new_value);
    if (!uses[old_value].is_output) return;
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] == old_value) graph->outputs.items[i] = new_value;
    note_new_output(editor, old_value, new_value);
    uses[old_value].is_output = false;
    uses[new_value].is_output = true;
}

/* SG_NONE if all its readers are from the file. */
static uint32_t oldest_added_reader(const sg_editor *editor, uint32_t value) {
    uint32_t oldest = SG_NONE;
    sg_readers readers = sg_readers_of(&editor->uses, value);
    for (uint32_t node; (node = sg_next_reader(&readers)) != SG_NONE;)
        if (node < oldest && sg_graph_node(editor->graph, node)->file_id == SG_NONE) oldest = node;
    return oldest;
}

static bool mark(sg_editor *editor, uint32_t node, sg_ids *unvisited) {
    if (is_marked(editor, node)) return true;
    if (!sg_ids_cover(&editor->marks, node) || !SG_PUSH(*unvisited, node)) return false;
    editor->marks.items[node] = editor->searches;
    return true;
}

/* Marks the node and those of its ancestors that are no older than `oldest`. */
static bool mark_ancestors(sg_editor *editor, uint32_t node, uint32_t oldest) {
    const sg_graph *graph = editor->graph;
    sg_ids unvisited = {0};
    editor->searches++;
    bool ok = mark(editor, node, &unvisited);
    while (ok && unvisited.count) {
        node = unvisited.items[--unvisited.count];
        SG_FOR_EACH_PRODUCER(producer, graph, node)
            if (ok && producer >= oldest && !sg_graph_node(graph, producer)->is_removed)
                ok = mark(editor, producer, &unvisited);
    }
    free(unvisited.items);
    return ok;
}

bool sg_editor_replace(sg_editor *editor, uint32_t old_value, uint32_t new_value) {
    uint32_t maker = sg_value_node(editor->graph, new_value);
    if (!mark_ancestors(editor, maker, oldest_added_reader(editor, old_value))) return false;
    if (!sg_value_pass_on_entry(editor->graph, old_value, new_value)) return false;
    redirect(editor, old_value, new_value, true);
    return true;
}

/* The node's highest output that is in use, plus 1. */
static uint32_t outputs_in_use(const sg_editor *editor, sg_span outputs) {
    for (; outputs.count; outputs.count--) {
        sg_value_uses uses = editor->uses.values.items[outputs.first + outputs.count - 1];
        if (uses.readers || uses.is_output) break;
    }
    return outputs.count;
}

static sg_status resize_outputs(sg_editor *editor, uint32_t node, sg_outputs wanted,
                                sg_error *err) {
    sg_graph *graph = editor->graph;
    sg_node *record = node_to_change(editor, node);
    sg_span old = record->outputs;
    uint32_t used = outputs_in_use(editor, old);
    if (used > wanted.count)
        return SG_FAIL(err, SG_ERR_INVALID, "output %u is in use, but the node would have only %u",
                       used, wanted.count);
    if (wanted.visible < used) wanted.visible = used;
    if (!sg_graph_own_extras(graph, node)) return SG_OUT_OF_MEMORY(err);
    if (wanted.visible > old.count) {
        if (!make_room(editor, wanted.visible, 0)) return SG_OUT_OF_MEMORY(err);
        record->outputs.first = graph->values.count;
        for (uint32_t i = 0; i < wanted.visible; i++) {
            graph->values.items[graph->values.count++] =
                i < old.count ? graph->values.items[old.first + i] : sg_value_of(node);
            if (i < old.count) redirect(editor, old.first + i, record->outputs.first + i, false);
        }
    }
    record->outputs.count = wanted.visible;
    sg_graph_hide_outputs(graph, node, wanted.count - wanted.visible);
    return SG_OK;
}

/* Moves *attrs to a new copy of them in which the setting is made. `op` may be NULL. */
static sg_status stage_attrs(const sg_editor *editor, const sg_op *op, sg_span *attrs,
                             sg_setting setting, sg_error *err) {
    sg_graph *graph = editor->graph;
    uint32_t first = graph->attrs.count;
    uint32_t index = sg_attrs_find(sg_graph_attrs(graph, *attrs), setting.key);
    if (index == SG_NONE) index = attrs->count;
    for (uint32_t i = 0; i <= attrs->count; i++) {
        if (i == index && setting.value.bytes) SG_TRY(stage_attr(editor, op, setting, err));
        if (i != index && i < attrs->count &&
            !SG_PUSH(graph->attrs, graph->attrs.items[attrs->first + i]))
            return SG_OUT_OF_MEMORY(err);
    }
    *attrs = (sg_span){first, graph->attrs.count - first};
    return SG_OK;
}

sg_status sg_editor_set_own_attr(sg_editor *editor, sg_setting setting, sg_error *err) {
    return stage_attrs(editor, NULL, &editor->graph->own_attrs, setting, err);
}

sg_status sg_editor_set_attr(sg_editor *editor, uint32_t node, sg_setting setting, sg_error *err) {
    sg_graph *graph = editor->graph;
    sg_node *record = node_to_change(editor, node);
    const sg_op *op = op_of(editor, record->op);
    sg_span attrs = record->attrs;
    SG_TRY(stage_attrs(editor, op, &attrs, setting, err));

    sg_outputs before, after;
    SG_TRY(count_outputs(op, sg_node_attrs(graph, node), &before, err));
    SG_TRY(count_outputs(op, sg_graph_attrs(graph, attrs), &after, err));
    if (after.count && (after.count != before.count || after.visible != before.visible))
        SG_TRY(resize_outputs(editor, node, after, err));
    record->attrs = attrs;
    note_node(editor, node);
    if (op && !record->inputs.count && record->outputs.count)
        note_readers(editor, record->outputs.first);
    /* An input that comes or goes moves the states that follow it. */
    for (uint32_t i = 0; op && op->names_its_states && i < record->inputs.count; i++)
        connect(editor, node, i, sg_node_input(graph, node, i).value);
    return SG_OK;
}

static bool append_input(sg_editor *editor, uint32_t node) {
    sg_graph *graph = editor->graph;
    sg_span *inputs = &node_to_change(editor, node)->inputs, old = *inputs;
    bool must_move = old.first + old.count != graph->edges.count;
    if (!make_room(editor, 0, must_move ? old.count + 1 : 1)) return false;
    if (must_move) inputs->first = graph->edges.count;
    for (uint32_t i = 0; must_move && i < old.count; i++) {
        sg_uses_unlink(&editor->uses, graph, old.first + i);
        graph->edges.items[graph->edges.count++] = graph->edges.items[old.first + i];
        sg_uses_link(&editor->uses, graph, node, inputs->first + i);
    }
    graph->edges.items[graph->edges.count++] = (sg_edge){.value = SG_NONE};
    inputs->count++;
    return true;
}

sg_status sg_editor_set_input(sg_editor *editor, uint32_t node, uint32_t position, uint32_t value,
                              sg_error *err) {
    const sg_node *record = sg_graph_node(editor->graph, node);
    if (record->op == SG_NONE)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a variable to have no inputs");
    uint32_t captures = sg_node_captures(editor->graph, node);
    if (captures && position == record->inputs.count)
        return SG_FAIL(err, SG_ERR_INVALID, "expected no more inputs, as its bodies read the last");
    if (value == SG_NONE && (record->is_subgraph || position + captures >= record->inputs.count) &&
        sg_node_extras(editor->graph, node)->bodies.count)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a value, as a body reads this input");
    if (position == record->inputs.count && !append_input(editor, node))
        return SG_OUT_OF_MEMORY(err);
    connect(editor, node, position, value);
    return SG_OK;
}

void sg_editor_remove_last_input(sg_editor *editor, uint32_t node) {
    sg_span *inputs = &node_to_change(editor, node)->inputs;
    sg_uses_unlink(&editor->uses, editor->graph, inputs->first + --inputs->count);
    note_change(editor, node, sg_node_input(editor->graph, node, inputs->count).value, SG_NONE);
    editor->graph->edges.items[inputs->first + inputs->count] = (sg_edge){.value = SG_NONE};
}

sg_status sg_editor_set_body(sg_editor *editor, uint32_t node, uint32_t index, sg_graph *body,
                             sg_error *err) {
    sg_graph *graph = editor->graph;
    const sg_node *record = sg_graph_node(graph, node);
    sg_graph *old = sg_node_body(graph, node, index);
    if (body->pool != graph->pool)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a body copied from the same model");
    if (body->inputs.count != old->inputs.count || body->outputs.count != old->outputs.count)
        return SG_FAIL(
            err, SG_ERR_INVALID, "expected a body with %u inputs and %u outputs, got %u and %u",
            old->inputs.count, old->outputs.count, body->inputs.count, body->outputs.count);
    for (uint32_t i = 0; i < body->inputs.count; i++)
        if (sg_value_stated(body, body->inputs.items[i]).binding !=
            sg_value_stated(old, old->inputs.items[i]).binding)
            return SG_FAIL(err, SG_ERR_INVALID, "expected a body with the inputs of the old one");
    if (!nests_within(body, SG_MOST_BODY_DEPTH - 1))
        return SG_FAIL(err, SG_ERR_INVALID, "expected bodies nested at most %d deep",
                       SG_MOST_BODY_DEPTH);
    bool *written = sg_graph_find_written(body);
    if (!written) return SG_OUT_OF_MEMORY(err);
    for (uint32_t i = 0; sg_node_fits_body(graph, node) && i < body->inputs.count; i++) {
        sg_uses_unlink(&editor->uses, graph, record->inputs.first + i);
        graph->edges.items[record->inputs.first + i].writes = written[body->inputs.items[i]];
        sg_uses_link(&editor->uses, graph, node, record->inputs.first + i);
    }
    free(written);
    graph->bodies.items[sg_node_extras(graph, node)->bodies.first + index] = sg_graph_share(body);
    sg_graph_free(old);
    note_node(editor, node);
    return SG_OK;
}

sg_status sg_editor_make_opaque(sg_editor *editor, uint32_t node, sg_text op, sg_error *err) {
    sg_graph *graph = editor->graph;
    sg_node *record = node_to_change(editor, node);
    uint32_t id;
    SG_TRY(intern_op(editor, op, &id, err));
    if (id == SG_NONE) return SG_FAIL(err, SG_ERR_INVALID, "expected an operator, got a variable");
    sg_span attrs = {graph->attrs.count, graph->pool->format->node_metadata ? 1 : 0};
    sg_attr label;
    if (attrs.count &&
        !(sg_subgraph_label(graph->pool, sg_graph_string(graph, record->name), &label) &&
          SG_PUSH(graph->attrs, label)))
        return SG_OUT_OF_MEMORY(err);
    sg_extras *extras = sg_graph_own_extras(graph, node);
    if (!extras) return SG_OUT_OF_MEMORY(err);
    *extras = (sg_extras){.control_deps = extras->control_deps};
    record->op = id;
    record->attrs = attrs;
    record->is_subgraph = false;
    note_node(editor, node);
    return SG_OK;
}

bool sg_editor_set_outputs(sg_editor *editor, const uint32_t *values, uint32_t count) {
    sg_ids *outputs = &editor->graph->outputs;
    if (!SG_RESERVE(*outputs, count)) return false;
    for (uint32_t i = 0; i < outputs->count; i++)
        editor->uses.values.items[outputs->items[i]].is_output = false;
    for (uint32_t i = 0; i < outputs->count && i < count; i++)
        note_new_output(editor, outputs->items[i], values[i]);
    editor->graph->has_new_outputs = true;
    for (outputs->count = 0; outputs->count < count; outputs->count++) {
        outputs->items[outputs->count] = values[outputs->count];
        editor->uses.values.items[values[outputs->count]].is_output = true;
    }
    return true;
}

bool sg_editor_set_stated(sg_editor *editor, uint32_t value, sg_stated stated) {
    sg_stated old = sg_value_stated(editor->graph, value);
    if (!sg_graph_set_stated(editor->graph, value, stated)) return false;
    editor->given_weight_count += sg_stated_has_given_weight(stated);
    editor->given_weight_count -= sg_stated_has_given_weight(old);
    note_node(editor, sg_value_node(editor->graph, value));
    if (stated.weight != old.weight) note_readers(editor, value);
    return true;
}

bool sg_editor_rename_value(sg_editor *editor, uint32_t value, sg_text name) {
    uint32_t id = sg_strings_intern(&editor->graph->pool->strings, name);
    if (id != SG_NONE) editor->graph->values.items[value].name = id;
    return id != SG_NONE;
}

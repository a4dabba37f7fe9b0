/* Resolves the names of a graph or a function, and builds it. Start at `read_graph`.
 *
 * Until the nodes are in order, the file's `value_named` gives the draft's node of a name. */
#include "formats/onnx/reader.h"
#include "support/walk.h"

typedef struct {
    sg_onnx_reader *reader;
    sg_text source;
    bool is_function, is_body;
    sg_onnx_draft draft;
    uint32_t operator_count; /* The variables come after them. */
    sg_ids outputs;          /* Names. */
    sg_walk walk;
    sg_graph *graph;
    sg_error *err;
} builder;

static sg_text text_of(const builder *b, uint32_t name) {
    return sg_strings_get(&b->reader->pool->strings, name);
}

static uint32_t look_up(const builder *b, uint32_t name) {
    const sg_ids *named = &b->reader->file->scratch.value_named;
    return name < named->count ? named->items[name] : SG_NONE;
}

static sg_status intern_name(const builder *b, sg_text text, const char *owner, uint32_t *name) {
    if (!text.length)
        return SG_FAIL(b->err, SG_ERR_INVALID, "expected each %s to have a name", owner);
    *name = sg_strings_intern(&b->reader->pool->strings, text);
    return *name == SG_NONE ? SG_OUT_OF_MEMORY(b->err) : SG_OK;
}

static sg_status define(builder *b, uint32_t name, uint32_t node) {
    if (look_up(b, name) != SG_NONE)
        return SG_FAIL(b->err, SG_ERR_INVALID, "expected one value to be called '%.*s', got two",
                       SG_SHOWN(text_of(b, name)));
    if (!sg_ids_cover(&b->reader->file->scratch.value_named, name)) return SG_OUT_OF_MEMORY(b->err);
    b->reader->file->scratch.value_named.items[name] = node;
    return SG_OK;
}

static sg_status add_variable(builder *b, uint32_t name, sg_stated stated) {
    sg_onnx_draft *draft = &b->draft;
    sg_onnx_node node = {.name = name,
                         .op = SG_NONE,
                         .outputs = {draft->names.count, 1},
                         .stated = draft->stated.count};
    if (!SG_PUSH(draft->names, name) || !SG_PUSH(draft->stated, stated) ||
        !SG_PUSH(draft->nodes, node))
        return SG_OUT_OF_MEMORY(b->err);
    return define(b, name, draft->nodes.count - 1);
}

static sg_text name_in(const builder *b, sg_field field) {
    return b->is_function ? field.content : sg_wire_find(field.content, VALUE_NAME).content;
}

static sg_status add_input(builder *b, sg_field field) {
    uint32_t name;
    SG_TRY(intern_name(b, name_in(b, field), "input", &name));
    if (b->is_function) return add_variable(b, name, (sg_stated){0});
    return add_variable(b, name, (sg_stated){.binding = SG_LISTED, .declaration = field.content});
}

/* An initializer may be the default of an input. */
static sg_status add_initializer(builder *b, sg_field field) {
    sg_text tensor = field.tag == GRAPH_INITIALIZER
                         ? field.content
                         : sg_wire_find(field.content, SPARSE_VALUES).content;
    uint32_t name;
    SG_TRY(intern_name(b, sg_wire_find(tensor, TENSOR_NAME).content, "initializer", &name));
    uint32_t node = look_up(b, name);
    sg_stated *stated = node < b->draft.nodes.count && node >= b->operator_count
                            ? &b->draft.stated.items[b->draft.nodes.items[node].stated]
                            : NULL;
    if (!stated || stated->stored_weight.bytes)
        return add_variable(b, name, (sg_stated){.stored_weight = field.whole});
    stated->stored_weight = field.whole;
    return SG_OK;
}

static sg_status add_output(builder *b, sg_field field) {
    uint32_t name;
    SG_TRY(intern_name(b, name_in(b, field), "output", &name));
    return SG_PUSH(b->outputs, name) ? SG_OK : SG_OUT_OF_MEMORY(b->err);
}

static sg_status add_operator(builder *b, sg_field field) {
    return sg_onnx_read_node(b->reader, field.content, &b->draft);
}

static sg_status for_each(builder *b, uint32_t tag, sg_status (*add)(builder *, sg_field)) {
    sg_text rest = b->source;
    for (sg_field field; sg_wire_next(&rest, &field);)
        if (field.tag == tag) SG_TRY(add(b, field));
    return SG_OK;
}

static sg_status define_values(builder *b) {
    for (uint32_t node = 0; node < b->operator_count; node++) {
        sg_span outputs = b->draft.nodes.items[node].outputs;
        for (uint32_t i = 0; i < outputs.count; i++) {
            uint32_t name = b->draft.names.items[outputs.first + i];
            if (text_of(b, name).length) SG_TRY(define(b, name, node));
        }
    }
    if (b->is_function) return for_each(b, FUNCTION_INPUT, add_input);
    SG_TRY(for_each(b, GRAPH_INPUT, add_input));
    SG_TRY(for_each(b, GRAPH_INITIALIZER, add_initializer));
    return for_each(b, GRAPH_SPARSE_INITIALIZER, add_initializer);
}

/* `node` reads the name; it is SG_NONE for an output of the graph. */
static sg_status resolve(builder *b, uint32_t name, uint32_t node) {
    if (name == SG_NONE || look_up(b, name) != SG_NONE) return SG_OK;
    if (b->is_body) return add_variable(b, name, (sg_stated){.binding = SG_CAPTURED});
    sg_error_set(b->err, SG_ERR_INVALID,
                 "expected a node, an input or an initializer to give '%.*s'",
                 SG_SHOWN(text_of(b, name)));
    if (node != SG_NONE)
        sg_error_prefix(b->err, "node '%.*s'",
                        SG_SHOWN(text_of(b, b->draft.nodes.items[node].name)));
    return SG_ERR_INVALID;
}

static sg_status resolve_reads(builder *b) {
    for (uint32_t node = 0; node < b->operator_count; node++) {
        sg_span inputs = b->draft.nodes.items[node].inputs;
        for (uint32_t i = 0; i < inputs.count; i++)
            SG_TRY(resolve(b, b->draft.names.items[inputs.first + i], node));
    }
    for (uint32_t i = 0; i < b->outputs.count; i++)
        SG_TRY(resolve(b, b->outputs.items[i], SG_NONE));
    return SG_OK;
}

static uint32_t step(void *user, uint32_t node, uint32_t position) {
    const builder *b = user;
    sg_span inputs = b->draft.nodes.items[node].inputs;
    if (position == inputs.count) return SG_NONE;
    uint32_t name = b->draft.names.items[inputs.first + position];
    return name == SG_NONE ? SG_WALK_SKIP : look_up(b, name);
}

/* The variables come first. The operators keep their order, if that is topological. */
static sg_status put_in_order(builder *b) {
    uint32_t count = b->draft.nodes.count;
    bool ok = sg_walk_init(&b->walk, count, step, b);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = sg_walk_from(&b->walk, (b->operator_count + i) % count);
    if (!ok) return SG_OUT_OF_MEMORY(b->err);
    if (b->walk.cycle == SG_NONE) return SG_OK;
    return SG_FAIL(b->err, SG_ERR_INVALID,
                   "expected a graph without cycles, but node '%.*s' depends on itself",
                   SG_SHOWN(text_of(b, b->draft.nodes.items[b->walk.cycle].name)));
}

static bool add_parts(const builder *b, const sg_onnx_node *node) {
    const sg_onnx_draft *draft = &b->draft;
    bool ok = true;
    for (uint32_t i = 0; ok && i < node->inputs.count; i++)
        ok = sg_graph_add_edge(
            b->graph, (sg_edge){look_up(b, draft->names.items[node->inputs.first + i]), false});
    for (uint32_t i = 0; ok && i < node->attrs.count; i++)
        ok = sg_graph_add_attr(b->graph, draft->attrs.items[node->attrs.first + i]);
    for (uint32_t i = 0; ok && i < node->bodies.count; i++)
        ok = sg_graph_add_body(b->graph, draft->bodies.items[node->bodies.first + i]);
    return ok;
}

static bool build_node(builder *b, uint32_t id) {
    const sg_onnx_node *node = &b->draft.nodes.items[id];
    sg_graph *graph = b->graph;
    if (sg_graph_add_node(graph, node->name, node->op, node->outputs.count) == SG_NONE ||
        !add_parts(b, node))
        return false;
    sg_node *added = sg_graph_newest(graph);
    added->file_id = id;
    added->is_subgraph = node->is_call;
    added->is_unnamed = node->is_unnamed;
    for (uint32_t i = 0; i < node->outputs.count; i++) {
        uint32_t name = b->draft.names.items[node->outputs.first + i],
                 value = added->outputs.first + i;
        graph->values.items[value].name = name;
        if (text_of(b, name).length) b->reader->file->scratch.value_named.items[name] = value;
    }
    return node->op != SG_NONE ||
           (SG_PUSH(graph->inputs, added->outputs.first) &&
            sg_graph_set_stated(graph, added->outputs.first, b->draft.stated.items[node->stated]));
}

/* The first that is given counts. */
static sg_status declare(builder *b, sg_field field) {
    sg_text name = sg_wire_find(field.content, VALUE_NAME).content;
    uint32_t value = look_up(b, sg_strings_find(&b->reader->pool->strings, name));
    if (value == SG_NONE) return SG_OK;
    sg_stated stated = sg_value_stated(b->graph, value);
    if (stated.declaration.bytes || stated.binding == SG_CAPTURED) return SG_OK;
    stated.declaration = field.content;
    return sg_graph_set_stated(b->graph, value, stated) ? SG_OK : SG_OUT_OF_MEMORY(b->err);
}

static sg_status keep_in_sight(builder *b, sg_text name) {
    uint32_t value = look_up(b, sg_strings_find(&b->reader->pool->strings, name));
    if (value == SG_NONE) return SG_OK;
    sg_stated stated = sg_value_stated(b->graph, value);
    stated.is_named_elsewhere = b->reader->pool->names_values_elsewhere = true;
    return sg_graph_set_stated(b->graph, value, stated) ? SG_OK : SG_OUT_OF_MEMORY(b->err);
}

static sg_status keep_annotated(builder *b, sg_field annotation) {
    for (sg_field field; sg_wire_next(&annotation.content, &field);) {
        if (field.tag == ANNOTATION_VALUE) SG_TRY(keep_in_sight(b, field.content));
        if (field.tag == ANNOTATION_PARAMETER)
            SG_TRY(keep_in_sight(b, sg_wire_find(field.content, ENTRY_VALUE).content));
    }
    return SG_OK;
}

/* The graphs for training continue the model's own, and may name any of its values. */
static sg_status keep_for_training(builder *b, sg_message_kind kind, sg_text message) {
    for (sg_field field; sg_wire_next(&message, &field);) {
        sg_message_kind inner = sg_onnx_inner_kind(kind, field.tag);
        if (kind == SG_MODEL && inner != SG_TRAINING) continue;
        if (kind == SG_NODE && field.tag == NODE_INPUT)
            SG_TRY(keep_in_sight(b, field.content));
        else if (kind == SG_GRAPH && field.tag == GRAPH_OUTPUT)
            SG_TRY(keep_in_sight(b, name_in(b, field)));
        else if (kind == SG_TRAINING && field.tag == TRAINING_UPDATE)
            SG_TRY(keep_in_sight(b, sg_wire_find(field.content, ENTRY_VALUE).content));
        else if (inner != SG_NO_MESSAGE)
            SG_TRY(keep_for_training(b, inner, field.content));
    }
    return SG_OK;
}

/* What the fields beside the nodes say of the values. */
static sg_status add_remark(builder *b, sg_field field) {
    if (field.tag == GRAPH_VALUE_INFO) return declare(b, field);
    return field.tag == GRAPH_ANNOTATION ? keep_annotated(b, field) : SG_OK;
}

static sg_status build(builder *b) {
    sg_graph *graph = b->graph = sg_graph_new(b->reader->pool);
    bool ok = graph && SG_RESERVE(graph->nodes, b->draft.nodes.count);
    for (uint32_t i = 0; ok && i < b->walk.order.count; i++)
        ok = build_node(b, b->walk.order.items[i]);
    for (uint32_t i = 0; ok && i < b->outputs.count; i++)
        ok = SG_PUSH(graph->outputs, look_up(b, b->outputs.items[i]));
    if (!ok) return SG_OUT_OF_MEMORY(b->err);
    if (b->is_function) return for_each(b, FUNCTION_VALUE_INFO, declare);
    graph->source = b->source;
    SG_TRY(for_each(b, GRAPH_OUTPUT, declare));
    sg_text rest = b->source;
    for (sg_field field; sg_wire_next(&rest, &field);) SG_TRY(add_remark(b, field));
    return b->is_body ? SG_OK : keep_for_training(b, SG_MODEL, sg_onnx_model(b->reader->file));
}

static sg_status read_graph(builder *b) {
    if (b->reader->depth > SG_MOST_BODY_DEPTH + 1)
        return SG_FAIL(b->err, SG_ERR_INVALID, "expected bodies nested at most %d deep",
                       SG_MOST_BODY_DEPTH);
    SG_TRY(for_each(b, b->is_function ? FUNCTION_NODE : GRAPH_NODE, add_operator));
    b->operator_count = b->draft.nodes.count;
    SG_TRY(for_each(b, b->is_function ? FUNCTION_OUTPUT : GRAPH_OUTPUT, add_output));
    if (b->operator_count && !b->outputs.count && !b->is_function && !b->is_body)
        return SG_FAIL(b->err, SG_ERR_INVALID, "expected the graph to have an output");
    SG_TRY(define_values(b));
    SG_TRY(resolve_reads(b));
    SG_TRY(put_in_order(b));
    return build(b);
}

static void release(builder *b) {
    sg_onnx_draft *draft = &b->draft;
    for (uint32_t i = 0; i < draft->names.count; i++)
        if (look_up(b, draft->names.items[i]) != SG_NONE)
            b->reader->file->scratch.value_named.items[draft->names.items[i]] = SG_NONE;
    for (uint32_t i = 0; i < draft->bodies.count; i++) sg_graph_free(draft->bodies.items[i]);
    free(draft->nodes.items);
    free(draft->names.items);
    free(draft->attrs.items);
    free(draft->bodies.items);
    free(draft->stated.items);
    free(b->outputs.items);
    sg_walk_release(&b->walk);
}

sg_status sg_onnx_read_graph(sg_onnx_reader *reader, sg_text source, sg_message_kind kind,
                             bool is_body, sg_graph **out) {
    builder b = {reader, source, kind == SG_FUNCTION, is_body, .err = reader->err};
    if (++reader->depth > reader->deepest) reader->deepest = reader->depth;
    sg_status status = read_graph(&b);
    reader->depth--;
    release(&b);
    if (status == SG_OK)
        *out = b.graph;
    else
        sg_graph_free(b.graph);
    return status;
}

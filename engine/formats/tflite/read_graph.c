/* Makes nodes of a subgraph's operators, in their order, and a variable of each tensor that is read
 * before any of them has written it. Start at the end. */
#include "formats/tflite/reader.h"
#include "graph/entries.h"

typedef struct {
    sg_tflite_reader *reader;
    uint32_t index;
    const sg_tflite_subgraph *subgraph;
    sg_text entry;
    sg_graph *graph;
    unsigned depth;
    uint32_t *value_of; /* By the index of a tensor, what it holds by now. */
    uint32_t *node_of;  /* By that of an operator. */
    sg_error *err;
} builder;

static const sg_tflite_tensor *tensor_at(const builder *b, int32_t index) {
    return &b->reader->file->tensors.items[b->subgraph->tensors.first + (uint32_t)index];
}

static uint32_t name_of(const builder *b, int32_t tensor) {
    return b->reader->file->names.items[tensor_at(b, tensor)->id];
}

static bool add_node(builder *b, uint32_t name, uint32_t op, uint32_t output_count) {
    uint32_t node = name == SG_NONE ? SG_NONE : sg_graph_add_node(b->graph, name, op, output_count);
    return node != SG_NONE && (!b->entry.bytes || sg_node_set_entry(b->graph, node, b->entry));
}

static bool declare(builder *b, int32_t tensor, uint32_t value, sg_stated stated) {
    stated.declaration = (sg_text){(const char *)tensor_at(b, tensor), sizeof(sg_tflite_tensor)};
    b->value_of[tensor] = value;
    b->graph->values.items[value].name = name_of(b, tensor);
    return sg_graph_set_stated(b->graph, value, stated);
}

/* What no caller gives is stored in the file, though it may have no data, as a state has none. */
static bool add_variable(builder *b, int32_t index, bool is_listed) {
    const sg_tflite_tensor *tensor = tensor_at(b, index);
    sg_stated stated = {.binding = is_listed ? SG_LISTED : SG_BOUND_BY_NAME};
    if (!is_listed || sg_tflite_data_of(b->reader->file, tensor->table).length)
        stated.stored_weight = (sg_text){(const char *)tensor, sizeof *tensor};
    if (!add_node(b, name_of(b, index), SG_NONE, 1)) return false;
    uint32_t value = sg_graph_newest(b->graph)->outputs.first;
    return SG_PUSH(b->graph->inputs, value) && declare(b, index, value, stated);
}

static bool add_missing_variables(builder *b, sg_flat_vector tensors) {
    for (uint32_t i = 0; i < tensors.count; i++) {
        int32_t tensor = sg_flat_int_at(tensors, i);
        if (tensor >= 0 && b->value_of[tensor] == SG_NONE && !add_variable(b, tensor, false))
            return false;
    }
    return true;
}

/* A custom operator goes by its own name, unless that could be taken for another's. */
static uint32_t custom_op(const sg_tflite_reader *reader, sg_text code) {
    sg_text name = code, domain = sg_take_domain(&name, sg_tflite_format.name);
    bool is_own = name.length && !memchr(code.bytes, 0, code.length);
    if (name.length < code.length)
        is_own &= domain.length && sg_registry_is_free_domain(reader->registry, domain);
    else
        is_own &= !sg_text_is(name, sg_tflite_format.variable_op) &&
                  !sg_text_starts_with(name, SG_TFLITE_NEWER_OP) &&
                  sg_tflite_builtin_code(name) == TFL_CUSTOM;
    if (!is_own) domain = sg_text_of(sg_tflite_format.name);
    return sg_pool_op(reader->pool, domain, is_own ? name : sg_text_of("CUSTOM"));
}

static uint32_t op_of(const sg_tflite_reader *reader, const char *op) {
    uint32_t *known =
        &reader->op_of_code[sg_flat_whole(op, &sg_tflite_Operator, TFL_OPERATOR_CODE)];
    if (*known != SG_NONE) return *known;
    uint32_t code = (uint32_t)sg_tflite_code_of(reader->file, op);
    sg_text custom = sg_flat_text(sg_tflite_code_table(reader->file, op), TFL_CODE_CUSTOM);
    if (code == TFL_CUSTOM)
        return *known = custom_op(reader, custom.bytes ? custom : sg_text_of(""));
    char newer[sizeof SG_TFLITE_NEWER_OP + sizeof(sg_digits)];
    snprintf(newer, sizeof newer, SG_TFLITE_NEWER_OP "%u", code);
    return *known = sg_pool_op(
               reader->pool, sg_text_of(sg_tflite_format.name),
               sg_text_of(code < sg_tflite_code_count ? sg_tflite_codes[code].name : newer));
}

/* A node goes by its first output, or else by its operator and its index. */
static uint32_t name_node(const builder *b, sg_flat_vector outputs, uint32_t op, uint32_t index) {
    sg_pool *pool = b->reader->pool;
    if (outputs.count && sg_flat_int_at(outputs, 0) >= 0)
        return name_of(b, sg_flat_int_at(outputs, 0));
    sg_digits digits;
    uint32_t wanted = sg_strings_join(&pool->strings, sg_pool_op_name(pool, op), sg_text_of("_"),
                                      sg_number_text(index, &digits));
    return wanted == SG_NONE ? SG_NONE : sg_names_claim(&b->reader->names, &pool->strings, wanted);
}

static bool add_edges(builder *b, sg_flat_vector inputs, sg_flat_vector outputs) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < inputs.count; i++) {
        int32_t tensor = sg_flat_int_at(inputs, i);
        sg_edge edge = {SG_NONE, false};
        if (tensor >= 0)
            edge =
                (sg_edge){b->value_of[tensor], sg_tflite_is_variable(tensor_at(b, tensor)->table)};
        ok = sg_graph_add_edge(b->graph, edge);
    }
    for (uint32_t i = 0; ok && i < outputs.count; i++) {
        uint32_t value = sg_graph_newest(b->graph)->outputs.first + i;
        uint32_t *name = &b->graph->values.items[value].name;
        if (sg_flat_int_at(outputs, i) >= 0)
            ok = declare(b, sg_flat_int_at(outputs, i), value, (sg_stated){0});
        else
            ok = (*name = sg_strings_intern(&b->reader->pool->strings, sg_text_of(""))) != SG_NONE;
    }
    return ok;
}

static bool add_origin(builder *b, const char *op, sg_tflite_options options) {
    sg_tflite_origin origin = {.options_slot = (uint16_t)options.slot,
                               .options_tag = (uint16_t)options.tag};
    bool is_newer = options.tag && sg_flat_is_newer(options.table, options.layout);
    /* Their place in the file keeps a pass from taking two such nodes for equal. */
    sg_item place = {.whole = is_newer ? options.table - b->reader->file->content->bytes : 0};
    if (is_newer && !sg_tflite_add_attr(b->graph, SG_TFLITE_NEWER_KEY,
                                        (sg_attr_form){SG_ITEM_INT, false}, &place, 1))
        return false;
    if (is_newer || sg_flat_whole(op, &sg_tflite_Operator, TFL_OPERATOR_CUSTOM_FORMAT) ||
        sg_flat_whole(op, &sg_tflite_Operator, TFL_OPERATOR_DEBUG_INDEX) >= 0 ||
        sg_flat_list(op, TFL_OPERATOR_MUTATED_INPUTS).count ||
        sg_flat_list(op, TFL_OPERATOR_INTERMEDIATES).count) {
        origin.table = op;
        origin.subgraph = b->index;
    }
    return sg_tflite_add_origin(b->graph, origin);
}

static bool add_attrs(builder *b, const char *op, sg_tflite_options options) {
    const sg_tflite_file *file = b->reader->file;
    sg_graph *graph = b->graph;
    const char *code = sg_tflite_code_table(file, op);
    sg_item version = {.whole = sg_flat_whole(code, &sg_tflite_OperatorCode, TFL_CODE_VERSION)};
    sg_text custom = sg_tflite_custom_options(file, op), name = sg_flat_text(code, TFL_CODE_CUSTOM);
    bool lacks_name =
        name.bytes &&
        sg_text_is(sg_pool_op_name(graph->pool, sg_graph_newest(graph)->op), "CUSTOM");
    return sg_tflite_add_options(graph, options) &&
           (version.whole == 1 ||
            sg_tflite_add_attr(graph, SG_TFLITE_VERSION_KEY, (sg_attr_form){SG_ITEM_INT, false},
                               &version, 1)) &&
           (!lacks_name || sg_graph_add_string_attr(graph, SG_TFLITE_CUSTOM_CODE_KEY, name)) &&
           (!custom.length ||
            sg_graph_add_string_attr(graph, SG_TFLITE_CUSTOM_OPTIONS_KEY, custom)) &&
           add_origin(b, op, options);
}

/* What the file says of it apart from its table. */
static bool add_remarks(builder *b, uint32_t id) {
    const sg_tflite_reader *reader = b->reader;
    uint32_t set = reader->label_sets[id];
    sg_span labels = set == SG_NONE ? (sg_span){0} : reader->label_spans.items[set];
    bool ok = true;
    for (uint32_t i = 0; ok && i < labels.count; i++)
        ok = sg_graph_add_attr(b->graph, reader->labels.items[labels.first + i]);
    for (uint32_t i = 0, other; ok && (other = sg_lists_at(&reader->awaited, id, i)) != SG_NONE;
         i++)
        ok = sg_graph_add_control_dep(b->graph, b->node_of[other]);
    if (!ok || !reader->states[id]) return ok;
    sg_extras *extras = sg_graph_own_extras(b->graph, b->graph->nodes.count - 1);
    if (extras) extras->state = reader->states[id];
    return extras != NULL;
}

static sg_status read_body(builder *b, uint32_t index) {
    sg_tflite_reader *reader = b->reader;
    sg_tflite_body *body = &reader->bodies[index];
    sg_tflite_subgraph *subgraph = &reader->file->subgraphs.items[index];
    if (body->is_being_read)
        return SG_FAIL(b->err, SG_ERR_INVALID, "expected no subgraph to run itself, but %u does",
                       index);
    if (b->depth + body->height >= SG_MOST_BODY_DEPTH)
        return SG_FAIL(b->err, SG_ERR_INVALID, "expected bodies nested at most %d deep",
                       SG_MOST_BODY_DEPTH);
    if (body->graph) return SG_OK;
    if (!(body->graph = sg_graph_new(reader->pool))) return SG_OUT_OF_MEMORY(b->err);
    SG_TRY(sg_tflite_read_subgraph(reader, index, (sg_text){0}, body->graph, b->depth + 1));
    sg_tflite_number_variables(body->graph, subgraph->operators.count);
    body->graph->source = (sg_text){(const char *)subgraph, sizeof *subgraph};
    return SG_OK;
}

static sg_status add_bodies(builder *b, sg_tflite_options options) {
    sg_tflite_body *own = &b->reader->bodies[b->index];
    for (uint32_t i = 0, index; (index = sg_tflite_body_at(options, i)) != SG_NONE; i++) {
        SG_TRY(read_body(b, index));
        const sg_tflite_body *body = &b->reader->bodies[index];
        if (body->height >= own->height) own->height = body->height + 1;
        if ((own->size += body->size + 1) > SG_MOST_NODES)
            return SG_FAIL(b->err, SG_ERR_INVALID, "expected at most %d nodes", SG_MOST_NODES);
        if (!sg_graph_add_body(b->graph, body->graph)) return SG_OUT_OF_MEMORY(b->err);
    }
    return SG_OK;
}

/* A runtime goes by the order of the file, and would give wrong numbers without a word. */
static sg_status check_order(const builder *b, sg_flat_vector outputs, uint32_t index) {
    for (uint32_t i = 0; i < outputs.count; i++) {
        int32_t tensor = sg_flat_int_at(outputs, i);
        if (tensor >= 0 && b->value_of[tensor] != SG_NONE &&
            !sg_tflite_is_variable(tensor_at(b, tensor)->table) &&
            sg_value_stated(b->graph, b->value_of[tensor]).stored_weight.bytes &&
            !sg_tflite_data_of(b->reader->file, tensor_at(b, tensor)->table).length)
            return SG_FAIL(b->err, SG_ERR_INVALID,
                           "subgraph %u: expected its operators in an order in which they can run, "
                           "but '%.*s' is read before operator %u gives it",
                           b->index, SG_SHOWN(sg_graph_string(b->graph, name_of(b, tensor))),
                           index);
    }
    return SG_OK;
}

static sg_status add_operator(builder *b, uint32_t index) {
    const char *op = sg_flat_table_at(b->subgraph->operators, index);
    sg_flat_vector inputs = sg_flat_list(op, TFL_OPERATOR_INPUTS);
    sg_flat_vector outputs = sg_flat_list(op, TFL_OPERATOR_OUTPUTS);
    sg_tflite_options options = sg_tflite_options_of(op);
    uint32_t id = op_of(b->reader, op);
    if (id == SG_NONE || !add_missing_variables(b, inputs)) return SG_OUT_OF_MEMORY(b->err);
    SG_TRY(check_order(b, outputs, index));
    if (!add_node(b, name_node(b, outputs, id, index), id, outputs.count) ||
        !add_edges(b, inputs, outputs) || !add_attrs(b, op, options) ||
        !add_remarks(b, b->subgraph->first_operator + index))
        return SG_OUT_OF_MEMORY(b->err);
    b->node_of[index] = b->graph->nodes.count - 1;
    sg_graph_newest(b->graph)->file_id = index + (b->depth ? 0 : b->subgraph->first_file_id);
    sg_graph_newest(b->graph)->is_unnamed = true;
    return add_bodies(b, options);
}

static sg_status build(builder *b) {
    sg_flat_vector inputs = sg_flat_list(b->subgraph->table, TFL_SUBGRAPH_INPUTS);
    sg_flat_vector outputs = sg_flat_list(b->subgraph->table, TFL_SUBGRAPH_OUTPUTS);
    for (uint32_t i = 0; i < inputs.count; i++)
        if (!add_variable(b, sg_flat_int_at(inputs, i), true)) return SG_OUT_OF_MEMORY(b->err);
    for (uint32_t i = 0; i < b->subgraph->operators.count; i++) SG_TRY(add_operator(b, i));
    bool ok = add_missing_variables(b, outputs);
    for (uint32_t i = 0; ok && i < outputs.count; i++)
        ok = SG_PUSH(b->graph->outputs, b->value_of[sg_flat_int_at(outputs, i)]);
    return ok ? SG_OK : SG_OUT_OF_MEMORY(b->err);
}

void sg_tflite_number_variables(sg_graph *graph, uint32_t operator_count) {
    for (uint32_t i = 0; i < graph->inputs.count; i++)
        graph->nodes.items[sg_value_node(graph, graph->inputs.items[i])].file_id =
            operator_count + i;
}

sg_status sg_tflite_read_subgraph(sg_tflite_reader *reader, uint32_t index, sg_text entry,
                                  sg_graph *graph, unsigned depth) {
    const sg_tflite_subgraph *subgraph = &reader->file->subgraphs.items[index];
    builder b = {reader,
                 index,
                 subgraph,
                 entry,
                 graph,
                 depth,
                 sg_ids_new(subgraph->tensors.count),
                 sg_ids_new(subgraph->operators.count),
                 reader->err};
    reader->bodies[index].is_being_read = true;
    reader->bodies[index].size = subgraph->operators.count;
    sg_status status = b.value_of && b.node_of ? build(&b) : SG_OUT_OF_MEMORY(b.err);
    reader->bodies[index].is_being_read = false;
    free(b.value_of);
    free(b.node_of);
    return status;
}

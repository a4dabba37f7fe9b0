#include "formats/onnx/needs.h"

/* ONNX Runtime gives its newest opset to a model that imports none, but a function must name one.
 * Later opsets only add to what this one means. */
enum { LEAST_ASSUMED_OPSET = 22 };

typedef struct {
    const sg_registry *registry;
    sg_pool *pool;
    const sg_onnx_file *file;
    sg_onnx_needs *needs;
    bool *is_listed; /* For each operator, whether it is in the needs' `ops`. */
    bool imports_default;
    bool ok;
} search;

static void need_version(search *s, uint32_t op, uint64_t version) {
    sg_onnx_needs *needs = s->needs;
    uint32_t id = sg_strings_intern(&needs->domains, sg_pool_op_domain(s->pool, op));
    s->ok = s->ok && id != SG_NONE && (id < needs->versions.count || SG_PUSH(needs->versions, 0));
    if (s->ok && version > needs->versions.items[id]) needs->versions.items[id] = version;
}

static void need_op(search *s, uint32_t op) {
    if (op == SG_NONE || s->is_listed[op]) return;
    s->is_listed[op] = true;
    s->ok = s->ok && SG_PUSH(s->needs->ops, op);
    need_version(s, op, 1);
}

/* The first version of its domain in which the operator has all the node's attributes. */
static uint64_t least_version(const sg_op *op, sg_attrs attrs) {
    uint64_t least = op->inputs && op->inputs->name ? op->inputs->opsets.first : 1;
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_text key = sg_strings_get(attrs.strings, attrs.items[i].key);
        const sg_param *param = op->params;
        while (param && param->name && !sg_text_is(key, param->name)) param++;
        if (param && param->name && param->opsets.first > least) least = param->opsets.first;
    }
    return least;
}

/* The nodes of a file go by its imports. Those that a pass added may need more, but cannot change
 * the opset, on which the meaning of too many others depends. */
static void need_node(search *s, const sg_graph *graph, uint32_t node) {
    const sg_node *record = sg_graph_node(graph, node);
    need_op(s, record->op);
    bool is_added = record->file_id == SG_NONE || s->pool->has_no_file;
    const sg_op *op = sg_registry_find_id(s->registry, s->pool, record->op);
    if (!op) return;
    bool is_default = strcmp(op->domain, sg_onnx_format.name) == 0;
    if (is_default ? !s->imports_default
                   : is_added || !sg_onnx_imported_version(s->pool, sg_text_of(op->domain)))
        need_version(s, record->op, least_version(op, sg_node_attrs(graph, node)));
}

static bool declares_inner_values(const sg_graph *body) {
    uint32_t declared = 0;
    for (uint32_t value = 0; body->stated.count && value < body->values.count; value++)
        declared += sg_value_stated(body, value).declaration.bytes &&
                    !sg_node_is_variable(body, sg_value_node(body, value));
    for (uint32_t i = 0; declared && i < body->outputs.count; i++)
        declared -= sg_value_stated(body, body->outputs.items[i]).declaration.bytes != NULL;
    return declared > 0;
}

static void search_graph(search *s, const sg_graph *graph) {
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        if (sg_node_is_new_call(graph, node)) {
            s->needs->has_new_calls = true;
            s->needs->declares_in_functions |= declares_inner_values(sg_node_body(graph, node, 0));
            need_version(s, record->op, 1);
        } else {
            need_node(s, graph, node);
            if (record->is_subgraph) continue;
        }
        for (uint32_t i = 0; i < sg_node_extras(graph, node)->bodies.count; i++)
            search_graph(s, sg_node_body(graph, node, i));
    }
}

static uint32_t find_op(search *s, sg_text node) {
    sg_sink key = {0};
    sg_sink_put(&key, sg_onnx_domain(sg_wire_find(node, NODE_DOMAIN).content));
    sg_sink_print(&key, ":");
    sg_sink_put(&key, sg_wire_find(node, NODE_OP).content);
    s->ok = s->ok && !key.failure;
    uint32_t op = sg_strings_find(&s->pool->ops, sg_sink_text(&key));
    sg_sink_release(&key);
    return op;
}

/* Finds the calls in a field that will be copied. */
static void search_field(search *s, sg_message_kind outer, sg_field field) {
    sg_message_kind kind = sg_onnx_inner_kind(outer, field.tag);
    if (kind == SG_NODE) need_op(s, find_op(s, field.content));
    for (sg_field part; kind != SG_NO_MESSAGE && sg_wire_next(&field.content, &part);)
        search_field(s, kind, part);
}

static void need_uncalled_functions(search *s) {
    const sg_onnx_file *file = s->file;
    for (uint32_t i = 0; i < file->functions.count; i++) {
        uint32_t op = file->functions.items[i].op;
        if (!file->functions.items[sg_onnx_function_of(file, op)].is_called) need_op(s, op);
    }
}

/* The list of operators grows as their functions are searched. */
static void search_functions(search *s) {
    sg_onnx_needs *needs = s->needs;
    for (uint32_t i = 0; i < needs->ops.count; i++) {
        for (uint32_t id = sg_onnx_function_of(s->file, needs->ops.items[i]); id != SG_NONE;
             id = s->file->functions.items[id].older) {
            s->ok = s->ok && SG_PUSH(needs->functions, id);
            search_field(s, SG_MODEL,
                         sg_wire_find(s->file->functions.items[id].field, MODEL_FUNCTION));
        }
    }
    sg_ids_sort(needs->functions.items, needs->functions.count);
}

bool sg_onnx_find_needs(const sg_registry *registry, const sg_graph *model, sg_onnx_needs *needs) {
    sg_pool *pool = model->pool;
    search s = {registry,
                pool,
                pool->file,
                needs,
                SG_ALLOCATE(bool, pool->ops.texts.count),
                .imports_default = pool->opset != 0,
                .ok = true};
    if (!s.is_listed) return false;
    search_graph(&s, model);
    if (!sg_onnx_is_piece(model)) need_uncalled_functions(&s);
    search_functions(&s);
    free(s.is_listed);
    return s.ok;
}

void sg_onnx_release_needs(sg_onnx_needs *needs) {
    free(needs->ops.items);
    free(needs->functions.items);
    sg_strings_release(&needs->domains);
    free(needs->versions.items);
}

uint64_t sg_onnx_version_for(const sg_onnx_needs *needs, const sg_pool *pool, sg_text domain) {
    const sg_onnx_file *file = pool->file;
    uint64_t imported = sg_onnx_imported_version(pool, domain);
    uint32_t id = sg_strings_find(&needs->domains, domain);
    if (sg_text_is(domain, sg_onnx_format.name)) {
        if (imported || id == SG_NONE) return imported;
        imported = LEAST_ASSUMED_OPSET;
    }
    if (id == SG_NONE)
        return sg_strings_find(&file->function_domains, domain) == SG_NONE ? imported : 0;
    return imported > needs->versions.items[id] ? imported : needs->versions.items[id];
}

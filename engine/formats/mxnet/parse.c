/* Takes the JSON of a symbol file down as a draft. There is a function for each part of the file;
 * read them from the bottom up. They recurse only into bodies, whose depth is limited. */
#include "formats/mxnet/labels.h"

typedef struct {
    sg_draft draft;
    sg_mxnet_reader *reader;
    sg_draft_node node; /* The one being read. */
    /* Its attributes by the key they came under, as they are joined only at its end. */
    sg_attr_array attrs, legacy_params, foreign_fields;
} parser;

/* Each reads one value, whose first token is given. */
typedef sg_status value_parser(parser *p, sg_json_token token);

static sg_status read_graph(sg_mxnet_reader *reader, sg_json_token token, sg_graph **out);
static sg_status read_text(sg_mxnet_reader *reader, sg_text text, const char *name, sg_graph **out);

static sg_json_token next(const parser *p) { return sg_json_next(p->reader->json); }

static sg_status check_memory(const parser *p, bool ok) {
    return ok ? SG_OK : SG_OUT_OF_MEMORY(p->reader->err);
}

static sg_status unexpected(const parser *p, sg_json_token token, const char *what) {
    sg_json_unexpected(p->reader->json, token, what);
    return p->reader->err->status == SG_ERR_MEMORY ? SG_ERR_MEMORY : SG_ERR_INVALID;
}

static sg_status expect(const parser *p, sg_json_token token, sg_json_type type, const char *what) {
    return token.type == type ? SG_OK : unexpected(p, token, what);
}

static sg_status intern(const parser *p, sg_text text, uint32_t *id) {
    *id = sg_strings_intern(&p->reader->pool->strings, text);
    return check_memory(p, *id != SG_NONE);
}

static sg_status parse_list(parser *p, sg_json_token token, const char *what, value_parser *item) {
    SG_TRY(expect(p, token, SG_JSON_ARRAY, what));
    while ((token = next(p)).type != SG_JSON_ARRAY_END) SG_TRY(item(p, token));
    return SG_OK;
}

/* `member` is given each key, and reads its value. */
static sg_status parse_object(parser *p, sg_json_token token, const char *what,
                              value_parser *member) {
    SG_TRY(expect(p, token, SG_JSON_OBJECT, what));
    while ((token = next(p)).type == SG_JSON_KEY) SG_TRY(member(p, token));
    return expect(p, token, SG_JSON_OBJECT_END, what);
}

static sg_status copy_to_scratch(const parser *p, sg_json_token token) {
    p->reader->scratch.length = 0;
    return sg_json_copy_value(p->reader->json, token, &p->reader->scratch);
}

static sg_status parse_index(const parser *p, sg_json_token token, const char *what,
                             uint32_t *index) {
    *index = token.type == SG_JSON_NUMBER ? sg_number_read(token.text) : SG_NONE;
    return *index < SG_NONE - 1 ? SG_OK : unexpected(p, token, what);
}

static sg_status parse_edge(parser *p, sg_json_token token) {
    static const char what[] = "an edge, [node, output] or [node, output, version]";
    sg_draft_edge edge = {0};
    uint32_t version = 0;
    SG_TRY(expect(p, token, SG_JSON_ARRAY, what));
    SG_TRY(parse_index(p, next(p), "a node id of 0 or more", &edge.node));
    SG_TRY(parse_index(p, next(p), "an output index of 0 or more", &edge.output));
    if ((token = next(p)).type != SG_JSON_ARRAY_END) {
        SG_TRY(parse_index(p, token, "a version of 0 or more", &version));
        SG_TRY(expect(p, next(p), SG_JSON_ARRAY_END, "the end of the edge"));
    }
    edge.has_version = version != 0;
    return check_memory(p, SG_PUSH(p->draft.edges, edge));
}

static sg_status parse_edges(parser *p, sg_json_token token, sg_span *span) {
    uint32_t first = p->draft.edges.count;
    SG_TRY(parse_list(p, token, "a list of edges", parse_edge));
    *span = (sg_span){first, p->draft.edges.count - first};
    return SG_OK;
}

static sg_status parse_id_into(const parser *p, sg_json_token token, sg_ids *ids) {
    uint32_t id;
    SG_TRY(parse_index(p, token, "a node id of 0 or more", &id));
    return check_memory(p, SG_PUSH(*ids, id));
}

static sg_status parse_control_dep(parser *p, sg_json_token token) {
    p->node.control_deps.count++;
    return parse_id_into(p, token, &p->draft.control_deps);
}

static sg_status parse_arg_node(parser *p, sg_json_token token) {
    return parse_id_into(p, token, &p->draft.arg_nodes);
}

static sg_status parse_attr_into(const parser *p, sg_json_token key, bool is_foreign,
                                 sg_attr_array *attrs) {
    sg_attr attr = {.type = SG_ATTR_STRING};
    SG_TRY(intern(p, key.text, &attr.key));
    sg_json_token value = next(p);
    if (is_foreign || value.type != SG_JSON_STRING) {
        SG_TRY(copy_to_scratch(p, value));
        value.text = sg_sink_text(&p->reader->scratch);
        attr.type = is_foreign ? SG_ATTR_FOREIGN : SG_ATTR_ENCODED;
    }
    SG_TRY(intern(p, value.text, &attr.value));
    return check_memory(p, SG_PUSH(*attrs, attr));
}

static sg_status parse_attr(parser *p, sg_json_token key) {
    return parse_attr_into(p, key, false, &p->attrs);
}

static sg_status parse_legacy_param(parser *p, sg_json_token key) {
    return parse_attr_into(p, key, false, &p->legacy_params);
}

static sg_status parse_strings(const parser *p, sg_ids *strings) {
    static const char what[] = "[\"list_str\", a list of strings]";
    SG_TRY(expect(p, next(p), SG_JSON_ARRAY, what));
    SG_TRY(expect(p, next(p), SG_JSON_STRING, what));
    SG_TRY(expect(p, next(p), SG_JSON_ARRAY, what));
    for (sg_json_token token; (token = next(p)).type != SG_JSON_ARRAY_END;) {
        uint32_t id;
        SG_TRY(expect(p, token, SG_JSON_STRING, what));
        SG_TRY(intern(p, token.text, &id));
        SG_TRY(check_memory(p, SG_PUSH(*strings, id)));
    }
    return expect(p, next(p), SG_JSON_ARRAY_END, what);
}

static sg_status parse_graph_attr(parser *p, sg_json_token key) {
    if (sg_text_is(key.text, SG_MXNET_LISTED_LABELS))
        return parse_strings(p, &p->draft.listed_labels);
    return parse_attr_into(p, key, false, &p->draft.own_attrs);
}

static sg_status parse_op(parser *p, sg_json_token token) {
    SG_TRY(expect(p, token, SG_JSON_STRING, "an operator's name"));
    p->node.op = SG_NONE;
    if (sg_text_is(token.text, sg_mxnet_format.variable_op)) return SG_OK;
    sg_mxnet_reader *reader = p->reader;
    sg_text domain = sg_text_of(sg_mxnet_format.name);
    uint32_t id = sg_pool_op(reader->pool, domain, token.text);
    if (id == reader->ops.count)
        SG_TRY(check_memory(
            p, SG_PUSH(reader->ops, sg_registry_find(reader->registry, domain, token.text))));
    SG_TRY(check_memory(p, id != SG_NONE));
    const sg_op *op = reader->ops.items[id];
    if (op && !sg_text_is(token.text, op->name)) { /* An alias. */
        token.text = sg_text_of(op->name);
        return parse_op(p, token);
    }
    p->node.op = id;
    return SG_OK;
}

/* Takes over the reference to `body`. */
static sg_status add_body(parser *p, sg_graph *body) {
    if (SG_PUSH(p->draft.bodies, body)) {
        p->node.bodies.count++;
        return SG_OK;
    }
    sg_graph_free(body);
    return SG_OUT_OF_MEMORY(p->reader->err);
}

static sg_status parse_body(parser *p, sg_json_token token) {
    sg_graph *body = NULL;
    p->reader->body_depth++;
    SG_TRY(read_graph(p->reader, token, &body));
    p->reader->body_depth--;
    return add_body(p, body);
}

/* Only the text runs in MXNet, so it wins over "subgraphs". */
static sg_status parse_body_text(parser *p) {
    sg_mxnet_reader *reader = p->reader;
    sg_attrs attrs = sg_draft_attrs(&p->draft, &p->node);
    sg_text text = sg_attrs_get(attrs, SG_MXNET_BODY_TEXT);
    if (!text.bytes) return SG_OK;
    sg_draft_remove_attr(&p->draft, &p->node, sg_attrs_find(attrs, sg_text_of(SG_MXNET_BODY_TEXT)));
    if (!text.length) return SG_OK;
    if (reader->text_depth == SG_MXNET_MOST_TEXT_DEPTH)
        return SG_FAIL(reader->err, SG_ERR_INVALID,
                       "expected subgraph texts nested at most %d deep", SG_MXNET_MOST_TEXT_DEPTH);
    for (; p->node.bodies.count; p->node.bodies.count--)
        sg_graph_free(p->draft.bodies.items[--p->draft.bodies.count]);
    sg_graph *body = NULL;
    reader->body_depth++;
    reader->text_depth++;
    SG_TRY(read_text(reader, text, "subgraph text", &body));
    reader->body_depth--;
    reader->text_depth--;
    return add_body(p, body);
}

static sg_status parse_node_member(parser *p, sg_json_token key) {
    if (sg_text_is(key.text, "op")) return parse_op(p, next(p));
    if (sg_text_is(key.text, "name")) {
        sg_json_token name = next(p);
        SG_TRY(expect(p, name, SG_JSON_STRING, "a node's name"));
        return intern(p, name.text, &p->node.name);
    }
    if (sg_text_is(key.text, "inputs")) return parse_edges(p, next(p), &p->node.inputs);
    if (sg_text_is(key.text, "attrs") || sg_text_is(key.text, "attr")) {
        p->attrs.count = 0; /* The later of the two replaces the earlier. */
        return parse_object(p, next(p), "an object of attributes", parse_attr);
    }
    if (sg_text_is(key.text, "param"))
        return parse_object(p, next(p), "an object of attributes", parse_legacy_param);
    if (sg_text_is(key.text, "control_deps"))
        return parse_list(p, next(p), "a list of node ids", parse_control_dep);
    if (sg_text_is(key.text, "subgraphs"))
        return parse_list(p, next(p), "a list of graphs", parse_body);
    if (sg_text_is(key.text, "backward_source_id")) return copy_to_scratch(p, next(p));
    return parse_attr_into(p, key, true, &p->foreign_fields);
}

/* Gives the node each key once. A key that it has already takes the new value if `replace`. */
static bool join_attrs(parser *p, const sg_attr_array *more, bool replace) {
    sg_ids *positions = &p->reader->attr_positions;
    sg_attr_array *attrs = &p->draft.attrs;
    for (uint32_t i = 0; i < more->count; i++) {
        sg_attr attr = more->items[i];
        if (!sg_ids_cover(positions, attr.key)) return false;
        uint32_t at = positions->items[attr.key];
        if (at >= p->node.attrs.first && at < attrs->count && attrs->items[at].key == attr.key &&
            attr.type != SG_ATTR_FOREIGN) {
            if (replace) attrs->items[at] = attr;
            continue;
        }
        positions->items[attr.key] = attrs->count;
        if (!SG_PUSH(*attrs, attr)) return false;
        p->node.attrs.count++;
    }
    return true;
}

/* Stands for an operator until the node's "op" is read, as SG_NONE would make it a variable. */
#define OP_NOT_READ (SG_NONE - 1)

static sg_status finish_node(parser *p) {
    const char *missing = p->node.op == OP_NOT_READ         ? "op"
                          : p->node.name == SG_NONE         ? "name"
                          : p->node.inputs.first == SG_NONE ? "inputs"
                                                            : NULL;
    if (missing)
        return SG_FAIL(p->reader->err, SG_ERR_INVALID, "expected the key \"%s\" in a node",
                       missing);
    if (p->draft.nodes.count == SG_MOST_NODES)
        return SG_FAIL(p->reader->err, SG_ERR_INVALID, "expected at most %d nodes", SG_MOST_NODES);
    SG_TRY(check_memory(p, join_attrs(p, &p->attrs, true) &&
                               join_attrs(p, &p->legacy_params, false) &&
                               join_attrs(p, &p->foreign_fields, false)));
    const sg_op *op = sg_draft_op(&p->draft, &p->node);
    if (op && op->body_text_attr) SG_TRY(parse_body_text(p));
    return check_memory(p, SG_PUSH(p->draft.nodes, p->node));
}

static sg_status parse_node(parser *p, sg_json_token token) {
    p->attrs.count = p->legacy_params.count = p->foreign_fields.count = 0;
    p->node = (sg_draft_node){
        .offset = token.end,
        .name = SG_NONE,
        .op = OP_NOT_READ,
        .inputs.first = SG_NONE,
        .attrs.first = p->draft.attrs.count,
        .control_deps.first = p->draft.control_deps.count,
        .bodies.first = p->draft.bodies.count,
    };
    SG_TRY(parse_object(p, token, "a node, which is an object", parse_node_member));
    return finish_node(p) == SG_OK ? SG_OK : sg_draft_blame(&p->draft, &p->node);
}

static sg_status parse_graph_member(parser *p, sg_json_token key) {
    sg_draft *draft = &p->draft;
    if (sg_text_is(key.text, "nodes")) {
        if (draft->file_node_count != SG_NONE) return unexpected(p, key, "each key once");
        SG_TRY(parse_list(p, next(p), "a list of nodes", parse_node));
        draft->file_node_count = draft->nodes.count;
        return SG_OK;
    }
    if (sg_text_is(key.text, "heads")) {
        draft->heads_offset = key.end;
        return parse_edges(p, next(p), &draft->heads);
    }
    if (sg_text_is(key.text, "arg_nodes")) {
        draft->arg_nodes_offset = key.end;
        return parse_list(p, next(p), "a list of node ids", parse_arg_node);
    }
    if (sg_text_is(key.text, "attrs")) {
        draft->own_attrs_offset = key.end;
        return parse_object(p, next(p), "an object of attributes", parse_graph_attr);
    }
    /* It is often stale, and MXNet ignores it too. */
    if (sg_text_is(key.text, "node_row_ptr")) return copy_to_scratch(p, next(p));
    return parse_attr_into(p, key, true, &draft->own_attrs);
}

static sg_status parse_graph(parser *p, sg_json_token token) {
    sg_error *err = p->reader->err;
    if (p->reader->body_depth > SG_MOST_BODY_DEPTH) {
        sg_error_set(err, SG_ERR_INVALID, "expected bodies nested at most %d deep",
                     SG_MOST_BODY_DEPTH);
    } else {
        SG_TRY(parse_object(p, token, "an MXNet symbol, which is an object", parse_graph_member));
        bool has_nodes = p->draft.file_node_count != SG_NONE;
        if (has_nodes && p->draft.heads_offset) return SG_OK;
        sg_error_set(err, SG_ERR_INVALID, "expected an MXNet symbol, but the key \"%s\" is missing",
                     has_nodes ? "heads" : "nodes");
    }
    sg_json_locate(p->reader->json, token.end);
    return SG_ERR_INVALID;
}

static sg_status read_graph(sg_mxnet_reader *reader, sg_json_token token, sg_graph **out) {
    parser p = {.reader = reader, .draft = {.reader = reader, .file_node_count = SG_NONE}};
    sg_ids order = {0};
    sg_status status = parse_graph(&p, token);
    if (reader->body_depth == 0) sg_storage_page_out(reader->file);
    if (status == SG_OK) status = sg_draft_order(&p.draft, &order);
    /* MXNet upgrades no body, whatever version it states. */
    if (status == SG_OK && reader->body_depth == 0) status = sg_draft_upgrade(&p.draft, &order);
    if (status == SG_OK) status = sg_draft_read_labels(&p.draft);
    if (status == SG_OK) status = sg_draft_build(&p.draft, &order, out);
    free(order.items);
    free(p.attrs.items);
    free(p.legacy_params.items);
    free(p.foreign_fields.items);
    sg_draft_release(&p.draft);
    return status;
}

static sg_status read_text(sg_mxnet_reader *reader, sg_text text, const char *name,
                           sg_graph **out) {
    sg_json *outer = reader->json, *json = sg_json_new(text, name, reader->err);
    if (!json) return SG_OUT_OF_MEMORY(reader->err);
    reader->json = json;
    sg_graph *graph = NULL;
    sg_status status = read_graph(reader, sg_json_next(json), &graph);
    if (status == SG_OK && sg_json_next(json).type != SG_JSON_END) status = reader->err->status;
    sg_json_free(json);
    reader->json = outer;
    if (status == SG_OK)
        *out = graph;
    else
        sg_graph_free(graph);
    return status;
}

sg_status sg_mxnet_read(const sg_registry *registry, sg_model_file file, sg_graph **out,
                        sg_error *err) {
    sg_text text = {file.content->bytes, file.content->length};
    sg_mxnet_reader reader = {
        .file = file.content,
        .registry = registry,
        .pool = sg_pool_new(&sg_mxnet_format),
        .err = err,
        /* Enough for one node at the limit, and otherwise in proportion to the file. */
        .outputs_left = 2 * (size_t)SG_MOST_OUTPUTS + text.length,
    };
    sg_status status =
        reader.pool ? read_text(&reader, text, file.name, out) : SG_OUT_OF_MEMORY(err);
    sg_pool_free(reader.pool);
    free(reader.ops.items);
    free(reader.attr_positions.items);
    sg_sink_release(&reader.scratch);
    return status;
}

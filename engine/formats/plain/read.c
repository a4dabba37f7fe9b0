/* Builds a graph from the tree of a file. The functions call each other once for each level of
 * bodies. Start at the end. */
#include "formats/plain/reader.h"
#include "graph/demands.h"
#include "graph/labels.h"

/* The names of one graph's nodes, or of its values, and what each stands for. */
typedef struct {
    sg_strings names;
    sg_ids meant;
} scope;

typedef struct {
    sg_plain_reader *reader;
    const sg_tree *tree;
    sg_graph *graph;
    scope nodes, values;
    unsigned depth;
} builder;

enum { NAME, OP, INPUTS, ROLES, ATTRS, OUTPUTS, AFTER, EFFECT, BODIES, METADATA, NODE_KEY_COUNT };
static const char *const node_keys[] = {"name",  "op",     "inputs", "roles",    "attrs", "outputs",
                                        "after", "effect", "bodies", "metadata", NULL};

enum { GRAPH_NODES, GRAPH_OUTPUTS, GRAPH_INPUTS, FORMAT, GRAPH_KEY_COUNT };
static const char *const body_keys[] = {"nodes", "outputs", "inputs", NULL};
static const char *const file_keys[] = {"nodes", "outputs", "inputs", "format", NULL};

static sg_status read_graph(sg_plain_reader *reader, const sg_branch *object, unsigned depth,
                            uint32_t outer_count, sg_graph **out);

static sg_status done_if(const builder *b, bool has_memory) {
    return has_memory ? SG_OK : SG_OUT_OF_MEMORY(b->tree->err);
}

static uint32_t intern(const builder *b, const sg_branch *string) {
    return sg_strings_intern(&b->graph->pool->strings, sg_tree_text(b->tree, string));
}

static uint32_t newest(const builder *b) { return b->graph->nodes.count - 1; }

static sg_status define(const builder *b, scope *known, const sg_branch *name, uint32_t meant) {
    if (name->type != SG_JSON_STRING || !name->length)
        return sg_tree_refuse(b->tree, name, "a name");
    uint32_t id = sg_strings_intern(&known->names, sg_tree_text(b->tree, name));
    if (id < known->meant.count)
        return sg_tree_refuse(b->tree, name,
                              known == &b->nodes ? "a name that no other node has"
                                                 : "a name that no other value has");
    return done_if(b, id != SG_NONE && SG_PUSH(known->meant, meant));
}

static sg_status look_up(const builder *b, const scope *known, const sg_branch *name,
                         uint32_t *meant) {
    uint32_t id = sg_strings_find(&known->names, sg_tree_text(b->tree, name));
    if (name->type != SG_JSON_STRING || id >= known->meant.count)
        return sg_tree_refuse(b->tree, name,
                              known == &b->nodes
                                  ? "the name of an earlier node"
                                  : "the name of an input, or of an earlier node's output");
    *meant = known->meant.items[id];
    return SG_OK;
}

static sg_status add_node(builder *b, const sg_branch *name, uint32_t op, uint32_t output_count,
                          uint32_t file_id) {
    if (++b->reader->node_count > SG_MOST_NODES || output_count > SG_MOST_OUTPUTS) {
        sg_error_set(b->tree->err, SG_ERR_INVALID, "expected at most %d nodes of %d outputs each",
                     SG_MOST_NODES, SG_MOST_OUTPUTS);
        return sg_tree_locate(b->tree, name);
    }
    SG_TRY(done_if(b, sg_graph_add_node(b->graph, intern(b, name), op, output_count) != SG_NONE));
    sg_graph_newest(b->graph)->file_id = file_id;
    return SG_OK;
}

static sg_status name_value(builder *b, uint32_t value, const sg_branch *name, sg_stated stated) {
    SG_TRY(define(b, &b->values, name, value));
    uint32_t id = b->graph->values.items[value].name = intern(b, name);
    return done_if(b, id != SG_NONE && sg_graph_set_stated(b->graph, value, stated));
}

static sg_status add_input(builder *b, const sg_branch *input, uint32_t outer_count,
                           uint32_t file_id) {
    const sg_branch *name;
    sg_stated stated = {0};
    SG_TRY(
        sg_plain_read_value(b->reader, input, (sg_plain_place){true, outer_count}, &name, &stated));
    SG_TRY(add_node(b, name, SG_NONE, 1, file_id));
    uint32_t value = sg_graph_newest(b->graph)->outputs.first;
    SG_TRY(name_value(b, value, name, stated));
    return done_if(b, SG_PUSH(b->graph->inputs, value));
}

static sg_status read_op(const builder *b, const sg_branch *op, uint32_t *id) {
    sg_text name = sg_tree_text(b->tree, op);
    bool has_nul = memchr(name.bytes, 0, name.length) != NULL;
    sg_text domain = sg_take_domain(&name, sg_plain_format.name);
    if (op->type != SG_JSON_STRING || has_nul || !name.length ||
        sg_text_is(name, sg_plain_format.variable_op))
        return sg_tree_refuse(b->tree, op, "the name of an operator");
    if (sg_plain_check_domain(b->reader->registry, domain, b->tree->err) != SG_OK)
        return sg_tree_locate(b->tree, op);
    const sg_op *known = sg_registry_find(b->reader->registry, domain, name);
    *id = sg_pool_op(b->graph->pool, domain, known ? sg_text_of(known->name) : name);
    return done_if(b, *id != SG_NONE);
}

static sg_status add_edges(builder *b, const sg_branch *inputs, const sg_branch *after) {
    SG_TRY(sg_tree_expect(b->tree, inputs, SG_JSON_ARRAY, "a list of the names of values"));
    SG_TRY(sg_tree_expect(b->tree, after, SG_JSON_ARRAY, "a list of the names of nodes"));
    for (const sg_branch *name = NULL; (name = sg_branch_next(inputs, name));) {
        sg_edge edge = {SG_NONE, false};
        if (name->type != SG_JSON_WORD || !sg_text_is(sg_tree_text(b->tree, name), "null"))
            SG_TRY(look_up(b, &b->values, name, &edge.value));
        SG_TRY(done_if(b, sg_graph_add_edge(b->graph, edge)));
    }
    for (const sg_branch *name = NULL; (name = sg_branch_next(after, name));) {
        uint32_t awaited = SG_NONE;
        SG_TRY(look_up(b, &b->nodes, name, &awaited));
        SG_TRY(done_if(b, sg_graph_add_control_dep(b->graph, awaited)));
    }
    return SG_OK;
}

static sg_status add_atom(builder *b, uint32_t key, const sg_branch *value, sg_attr_type type) {
    sg_attr attr = {key, SG_NONE, type};
    SG_TRY(sg_plain_put_atom(b->reader, value));
    SG_TRY(sg_plain_keep_scratch(b->reader, &attr.value));
    return done_if(b, sg_graph_add_attr(b->graph, attr));
}

static sg_status add_roles(builder *b, const sg_branch *roles) {
    if (!roles) return SG_OK;
    if (roles->type != SG_JSON_ARRAY ||
        sg_branch_count(roles) > sg_graph_newest(b->graph)->inputs.count)
        return sg_tree_refuse(b->tree, roles, "a list of no more roles than the node has inputs");
    for (const sg_branch *role = NULL; (role = sg_branch_next(roles, role));)
        SG_TRY(sg_tree_expect(b->tree, role, SG_JSON_STRING, "a role, which is a string"));
    uint32_t key = sg_strings_intern(&b->graph->pool->strings, sg_text_of(SG_PLAIN_ROLES));
    return add_atom(b, key, roles, SG_ATTR_FOREIGN);
}

static sg_status read_key(builder *b, const sg_branch *object, const sg_branch *key, uint32_t *id) {
    sg_ids *seen_in = &b->reader->key_seen_in;
    uint32_t place = (uint32_t)(object - b->tree->branches.items);
    *id = intern(b, key);
    SG_TRY(done_if(b, *id != SG_NONE && sg_ids_cover(seen_in, *id)));
    if (seen_in->items[*id] == place) return sg_tree_refuse(b->tree, key, "each key once");
    seen_in->items[*id] = place;
    return SG_OK;
}

static sg_status add_attrs(builder *b, const sg_branch *attrs) {
    SG_TRY(sg_tree_expect(b->tree, attrs, SG_JSON_OBJECT, "an object of attributes"));
    for (const sg_branch *key = NULL; (key = sg_branch_next(attrs, key));) {
        uint32_t id;
        SG_TRY(read_key(b, attrs, key, &id));
        if (sg_plain_is_reserved(sg_tree_text(b->tree, key)))
            return sg_tree_refuse(b->tree, key, "a key that is not sgengine's own");
        SG_TRY(add_atom(b, id, key + 1, SG_ATTR_ENCODED));
    }
    return SG_OK;
}

/* Labels are among the metadata, and have the same form. */
static sg_status add_metadata(builder *b, const sg_branch *metadata) {
    SG_TRY(sg_tree_expect(b->tree, metadata, SG_JSON_OBJECT, "an object of strings"));
    for (const sg_branch *key = NULL; (key = sg_branch_next(metadata, key));) {
        sg_attr pair;
        SG_TRY(read_key(b, metadata, key, &pair.key));
        SG_TRY(sg_tree_expect(b->tree, key + 1, SG_JSON_STRING, "a string"));
        sg_text name = sg_tree_text(b->tree, key);
        b->graph->pool->has_demands |=
            sg_text_is(name, SG_UNIT_KEY) || sg_text_is(name, SG_REFUSED_KEY);
        SG_TRY(
            done_if(b, sg_label_make(b->graph->pool, name, sg_tree_text(b->tree, key + 1), &pair) &&
                           sg_graph_add_attr(b->graph, pair)));
    }
    return SG_OK;
}

static sg_status add_bodies(builder *b, const sg_branch *bodies) {
    SG_TRY(sg_tree_expect(b->tree, bodies, SG_JSON_ARRAY, "a list of graphs"));
    for (const sg_branch *object = NULL; (object = sg_branch_next(bodies, object));) {
        if (b->depth == SG_MOST_BODY_DEPTH) {
            sg_error_set(b->tree->err, SG_ERR_INVALID, "expected bodies nested at most %d deep",
                         SG_MOST_BODY_DEPTH);
            return sg_tree_locate(b->tree, object);
        }
        sg_graph *body = NULL;
        SG_TRY(read_graph(b->reader, object, b->depth + 1, sg_graph_newest(b->graph)->inputs.count,
                          &body));
        bool ok = sg_graph_add_body(b->graph, body);
        sg_graph_free(body);
        SG_TRY(done_if(b, ok));
    }
    return SG_OK;
}

/* A node that lists none has one, with its own name. */
static sg_status add_outputs(builder *b, const sg_branch *const *given) {
    sg_stated stated = {0};
    SG_TRY(sg_plain_read_flag(b->tree, given[EFFECT], &stated.has_effect));
    b->graph->pool->has_effects |= stated.has_effect;
    uint32_t value = sg_graph_newest(b->graph)->outputs.first;
    if (!given[OUTPUTS]) return name_value(b, value, given[NAME], stated);
    for (const sg_branch *output = NULL; (output = sg_branch_next(given[OUTPUTS], output));) {
        const sg_branch *name;
        SG_TRY(sg_plain_read_value(b->reader, output, (sg_plain_place){0}, &name, &stated));
        SG_TRY(name_value(b, value++, name, stated));
    }
    return SG_OK;
}

static sg_status add_operator(builder *b, const sg_branch *object, uint32_t file_id) {
    const sg_branch *given[NODE_KEY_COUNT] = {0};
    uint32_t op = SG_NONE;
    SG_TRY(sg_tree_fields(b->tree, object, "a node", node_keys, 2, given));
    SG_TRY(read_op(b, given[OP], &op));
    const sg_branch *outputs = given[OUTPUTS];
    if (outputs && (outputs->type != SG_JSON_ARRAY || outputs->size == 1))
        return sg_tree_refuse(b->tree, outputs, "a list of one or more outputs, or no such key");
    SG_TRY(add_node(b, given[NAME], op, outputs ? sg_branch_count(outputs) : 1, file_id));
    SG_TRY(add_edges(b, given[INPUTS], given[AFTER]));
    SG_TRY(define(b, &b->nodes, given[NAME], newest(b)));
    SG_TRY(add_roles(b, given[ROLES]));
    SG_TRY(add_attrs(b, given[ATTRS]));
    SG_TRY(add_metadata(b, given[METADATA]));
    SG_TRY(add_bodies(b, given[BODIES]));
    return add_outputs(b, given);
}

/* The ids of the inputs follow those of the nodes, so that a node's is its position. */
static sg_status build(builder *b, const sg_branch *object, uint32_t outer_count) {
    const sg_branch *given[GRAPH_KEY_COUNT] = {0};
    SG_TRY(sg_tree_fields(b->tree, object, b->depth ? "a body" : "a plain graph",
                          b->depth ? body_keys : file_keys, 2, given));
    for (int key = 0; key < FORMAT; key++)
        SG_TRY(sg_tree_expect(b->tree, given[key], SG_JSON_ARRAY, "a list"));
    uint32_t id = sg_branch_count(given[GRAPH_NODES]);
    for (const sg_branch *input = NULL; (input = sg_branch_next(given[GRAPH_INPUTS], input));)
        SG_TRY(add_input(b, input, outer_count, id++));
    id = 0;
    for (const sg_branch *node = NULL; (node = sg_branch_next(given[GRAPH_NODES], node));)
        SG_TRY(add_operator(b, node, id++));
    for (const sg_branch *name = NULL; (name = sg_branch_next(given[GRAPH_OUTPUTS], name));) {
        uint32_t value = SG_NONE;
        SG_TRY(look_up(b, &b->values, name, &value));
        SG_TRY(done_if(b, SG_PUSH(b->graph->outputs, value)));
    }
    if (sg_graph_check_outputs(b->graph, b->tree->err) == SG_OK) return SG_OK;
    return sg_tree_refuse(b->tree, given[GRAPH_OUTPUTS], "a list of one or more outputs");
}

static void release_scope(scope *known) {
    sg_strings_release(&known->names);
    free(known->meant.items);
}

static sg_status read_graph(sg_plain_reader *reader, const sg_branch *object, unsigned depth,
                            uint32_t outer_count, sg_graph **out) {
    builder b = {reader, &reader->tree, sg_graph_new(reader->pool), .depth = depth};
    if (!b.graph) return SG_OUT_OF_MEMORY(reader->tree.err);
    sg_status status = build(&b, object, outer_count);
    release_scope(&b.nodes);
    release_scope(&b.values);
    if (status == SG_OK)
        *out = b.graph;
    else
        sg_graph_free(b.graph);
    return status;
}

/* It comes before any other check, as a later format may have other keys. */
static sg_status check_version(const sg_tree *tree) {
    const sg_branch *root = tree->branches.items;
    for (const sg_branch *key = NULL; (key = sg_branch_next(root, key));) {
        if (!sg_text_is(sg_tree_text(tree, key), file_keys[FORMAT])) continue;
        if (key[1].type == SG_JSON_NUMBER &&
            sg_text_is(sg_tree_text(tree, key + 1), SG_PLAIN_VERSION))
            return SG_OK;
        return sg_tree_refuse(tree, key + 1, "the format " SG_PLAIN_VERSION);
    }
    sg_error_set(tree->err, SG_ERR_INVALID,
                 "expected a plain graph to have \"format\": " SG_PLAIN_VERSION);
    return sg_tree_locate(tree, root);
}

sg_status sg_plain_read(const sg_registry *registry, sg_model_file file, sg_graph **out,
                        sg_error *err) {
    sg_plain_reader reader = {.registry = registry, .pool = sg_pool_new(&sg_plain_format)};
    if (!reader.pool) return SG_OUT_OF_MEMORY(err);
    sg_text source = {file.content->bytes, file.content->length};
    sg_status status = sg_tree_read(&reader.tree, source, file.name, err);
    if (status == SG_OK) status = check_version(&reader.tree);
    if (status == SG_OK) status = read_graph(&reader, reader.tree.branches.items, 0, 0, out);
    sg_tree_release(&reader.tree);
    sg_sink_release(&reader.scratch);
    free(reader.key_seen_in.items);
    sg_pool_free(reader.pool);
    return status;
}

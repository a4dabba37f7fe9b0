/* sg.Node */
#include "binding.h"
#include "graph/entries.h"

/* A node with the things that most functions here need. */
typedef struct {
    const sg_graph *graph;
    const sg_registry *registry;
    uint32_t id;
    const sg_node *record;
} node_view;

static node_view check_node(lua_State *L) {
    const sgl_handle *handle = sgl_check_node(L, 1);
    const sg_editor *editor = &handle->owner->editor;
    return (node_view){editor->graph, editor->registry, handle->id,
                       sg_graph_node(editor->graph, handle->id)};
}

static const sg_op *find_op(node_view node) {
    return sg_registry_find_id(node.registry, node.graph->pool, node.record->op);
}

static int get_name(lua_State *L) {
    node_view node = check_node(L);
    sgl_push_text(L, sg_graph_string(node.graph, node.record->name));
    return 1;
}

static int get_op(lua_State *L) {
    node_view node = check_node(L);
    sgl_push_text(L, sg_pool_op_name(node.graph->pool, node.record->op));
    return 1;
}

static int get_is_variable(lua_State *L) {
    lua_pushboolean(L, check_node(L).record->op == SG_NONE);
    return 1;
}

static int get_entry(lua_State *L) {
    node_view node = check_node(L);
    sgl_push_text(L, sg_node_entry(node.graph, node.id));
    return 1;
}

/* core.set_entry(node, name) */
static int set_entry(lua_State *L) {
    const sgl_handle *handle = sgl_check_node(L, 1);
    if (!sg_node_set_entry(handle->owner->editor.graph, handle->id, sgl_check_text(L, 2)))
        sgl_out_of_memory(L);
    return 0;
}

/* core.mark_retyped(node) */
static int mark_retyped(lua_State *L) {
    const sgl_handle *handle = sgl_check_node(L, 1);
    sg_extras *extras = sg_graph_own_extras(sgl_begin_edit(L, handle->owner)->graph, handle->id);
    if (!extras) sgl_out_of_memory(L);
    extras->is_retyped = true;
    return 0;
}

static int is_retyped(lua_State *L) {
    node_view node = check_node(L);
    lua_pushboolean(L, sg_node_extras(node.graph, node.id)->is_retyped);
    return 1;
}

static int get_attrs(lua_State *L) {
    node_view node = check_node(L);
    sgl_push_attrs(L, node.graph, sg_node_attrs(node.graph, node.id));
    lua_pushnil(L);
    lua_setfield(L, -2, "__apart__"); /* What node:keep_apart notes is for the saving alone. */
    sgl_watch_attrs(L, find_op(node));
    return 1;
}

static int get_metadata(lua_State *L) {
    node_view node = check_node(L);
    const sg_node_metadata *metadata = node.graph->pool->format->node_metadata;
    sg_attrs attrs = sg_node_attrs(node.graph, node.id);
    lua_newtable(L);
    for (uint32_t i = 0; metadata && i < attrs.count; i++) {
        sg_text key, value;
        if (attrs.items[i].type != SG_ATTR_FOREIGN ||
            !metadata->read(sg_graph_string(node.graph, attrs.items[i].value), &key, &value))
            continue;
        sgl_push_text(L, key);
        sgl_push_text(L, value);
        lua_rawset(L, -3);
    }
    return 1;
}

static void push_edge_value(lua_State *L, int graph_index, uint32_t edge) {
    const sgl_graph *owner = lua_touserdata(L, graph_index);
    sgl_push_value(L, graph_index, owner->editor.graph->edges.items[edge].value);
}

static int push_span(lua_State *L, sgl_pusher *push, sg_span span) {
    lua_getiuservalue(L, 1, 1);
    sgl_push_list(L, -1, push, NULL, span);
    return 1;
}

static int get_inputs(lua_State *L) {
    return push_span(L, push_edge_value, check_node(L).record->inputs);
}

static int get_outputs(lua_State *L) {
    return push_span(L, sgl_push_value, check_node(L).record->outputs);
}

static int is(lua_State *L) {
    node_view node = check_node(L);
    const sg_op *op = find_op(node);
    bool matches = false;
    int last = lua_gettop(L);
    luaL_checktype(L, 2, LUA_TSTRING);
    lua_getiuservalue(L, 1, 1);
    lua_getiuservalue(L, -1, SGL_GRAPH_ASKED_OPS);
    for (int i = 2; i <= last; i++) {
        sg_text spelling = sgl_check_text(L, i);
        lua_pushvalue(L, i);
        lua_pushboolean(L, true);
        lua_rawset(L, -3);
        matches = matches || sg_node_answers_to(node.graph, node.id, op, spelling);
    }
    lua_pushboolean(L, matches);
    return 1;
}

/* The position of the input that the node, or else its operator, calls so; or SG_NONE. */
static uint32_t find_input(node_view node, sg_text name) {
    const sg_format *format = node.graph->pool->format;
    sg_attrs attrs = sg_node_attrs(node.graph, node.id);
    uint32_t count = node.record->inputs.count - sg_node_captures(node.graph, node.id);
    uint32_t own = SG_NONE;
    if (format->find_input && format->find_input(attrs, name, &own))
        return own < count ? own : SG_NONE;
    const sg_op *op = find_op(node);
    for (uint32_t i = 0; op && i < count; i++) {
        const sg_input *declared = sg_op_input(op, attrs, i);
        if (!declared) break;
        if (sg_text_is(name, declared->name)) return i;
    }
    return SG_NONE;
}

static int input(lua_State *L) {
    node_view node = check_node(L);
    uint32_t position = find_input(node, sgl_check_text(L, 2));
    if (position != SG_NONE && sg_node_input(node.graph, node.id, position).value != SG_NONE) {
        lua_getiuservalue(L, 1, 1);
        sgl_push_value(L, -1, sg_node_input(node.graph, node.id, position).value);
        return 1;
    }
    sgl_note_mistake(L, "input", 1, 2);
    lua_pushnil(L);
    return 1;
}

/* core.node_is(node, spelling) is node:is for sgengine's own code, which needs no warnings. */
static int node_is(lua_State *L) {
    node_view node = check_node(L);
    lua_pushboolean(L,
                    sg_node_answers_to(node.graph, node.id, find_op(node), sgl_check_text(L, 2)));
    return 1;
}

/* core.input_count(node) */
static int input_count(lua_State *L) {
    lua_pushinteger(L, check_node(L).record->inputs.count);
    return 1;
}

/* core.capture_count(node) gives how many of its last inputs its bodies capture. */
static int capture_count(lua_State *L) {
    node_view node = check_node(L);
    lua_pushinteger(L, sg_node_captures(node.graph, node.id));
    return 1;
}

/* core.op_key(node) gives its operator as the registry names it. */
static int op_key(lua_State *L) {
    node_view node = check_node(L);
    const sg_pool *pool = node.graph->pool;
    if (node.record->op == SG_NONE ||
        strcmp(pool->format->name, sg_registry_default_domain(node.registry)) == 0)
        return get_op(L);
    sgl_push_text(L, sg_strings_get(&pool->ops, node.record->op));
    return 1;
}

/* core.meaning_names() gives the table behind node.meaning_name, which a pass may ask each node for
 * several times. It has the answers that hold for a whole operator, by op_key, with false for none.
 * Its function at 1 gives any other. */
static int meaning_names(lua_State *L) {
    static const char key;
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &key) == LUA_TTABLE) return 1;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &key);
    return 1;
}

static int get_meaning_name(lua_State *L) {
    enum { NODE = 1, NAMES };
    meaning_names(L);
    op_key(L);
    int type = lua_rawget(L, NAMES);
    if (type == LUA_TBOOLEAN) lua_pushnil(L);
    if (type != LUA_TNIL) return 1;
    lua_rawgeti(L, NAMES, 1);
    lua_pushvalue(L, NODE);
    lua_call(L, 1, 1);
    return 1;
}

/* core.variant_key(node) is equal for nodes of a graph that answer to the same spellings. */
static int variant_key(lua_State *L) {
    node_view node = check_node(L);
    const sg_op *op = find_op(node);
    get_op(L);
    for (const sg_condition *it = op ? op->conditions : NULL; it && it->group; it++) {
        lua_pushliteral(L, " ");
        sg_text text = sg_op_setting(op, sg_node_attrs(node.graph, node.id), it->param);
        lua_pushlstring(L, text.bytes, text.length);
        lua_concat(L, 3);
    }
    return 1;
}

/* core.input_role(node, position) gives the operator's name for that input, if it has one, and
 * whether the node writes it. */
static int input_role(lua_State *L) {
    node_view node = check_node(L);
    uint32_t position = (uint32_t)luaL_checkinteger(L, 2) - 1;
    const sg_op *op = find_op(node);
    const sg_input *declared =
        op ? sg_op_input(op, sg_node_attrs(node.graph, node.id), position) : NULL;
    lua_pushstring(L, declared ? declared->name : NULL);
    lua_pushboolean(L, position < node.record->inputs.count &&
                           sg_node_input(node.graph, node.id, position).writes);
    return 2;
}

/* core.node_place(node) gives its graph, and its position among all that the graph ever had. It
 * gives nothing for a node that was removed. */
static int node_place(lua_State *L) {
    const sgl_handle *handle = sgl_check_handle(L, 1, false);
    if (!sgl_handle_is_live(handle, false)) return 0;
    lua_getiuservalue(L, 1, 1);
    lua_pushinteger(L, (lua_Integer)handle->id + 1);
    return 2;
}

static int describe(lua_State *L) {
    if (!sgl_handle_is_live(sgl_check_handle(L, 1, false), false)) {
        lua_pushliteral(L, "removed node");
        return 1;
    }
    node_view node = check_node(L);
    lua_pushfstring(L, "node '%s' (%s)", sg_graph_string(node.graph, node.record->name).bytes,
                    sg_node_shown_op(node.graph, node.id).bytes);
    return 1;
}

/* core.setting(node, key) gives the attribute or its default, and the parameter's type. A third
 * result is true if the first is a value, and not text. */
static int setting(lua_State *L) {
    node_view node = check_node(L);
    sg_text key = sgl_check_text(L, 2);
    const sg_op *op = find_op(node);
    sg_attrs attrs = sg_node_attrs(node.graph, node.id);
    const sg_param *param = op ? sg_op_param(op, key, attrs.opset) : NULL;
    uint32_t index = node.graph->pool->format->typed_attrs ? sg_attrs_find(attrs, key) : SG_NONE;
    if (index != SG_NONE)
        sgl_push_attr(L, node.graph, attrs, index);
    else
        sgl_push_text(L,
                      param ? sg_op_setting(op, attrs, key.bytes) : sg_attrs_get(attrs, key.bytes));
    lua_pushstring(L, param ? param->type : NULL);
    lua_pushboolean(L, index != SG_NONE);
    return 3;
}

/* core.is_known(node) tells whether the registry has its operator, and then whether that
 * entry is provisional. */
static int is_known(lua_State *L) {
    const sg_op *op = find_op(check_node(L));
    lua_pushboolean(L, op != NULL);
    lua_pushboolean(L, op && op->is_provisional);
    return 2;
}

/* core.expected_inputs(node) gives the count that the registry says, or nil. Where inputs may
 * be absent, it is the least. */
static int expected_inputs(lua_State *L) {
    node_view node = check_node(L);
    const sg_op *op = find_op(node);
    uint32_t count = op ? sg_op_input_count(op, sg_node_attrs(node.graph, node.id)) : SG_NONE;
    if (op && node.graph->pool->format->inputs_may_be_absent)
        count = sg_op_least_inputs(op, sg_node_attrs(node.graph, node.id));
    if (count == SG_NONE)
        lua_pushnil(L);
    else
        lua_pushinteger(L, count);
    return 1;
}

/* core.fits_body(node) tells whether it stands for its body, input for input. */
static int fits_body(lua_State *L) {
    node_view node = check_node(L);
    lua_pushboolean(L, sg_node_fits_body(node.graph, node.id));
    return 1;
}

/* core.is_call(node) tells whether it stands for a body, or for a function of its file. */
static int is_call(lua_State *L) {
    node_view node = check_node(L);
    const sg_pool *pool = node.graph->pool;
    lua_pushboolean(L, node.record->is_subgraph ||
                           (pool->format->defines && pool->format->defines(pool, node.record->op)));
    return 1;
}

/* core.is_new_call(node) */
static int is_new_call(lua_State *L) {
    node_view node = check_node(L);
    lua_pushboolean(L, sg_node_is_new_call(node.graph, node.id));
    return 1;
}

/* core.has_field(node, key) tells whether its reader has kept a foreign field under that key. */
static int has_field(lua_State *L) {
    node_view node = check_node(L);
    sg_text key = sgl_check_text(L, 2);
    sg_attrs attrs = sg_node_attrs(node.graph, node.id);
    bool has = false;
    for (uint32_t i = 0; i < attrs.count; i++)
        has |= attrs.items[i].type == SG_ATTR_FOREIGN &&
               sg_text_equal(sg_graph_string(node.graph, attrs.items[i].key), key);
    lua_pushboolean(L, has);
    return 1;
}

/* core.imported_version(node) gives the version of its domain that the file imports, or nothing. */
static int imported_version(lua_State *L) {
    node_view node = check_node(L);
    const sg_pool *pool = node.graph->pool;
    if (node.record->op == SG_NONE || !pool->format->imported_version) return 0;
    uint64_t version =
        pool->format->imported_version(pool, sg_pool_op_domain(pool, node.record->op));
    lua_pushinteger(L, (lua_Integer)version);
    return version != 0;
}

/* core.file_id(node) gives its id in the report, or nil. */
static int file_id(lua_State *L) {
    uint32_t id = check_node(L).record->file_id;
    if (id == SG_NONE)
        lua_pushnil(L);
    else
        lua_pushinteger(L, id);
    return 1;
}

/* core.replaced_ids(node) lists the ids of the nodes that it replaces. */
static int replaced_ids(lua_State *L) {
    node_view node = check_node(L);
    lua_newtable(L);
    for (uint32_t i = 0, id; (id = sg_node_replaced_id(node.graph, node.id, i)) != SG_NONE; i++) {
        lua_pushinteger(L, id);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* core.is_from_file(node); in a graph that a program built, nodes have ids without a file. */
static int is_from_file(lua_State *L) {
    node_view node = check_node(L);
    lua_pushboolean(L, node.record->file_id != SG_NONE && !node.graph->pool->has_no_file);
    return 1;
}

static int get_is_removed(lua_State *L) {
    lua_pushboolean(L, !sgl_handle_is_live(sgl_check_handle(L, 1, false), false));
    return 1;
}

static const luaL_Reg metamethods[] = {{"__tostring", describe}, {0}};

static const luaL_Reg methods[] = {{"is", is}, {"input", input}, {0}};

static const luaL_Reg getters[] = {
    {"name", get_name},
    {"op", get_op},
    {"entry", get_entry},
    {"meaning_name", get_meaning_name},
    {"is_variable", get_is_variable},
    {"is_removed", get_is_removed},
    {"kind", sgl_node_kind},
    {"attrs", get_attrs},
    {"metadata", get_metadata},
    {"inputs", get_inputs},
    {"outputs", get_outputs},
    {0},
};

static const luaL_Reg functions[] = {
    {"setting", setting},
    {"meaning_names", meaning_names},
    {"set_entry", set_entry},
    {"mark_retyped", mark_retyped},
    {"is_retyped", is_retyped},
    {"is_known", is_known},
    {"expected_inputs", expected_inputs},
    {"fits_body", fits_body},
    {"is_call", is_call},
    {"is_new_call", is_new_call},
    {"has_field", has_field},
    {"imported_version", imported_version},
    {"file_id", file_id},
    {"replaced_ids", replaced_ids},
    {"is_from_file", is_from_file},
    {"node_is", node_is},
    {"input_count", input_count},
    {"capture_count", capture_count},
    {"op_key", op_key},
    {"variant_key", variant_key},
    {"input_role", input_role},
    {"node_place", node_place},
    {0},
};

const sgl_type sgl_node_type = {SGL_NODE, metamethods, methods, getters, .functions = functions};

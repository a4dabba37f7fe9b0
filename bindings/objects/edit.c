/* The primitives of editing. scripts/sgengine/editing.lua checks users' arguments before it calls
 * them, so the checks here are only those that keep the engine safe. */
#include "binding.h"

void sgl_check_not_collecting(lua_State *L) {
    if (lua_gc(L, LUA_GCISRUNNING) < 0) sgl_fail(L, "a finalizer cannot change a graph");
}

sg_editor *sgl_begin_edit(lua_State *L, sgl_graph *object) {
    sgl_check_not_collecting(L);
    if (object->why_read_only) sgl_fail(L, "%s", object->why_read_only);
    if (!sg_editor_begin(&object->editor)) sgl_out_of_memory(L);
    return &object->editor;
}

static sg_attr_type type_of_attrs(const sgl_graph *owner) {
    return sgl_is_onnx(owner->editor.graph) ? SG_ATTR_ENCODED : SG_ATTR_STRING;
}

static uint32_t check_own_value(lua_State *L, int index, const sgl_graph *owner) {
    const sgl_handle *value = sgl_check_value(L, index);
    if (value->owner != owner) sgl_fail(L, "expected a value of this graph, got one of another");
    return value->id;
}

/* In ONNX, `false` is an absent input. */
static uint32_t check_input(lua_State *L, int index, const sgl_graph *owner) {
    bool is_absent = !lua_toboolean(L, index) && sgl_is_onnx(owner->editor.graph);
    return is_absent ? SG_NONE : check_own_value(L, index, owner);
}

/* Pushes a userdata that holds the ids of the values in the list at `index`. */
static const uint32_t *check_values(lua_State *L, int index, const sgl_graph *owner,
                                    bool are_inputs, uint32_t *count) {
    luaL_checktype(L, index, LUA_TTABLE);
    *count = (uint32_t)lua_rawlen(L, index);
    uint32_t *ids = lua_newuserdatauv(L, *count * sizeof *ids, 0);
    for (uint32_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        ids[i] = are_inputs ? check_input(L, -1, owner) : check_own_value(L, -1, owner);
        lua_pop(L, 1);
    }
    return ids;
}

/* Likewise for a list of keys and values in turn, whose texts it borrows. */
static const sg_setting *check_settings(lua_State *L, int index, sg_attr_type type,
                                        uint32_t *count) {
    luaL_checktype(L, index, LUA_TTABLE);
    *count = (uint32_t)(lua_rawlen(L, index) / 2);
    sg_setting *settings = lua_newuserdatauv(L, *count * sizeof *settings, 0);
    for (uint32_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, 2 * (lua_Integer)i + 1);
        lua_rawgeti(L, index, 2 * (lua_Integer)i + 2);
        settings[i] = (sg_setting){sgl_check_text(L, -2), sgl_check_text(L, -1), type};
        lua_pop(L, 2);
    }
    return settings;
}

/* core.add_node(graph, name, op, inputs, keys_and_values, output_count or nil) */
static int add_node(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    sg_new_node node = {.name = sgl_check_text(L, 2), .op = sgl_check_text(L, 3)};
    lua_Integer output_count = luaL_optinteger(L, 6, 0);
    if (output_count > SG_MOST_OUTPUTS)
        sgl_fail(L, "expected at most %d outputs on a node", SG_MOST_OUTPUTS);
    node.output_count = (uint32_t)output_count;
    node.attrs = check_settings(L, 5, type_of_attrs(object), &node.attr_count);
    node.inputs = check_values(L, 4, object, true, &node.input_count);
    sg_error err;
    if (sg_editor_add_node(sgl_begin_edit(L, object), &node, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    sgl_push_node(L, 1, object->editor.graph->nodes.count - 1);
    return 1;
}

/* core.remove_node(node) */
static int remove_node(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    sg_editor_remove_node(sgl_begin_edit(L, node->owner), node->id);
    return 0;
}

/* core.set_attr(node, key, text or nil) */
static int set_attr(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    sg_setting setting = {sgl_check_text(L, 2), sgl_to_text(L, 3), type_of_attrs(node->owner)};
    sg_editor *editor = sgl_begin_edit(L, node->owner);
    sg_span outputs = sg_graph_node(editor->graph, node->id)->outputs;
    sg_error err;
    if (sg_editor_set_attr(editor, node->id, setting, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    lua_getiuservalue(L, 1, 1);
    sgl_move_outputs(L, -1, outputs, sg_graph_node(editor->graph, node->id)->outputs);
    return 0;
}

static uint32_t check_position(lua_State *L, int index, uint32_t most) {
    lua_Integer position = luaL_checkinteger(L, index);
    if (position < 1 || position > most)
        sgl_fail(L, "expected a position from 1 to %I, got %I", (lua_Integer)most, position);
    return (uint32_t)position - 1;
}

static const sg_node *record_of(const sgl_handle *node) {
    return sg_graph_node(node->owner->editor.graph, node->id);
}

/* core.set_input(node, position, value) gives the value that was there, or false. */
static int set_input(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    uint32_t position = check_position(L, 2, record_of(node)->inputs.count + 1);
    uint32_t value = check_input(L, 3, node->owner);
    bool appends = position == record_of(node)->inputs.count;
    lua_getiuservalue(L, 1, 1);
    sgl_push_value(L, -1,
                   appends ? SG_NONE
                           : sg_node_input(node->owner->editor.graph, node->id, position).value);
    sg_error err;
    if (sg_editor_set_input(sgl_begin_edit(L, node->owner), node->id, position, value, &err))
        sgl_fail(L, "%s", err.message);
    return 1;
}

/* core.remove_last_input(node) */
static int remove_last_input(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    if (!record_of(node)->inputs.count) sgl_fail(L, "expected a node with an input");
    if (sg_node_captures(node->owner->editor.graph, node->id))
        sgl_fail(L, "a body reads the last input");
    sg_editor_remove_last_input(sgl_begin_edit(L, node->owner), node->id);
    return 0;
}

/* core.set_body(node, position, graph) */
static int set_body(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    uint32_t index =
        check_position(L, 2, sg_node_extras(node->owner->editor.graph, node->id)->bodies.count);
    /* MXNet would drop an unneeded variable, and then bind the others wrongly. */
    sg_graph *body = sgl_push_finished(L, 3, !sgl_is_onnx(node->owner->editor.graph), NULL);
    if (body->facts.count && !sgl_is_onnx(body))
        sgl_fail(L, "expected a body without weights; they belong to the model");
    sg_error err;
    if (sg_editor_set_body(sgl_begin_edit(L, node->owner), node->id, index, body, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    return 0;
}

/* core.replace(graph, old_value, new_value) */
static int replace(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    uint32_t old_value = check_own_value(L, 2, object), new_value = check_own_value(L, 3, object);
    sg_editor_replace(sgl_begin_edit(L, object), old_value, new_value);
    return 0;
}

/* core.set_outputs(graph, values) */
static int set_outputs(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    uint32_t count;
    const uint32_t *values = check_values(L, 2, object, false, &count);
    if (!sg_editor_set_outputs(sgl_begin_edit(L, object), values, count)) sgl_out_of_memory(L);
    return 0;
}

static int set_facts(lua_State *L, const sgl_handle *value, sg_facts facts) {
    if (!sg_graph_set_facts(sgl_begin_edit(L, value->owner)->graph, value->id, facts))
        sgl_out_of_memory(L);
    return 0;
}

/* core.set_weight(value, tensor, is_aux, is_new) */
static int set_weight(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_facts facts = sg_value_facts(value->owner->editor.graph, value->id);
    facts.weight = sgl_check_tensor(L, 2);
    facts.is_aux = lua_toboolean(L, 3);
    facts.is_new = lua_toboolean(L, 4);
    return set_facts(L, value, facts);
}

/* core.state_type(value, shape or nil, dtype or nil) replaces both. */
static int state_type(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    const sg_graph *graph = value->owner->editor.graph;
    sg_facts facts = sg_value_facts(graph, value->id);
    facts.dtype = lua_isnoneornil(L, 3) ? SG_DTYPE_UNKNOWN : sgl_check_dtype(L, 3);
    facts.shape = SG_NONE;
    if (lua_isnoneornil(L, 2)) return set_facts(L, value, facts);
    sg_shape shape = sgl_check_shape(L, 2);
    sg_text sizes = {(const char *)shape.sizes, shape.rank * sizeof *shape.sizes};
    facts.shape = sg_strings_intern(&graph->pool->strings, sizes);
    if (facts.shape == SG_NONE) sgl_out_of_memory(L);
    return set_facts(L, value, facts);
}

/* core.check_type(shape or nil, dtype or nil) raises where core.state_type would. */
static int check_type(lua_State *L) {
    if (!lua_isnoneornil(L, 1)) sgl_check_shape(L, 1);
    if (!lua_isnoneornil(L, 2)) sgl_check_dtype(L, 2);
    return 0;
}

/* core.call_read_only(graph, fn) calls `fn` while the graph refuses edits. */
static int call_read_only(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    const char *before = object->why_read_only;
    lua_settop(L, 2);
    object->why_read_only = "a graph is read-only inside a strategy's callbacks; edit it in a pass";
    int status = lua_pcall(L, 0, 1, 0);
    object->why_read_only = before;
    return status == LUA_OK ? 1 : lua_error(L);
}

const luaL_Reg sgl_edit_functions[] = {
    {"add_node", add_node},
    {"remove_node", remove_node},
    {"set_attr", set_attr},
    {"set_input", set_input},
    {"remove_last_input", remove_last_input},
    {"set_body", set_body},
    {"replace", replace},
    {"set_outputs", set_outputs},
    {"set_weight", set_weight},
    {"state_type", state_type},
    {"check_type", check_type},
    {"call_read_only", call_read_only},
    {0},
};

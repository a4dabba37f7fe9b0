/* The primitives of editing. scripts/sgengine/graph/editing.lua checks users' arguments before it
 * calls them, so the checks here are only those that keep the engine safe. */
#include "binding.h"

void sgl_check_not_collecting(lua_State *L) {
    if (lua_gc(L, LUA_GCISRUNNING) < 0) sgl_fail(L, "a finalizer cannot change a graph");
}

void sgl_check_not_inferring(lua_State *L, const sgl_graph *object) {
    for (int aspect = 0; aspect < SG_ASPECT_COUNT; aspect++)
        if (sg_inference_is_busy(&object->inference, (sg_aspect)aspect))
            sgl_fail(L, "a graph is read-only inside a rule");
}

sg_editor *sgl_begin_edit(lua_State *L, sgl_graph *object) {
    sgl_check_not_collecting(L);
    if (object->why_read_only) sgl_fail(L, "%s", object->why_read_only);
    sgl_check_not_inferring(L, object);
    if (!sg_editor_begin(&object->editor)) sgl_out_of_memory(L);
    return &object->editor;
}

static const sg_format *format_of(const sgl_graph *object) {
    return object->editor.graph->pool->format;
}

static sg_attr_type type_of_attrs(const sgl_graph *owner) {
    return format_of(owner)->typed_attrs ? SG_ATTR_ENCODED : SG_ATTR_STRING;
}

static uint32_t check_own_value(lua_State *L, int index, const sgl_graph *owner) {
    const sgl_handle *value = sgl_check_value(L, index);
    if (value->owner != owner) sgl_fail(L, "expected a value of this graph, got one of another");
    return value->id;
}

/* `false` is an absent input, if the format has those. */
static uint32_t check_input(lua_State *L, int index, const sgl_graph *owner) {
    bool is_absent = !lua_toboolean(L, index) && format_of(owner)->inputs_may_be_absent;
    return is_absent ? SG_NONE : check_own_value(L, index, owner);
}

/* Pushes a userdata that holds the ids of the values in the list at `index`. */
static uint32_t *check_values(lua_State *L, int index, const sgl_graph *owner, bool are_inputs,
                              uint32_t *count) {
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

sg_ids sgl_check_values(lua_State *L, int index, const sgl_graph *owner) {
    sg_ids ids = {0};
    ids.items = check_values(L, index, owner, false, &ids.count);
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

/* core.copy_node(graph, node, inputs) */
static int copy_node(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    const sgl_handle *node = sgl_check_node(L, 2);
    uint32_t count;
    const uint32_t *inputs = check_values(L, 3, object, true, &count);
    sg_editor *editor = sgl_begin_edit(L, object);
    const sg_graph *from = node->owner->editor.graph;
    uint32_t wanted = sg_graph_node(from, node->id)->inputs.count;
    if (count != wanted)
        sgl_fail(L, "expected %I inputs, got %I", (lua_Integer)wanted, (lua_Integer)count);
    sg_error err;
    if (sg_editor_copy_node(editor, from, node->id, inputs, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    sgl_push_node(L, 1, editor->graph->nodes.count - 1);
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

/* core.set_graph_attr(graph, key, text or nil) takes a value in the format's own encoding. */
static int set_graph_attr(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    sg_setting setting = {sgl_check_text(L, 2), sgl_to_text(L, 3), SG_ATTR_ENCODED};
    sg_error err;
    if (sg_editor_set_own_attr(sgl_begin_edit(L, object), setting, &err) != SG_OK)
        sgl_raise(L, &err);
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

/* core.set_input(node, position, value) */
static int set_input(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    uint32_t position = check_position(L, 2, record_of(node)->inputs.count + 1);
    uint32_t value = check_input(L, 3, node->owner);
    sg_error err;
    if (sg_editor_set_input(sgl_begin_edit(L, node->owner), node->id, position, value, &err))
        sgl_fail(L, "%s", err.message);
    return 0;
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

/* Pushes the table of the bodies' objects for the node in slot 1. It may raise, so it comes before
 * an edit. */
static void push_known_bodies(lua_State *L) {
    lua_getiuservalue(L, 1, 1);
    sgl_push_user_table(L, -1, SGL_GRAPH_BODIES);
}

/* With that table on top: the objects of the old bodies are no longer the node's. */
static void forget_bodies(lua_State *L) {
    lua_pushvalue(L, 1);
    lua_pushnil(L);
    lua_rawset(L, -3);
}

/* core.set_body(node, position, graph) */
static int set_body(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    uint32_t index =
        check_position(L, 2, sg_node_extras(node->owner->editor.graph, node->id)->bodies.count);
    /* A runtime that drops an unneeded variable would then bind the others wrongly. */
    sg_graph *body = sgl_push_finished(L, 3, format_of(node->owner)->drops_unread_inputs, NULL);
    if (body->stated.count && !body->pool->format->stored_tensors)
        sgl_fail(L, "expected a body without weights; they belong to the model");
    push_known_bodies(L);
    sg_error err;
    if (sg_editor_set_body(sgl_begin_edit(L, node->owner), node->id, index, body, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    forget_bodies(L);
    return 0;
}

/* core.make_opaque(node, op) */
static int make_opaque(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    sg_text op = sgl_check_text(L, 2);
    push_known_bodies(L);
    sg_error err;
    if (sg_editor_make_opaque(sgl_begin_edit(L, node->owner), node->id, op, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    forget_bodies(L);
    return 0;
}

/* core.replace(graph, old_value, new_value) */
static int replace(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    uint32_t old_value = check_own_value(L, 2, object), new_value = check_own_value(L, 3, object);
    if (!sg_editor_replace(sgl_begin_edit(L, object), old_value, new_value)) sgl_out_of_memory(L);
    return 0;
}

/* core.rename_value(value, name) */
static int rename_value(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_text name = sgl_check_text(L, 2);
    if (!sg_editor_rename_value(sgl_begin_edit(L, value->owner), value->id, name))
        sgl_out_of_memory(L);
    return 0;
}

/* core.set_outputs(graph, values) */
static int set_outputs(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    sg_ids values = sgl_check_values(L, 2, object);
    if (!sg_editor_set_outputs(sgl_begin_edit(L, object), values.items, values.count))
        sgl_out_of_memory(L);
    return 0;
}

/* core.call_read_only(graph, fn) calls `fn` while the graph refuses edits. */
static int call_read_only(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    const char *before = object->why_read_only;
    lua_settop(L, 2);
    object->why_read_only = "a graph is read-only inside a strategy's callbacks and a pattern's "
                            "guards; edit it in a pass";
    int status = lua_pcall(L, 0, 1, 0);
    object->why_read_only = before;
    return status == LUA_OK ? 1 : lua_error(L);
}

const luaL_Reg sgl_edit_functions[] = {
    {"add_node", add_node},
    {"copy_node", copy_node},
    {"remove_node", remove_node},
    {"set_attr", set_attr},
    {"set_graph_attr", set_graph_attr},
    {"set_input", set_input},
    {"remove_last_input", remove_last_input},
    {"set_body", set_body},
    {"make_opaque", make_opaque},
    {"replace", replace},
    {"rename_value", rename_value},
    {"set_outputs", set_outputs},
    {"call_read_only", call_read_only},
    {0},
};

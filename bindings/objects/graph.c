/* sg.Graph. An object shares its graph with others until it is edited; see edit/editor.h. */
#include "binding.h"
#include "formats/model.h"
#include "graph/entries.h"
#include "graph/inline.h"

enum { BYTES_PER_NODE = 256 };

sgl_graph *sgl_check_graph(lua_State *L, int index) {
    sgl_graph *object = luaL_checkudata(L, index, SGL_GRAPH);
    /* It is empty only if a finalizer has kept it after it was collected. */
    if (!object->editor.graph) sgl_fail(L, "the graph has been collected");
    return object;
}

sgl_graph *sgl_check_unedited(lua_State *L, int index) {
    sgl_graph *object = sgl_check_graph(L, index);
    luaL_argcheck(L, !object->editor.is_edited, index, "expected a graph without edits");
    return object;
}

static sg_graph *graph_at(lua_State *L, int index) {
    return sgl_check_graph(L, index)->editor.graph;
}

/* Replaces the engine on top of the stack with a new object. */
static sgl_graph *new_graph_of_engine(lua_State *L) {
    const sg_registry *registry = lua_touserdata(L, -1);
    sgl_graph *object = sgl_new_object(L, SGL_GRAPH, sizeof *object, SGL_GRAPH_USER_VALUES);
    object->editor.registry = registry;
    object->inference.editor = &object->editor;
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, SGL_GRAPH_ENGINE);
    for (int cache = SGL_GRAPH_NODES; cache <= SGL_GRAPH_ASKED_OPS; cache++) {
        lua_newtable(L);
        lua_setiuservalue(L, -2, cache);
    }
    return object;
}

sgl_graph *sgl_new_graph(lua_State *L, int sibling_index) {
    lua_getiuservalue(L, sibling_index, SGL_GRAPH_ENGINE);
    return new_graph_of_engine(L);
}

void sgl_adopt_graph(lua_State *L, sg_graph *graph) {
    if (!graph) sgl_out_of_memory(L);
    ((sgl_graph *)lua_touserdata(L, -1))->editor.graph = graph;
    if (graph->references == 1) sgl_note_memory(L, (size_t)graph->nodes.count * BYTES_PER_NODE);
}

sg_graph *sgl_push_finished(lua_State *L, int index, bool drop_unneeded, const uint32_t **places) {
    const sg_editor *editor = &sgl_check_graph(L, index)->editor;
    sg_graph *graph = editor->graph;
    if (!editor->is_edited && !places) {
        sgl_new_graph(L, index);
        sgl_adopt_graph(L, sg_graph_share(graph));
        return graph;
    }
    uint32_t *ids = lua_newuserdatauv(L, graph->nodes.count * sizeof *ids, 0);
    sgl_new_graph(L, index);
    sg_error err;
    if (sg_editor_finish(editor, drop_unneeded, ids, &graph, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    sgl_adopt_graph(L, graph);
    /* With no file, the report gives the positions that a saved one would have. */
    for (uint32_t node = 0; graph->pool->has_no_file && node < graph->nodes.count; node++)
        graph->nodes.items[node].file_id = node;
    if (places)
        *places = ids;
    else
        lua_remove(L, -2);
    return graph;
}

static int get_format(lua_State *L) {
    lua_pushstring(L, graph_at(L, 1)->pool->format->name);
    return 1;
}

static const sg_ids *remaining_nodes(lua_State *L, sg_editor *editor) {
    const sg_ids *nodes = sg_editor_nodes(editor);
    if (!nodes) sgl_out_of_memory(L);
    return nodes;
}

static uint32_t size_of(const sg_editor *editor) {
    return editor->graph->nodes.count - editor->removed_count;
}

static int get_nodes(lua_State *L) {
    sg_editor *editor = &sgl_check_graph(L, 1)->editor;
    const uint32_t *ids = editor->removed_count ? remaining_nodes(L, editor)->items : NULL;
    sgl_push_list(L, 1, sgl_push_node, ids, (sg_span){0, size_of(editor)});
    return 1;
}

static int get_inputs(lua_State *L) {
    const sg_graph *graph = graph_at(L, 1);
    lua_createtable(L, (int)graph->inputs.count, 0);
    for (uint32_t i = 0, count = 0; i < graph->inputs.count; i++) {
        if (sg_graph_node(graph, sg_value_node(graph, graph->inputs.items[i]))->is_removed)
            continue;
        sgl_push_value(L, 1, graph->inputs.items[i]);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int get_outputs(lua_State *L) {
    const sg_ids *outputs = &graph_at(L, 1)->outputs;
    sgl_push_list(L, 1, sgl_push_value, outputs->items, (sg_span){0, outputs->count});
    return 1;
}

static bool has_control_deps(const sg_graph *graph) {
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_extras *extras = sg_node_extras(graph, node);
        if (sg_graph_node(graph, node)->is_removed) continue;
        if (extras->control_deps.count || extras->state) return true;
        for (uint32_t index = 0; index < extras->bodies.count; index++)
            if (has_control_deps(sg_node_body(graph, node, index))) return true;
    }
    return false;
}

static int get_entries(lua_State *L) {
    const sg_graph *graph = graph_at(L, 1);
    lua_newtable(L);
    for (uint32_t i = 0; i < graph->pool->entries.count; i++) {
        if (!sg_graph_has_entry(graph, i + 1)) continue;
        sgl_push_text(L, sg_graph_string(graph, graph->pool->entries.items[i]));
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    return 1;
}

static int get_has_control_deps(lua_State *L) {
    lua_pushboolean(L, has_control_deps(graph_at(L, 1)));
    return 1;
}

static int size(lua_State *L) {
    lua_pushinteger(L, size_of(&sgl_check_graph(L, 1)->editor));
    return 1;
}

static uint32_t node_at(lua_State *L, sg_editor *editor, lua_Unsigned index) {
    if (index >= size_of(editor)) return SG_NONE;
    return editor->removed_count ? remaining_nodes(L, editor)->items[index] : (uint32_t)index;
}

static uint32_t newest_named(lua_State *L, sg_editor *editor, int name_index) {
    uint32_t node;
    if (!sg_editor_newest_named(editor, sgl_check_text(L, name_index), &node)) sgl_out_of_memory(L);
    return node;
}

/* core.inputs_named(graph, name) lists them, as different variables may have one name. */
static int inputs_named(lua_State *L) {
    sg_editor *editor = &sgl_check_graph(L, 1)->editor;
    uint32_t node = newest_named(L, editor, 2);
    lua_newtable(L);
    for (lua_Integer count = 0; node != SG_NONE; node = sg_editor_older_named(editor, node)) {
        if (!sg_node_is_variable(editor->graph, node)) continue;
        sgl_push_value(L, 1, sg_graph_node(editor->graph, node)->outputs.first);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

/* core.has_node_named(graph, name) */
static int has_node_named(lua_State *L) {
    lua_pushboolean(L, newest_named(L, &sgl_check_graph(L, 1)->editor, 2) != SG_NONE);
    return 1;
}

static int get_node(lua_State *L) {
    sg_editor *editor = &sgl_check_graph(L, 1)->editor;
    uint32_t node = SG_NONE;
    if (lua_type(L, 2) != LUA_TSTRING)
        node = node_at(L, editor, (lua_Unsigned)luaL_checkinteger(L, 2) - 1);
    else
        for (uint32_t at = newest_named(L, editor, 2); at != SG_NONE;
             at = sg_editor_older_named(editor, at))
            node = at;
    if (node == SG_NONE)
        lua_pushnil(L);
    else
        sgl_push_node(L, 1, node);
    return 1;
}

static int topological_sort(lua_State *L) {
    const uint32_t *places;
    const sg_graph *sorted = sgl_push_finished(L, 1, false, &places);
    uint32_t count = graph_at(L, 1)->nodes.count;
    lua_createtable(L, (int)sorted->nodes.count, 0);
    for (uint32_t node = 0; node < count; node++) {
        if (places[node] == SG_NONE) continue;
        sgl_push_node(L, 1, node);
        lua_rawseti(L, -2, (lua_Integer)places[node] + 1);
    }
    return 1;
}

static int copy(lua_State *L) {
    sgl_push_finished(L, 1, false, NULL);
    return 1;
}

/* core.inline(graph, with_labels) */
static int inline_subgraphs(lua_State *L) {
    bool with_labels = lua_toboolean(L, 2);
    sg_graph *graph = sgl_push_finished(L, 1, false, NULL);
    sgl_new_graph(L, 1);
    sgl_adopt_graph(L, with_labels ? sg_graph_inline_labelled(graph) : sg_graph_inline(graph));
    return 1;
}

/* core.to_string(graph) */
static int to_string(lua_State *L) {
    const sg_registry *registry = sgl_check_graph(L, 1)->editor.registry;
    sg_graph *graph = sgl_push_finished(L, 1, false, NULL);
    sg_sink *sink = sgl_new_buffer(L);
    sg_error err;
    if (sg_model_write(registry, graph, sink, &err) != SG_OK) sgl_raise(L, &err);
    sgl_push_buffer(L, sink);
    return 1;
}

static int describe(lua_State *L) {
    lua_pushfstring(L, "graph of %I nodes", (lua_Integer)size_of(&sgl_check_graph(L, 1)->editor));
    return 1;
}

static int collect(lua_State *L) {
    sgl_graph *object = luaL_checkudata(L, 1, SGL_GRAPH);
    sg_inference_release(&object->inference);
    sg_editor_release(&object->editor);
    return 0;
}

/* core.parse_graph(text) */
static int parse_graph(lua_State *L) {
    sg_text text = sgl_check_text(L, 1);
    lua_pushvalue(L, SGL_ENGINE);
    const sg_registry *registry = new_graph_of_engine(L)->editor.registry;
    sg_graph *graph = NULL;
    sg_error err;
    if (sg_model_parse(registry, text, "graph text", &graph, &err) != SG_OK) sgl_raise(L, &err);
    sgl_adopt_graph(L, graph);
    return 1;
}

/* core.new_graph(format, opset) */
static int new_graph(lua_State *L) {
    const sg_format *format = sgl_check_format(L, 1);
    uint32_t opset = (uint32_t)luaL_optinteger(L, 2, 0);
    lua_pushvalue(L, SGL_ENGINE);
    const sg_registry *registry = new_graph_of_engine(L)->editor.registry;
    sg_graph *graph = NULL;
    sg_error err;
    if (sg_model_new(registry, format, opset, &graph, &err) != SG_OK) sgl_raise(L, &err);
    sgl_adopt_graph(L, graph);
    return 1;
}

/* core.read_graph(path or nil) */
static int read_graph(lua_State *L) {
    const char *path = lua_isnoneornil(L, 1) ? NULL : sgl_check_path(L, 1);
    lua_pushvalue(L, SGL_ENGINE);
    const sg_registry *registry = new_graph_of_engine(L)->editor.registry;
    sg_graph *graph = NULL;
    sg_error err;
    if (sg_model_read(registry, path, &graph, &err) != SG_OK) sgl_raise(L, &err);
    sgl_adopt_graph(L, graph);
    return 1;
}

/* core.graph_attrs(graph) gives the attributes as text, and the keys of those that are JSON. */
static int graph_attrs(lua_State *L) {
    const sg_graph *graph = graph_at(L, 1);
    sg_attrs attrs = sg_graph_attrs(graph, graph->own_attrs);
    sgl_push_attrs(L, graph, attrs);
    lua_newtable(L);
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (attrs.items[i].type != SG_ATTR_ENCODED) continue;
        sgl_push_text(L, sg_graph_string(graph, attrs.items[i].key));
        lua_pushboolean(L, true);
        lua_rawset(L, -3);
    }
    return 2;
}

/* core.order_facts(graph) gives, for the result of a run, whether its file will have the inputs in
 * another order, and whether it will need control dependencies for the sake of a state. */
static int order_facts(lua_State *L) {
    sg_graph *graph = graph_at(L, 1);
    if (graph->is_as_read) return 0;
    sg_graph *flat = sg_graph_flatten(graph), *sorted = flat ? sg_graph_sorted(flat, NULL) : NULL;
    bool needs_state_order, ok = sorted && sg_graph_needs_state_order(sorted, &needs_state_order);
    bool have_inputs_moved = ok && !sg_graph_inputs_follow_nodes(sorted);
    sg_graph_free(flat);
    sg_graph_free(sorted);
    if (!ok) sgl_out_of_memory(L);
    lua_pushboolean(L, have_inputs_moved);
    lua_pushboolean(L, needs_state_order);
    return 2;
}

/* core.take_warning(graph) gives, only once, any warning on its file. */
static int take_warning(lua_State *L) {
    sg_pool *pool = graph_at(L, 1)->pool;
    sgl_push_text(L, pool->warning);
    pool->warning = (sg_text){0};
    return 1;
}

/* core.shared_of(graph) gives the table that core.shared is for its engine. */
static int shared_of(lua_State *L) {
    sgl_check_graph(L, 1);
    lua_getiuservalue(L, 1, SGL_GRAPH_ENGINE);
    lua_getiuservalue(L, -1, SGL_ENGINE_SHARED);
    return 1;
}

/* core.versions(graph) gives its opset and the version of its file's layout. */
static int versions(lua_State *L) {
    const sg_pool *pool = graph_at(L, 1)->pool;
    lua_pushinteger(L, pool->opset);
    lua_pushinteger(L, (lua_Integer)pool->file_version);
    return 2;
}

/* core.is_in_pass(graph) */
static int is_in_pass(lua_State *L) {
    lua_pushboolean(L, sgl_check_graph(L, 1)->is_in_pass);
    return 1;
}

/* core.edit_count(graph) gives a number that rises with each change to a node. */
static int edit_count(lua_State *L) {
    const sgl_graph *object = sgl_check_graph(L, 1);
    lua_pushinteger(L, object->finished_changes + object->editor.changes.count);
    return 1;
}

/* core.weight_facts(graph) gives an sg.core.WeightFacts. */
static int weight_facts(lua_State *L) {
    const sg_graph *graph = graph_at(L, 1);
    uint32_t first_new = SG_NONE;
    for (uint32_t i = graph->stated.count ? graph->inputs.count : 0; i-- > 0;) {
        sg_stated stated = sg_value_stated(graph, graph->inputs.items[i]);
        if (stated.is_new &&
            !sg_graph_node(graph, sg_value_node(graph, graph->inputs.items[i]))->is_removed)
            first_new = graph->inputs.items[i];
    }
    lua_createtable(L, 0, 3);
    sgl_set_flag(L, "has_types", graph->stated.count > 0);
    sgl_set_flag(L, "has_weights", sg_editor_has_weights(&sgl_check_graph(L, 1)->editor));
    sgl_push_value(L, 1, first_new);
    lua_setfield(L, -2, "first_new");
    return 1;
}

static const luaL_Reg metamethods[] = {{"__gc", collect}, {"__tostring", describe}, {0}};

static const luaL_Reg methods[] = {
    {"size", size},
    {"get_node", get_node},
    {"topological_sort", topological_sort},
    {"copy", copy},
    {0},
};

static const luaL_Reg getters[] = {
    {"format", get_format},
    {"nodes", get_nodes},
    {"inputs", get_inputs},
    {"outputs", get_outputs},
    {"entries", get_entries},
    {"has_control_deps", get_has_control_deps},
    {0},
};

static const luaL_Reg functions[] = {
    {"inline", inline_subgraphs},   {"to_string", to_string},
    {"parse_graph", parse_graph},   {"read_graph", read_graph},
    {"graph_attrs", graph_attrs},   {"order_facts", order_facts},
    {"take_warning", take_warning}, {"shared_of", shared_of},
    {"new_graph", new_graph},       {"versions", versions},
    {"is_in_pass", is_in_pass},     {"edit_count", edit_count},
    {"inputs_named", inputs_named}, {"has_node_named", has_node_named},
    {"weight_facts", weight_facts}, {0},
};

const sgl_type sgl_graph_type = {SGL_GRAPH, metamethods, methods, getters, .functions = functions};

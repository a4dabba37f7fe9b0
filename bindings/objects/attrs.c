/* Attributes to and from Lua values. A format that has only strings needs little of this. */
#include "binding.h"

bool sgl_push_stored_tensor(lua_State *L, const sg_graph *graph, sg_text stored) {
    if (!stored.bytes) return false;
    sg_tensor **object = sgl_new_tensor(L);
    sg_error err;
    if (graph->pool->format->stored_tensors->read(graph->pool, stored, object, &err) != SG_OK)
        sgl_raise(L, &err);
    if (*object) return true;
    lua_pop(L, 1);
    return false;
}

/* What Lua has no value for is `true`. */
static void push_item(lua_State *L, const sg_graph *graph, sg_item_type type, sg_item item) {
    if (type == SG_ITEM_FLOAT)
        lua_pushnumber(L, item.real);
    else if (type == SG_ITEM_INT)
        lua_pushinteger(L, item.whole);
    else if (type == SG_ITEM_BOOL)
        lua_pushboolean(L, item.whole != 0);
    else if (type == SG_ITEM_BODY)
        lua_pushinteger(L, item.whole + 1);
    else if (type == SG_ITEM_STRING)
        sgl_push_text(L, item.text);
    else if (type == SG_ITEM_NULL)
        lua_pushnil(L);
    else if (type != SG_ITEM_TENSOR || !sgl_push_stored_tensor(L, graph, item.text))
        lua_pushboolean(L, true);
}

static bool is_typed(const sg_graph *graph, sg_attr attr) {
    return attr.type == SG_ATTR_ENCODED && graph->pool->format->typed_attrs;
}

void sgl_push_attr(lua_State *L, const sg_graph *graph, sg_attrs attrs, uint32_t index) {
    if (!is_typed(graph, attrs.items[index])) {
        sgl_push_text(L, sg_graph_string(graph, attrs.items[index].value));
        return;
    }
    const sg_typed_attrs *typed = graph->pool->format->typed_attrs;
    sg_attr_reader reader = typed->open(&attrs, index);
    if (!reader.form.is_list) {
        push_item(L, graph, reader.form.type, reader.item);
        return;
    }
    lua_newtable(L);
    for (lua_Integer position = 1; typed->next_in_list(&reader); position++) {
        push_item(L, graph, reader.form.type, reader.item);
        lua_rawseti(L, -2, position);
    }
}

void sgl_push_attrs(lua_State *L, const sg_graph *graph, sg_attrs attrs) {
    lua_createtable(L, 0, (int)attrs.count);
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (attrs.items[i].type == SG_ATTR_FOREIGN) continue;
        sgl_push_text(L, sg_graph_string(graph, attrs.items[i].key));
        sgl_push_attr(L, graph, attrs, i);
        lua_rawset(L, -3);
    }
}

static sg_attr_form check_form(lua_State *L, int index) {
    static const char *const names[] = {"float", "int",     "string",  "tensor", "floats",
                                        "ints",  "strings", "boolean", NULL};
    static const sg_attr_form forms[] = {{SG_ITEM_FLOAT, false},  {SG_ITEM_INT, false},
                                         {SG_ITEM_STRING, false}, {SG_ITEM_TENSOR, false},
                                         {SG_ITEM_FLOAT, true},   {SG_ITEM_INT, true},
                                         {SG_ITEM_STRING, true},  {SG_ITEM_BOOL, false}};
    return forms[luaL_checkoption(L, index, NULL, names)];
}

/* It borrows from the value, which Lua code has checked. */
static sg_item to_item(lua_State *L, int index, sg_item_type type) {
    if (type == SG_ITEM_TENSOR) return (sg_item){.tensor = sgl_check_tensor(L, index)};
    if (type == SG_ITEM_STRING) return (sg_item){.text = sgl_check_text(L, index)};
    if (type == SG_ITEM_BOOL) return (sg_item){.whole = lua_toboolean(L, index)};
    return (sg_item){.real = lua_tonumber(L, index), .whole = lua_tointeger(L, index)};
}

/* core.encode_attr(graph, key, type, value) gives the bytes for core.set_attr. */
static int encode_attr(lua_State *L) {
    enum { GRAPH = 1, KEY, TYPE, VALUE };
    const sg_typed_attrs *typed =
        sgl_check_graph(L, GRAPH)->editor.graph->pool->format->typed_attrs;
    luaL_argcheck(L, typed, GRAPH, "expected a format with typed attributes");
    sg_text key = sgl_check_text(L, KEY);
    sg_attr_form form = check_form(L, TYPE);
    if (form.is_list) luaL_checktype(L, VALUE, LUA_TTABLE);
    size_t count = form.is_list ? lua_rawlen(L, VALUE) : 1;
    sg_sink *sink = sgl_new_buffer(L);
    sg_item *items = lua_newuserdatauv(L, count * sizeof *items, 0);
    if (!form.is_list) items[0] = to_item(L, VALUE, form.type);
    for (size_t i = 0; form.is_list && i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, VALUE, (lua_Integer)i + 1);
        items[i] = to_item(L, -1, form.type);
    }
    typed->encode(key, form, items, count, sink);
    sgl_push_buffer(L, sink);
    return 1;
}

/* core.tensor_attr_type(node, key) gives the type and the shape of a tensor without reading it. */
static int tensor_attr_type(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    const sg_graph *graph = node->owner->editor.graph;
    const sg_format *format = graph->pool->format;
    sg_attrs attrs = sg_node_attrs(graph, node->id);
    uint32_t index = sg_attrs_find(attrs, sgl_check_text(L, 2));
    if (index >= attrs.count || !is_typed(graph, attrs.items[index])) return 0;
    sg_attr_reader reader = format->typed_attrs->open(&attrs, index);
    if (reader.form.type != SG_ITEM_TENSOR || !reader.item.text.bytes) return 0;
    sg_type type = format->stored_tensors->type_of(reader.item.text);
    sgl_push_type(L, graph->pool, &type);
    return 2;
}

/* core.param_type(graph, op, key) gives the type that the operator declares at the graph's opset.
 */
static int param_type(lua_State *L) {
    const sg_editor *editor = &sgl_check_graph(L, 1)->editor;
    const sg_pool *pool = editor->graph->pool;
    sg_text name = sgl_check_text(L, 2), domain = sg_take_domain(&name, pool->format->name);
    const sg_op *op = sg_registry_find(editor->registry, domain, name);
    uint32_t opset = sg_text_is(domain, pool->format->name) ? pool->opset : 0;
    const sg_param *param = op ? sg_op_param(op, sgl_check_text(L, 3), opset) : NULL;
    lua_pushstring(L, param ? param->type : NULL);
    return 1;
}

/* core.count_key(graph, op) gives the attribute that counts such a node's inputs, if one does. */
static int count_key(lua_State *L) {
    const sg_editor *editor = &sgl_check_graph(L, 1)->editor;
    const sg_op *op = sg_registry_find_spelled(editor->registry, sgl_check_text(L, 2),
                                               editor->graph->pool->format->name);
    lua_pushstring(L, op && !op->is_control_flow ? op->key_var_num_args : NULL);
    return 1;
}

const luaL_Reg sgl_attr_functions[] = {{"encode_attr", encode_attr},
                                       {"tensor_attr_type", tensor_attr_type},
                                       {"param_type", param_type},
                                       {"count_key", count_key},
                                       {0}};

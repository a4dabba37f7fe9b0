/* The attributes and weights of ONNX graphs, to and from Lua values. */
#include "binding.h"
#include "formats/onnx/values.h"

bool sgl_is_onnx(const sg_graph *graph) { return graph->pool->format == &sg_onnx_format; }

static bool push_tensor(lua_State *L, const sg_graph *graph, sg_text source) {
    sg_tensor **object = sgl_new_tensor(L);
    sg_error err;
    if (sg_onnx_read_tensor(graph->pool, source, object, &err) != SG_OK) sgl_raise(L, &err);
    if (*object) return true;
    lua_pop(L, 1);
    return false;
}

int sgl_push_stored_weight(lua_State *L, const sg_graph *graph, sg_text stored) {
    sg_field field;
    return sg_wire_next(&stored, &field) && field.tag == GRAPH_INITIALIZER &&
           push_tensor(L, graph, field.content);
}

static void push_number(lua_State *L, uint64_t bits, bool is_float) {
    if (is_float)
        lua_pushnumber(L, (lua_Number)sg_element_read(SG_FLOAT32, (const char *)&bits));
    else
        lua_pushinteger(L, (lua_Integer)bits);
}

static void push_list(lua_State *L, sg_text source, sg_onnx_attr_type type) {
    sg_numbers numbers = {source, type == SG_HOLDS_FLOATS ? ATTRIBUTE_FLOATS : ATTRIBUTE_INTS, {0}};
    lua_Integer count = 0;
    lua_newtable(L);
    for (uint64_t bits; type != SG_HOLDS_STRINGS && sg_numbers_next(&numbers, &bits);) {
        push_number(L, bits, type == SG_HOLDS_FLOATS);
        lua_rawseti(L, -2, ++count);
    }
    for (sg_field field; type == SG_HOLDS_STRINGS && sg_wire_next(&source, &field);) {
        if (field.tag != ATTRIBUTE_STRINGS) continue;
        sgl_push_text(L, field.content);
        lua_rawseti(L, -2, ++count);
    }
}

static lua_Integer count_bodies_before(sg_attrs attrs, uint32_t index) {
    lua_Integer count = 0;
    for (uint32_t i = 0; i < index; i++) {
        sg_text source = sg_strings_get(attrs.strings, attrs.items[i].value);
        for (sg_field field;
             attrs.items[i].type == SG_ATTR_ENCODED && sg_wire_next(&source, &field);)
            count += field.tag == ATTRIBUTE_GRAPH || field.tag == ATTRIBUTE_GRAPHS;
    }
    return count;
}

static bool push_encoded(lua_State *L, const sg_graph *graph, sg_attrs attrs, uint32_t index) {
    sg_text source = sg_strings_get(attrs.strings, attrs.items[index].value), part;
    uint64_t type = sg_wire_find(source, ATTRIBUTE_TYPE).number, bits = 0;
    switch (type) {
    case SG_HOLDS_FLOAT:
        sg_numbers_next(&(sg_numbers){source, ATTRIBUTE_FLOAT, {0}}, &bits);
        push_number(L, bits, true);
        return true;
    case SG_HOLDS_INT:
        push_number(L, sg_wire_find(source, ATTRIBUTE_INT).number, false);
        return true;
    case SG_HOLDS_STRING:
        part = sg_wire_find(source, ATTRIBUTE_STRING).content;
        lua_pushlstring(L, part.bytes, part.length);
        return true;
    case SG_HOLDS_TENSOR:
        return push_tensor(L, graph, sg_wire_find(source, ATTRIBUTE_TENSOR).content);
    case SG_HOLDS_GRAPH:
        lua_pushinteger(L, count_bodies_before(attrs, index) + 1);
        return true;
    case SG_HOLDS_FLOATS:
    case SG_HOLDS_INTS:
    case SG_HOLDS_STRINGS:
        push_list(L, source, (sg_onnx_attr_type)type);
        return true;
    default:
        return false;
    }
}

/* What Lua has no value for is `true`. */
void sgl_push_onnx_attr(lua_State *L, const sg_graph *graph, uint32_t node, uint32_t index) {
    sg_attrs attrs = sg_node_attrs(graph, node);
    if (attrs.items[index].type == SG_ATTR_STRING)
        sgl_push_text(L, sg_graph_string(graph, attrs.items[index].value));
    else if (!push_encoded(L, graph, attrs, index))
        lua_pushboolean(L, true);
}

void sgl_push_onnx_attrs(lua_State *L, const sg_graph *graph, uint32_t node) {
    lua_newtable(L);
    for (uint32_t i = 0; i < sg_graph_node(graph, node)->attrs.count; i++) {
        sg_attr attr = sg_node_attrs(graph, node).items[i];
        if (attr.type == SG_ATTR_FOREIGN) continue;
        sgl_push_text(L, sg_graph_string(graph, attr.key));
        sgl_push_onnx_attr(L, graph, node, i);
        lua_rawset(L, -3);
    }
}

/* Puts the value on top of the stack, which Lua code has checked. It does not raise. */
static void put_item(lua_State *L, sg_message *message, uint32_t tag) {
    uint64_t bits = 0;
    if (lua_type(L, -1) == LUA_TSTRING) {
        sg_put_text(message, tag, sgl_to_text(L, -1));
    } else if (tag == ATTRIBUTE_FLOAT || tag == ATTRIBUTE_FLOATS) {
        sg_element_write(SG_FLOAT32, (char *)&bits, lua_tonumber(L, -1));
        sg_put_number(message, tag, bits);
    } else {
        sg_put_number(message, tag, (uint64_t)lua_tointeger(L, -1));
    }
}

/* core.encode_attr(key, type, value) gives an AttributeProto. */
static int encode_attr(lua_State *L) {
    enum { KEY = 1, TYPE, VALUE };
    /* In the order of sg_onnx_attr_type. */
    static const char *const names[] = {"float",  "int",  "string",  "tensor", "",
                                        "floats", "ints", "strings", NULL};
    static const uint32_t tags[] = {
        ATTRIBUTE_FLOAT,  ATTRIBUTE_INT,  ATTRIBUTE_STRING, ATTRIBUTE_TENSOR, 0,
        ATTRIBUTE_FLOATS, ATTRIBUTE_INTS, ATTRIBUTE_STRINGS};
    sg_text key = sgl_check_text(L, KEY);
    int index = luaL_checkoption(L, TYPE, NULL, names);
    const sg_tensor *tensor = tags[index] == ATTRIBUTE_TENSOR ? sgl_check_tensor(L, VALUE) : NULL;
    sg_sink *sink = sgl_new_buffer(L);
    sg_message message = {0};
    sg_put_text(&message, ATTRIBUTE_NAME, key);
    if (tensor) {
        sg_opening opening = sg_put_open(&message, ATTRIBUTE_TENSOR);
        sg_onnx_put_tensor(&message, tensor);
        sg_put_close(&message, opening);
    }
    bool is_list = lua_istable(L, VALUE);
    for (lua_Unsigned i = 1; !tensor && i <= (is_list ? lua_rawlen(L, VALUE) : 1);
         i++, lua_pop(L, 1)) {
        if (is_list)
            lua_rawgeti(L, VALUE, (lua_Integer)i);
        else
            lua_pushvalue(L, VALUE);
        put_item(L, &message, tags[index]);
    }
    sg_put_number(&message, ATTRIBUTE_TYPE, (uint64_t)index + 1);
    sg_message_finish(&message, sink);
    sgl_push_buffer(L, sink);
    return 1;
}

const luaL_Reg sgl_onnx_attr_functions[] = {{"encode_attr", encode_attr}, {0}};

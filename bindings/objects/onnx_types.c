/* The types that an ONNX file declares, to and from Lua values. */
#include "binding.h"
#include "formats/onnx/values.h"

static int push_type(lua_State *L, const sg_onnx_type *type) {
    lua_pushstring(L, type->name);
    if (!type->has_shape) return 1;
    lua_createtable(L, (int)type->shape.rank, 0);
    for (uint32_t axis = 0; axis < type->shape.rank; axis++) {
        if (type->shape.sizes[axis] >= 0)
            lua_pushinteger(L, type->shape.sizes[axis]);
        else
            sgl_push_text(L, type->symbols[axis].length ? type->symbols[axis] : sg_text_of("?"));
        lua_rawseti(L, -2, (lua_Integer)axis + 1);
    }
    return 2;
}

/* core.declared_type(value) gives the type and the shape that its weight or its file has. */
static int declared_type(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_facts facts = sg_value_facts(value->owner->editor.graph, value->id);
    sg_onnx_type type;
    sg_field stored;
    if (facts.weight)
        type = (sg_onnx_type){sg_dtype_name(facts.weight->dtype), true, facts.weight->shape, {{0}}};
    else if (sg_wire_next(&facts.stored_weight, &stored))
        type = sg_onnx_tensor_type(stored.content, stored.tag == GRAPH_SPARSE_INITIALIZER);
    else if (facts.declaration.bytes)
        type = sg_onnx_read_type(facts.declaration);
    else
        return 0;
    return push_type(L, &type);
}

/* core.constant_type(node) gives the same for the tensor in its attribute `value`. */
static int constant_type(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    sg_text attr = sg_attrs_get(sg_node_attrs(node->owner->editor.graph, node->id), "value");
    sg_text tensor = sg_wire_find(attr, ATTRIBUTE_TENSOR).content;
    sg_onnx_type type = sg_onnx_tensor_type(tensor, false);
    return tensor.bytes ? push_type(L, &type) : 0;
}

static void check_sizes(lua_State *L, int index, sg_onnx_type *type) {
    if (!lua_istable(L, index) || lua_rawlen(L, index) > SG_MOST_RANK)
        sgl_fail(L, "expected a shape, which is a list of at most %d sizes", SG_MOST_RANK);
    type->has_shape = true;
    type->shape.rank = (uint32_t)lua_rawlen(L, index);
    for (uint32_t axis = 0; axis < type->shape.rank; axis++, lua_pop(L, 1)) {
        int is_whole = 0;
        bool is_symbol = lua_rawgeti(L, index, (lua_Integer)axis + 1) == LUA_TSTRING;
        type->shape.sizes[axis] = is_symbol ? -1 : lua_tointegerx(L, -1, &is_whole);
        if (!is_symbol && (!is_whole || type->shape.sizes[axis] < 0))
            sgl_fail(L, "expected a shape's sizes to be names or whole numbers of 0 or more");
        if (!sg_text_is(sgl_to_text(L, -1), "?")) type->symbols[axis] = sgl_to_text(L, -1);
    }
}

static int set_declaration(lua_State *L, const sgl_handle *value, sg_text declaration) {
    sg_graph *graph = sgl_begin_edit(L, value->owner)->graph;
    sg_facts facts = sg_value_facts(graph, value->id);
    facts.declaration =
        sg_graph_string(graph, sg_strings_intern(&graph->pool->strings, declaration));
    facts.is_redeclared = true;
    if (!facts.declaration.bytes || !sg_graph_set_facts(graph, value->id, facts))
        sgl_out_of_memory(L);
    return 0;
}

/* core.declare(value, shape or nil, dtype or nil) sets the type that a file will have for it. */
static int declare(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_onnx_type type = {.name = luaL_optstring(L, 3, NULL)};
    if (type.name && !sg_onnx_type_code(sg_text_of(type.name))) sgl_check_dtype(L, 3);
    if (!lua_isnoneornil(L, 2)) check_sizes(L, 2, &type);
    sg_sink *sink = sgl_new_buffer(L);
    sg_message message = {0};
    sg_onnx_put_type(&message, &type);
    sg_message_finish(&message, sink);
    sgl_push_buffer(L, sink);
    return set_declaration(L, value, sgl_to_text(L, -1));
}

/* core.copy_declaration(value, other) */
static int copy_declaration(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1), *other = sgl_check_value(L, 2);
    sg_text declaration = sg_value_facts(other->owner->editor.graph, other->id).declaration;
    return declaration.bytes ? set_declaration(L, value, declaration) : 0;
}

/* core.onnx_types() gives the names of the element types by their numbers, and their bits by name.
 */
static int onnx_types(lua_State *L) {
    lua_newtable(L);
    lua_newtable(L);
    for (uint64_t code = 1; sg_onnx_type_name(code); code++) {
        sgl_set_count(L, sg_onnx_type_name(code), sg_onnx_type_bits(code));
        lua_pushstring(L, sg_onnx_type_name(code));
        lua_rawseti(L, -3, (lua_Integer)code);
    }
    return 2;
}

/* core.onnx_versions(graph) gives its opset and its IR version. */
static int onnx_versions(lua_State *L) {
    const sg_pool *pool = sgl_check_graph(L, 1)->editor.graph->pool;
    const sg_onnx_file *file = pool->file;
    lua_pushinteger(L, pool->opset);
    lua_pushinteger(L, file ? (lua_Integer)file->ir_version : 0);
    return 2;
}

const luaL_Reg sgl_onnx_type_functions[] = {
    {"declared_type", declared_type},
    {"constant_type", constant_type},
    {"declare", declare},
    {"copy_declaration", copy_declaration},
    {"onnx_types", onnx_types},
    {"onnx_versions", onnx_versions},
    {0},
};

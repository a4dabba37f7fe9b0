/* What is stated of a value: its weight, its declaration, and what is assumed or recorded. */
#include "facts/stated.h"
#include "binding.h"
#include "facts/symbols.h"

static const sg_graph *graph_of(const sgl_handle *value) { return value->owner->editor.graph; }

static sg_stated stated_of(const sgl_handle *value) {
    return sg_value_stated(graph_of(value), value->id);
}

static int set_stated(lua_State *L, const sgl_handle *value, sg_stated stated) {
    if (!sg_editor_set_stated(sgl_begin_edit(L, value->owner), value->id, stated))
        sgl_out_of_memory(L);
    return 0;
}

/* For what no file holds, such as an assumed shape. */
static int set_unsaved(lua_State *L, const sgl_handle *value, sg_stated stated) {
    bool was_as_read = graph_of(value)->is_as_read;
    set_stated(L, value, stated);
    value->owner->editor.graph->is_as_read = was_as_read;
    return 0;
}

/* core.weight(value) gives the tensor that its own graph has for it, and whether that is new. */
static int weight(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_stated stated = stated_of(value);
    if (!stated.weight) return sgl_push_stored_tensor(L, graph_of(value), stated.stored_weight);
    sgl_push_tensor(L, stated.weight);
    lua_pushboolean(L, stated.is_new);
    return 2;
}

/* core.has_weight(value) counts one of a type that no tensor can have, and reads none. */
static int has_weight(lua_State *L) {
    lua_pushboolean(L, sg_stated_has_weight(stated_of(sgl_check_value(L, 1))));
    return 1;
}

/* core.set_weight(value, tensor, is_aux, is_new) */
static int set_weight(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_stated stated = stated_of(value);
    stated.weight = sgl_check_tensor(L, 2);
    stated.is_aux = lua_toboolean(L, 3);
    stated.is_new = lua_toboolean(L, 4);
    return set_stated(L, value, stated);
}

/* core.is_read_as_weight(variable) tells whether it would be constant in a model without weights.
 */
static int is_read_as_weight(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    bool is_weight = false;
    sg_error err;
    if (sg_infer_is_read_as_weight(&value->owner->inference, value->id, &is_weight, &err) != SG_OK)
        sgl_raise(L, &err);
    lua_pushboolean(L, is_weight);
    return 1;
}

static sg_claim *check_claim(lua_State *L, int index, sg_stated *stated) {
    static const char *const names[] = {"assumed", "recorded", NULL};
    return luaL_checkoption(L, index, NULL, names) ? &stated->recorded : &stated->assumed;
}

static sg_type check_fixed_type(lua_State *L, int shape_index, int dtype_index) {
    sg_type type = {.has_shape = !lua_isnoneornil(L, shape_index)};
    if (!lua_isnoneornil(L, dtype_index)) type.dtype = sgl_check_dtype(L, dtype_index);
    if (type.has_shape) type.shape = sgl_check_shape(L, shape_index);
    return type;
}

static bool is_resized(const sgl_handle *value, sg_fact shape) {
    const sg_graph *graph = graph_of(value);
    if (!sg_node_is_variable(graph, sg_value_node(graph, value->id))) return false;
    sg_type declared = graph->pool->format->declared_type(graph, value->id);
    return sg_type_contradicts(graph->pool, &declared, 0, shape);
}

/* core.claim(value, "assumed" or "recorded", shape or nil, dtype or nil) replaces both. */
static int claim(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_pool *pool = graph_of(value)->pool;
    sg_type type = check_fixed_type(L, 3, 4);
    sg_fact shape = sg_shape_of_type(pool, &type);
    if (shape == SG_NONE) sgl_out_of_memory(L);
    if (shape) pool->facts.has_claimed_shapes = true;
    sg_stated stated = stated_of(value);
    *check_claim(L, 2, &stated) = (sg_claim){type.dtype, shape};
    if (shape && is_resized(value, shape)) pool->facts.has_resized_inputs = true;
    if (stated.recorded.shape) pool->facts.has_recorded_shapes = true;
    return set_unsaved(L, value, stated);
}

/* core.record_seconds(value, seconds) */
static int record_seconds(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_stated stated = stated_of(value);
    stated.seconds = luaL_checknumber(L, 2);
    stated.has_seconds = true;
    return set_unsaved(L, value, stated);
}

/* core.claimed(value, "assumed" or "recorded") gives the shape and the dtype. */
static int claimed(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_stated stated = stated_of(value);
    const sg_claim *found = check_claim(L, 2, &stated);
    sgl_push_fact(L, graph_of(value)->pool, SG_SHAPE, found->shape, SGL_FOR_USERS);
    sgl_push_fact(L, graph_of(value)->pool, SG_DTYPE, found->dtype, SGL_FOR_USERS);
    return 2;
}

/* core.check_type(shape or nil, dtype or nil) raises where core.claim would. */
static int check_type(lua_State *L) {
    check_fixed_type(L, 1, 2);
    return 0;
}

/* core.check_claims(input) */
static int check_claims(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_error err;
    if (sg_stated_check_claims(graph_of(value), value->id, &err) != SG_OK) sgl_raise(L, &err);
    return 0;
}

/* core.bind_symbols(graph) */
static int bind_symbols(lua_State *L) {
    if (!sg_symbols_bind_inputs(sgl_check_graph(L, 1)->editor.graph)) sgl_out_of_memory(L);
    return 0;
}

/* core.assume_size(graph, symbol, size) */
static int assume_size(lua_State *L) {
    sg_pool *pool = sgl_check_graph(L, 1)->editor.graph->pool;
    if (!sg_symbols_assume(pool, sgl_check_text(L, 2), luaL_checkinteger(L, 3)))
        sgl_out_of_memory(L);
    return 0;
}

/* core.forget_size(graph, symbol) */
static int forget_size(lua_State *L) {
    sg_pool *pool = sgl_check_graph(L, 1)->editor.graph->pool;
    if (!sg_symbols_forget(pool, sgl_check_text(L, 2))) sgl_out_of_memory(L);
    return 0;
}

/* core.note_new_shapes(graph) */
static int note_new_shapes(lua_State *L) {
    sgl_begin_edit(L, sgl_check_graph(L, 1))->graph->has_new_shapes = true;
    return 0;
}

/* core.has_new_shapes(graph) */
static int has_new_shapes(lua_State *L) {
    lua_pushboolean(L, sgl_check_graph(L, 1)->editor.graph->has_new_shapes);
    return 1;
}

/* core.file_output_names(graph) lists those that its file gives its outputs, while they hold. */
static int file_output_names(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->editor.graph;
    sg_text (*next)(sg_text *) = graph->pool->format->next_output_name;
    sg_text rest = graph->source, name;
    lua_newtable(L);
    for (lua_Integer i = 1; next && !graph->has_new_outputs && (name = next(&rest)).bytes; i++) {
        sgl_push_text(L, name);
        lua_rawseti(L, -2, i);
    }
    return 1;
}

/* core.has_new_outputs(graph) tells whether they no longer stand for those of its file. */
static int has_new_outputs(lua_State *L) {
    lua_pushboolean(L, sgl_check_graph(L, 1)->editor.graph->has_new_outputs);
    return 1;
}

/* core.has_recorded_shapes(graph) */
static int has_recorded_shapes(lua_State *L) {
    lua_pushboolean(L, sgl_check_graph(L, 1)->editor.graph->pool->facts.has_recorded_shapes);
    return 1;
}

/* core.is_overridable(value) tells whether a caller of the model may give another weight. */
static int is_overridable(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    const sg_format *format = graph_of(value)->pool->format;
    sg_type declared;
    lua_pushboolean(L, format->is_overridable && sg_stated_has_weight(stated_of(value)) &&
                           format->is_overridable(graph_of(value), value->id, &declared));
    return 1;
}

/* core.declared_type(value) gives the type and the shape that its file has. */
static int declared_type(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_pool *pool = graph_of(value)->pool;
    sg_type type = pool->format->declared_type(graph_of(value), value->id);
    sgl_push_type(L, pool, &type);
    return 2;
}

/* The type borrows the symbols from the list. */
static void check_sizes(lua_State *L, int index, sg_type *type) {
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
    sg_strings *strings = &graph_of(value)->pool->strings;
    sg_stated stated = stated_of(value);
    stated.declaration = sg_strings_get(strings, sg_strings_intern(strings, declaration));
    stated.is_redeclared = true;
    if (!stated.declaration.bytes) sgl_out_of_memory(L);
    return set_stated(L, value, stated);
}

/* core.declare(value, shape or nil, dtype or nil) sets the type that a file will have for it. */
static int declare(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    const sg_format *format = graph_of(value)->pool->format;
    luaL_argcheck(L, format->encode_type, 1, "expected a format with declarations");
    sg_fact named = sgl_find_type(sgl_to_text(L, 3));
    sg_type type = {.dtype = sg_fact_dtype(named), .item = sg_fact_item(named)};
    if (!lua_isnoneornil(L, 3) &&
        (!type.dtype || (sg_dtype_is_container(type.dtype) && !type.item)))
        sgl_check_dtype(L, 3);
    if (!lua_isnoneornil(L, 2)) check_sizes(L, 2, &type);
    sg_sink *sink = sgl_new_buffer(L);
    format->encode_type(&type, stated_of(value).declaration, sink);
    sgl_push_buffer(L, sink);
    return set_declaration(L, value, sgl_to_text(L, -1));
}

/* core.copy_declaration(value, other) */
static int copy_declaration(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_text declaration = stated_of(sgl_check_value(L, 2)).declaration;
    return declaration.bytes ? set_declaration(L, value, declaration) : 0;
}

/* core.declared_quantization(value) gives the tensors of its scales and its zero points, its axis
 * and its block size; or nothing. */
static int declared_quantization(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    const sg_pool *pool = graph_of(value)->pool;
    if (!pool->format->quantization) return 0;
    sg_tensor **scales = sgl_new_tensor(L), **zero_points = sgl_new_tensor(L);
    sg_quantization found = {0};
    sg_error err;
    sg_status status =
        pool->format->quantization->read(pool, stated_of(value).declaration, &found, &err);
    *scales = found.scales;
    *zero_points = found.zero_points;
    if (status != SG_OK) sgl_raise(L, &err);
    if (!found.scales) return 0;
    if (!found.zero_points) {
        lua_pop(L, 1);
        lua_pushnil(L);
    }
    lua_pushinteger(L, found.axis);
    lua_pushinteger(L, found.block_size);
    return 4;
}

/* core.declare_quantization(value, scales, zero_points, axis) takes new tensors. */
static int declare_quantization(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    const sg_declared_quantization *quantization = graph_of(value)->pool->format->quantization;
    luaL_argcheck(L, quantization, 1, "expected a format whose values declare it");
    sg_quantization given = {sgl_check_tensor(L, 2), sgl_check_tensor(L, 3),
                             .axis = luaL_checkinteger(L, 4)};
    sg_sink *sink = sgl_new_buffer(L);
    quantization->encode(&given, stated_of(value).declaration, sink);
    sgl_push_buffer(L, sink);
    return set_declaration(L, value, sgl_to_text(L, -1));
}

/* core.is_as_read(graph) tells whether it is the model of its file, but for its labels. */
static int is_as_read(lua_State *L) {
    lua_pushboolean(L, sgl_check_graph(L, 1)->editor.graph->is_as_read);
    return 1;
}

/* core.has_resized_inputs(graph) */
static int has_resized_inputs(lua_State *L) {
    lua_pushboolean(L, sgl_check_graph(L, 1)->editor.graph->pool->facts.has_resized_inputs);
    return 1;
}

const luaL_Reg sgl_stated_functions[] = {
    {"declared_quantization", declared_quantization},
    {"declare_quantization", declare_quantization},
    {"is_as_read", is_as_read},
    {"has_resized_inputs", has_resized_inputs},
    {"weight", weight},
    {"has_weight", has_weight},
    {"set_weight", set_weight},
    {"is_read_as_weight", is_read_as_weight},
    {"claim", claim},
    {"record_seconds", record_seconds},
    {"claimed", claimed},
    {"check_type", check_type},
    {"check_claims", check_claims},
    {"bind_symbols", bind_symbols},
    {"assume_size", assume_size},
    {"forget_size", forget_size},
    {"note_new_shapes", note_new_shapes},
    {"has_new_shapes", has_new_shapes},
    {"has_new_outputs", has_new_outputs},
    {"file_output_names", file_output_names},
    {"has_recorded_shapes", has_recorded_shapes},
    {"is_overridable", is_overridable},
    {"declared_type", declared_type},
    {"declare", declare},
    {"copy_declaration", copy_declaration},
    {0},
};

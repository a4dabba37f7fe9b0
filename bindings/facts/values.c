/* Facts to and from Lua values. A type is its name, and a shape is a list of sizes. The elements of
 * a short list of integers are in its shape's field `values`. */
#include "binding.h"

sg_aspect sgl_check_aspect(lua_State *L, int index, const sg_pool *pool) {
    static const char *const names[] = {"dtype", "shape", "file_shape", NULL};
    sg_aspect aspect = (sg_aspect)(SG_DTYPE + luaL_checkoption(L, index, NULL, names));
    /* One column serves both until something is claimed. */
    return aspect == SG_FILE_SHAPE && !pool->facts.has_claimed_shapes ? SG_SHAPE : aspect;
}

static void push_sizes(lua_State *L, const sg_pool *pool, const sg_size *sizes, uint32_t count) {
    lua_createtable(L, (int)count, 0);
    for (uint32_t i = 0; i < count; i++) {
        if (sg_size_is_fixed(sizes[i]))
            lua_pushinteger(L, sizes[i].number);
        else if (sizes[i].text != SG_SIZE_UNKNOWN)
            sgl_push_text(L, sg_strings_get(&pool->strings, sizes[i].text));
        else if (pool->format->has_symbolic_sizes)
            lua_pushliteral(L, "?");
        else
            lua_pushboolean(L, false);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

void sgl_push_fact(lua_State *L, const sg_pool *pool, sg_aspect aspect, sg_fact fact,
                   sgl_fact_form form) {
    if (!fact || aspect == SG_DTYPE) {
        lua_pushstring(L, sg_dtype_name((sg_dtype)fact));
        return;
    }
    sg_shape_view shape = sg_shape_open(pool, fact);
    if (form == SGL_FOR_USERS && !sg_shape_is_whole(pool, shape)) {
        lua_pushnil(L);
        return;
    }
    push_sizes(L, pool, shape.sizes, shape.rank);
    if (form == SGL_FOR_USERS || !shape.elements) return;
    push_sizes(L, pool, shape.elements, shape.element_count);
    lua_setfield(L, -2, "values");
}

void sgl_push_type(lua_State *L, sg_pool *pool, const sg_type *type) {
    sg_fact shape = sg_shape_of_type(pool, type);
    if (shape == SG_NONE) sgl_out_of_memory(L);
    sgl_push_fact(L, pool, SG_DTYPE, type->dtype, SGL_AS_IT_STANDS);
    sgl_push_fact(L, pool, SG_SHAPE, shape, SGL_AS_IT_STANDS);
}

/* The reading of what one node's rule gave. */
typedef struct {
    lua_State *L;
    int node_index;
    sg_pool *pool;
} reading;

/* `format` may show the value on top of the stack. */
static _Noreturn void refuse(reading r, const char *format) {
    const char *fault = lua_pushfstring(r.L, format, luaL_tolstring(r.L, -1, NULL));
    lua_pushfstring(r.L, "%s: %s", luaL_tolstring(r.L, r.node_index, NULL), fault);
    lua_error(r.L);
    __builtin_unreachable();
}

static sg_size check_size(reading r, bool may_be_negative) {
    lua_State *L = r.L;
    sg_size size = sg_unknown_size();
    if (!lua_toboolean(L, -1)) return size;
    if (lua_type(L, -1) == LUA_TSTRING && r.pool->format->has_symbolic_sizes) {
        if (!sg_size_named(r.pool, sgl_to_text(L, -1), &size)) sgl_out_of_memory(L);
        return size;
    }
    int is_whole = 0;
    if (lua_type(L, -1) == LUA_TNUMBER) size = sg_size_of(lua_tointegerx(L, -1, &is_whole));
    if (!is_whole || (size.number < 0 && !may_be_negative))
        refuse(r, "expected sizes to be whole numbers of 0 or more, got %s");
    return size;
}

/* Reads the list on top of the stack. Gives SG_NONE if it is longer than `most`. */
static uint32_t check_sizes(reading r, sg_size *sizes, uint32_t most, bool may_be_negative) {
    size_t count = lua_rawlen(r.L, -1);
    if (count > most) return SG_NONE;
    for (size_t i = 0; i < count; i++, lua_pop(r.L, 1)) {
        lua_rawgeti(r.L, -1, (lua_Integer)i + 1);
        sizes[i] = check_size(r, may_be_negative);
    }
    return (uint32_t)count;
}

/* A shape of more dimensions than any tensor may have is unknown. */
static sg_fact check_shape(reading r) {
    sg_size sizes[SG_MOST_RANK], elements[SG_MOST_ELEMENTS];
    if (!lua_istable(r.L, -1))
        refuse(r, "expected its rule to give a list of shapes, each a list of sizes");
    sg_shape_view shape = {sizes, .rank = check_sizes(r, sizes, SG_MOST_RANK, false)};
    if (shape.rank == SG_NONE) return 0;
    lua_pushliteral(r.L, "values");
    if (lua_rawget(r.L, -2) == LUA_TTABLE && r.pool->format->has_symbolic_sizes) {
        uint32_t count = check_sizes(r, elements, SG_MOST_ELEMENTS, true);
        if (count != SG_NONE) shape = (sg_shape_view){sizes, elements, shape.rank, count};
    }
    lua_pop(r.L, 1);
    sg_fact fact = sg_shape_intern(r.pool, shape);
    if (fact == SG_NONE) sgl_out_of_memory(r.L);
    return fact;
}

static sg_fact check_dtype(reading r) {
    sg_dtype dtype = sg_dtype_find(sgl_to_text(r.L, -1));
    const sg_format *format = r.pool->format;
    bool is_of_format = sg_dtype_is_container(dtype)
                            ? format->encode_type != NULL
                            : sg_format_dtype_code(format, dtype) < format->dtype_code_count;
    if (!dtype || !is_of_format)
        refuse(r, "expected its rule to give types such as 'float32', got '%s'");
    return dtype;
}

void sgl_check_facts(lua_State *L, int index, int node_index, sg_aspect aspect, sg_fact *facts,
                     uint32_t count) {
    reading r = {L, node_index, sgl_check_node(L, node_index)->owner->editor.graph->pool};
    if (!lua_toboolean(L, index)) return;
    if (!lua_istable(L, index)) {
        lua_pushstring(L, luaL_typename(L, index));
        refuse(r, aspect == SG_DTYPE ? "expected its rule to give a list of types, got %s"
                                     : "expected its rule to give a list of shapes, got %s");
    }
    for (uint32_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        if (lua_toboolean(L, -1)) facts[i] = aspect == SG_DTYPE ? check_dtype(r) : check_shape(r);
    }
}

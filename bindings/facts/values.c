/* Facts to and from Lua values. A type is its name, and a shape is a list of sizes. Rules see more
 * than users: an expression has its mark, a container's type is like "sequence of int64", and the
 * shape of a small tensor has its elements in the field `values`, and their type in `dtype`. */
#include "binding.h"
#include "facts/symbols.h"

#define ITEM_SEPARATOR " of "

const char *const sgl_aspect_names[] = {"kind",       "dtype",         "shape",
                                        "file_shape", "certain_shape", NULL};

sg_aspect sgl_check_aspect(lua_State *L, int index, const sg_pool *pool) {
    sg_aspect aspect =
        (sg_aspect)(SG_DTYPE + luaL_checkoption(L, index, NULL, sgl_aspect_names + SG_DTYPE));
    /* One column serves both until something is claimed. */
    return aspect == SG_FILE_SHAPE && !pool->facts.has_claimed_shapes ? SG_SHAPE : aspect;
}

/* An input's symbol may look like an expression that it has nothing to do with. */
static void push_text_for_users(lua_State *L, const sg_pool *pool, sg_size size) {
    sg_text text = sg_size_text(pool, size);
    if (sg_size_is_expression(pool, size) && sg_symbols_find(pool, text).is_of_input)
        lua_pushfstring(L, "(%s)", text.bytes);
    else
        sgl_push_text(L, text);
}

static void push_size(lua_State *L, const sg_pool *pool, sg_size size, sgl_fact_form form) {
    if (sg_size_is_fixed(size))
        lua_pushinteger(L, size.number);
    else if (size.text == SG_SIZE_REAL)
        lua_pushnumber(L, sg_element_real(size));
    else if (size.text == SG_SIZE_UNKNOWN && pool->format->has_symbolic_sizes)
        lua_pushliteral(L, "?");
    else if (size.text == SG_SIZE_UNKNOWN)
        lua_pushboolean(L, false);
    else if (form == SGL_FOR_USERS)
        push_text_for_users(L, pool, size);
    else
        sgl_push_text(L, sg_strings_get(&pool->strings, size.text));
}

void sgl_push_sizes(lua_State *L, const sg_pool *pool, const sg_size *sizes, uint32_t count,
                    sgl_fact_form form) {
    lua_createtable(L, (int)count, 0);
    for (uint32_t i = 0; i < count; i++) {
        push_size(L, pool, sizes[i], form);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static void push_dtype(lua_State *L, sg_fact type, sgl_fact_form form) {
    const char *name = sg_dtype_name(sg_fact_dtype(type));
    if (form == SGL_FOR_USERS || !sg_fact_item(type))
        lua_pushstring(L, name);
    else
        lua_pushfstring(L, "%s" ITEM_SEPARATOR "%s", name, sg_dtype_name(sg_fact_item(type)));
}

void sgl_push_fact(lua_State *L, const sg_pool *pool, sg_aspect aspect, sg_fact fact,
                   sgl_fact_form form) {
    if (!fact || aspect == SG_DTYPE) {
        push_dtype(L, fact, form);
        return;
    }
    sg_shape_view shape = sg_shape_open(pool, fact);
    if (form == SGL_FOR_USERS && !sg_shape_is_whole(pool, shape)) {
        lua_pushnil(L);
        return;
    }
    sgl_push_sizes(L, pool, shape.sizes, shape.rank, form);
    if (form == SGL_FOR_USERS || !shape.elements) return;
    sgl_push_sizes(L, pool, shape.elements, shape.element_count, form);
    lua_setfield(L, -2, "values");
    lua_pushstring(L, sg_dtype_name(shape.dtype));
    lua_setfield(L, -2, "dtype");
}

void sgl_push_type(lua_State *L, sg_pool *pool, const sg_type *type) {
    sg_fact shape = sg_shape_of_type(pool, type);
    if (shape == SG_NONE) sgl_out_of_memory(L);
    sgl_push_fact(L, pool, SG_DTYPE, type->dtype, SGL_AS_IT_STANDS);
    sgl_push_fact(L, pool, SG_SHAPE, shape, SGL_AS_IT_STANDS);
}

sg_fact sgl_find_type(sg_text name) {
    const char *separator = name.bytes ? strstr(name.bytes, ITEM_SEPARATOR) : NULL;
    if (!separator) return sg_dtype_find(name);
    sg_dtype dtype = sg_dtype_find((sg_text){name.bytes, (size_t)(separator - name.bytes)});
    sg_dtype item = sg_dtype_find(sg_text_of(separator + strlen(ITEM_SEPARATOR)));
    if (dtype != SG_SEQUENCE && dtype != SG_OPTIONAL) return 0;
    return sg_type_fact(dtype, sg_dtype_is_container(item) ? SG_DTYPE_UNKNOWN : item);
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

static sg_size check_size(reading r, bool is_element) {
    lua_State *L = r.L;
    sg_size size = sg_unknown_size();
    if (!lua_toboolean(L, -1)) return size;
    if (lua_type(L, -1) == LUA_TSTRING && r.pool->format->has_symbolic_sizes) {
        if (!sg_size_named(r.pool, sgl_to_text(L, -1), &size)) sgl_out_of_memory(L);
        return size;
    }
    if (is_element && lua_type(L, -1) == LUA_TNUMBER && !lua_isinteger(L, -1))
        return sg_real_element(lua_tonumber(L, -1));
    int is_whole = 0;
    if (lua_type(L, -1) == LUA_TNUMBER) size = sg_size_of(lua_tointegerx(L, -1, &is_whole));
    if (!is_whole || (size.number < 0 && !is_element))
        refuse(r, "expected sizes to be whole numbers of 0 or more, got %s");
    return size;
}

/* Reads the list on top of the stack. Gives SG_NONE if it is longer than `most`. */
static uint32_t check_sizes(reading r, sg_size *sizes, uint32_t most, bool are_elements) {
    size_t count = lua_rawlen(r.L, -1);
    if (count > most) return SG_NONE;
    for (size_t i = 0; i < count; i++, lua_pop(r.L, 1)) {
        lua_rawgeti(r.L, -1, (lua_Integer)i + 1);
        sizes[i] = check_size(r, are_elements);
    }
    return (uint32_t)count;
}

static bool has_count(sg_shape_view shape, uint32_t count) {
    double product = 1;
    for (uint32_t axis = 0; axis < shape.rank; axis++) product *= (double)shape.sizes[axis].number;
    return sg_shape_is_fixed(shape) && product == count;
}

/* It leaves out those that are too many, or do not fit the shape. */
static void check_elements(reading r, sg_size *elements, sg_shape_view *shape) {
    lua_pushliteral(r.L, "dtype");
    lua_rawget(r.L, -2);
    sg_dtype dtype = sg_dtype_find(sgl_to_text(r.L, -1));
    lua_pushliteral(r.L, "values");
    bool has_values = lua_rawget(r.L, -3) == LUA_TTABLE && sg_most_elements(dtype);
    uint32_t count = has_values ? check_sizes(r, elements, sg_most_elements(dtype), true) : SG_NONE;
    if (count != SG_NONE && has_count(*shape, count))
        *shape = (sg_shape_view){shape->sizes, elements, shape->rank, count, dtype};
    lua_pop(r.L, 2);
}

/* A shape of more dimensions than any tensor may have is unknown. */
static sg_fact check_shape(reading r) {
    sg_size sizes[SG_MOST_RANK], elements[SG_MOST_ELEMENTS];
    if (!lua_istable(r.L, -1))
        refuse(r, "expected its rule to give a list of shapes, each a list of sizes");
    sg_shape_view shape = {sizes, .rank = check_sizes(r, sizes, SG_MOST_RANK, false)};
    if (shape.rank == SG_NONE) return 0;
    if (r.pool->format->has_symbolic_sizes) check_elements(r, elements, &shape);
    sg_fact fact = sg_shape_intern(r.pool, shape);
    if (fact == SG_NONE) sgl_out_of_memory(r.L);
    return fact;
}

static sg_fact check_dtype(reading r) {
    sg_fact type = sgl_find_type(sgl_to_text(r.L, -1));
    sg_dtype dtype = sg_fact_dtype(type);
    const sg_format *format = r.pool->format;
    bool is_of_format = sg_dtype_is_container(dtype) || !format->dtypes_by_code
                            ? format->encode_type != NULL
                            : sg_format_dtype_code(format, dtype) < format->dtype_code_count;
    if (!dtype || !is_of_format)
        refuse(r, "expected its rule to give types such as 'float32', got '%s'");
    return type;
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

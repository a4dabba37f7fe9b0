/* sg.Tensor */
#include "binding.h"
#include "tensor/arithmetic.h"

/* For a caller that reads no bytes of it. */
static sg_tensor *to_tensor(lua_State *L, int index) {
    sg_tensor **object = luaL_checkudata(L, index, SGL_TENSOR);
    if (!*object) sgl_fail(L, "the tensor has been collected");
    return *object;
}

sg_tensor *sgl_check_tensor(lua_State *L, int index) {
    sg_tensor *tensor = to_tensor(L, index);
    sg_error err;
    if (sg_storage_check(tensor->storage, &err) != SG_OK) sgl_fail(L, "%s", err.message);
    return tensor;
}

sg_tensor **sgl_new_tensor(lua_State *L) {
    return sgl_new_object(L, SGL_TENSOR, sizeof(sg_tensor *), 0);
}

void sgl_push_tensor(lua_State *L, sg_tensor *tensor) {
    sg_tensor **object = sgl_new_tensor(L);
    *object = sg_tensor_share(tensor);
}

/* Puts a tensor whose bytes are in memory in the place of that argument. */
static const sg_tensor *fetch(lua_State *L, int index) {
    sg_tensor *tensor = to_tensor(L, index);
    if (!tensor->storage->file) return tensor;
    sg_tensor **object = sgl_new_tensor(L);
    sg_error err;
    if (sg_tensor_fetch(tensor, object, &err) != SG_OK) sgl_fail(L, "%s", err.message);
    lua_replace(L, index);
    if (*object != tensor) sgl_note_memory(L, sg_tensor_bytes(*object).length);
    return *object;
}

/* Gives the object on top of the stack, once `status` says that it has its tensor. It is as
 * private as the tensors among the arguments. */
static int give_made(lua_State *L, sg_status status, const sg_error *err) {
    if (status != SG_OK) sgl_fail(L, "%s", err->message);
    const sg_tensor *made = to_tensor(L, -1);
    for (int index = 1; index < lua_gettop(L); index++)
        if (luaL_testudata(L, index, SGL_TENSOR))
            sg_access_narrow(&made->storage->access, to_tensor(L, index)->storage->access);
    sgl_note_memory(L, sg_tensor_bytes(made).length);
    return 1;
}

sg_dtype sgl_check_dtype(lua_State *L, int index) {
    sg_dtype dtype = sg_dtype_find(sgl_to_text(L, index));
    if (!sg_dtype_fits_tensor(dtype))
        sgl_fail(L, "expected a dtype such as 'float32' or 'int8', got '%s'",
                 luaL_tolstring(L, index, NULL));
    return dtype;
}

sg_shape sgl_check_shape(lua_State *L, int index) {
    if (!lua_istable(L, index) || lua_rawlen(L, index) > SG_MOST_RANK)
        sgl_fail(L, "expected a shape, which is a list of at most %d sizes", SG_MOST_RANK);
    sg_shape shape = {.rank = (uint32_t)lua_rawlen(L, index)};
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
        int is_whole = 0;
        if (lua_rawgeti(L, index, (lua_Integer)axis + 1) == LUA_TNUMBER)
            shape.sizes[axis] = lua_tointegerx(L, -1, &is_whole);
        if (!is_whole || shape.sizes[axis] < 0)
            sgl_fail(L, "expected a shape's sizes to be whole numbers of 0 or more, got %s",
                     luaL_tolstring(L, -1, NULL));
        lua_pop(L, 1);
    }
    return shape;
}

static void push_shape(lua_State *L, const sg_shape *shape) {
    lua_createtable(L, (int)shape->rank, 0);
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        lua_pushinteger(L, shape->sizes[axis]);
        lua_rawseti(L, -2, (lua_Integer)axis + 1);
    }
}

static void push_element(lua_State *L, sg_element value) {
    int64_t integer;
    if (sg_element_to_int64(value, &integer))
        lua_pushinteger(L, integer);
    else
        lua_pushnumber(L, sg_element_to_double(value));
}

/* Stores the Lua value at `from`. */
static void set_element(lua_State *L, sg_tensor *tensor, size_t index, int from) {
    sg_element value = sg_element_of_integer(lua_toboolean(L, from));
    if (lua_type(L, from) == LUA_TNUMBER)
        value = lua_isinteger(L, from) ? sg_element_of_integer(lua_tointeger(L, from))
                                       : sg_element_of_real(lua_tonumber(L, from));
    else if (!lua_isboolean(L, from))
        sgl_fail(L, "expected element %I to be a number, got %s", (lua_Integer)index + 1,
                 luaL_typename(L, from));
    sg_error err;
    if (sg_tensor_set(tensor, index, value, &err) != SG_OK) sgl_fail(L, "%s", err.message);
}

static void expect_count(lua_State *L, const sg_tensor *tensor, const char *what, size_t expected,
                         size_t given) {
    if (given != expected)
        sgl_fail(L, "expected %I %s for the shape %s, got %I", (lua_Integer)expected, what,
                 sg_shape_show(&tensor->shape).text, (lua_Integer)given);
}

static void fill(lua_State *L, sg_tensor *tensor, int from) {
    sg_text bytes = sgl_to_text(L, from);
    if (bytes.bytes) {
        expect_count(L, tensor, "bytes", sg_tensor_bytes(tensor).length, bytes.length);
        memcpy(tensor->bytes, bytes.bytes, bytes.length);
    } else if (lua_istable(L, from)) {
        expect_count(L, tensor, "values", tensor->count, lua_rawlen(L, from));
        for (size_t i = 0; i < tensor->count; i++, lua_pop(L, 1)) {
            lua_rawgeti(L, from, (lua_Integer)i + 1);
            set_element(L, tensor, i, -1);
        }
    } else if (!lua_isnil(L, from)) {
        for (size_t i = 0; i < tensor->count; i++) set_element(L, tensor, i, from);
    }
}

/* core.new_tensor(shape, dtype, values or bytes or fill or nil) */
static int new_tensor(lua_State *L) {
    lua_settop(L, 3);
    sg_shape shape = sgl_check_shape(L, 1);
    sg_dtype dtype = sgl_check_dtype(L, 2);
    sg_tensor **object = sgl_new_tensor(L);
    sg_error err;
    sg_status status = sg_tensor_new(dtype, &shape, object, &err);
    if (status == SG_OK) fill(L, *object, 3);
    return give_made(L, status, &err);
}

/* Makes a number at `index` a tensor, exactly. Gives the type that it asks of the result, which is
 * the other operand's unless that would lose a fraction. */
static sg_dtype widen_operand(lua_State *L, int index, int other) {
    if (lua_type(L, index) != LUA_TNUMBER) return to_tensor(L, index)->dtype;
    sg_dtype beside = to_tensor(L, other)->dtype;
    sg_dtype own = lua_isinteger(L, index) ? SG_INT64 : SG_FLOAT64;
    sg_tensor **object = sgl_new_tensor(L);
    sg_error err;
    if (sg_tensor_new(own, &(sg_shape){0}, object, &err) != SG_OK) sgl_fail(L, "%s", err.message);
    set_element(L, *object, 0, index);
    lua_replace(L, index);
    bool fits = sg_dtype_is_float(beside) || (own == SG_INT64 && beside != SG_BOOL);
    return fits ? beside : own;
}

static int combine(lua_State *L, sg_operation operation) {
    sg_dtype left = widen_operand(L, 1, 2), right = widen_operand(L, 2, 1);
    const sg_tensor *a = fetch(L, 1), *b = fetch(L, 2);
    sg_dtype dtype = sg_dtype_common(left, right);
    sg_error err;
    return give_made(L, sg_tensor_combine(operation, a, b, dtype, sgl_new_tensor(L), &err), &err);
}

static int add(lua_State *L) { return combine(L, SG_ADD); }
static int subtract(lua_State *L) { return combine(L, SG_SUBTRACT); }
static int multiply(lua_State *L) { return combine(L, SG_MULTIPLY); }
static int divide(lua_State *L) { return combine(L, SG_DIVIDE); }

static int negate(lua_State *L) {
    lua_settop(L, 1);
    lua_pushinteger(L, -1);
    return multiply(L);
}

static int convert(lua_State *L) {
    const sg_tensor *tensor = to_tensor(L, 1);
    lua_settop(L, 2);
    sg_dtype dtype = sgl_check_dtype(L, 2);
    lua_settop(L, 1);
    if (dtype == tensor->dtype) return 1;
    tensor = fetch(L, 1);
    sg_error err;
    return give_made(L, sg_tensor_convert(tensor, dtype, sgl_new_tensor(L), &err), &err);
}

static int square_root(lua_State *L) {
    const sg_tensor *tensor = fetch(L, 1);
    sg_error err;
    return give_made(L, sg_tensor_sqrt(tensor, sgl_new_tensor(L), &err), &err);
}

static int reshape(lua_State *L) {
    const sg_tensor *tensor = sgl_check_tensor(L, 1);
    sg_shape shape = sgl_check_shape(L, 2);
    if (sg_shape_count(&shape) != tensor->count)
        sgl_fail(L, "cannot reshape %s to %s", sg_shape_show(&tensor->shape).text,
                 sg_shape_show(&shape).text);
    sg_tensor **object = sgl_new_tensor(L);
    *object = sg_tensor_view(tensor->dtype, &shape, tensor->storage, tensor->bytes);
    if (!*object) sgl_out_of_memory(L);
    return 1;
}

/* Scales and zero points come in long lists, so their two types take a short way. */
static void push_element_at(lua_State *L, const sg_tensor *tensor, size_t index) {
    float real;
    int64_t integer;
    if (tensor->dtype == SG_FLOAT32) {
        memcpy(&real, tensor->bytes + index * sizeof real, sizeof real);
        lua_pushnumber(L, real);
    } else if (tensor->dtype == SG_INT64) {
        memcpy(&integer, tensor->bytes + index * sizeof integer, sizeof integer);
        lua_pushinteger(L, integer);
    } else {
        push_element(L, sg_tensor_get(tensor, index));
    }
}

static int to_table(lua_State *L) {
    const sg_tensor *tensor = fetch(L, 1);
    lua_createtable(L, tensor->count < INT32_MAX ? (int)tensor->count : 0, 0);
    for (size_t i = 0; i < tensor->count; i++) {
        push_element_at(L, tensor, i);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int to_bytes(lua_State *L) {
    sgl_push_text(L, sg_tensor_bytes(fetch(L, 1)));
    return 1;
}

static int get_element(lua_State *L) {
    const sg_tensor *tensor = to_tensor(L, 1);
    lua_Unsigned index = (lua_Unsigned)lua_tointeger(L, 2) - 1;
    if (index >= tensor->count) return 0;
    char element[sizeof(uint64_t)];
    sg_text place = {tensor->bytes + sg_element_offset(tensor->dtype, index),
                     sg_dtype_bytes(tensor->dtype, 1)};
    sg_error err;
    if (sg_storage_read(tensor->storage, place, element, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    push_element(L, sg_element_read(tensor->dtype, element, index));
    return 1;
}

static int get_shape(lua_State *L) {
    push_shape(L, &to_tensor(L, 1)->shape);
    return 1;
}

static int get_dtype(lua_State *L) {
    lua_pushstring(L, sg_dtype_name(to_tensor(L, 1)->dtype));
    return 1;
}

static int length(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)to_tensor(L, 1)->count);
    return 1;
}

static int equals(lua_State *L) {
    if (!luaL_testudata(L, 1, SGL_TENSOR) || !luaL_testudata(L, 2, SGL_TENSOR)) return 0;
    const sg_tensor *a = fetch(L, 1), *b = fetch(L, 2);
    lua_pushboolean(
        L, a->dtype == b->dtype && a->shape.rank == b->shape.rank &&
               memcmp(a->shape.sizes, b->shape.sizes, a->shape.rank * sizeof(int64_t)) == 0 &&
               sg_text_equal(sg_tensor_bytes(a), sg_tensor_bytes(b)));
    return 1;
}

static int describe(lua_State *L) {
    const sg_tensor *tensor = to_tensor(L, 1);
    lua_pushfstring(L, "%s tensor of shape %s", sg_dtype_name(tensor->dtype),
                    sg_shape_show(&tensor->shape).text);
    return 1;
}

static int collect(lua_State *L) {
    sg_tensor **object = luaL_checkudata(L, 1, SGL_TENSOR);
    sg_tensor_free(*object);
    *object = NULL;
    return 0;
}

/* core.dtype_class(name) gives "tensor" for a type that a tensor can have, "container" for one that
 * holds other values, "element" for any other, and nil for what is no type. */
static int dtype_class(lua_State *L) {
    sg_dtype dtype = sg_dtype_find(sgl_to_text(L, 1));
    const char *name = sg_dtype_is_container(dtype) ? "container" : "element";
    if (sg_dtype_fits_tensor(dtype)) name = "tensor";
    lua_pushstring(L, dtype ? name : NULL);
    return 1;
}

static const luaL_Reg metamethods[] = {
    {"__add", add},      {"__sub", subtract},
    {"__mul", multiply}, {"__div", divide},
    {"__unm", negate},   {"__len", length},
    {"__eq", equals},    {"__tostring", describe},
    {"__gc", collect},   {0},
};

static const luaL_Reg methods[] = {
    {"to", convert},        {"reshape", reshape},   {"sqrt", square_root},
    {"to_table", to_table}, {"to_bytes", to_bytes}, {0},
};

static const luaL_Reg getters[] = {{"shape", get_shape}, {"dtype", get_dtype}, {0}};

static const luaL_Reg functions[] = {{"new_tensor", new_tensor}, {"dtype_class", dtype_class}, {0}};

const sgl_type sgl_tensor_type = {SGL_TENSOR, metamethods, methods,
                                  getters,    functions,   .get_element = get_element};

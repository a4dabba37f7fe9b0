/* The functions of sgengine_lua.h. Each hands its arguments to a protected half, so that no Lua
 * error reaches the caller. scripts/sgengine/host does the work. */
#include "host/host.h"

#include <locale.h>
#include <lualib.h>

#include "binding.h"
#include "host/embedded.h"

/* Keys of the Lua registry. The second keeps alive what the outcome points into. */
#define SETTINGS "sg.settings"
#define OUTCOME "sg.outcome"

typedef struct {
    sg_text graph;
    const char *report;
    const char **warnings;
    sg_lua_array *weights;
    size_t warning_count, weight_count;
} outcome;

struct sg_lua {
    lua_State *L;
    locale_t plain_locale;
    outcome last;
};

/* The arguments of a protected half. Each uses a few. */
typedef struct {
    sg_lua *lua;
    const char *key, *text;
    int64_t number;
    const sg_lua_array *array;
    bool is_lent;
    sg_text graph;
    bool is_in_lua; /* A run has failed at a line of a strategy. */
} call;

/* A strategy reads and prints numbers as it does in the command. The locale is this thread's alone,
 * and only for the call. */
static sg_status protect(lua_CFunction half, call *c, sg_error *err) {
    lua_State *L = c->lua->L;
    locale_t before = uselocale(c->lua->plain_locale);
    lua_pushcfunction(L, half);
    lua_pushlightuserdata(L, c);
    int code = lua_pcall(L, 1, 0, 0);
    const char *message = code && lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "failed";
    sg_status status = SG_OK;
    if (code == LUA_ERRMEM || (code && !strcmp(message, "not enough memory")))
        status = SG_OUT_OF_MEMORY(err);
    else if (code)
        status = SG_FAIL(err, c->is_in_lua ? SG_ERR_CALLBACK : SG_ERR_INVALID, "%s", message);
    lua_settop(L, 0);
    uselocale(before);
    return status;
}

static int clear(lua_State *L) {
    lua_newtable(L);
    lua_setfield(L, LUA_REGISTRYINDEX, SETTINGS);
    return 0;
}

static void push_module(lua_State *L) {
    lua_getglobal(L, "require");
    lua_pushliteral(L, "sgengine.host");
    lua_call(L, 1, 1);
}

static int open_state(lua_State *L) {
    luaL_openlibs(L);
    sgl_preload_modules(L, luaopen_cjson);
    push_module(L); /* It defines the types, such as that of a weight. */
    return clear(L);
}

sg_status sg_lua_new(sg_lua **out, sg_error *err) {
    sg_lua *lua = calloc(1, sizeof *lua);
    if (!lua) return SG_OUT_OF_MEMORY(err);
    lua->L = luaL_newstate();
    lua->plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    sg_status status = lua->L && lua->plain_locale ? protect(open_state, &(call){.lua = lua}, err)
                                                   : SG_OUT_OF_MEMORY(err);
    if (status == SG_OK)
        *out = lua;
    else
        sg_lua_free(lua);
    return status;
}

void sg_lua_free(sg_lua *lua) {
    if (!lua) return;
    if (lua->L) lua_close(lua->L);
    if (lua->plain_locale) freelocale(lua->plain_locale);
    free(lua);
}

sg_status sg_lua_clear(sg_lua *lua, sg_error *err) {
    return protect(clear, &(call){.lua = lua}, err);
}

/* Pushes that table of the settings, and gives the call. */
static const call *push_setting(lua_State *L, const char *name) {
    lua_getfield(L, LUA_REGISTRYINDEX, SETTINGS);
    luaL_getsubtable(L, -1, name);
    return lua_touserdata(L, 1);
}

static int set_option(lua_State *L) {
    const call *c = push_setting(L, "options");
    lua_pushstring(L, c->text);
    lua_setfield(L, -2, c->key);
    return 0;
}

sg_status sg_lua_set_option(sg_lua *lua, const char *key, const char *value, sg_error *err) {
    return protect(set_option, &(call){lua, .key = key, .text = value}, err);
}

static int add_pass(lua_State *L) {
    const call *c = push_setting(L, "passes");
    lua_pushstring(L, c->text);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    return 0;
}

sg_status sg_lua_add_pass(sg_lua *lua, const char *pass, sg_error *err) {
    return protect(add_pass, &(call){lua, .text = pass}, err);
}

static int set_form(lua_State *L) {
    const call *c = lua_touserdata(L, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, SETTINGS);
    push_module(L);
    lua_getfield(L, -1, "checked_form");
    lua_pushstring(L, c->text);
    lua_call(L, 1, 1);
    lua_setfield(L, -3, "form");
    return 0;
}

sg_status sg_lua_set_form(sg_lua *lua, const char *form, sg_error *err) {
    return protect(set_form, &(call){lua, .text = form}, err);
}

static int set_dim(lua_State *L) {
    const call *c = push_setting(L, "dims");
    lua_pushinteger(L, c->number);
    lua_setfield(L, -2, c->key);
    return 0;
}

sg_status sg_lua_set_dim(sg_lua *lua, const char *symbol, int64_t size, sg_error *err) {
    return protect(set_dim, &(call){lua, .key = symbol, .number = size}, err);
}

/* The array's shape and type are on top of the stack. */
static void push_weight(lua_State *L, const sg_lua_array *array, bool is_lent) {
    sg_shape shape = sgl_check_shape(L, lua_absindex(L, -2));
    sg_dtype dtype = sgl_check_dtype(L, lua_gettop(L));
    sg_tensor **tensor = sgl_new_tensor(L);
    sg_error err;
    if (is_lent) {
        sg_storage *nothing = sg_storage_new(0);
        if (nothing) *tensor = sg_tensor_view(dtype, &shape, nothing, (char *)array->data);
        sg_storage_free(nothing);
        if (!*tensor) sgl_out_of_memory(L);
        return;
    }
    if (sg_tensor_new(dtype, &shape, tensor, &err) != SG_OK) sgl_raise(L, &err);
    memcpy((*tensor)->bytes, array->data, sg_tensor_bytes(*tensor).length);
}

static int set_input(lua_State *L) {
    const call *c = push_setting(L, "inputs");
    const sg_lua_array *array = c->array;
    if (array->data && !array->dtype) sgl_fail(L, "expected a dtype with the data");
    if (array->rank > SG_MOST_RANK) sgl_fail(L, "expected at most %d sizes", SG_MOST_RANK);
    lua_newtable(L);
    int entry = lua_gettop(L);
    sgl_set_flag(L, "is_aux", array->is_aux);
    lua_newtable(L);
    for (size_t axis = 0; axis < array->rank; axis++) {
        lua_pushinteger(L, array->sizes[axis]);
        lua_rawseti(L, -2, (lua_Integer)axis + 1);
    }
    lua_pushstring(L, array->dtype);
    if (!c->is_lent) sgl_check_shape(L, entry + 1);
    if (array->dtype) sgl_check_dtype(L, entry + 2);
    if (array->data) {
        push_weight(L, array, c->is_lent);
        lua_setfield(L, entry, "tensor");
    }
    lua_setfield(L, entry, "dtype");
    lua_setfield(L, entry, "shape");
    lua_setfield(L, entry - 1, array->name);
    return 0;
}

static sg_status add_input(call *c, sg_error *err) {
    sg_status status = protect(set_input, c, err);
    if (status == SG_ERR_INVALID) sg_error_prefix(err, "input '%s'", c->array->name);
    return status;
}

sg_status sg_lua_set_input(sg_lua *lua, const sg_lua_array *input, sg_error *err) {
    return add_input(&(call){lua, .array = input}, err);
}

sg_status sgl_host_lend_input(sg_lua *lua, const sg_lua_array *input, sg_error *err) {
    return add_input(&(call){lua, .array = input, .is_lent = true}, err);
}

/* Pushes that list of the table at `table`, and gives room for its entries that the table keeps. */
static void *push_list(lua_State *L, int table, const char *name, size_t size, size_t *count) {
    lua_getfield(L, table, name);
    *count = lua_rawlen(L, -1);
    void *entries = lua_newuserdatauv(L, *count * size, 0);
    lua_rawsetp(L, table, entries);
    return entries;
}

static sg_lua_array read_weight(lua_State *L) {
    lua_getfield(L, -1, "name");
    lua_getfield(L, -2, "is_aux");
    lua_getfield(L, -3, "tensor");
    const sg_tensor *tensor = sgl_check_tensor(L, -1);
    sg_lua_array array = {lua_tostring(L, -3), sg_dtype_name(tensor->dtype),
                          tensor->shape.rank,  tensor->shape.sizes,
                          tensor->bytes,       lua_toboolean(L, -2)};
    lua_pop(L, 3);
    return array;
}

/* Reads the sg.HostOutcome at `table`. */
static outcome read_outcome(lua_State *L, int table) {
    lua_getfield(L, table, "graph");
    lua_getfield(L, table, "report");
    outcome read = {.graph = sgl_to_text(L, -2), .report = lua_tostring(L, -1)};
    read.warnings = push_list(L, table, "warnings", sizeof(char *), &read.warning_count);
    for (size_t i = 0; i < read.warning_count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        read.warnings[i] = lua_tostring(L, -1);
    }
    read.weights = push_list(L, table, "weights", sizeof(sg_lua_array), &read.weight_count);
    for (size_t i = 0; i < read.weight_count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        read.weights[i] = read_weight(L);
    }
    return read;
}

static int run(lua_State *L) {
    call *c = lua_touserdata(L, 1);
    push_module(L);
    lua_getfield(L, -1, "serve");
    lua_pushstring(L, c->key);
    lua_getfield(L, LUA_REGISTRYINDEX, SETTINGS);
    lua_pushstring(L, c->text);
    sgl_push_text(L, c->graph);
    lua_call(L, 4, 2);
    c->is_in_lua = lua_toboolean(L, -1);
    lua_pop(L, 1);
    if (!lua_istable(L, -1)) return lua_error(L);
    int table = lua_gettop(L);
    outcome read = read_outcome(L, table);
    lua_pushvalue(L, table);
    lua_setfield(L, LUA_REGISTRYINDEX, OUTCOME);
    c->lua->last = read;
    return 0;
}

sg_status sgl_host_run(sg_lua *lua, const char *module, const char *strategy, const void *graph,
                       size_t size, sg_error *err) {
    lua->last = (outcome){0};
    call c = {lua, .key = module, .text = strategy, .graph = {size ? graph : "", size}};
    return protect(run, &c, err);
}

sg_status sg_lua_run(sg_lua *lua, const char *strategy, const void *graph, size_t size,
                     sg_error *err) {
    return sgl_host_run(lua, NULL, strategy, graph, size, err);
}

const char *sg_lua_graph(const sg_lua *lua, size_t *size) {
    *size = lua->last.graph.length;
    return lua->last.graph.bytes;
}

const char *sg_lua_report(const sg_lua *lua) { return lua->last.report; }

const char *sg_lua_warning(const sg_lua *lua, size_t index) {
    return index < lua->last.warning_count ? lua->last.warnings[index] : NULL;
}

const sg_lua_array *sg_lua_new_weight(const sg_lua *lua, size_t index) {
    return index < lua->last.weight_count ? &lua->last.weights[index] : NULL;
}

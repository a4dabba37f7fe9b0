/* sg.Params owns the arrays of a weights file on their way in or out. Users never see one. */
#include "graph/params.h"

#include "binding.h"

/* core.read_params(path, format) gives a list of { name, tensor }; either may be missing. */
static int read_params(lua_State *L) {
    const char *path = sgl_check_path(L, 1);
    const sg_params_files *files = sgl_check_format(L, 2)->params_files;
    luaL_argcheck(L, files, 2, "expected a format with weights files");
    sg_params *params = sgl_new_object(L, SGL_PARAMS, sizeof *params, 1);
    sg_error err;
    if (files->read(path, params, &err) != SG_OK) sgl_raise(L, &err);
    lua_createtable(L, (int)params->arrays.count, 0);
    for (uint32_t i = 0; i < params->arrays.count; i++) {
        sg_array_entry array = params->arrays.items[i];
        lua_createtable(L, 0, 2);
        sgl_set_text(L, "name", array.name);
        if (array.tensor) {
            sgl_push_tensor(L, array.tensor);
            lua_setfield(L, -2, "tensor");
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    sg_params_release(params);
    return 1;
}

/* core.new_params(arrays, graph) takes such a list, and gives an object for core.save.
 * The list holds the names, and must not change. */
static int new_params(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    sg_graph *graph = sgl_check_graph(L, 2)->editor.graph;
    luaL_argcheck(L, graph->pool->format->params_files, 2, "expected a format with weights files");
    sg_params *params = sgl_new_object(L, SGL_PARAMS, sizeof *params, 1);
    params->graph = sg_graph_share(graph);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++, lua_pop(L, 3)) {
        lua_getfield(L, -1, "name");
        lua_getfield(L, -2, "tensor");
        sg_array_entry array = {sgl_check_text(L, -2), sgl_check_tensor(L, -1)};
        if (!SG_PUSH(params->arrays, array)) sgl_out_of_memory(L);
        sg_tensor_share(array.tensor);
    }
    lua_pop(L, 1);
    return 1;
}

static int collect(lua_State *L) {
    sg_params_release(luaL_checkudata(L, 1, SGL_PARAMS));
    return 0;
}

static const luaL_Reg metamethods[] = {{"__gc", collect}, {0}};

static const luaL_Reg functions[] = {{"read_params", read_params}, {"new_params", new_params}, {0}};

const sgl_type sgl_params_type = {
    .name = SGL_PARAMS, .metamethods = metamethods, .functions = functions};

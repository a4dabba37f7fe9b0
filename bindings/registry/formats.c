/* What scripts/sgengine/formats needs of the engine's formats. */
#include "binding.h"

const sg_format *sgl_check_format(lua_State *L, int index) {
    const sg_format *format = sg_registry_format(sgl_registry(L), sgl_check_text(L, index));
    luaL_argcheck(L, format, index, "expected the name of a format");
    return format;
}

/* core.format_names() lists them, from the default. */
static int format_names(lua_State *L) {
    const sg_format *const *formats = sgl_registry(L)->formats;
    lua_newtable(L);
    for (lua_Integer i = 0; formats[i]; i++) {
        lua_pushstring(L, formats[i]->name);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* core.format_traits(name) gives an sg.core.FormatTraits. */
static int format_traits(lua_State *L) {
    const sg_format *format = sgl_check_format(L, 1);
    lua_newtable(L);
    sgl_set_text(L, "name", sg_text_of(format->name));
    sgl_set_text(L, "subgraph_op", sg_text_of(format->subgraph_op));
    sgl_set_flag(L, "inputs_may_be_absent", format->inputs_may_be_absent);
    sgl_set_flag(L, "has_symbolic_sizes", format->has_symbolic_sizes);
    sgl_set_flag(L, "infers_backwards", format->infers_backwards);
    sgl_set_flag(L, "holds_weights", format->stored_tensors != NULL);
    lua_newtable(L);
    for (uint32_t code = 0; code < format->dtype_code_count; code++) {
        lua_pushstring(L, sg_dtype_name(format->dtypes_by_code[code]));
        lua_rawseti(L, -2, code);
    }
    lua_setfield(L, -2, "dtypes_by_code");
    return 1;
}

/* core.format_of_op(spelling) gives the name of the format whose files could hold it, or nil. */
static int format_of_op(lua_State *L) {
    sg_text name = sgl_check_text(L, 1);
    sg_text domain = sg_take_domain(&name, sg_registry_default_domain(sgl_registry(L)));
    const sg_format *format = sg_registry_format_of_domain(sgl_registry(L), domain);
    lua_pushstring(L, format ? format->name : NULL);
    return 1;
}

const luaL_Reg sgl_format_functions[] = {{"format_names", format_names},
                                         {"format_traits", format_traits},
                                         {"format_of_op", format_of_op},
                                         {0}};

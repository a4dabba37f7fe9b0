/* The attributes of operators and groups. scripts/sgengine/registry/attributes.lua checks what
 * users set. An owner is an operator's name, or "@" and a group's. */
#include "binding.h"

uint32_t sgl_keep_value(lua_State *L, int index, uint32_t place) {
    sgl_push_user_table(L, SGL_ENGINE, SGL_ENGINE_VALUES);
    if (place == SG_NONE) place = (uint32_t)lua_rawlen(L, -1);
    lua_pushvalue(L, index);
    lua_rawseti(L, -2, (lua_Integer)place + 1);
    lua_pop(L, 1);
    return place;
}

void sgl_push_kept_value(lua_State *L, uint32_t place) {
    sgl_push_user_table(L, SGL_ENGINE, SGL_ENGINE_VALUES);
    lua_rawgeti(L, -1, (lua_Integer)place + 1);
    lua_remove(L, -2);
}

/* The group's name, or NULL if it is no group. */
static const char *to_group(lua_State *L, int index) {
    const char *spelling = luaL_optstring(L, index, "");
    return *spelling == '@' ? spelling + 1 : NULL;
}

static sg_owner check_owner(lua_State *L, int index) {
    if (to_group(L, index)) return (sg_owner){NULL, to_group(L, index)};
    const sg_op *op = sgl_find_op(L, index);
    if (!op) sgl_fail(L, "no operator is called '%s'", lua_tostring(L, index));
    return (sg_owner){op->domain, op->name};
}

static void push_owner(lua_State *L, const sg_attribute *setting) {
    if (!setting)
        lua_pushnil(L);
    else if (setting->owner.domain)
        sgl_push_op_name(L, setting->owner.domain, setting->owner.name);
    else
        lua_pushfstring(L, "@%s", setting->owner.name);
}

/* core.set_attribute(owner, name, level, value, format or nil) */
static int set_attribute(lua_State *L) {
    sg_attribute setting = {check_owner(L, 1), luaL_checkstring(L, 2),
                            .level = luaL_checkinteger(L, 3)};
    luaL_argcheck(L, !lua_isnoneornil(L, 4), 4, "expected a value");
    if (!lua_isnoneornil(L, 5)) setting.format = sgl_check_format(L, 5);
    setting.value = sgl_keep_value(L, 4, SG_NONE);
    if (!sg_attribute_set(sgl_registry(L), setting)) sgl_out_of_memory(L);
    return 0;
}

/* core.unset_attribute(owner, name, level) */
static int unset_attribute(lua_State *L) {
    sg_attribute_unset(sgl_registry(L), check_owner(L, 1), luaL_checkstring(L, 2),
                       luaL_checkinteger(L, 3));
    return 0;
}

/* core.attribute(owner, name, group_to_join or nil) gives the value, its level, whether it is built
 * in, whose it is, and whose has tied with it. It gives nothing if there is no value. */
static int attribute(lua_State *L) {
    const char *group = to_group(L, 1), *name = luaL_checkstring(L, 2);
    const sg_op *op = group ? NULL : sgl_find_op(L, 1);
    sg_resolution found = {0};
    if (group) found = sg_attribute_of_group(sgl_registry(L), group, name);
    if (op) found = sg_attribute_of_op(sgl_registry(L), op, name, to_group(L, 3));
    if (!found.winner) return 0;
    /* A finalizer that runs in the pushes below could move the settings. */
    sg_attribute winner = *found.winner, rival = found.rival ? *found.rival : winner;
    sgl_push_kept_value(L, winner.value);
    lua_pushinteger(L, winner.level);
    lua_pushboolean(L, winner.format != NULL);
    push_owner(L, &winner);
    push_owner(L, found.rival ? &rival : NULL);
    return 5;
}

/* core.attribute_levels(owner) gives, by name, the set of levels at which it has its own. */
static int attribute_levels(lua_State *L) {
    sg_owner owner = check_owner(L, 1);
    sg_sink *copies = sgl_new_buffer(L);
    for (const sg_attribute *it = NULL; (it = sg_attribute_next(sgl_registry(L), owner, it));)
        sg_sink_put(copies, (sg_text){(const char *)it, sizeof *it});
    if (copies->failure) sgl_out_of_memory(L);
    const sg_attribute *settings = (const sg_attribute *)copies->bytes;
    lua_newtable(L);
    for (size_t i = 0; i < copies->length / sizeof *settings; i++, lua_pop(L, 1)) {
        luaL_getsubtable(L, -1, settings[i].name);
        lua_pushboolean(L, true);
        lua_rawseti(L, -2, settings[i].level);
    }
    sg_sink_release(copies);
    return 1;
}

const luaL_Reg sgl_attribute_functions[] = {{"set_attribute", set_attribute},
                                            {"unset_attribute", unset_attribute},
                                            {"attribute", attribute},
                                            {"attribute_levels", attribute_levels},
                                            {0}};

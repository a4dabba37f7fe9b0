/* The registry's partitioners, which are tables of scripts/sgengine/strategy/partitioner.lua. */
#include "binding.h"
#include "registry/define.h"

static sg_backend find(lua_State *L) {
    return sg_backend_find(&sgl_registry(L)->backends, sgl_check_text(L, 1));
}

static sg_backend *add(lua_State *L) {
    sg_backend *backend = sg_backend_add(&sgl_registry(L)->backends, sgl_check_text(L, 1));
    if (!backend) sgl_out_of_memory(L);
    return backend;
}

/* core.set_partitioner(name, partitioner or false) */
static int set_partitioner(lua_State *L) {
    luaL_argcheck(L, !lua_isnoneornil(L, 2), 2, "expected a partitioner or false");
    uint32_t place = sgl_keep_value(L, 2, find(L).partitioner);
    add(L)->partitioner = place;
    return 0;
}

/* core.partitioner(name) gives what was set, or nil. */
static int partitioner(lua_State *L) {
    sgl_push_kept_value(L, find(L).partitioner);
    return 1;
}

/* core.partitioners() gives them all, by name. */
static int partitioners(lua_State *L) {
    const sg_backend_table *table = &sgl_registry(L)->backends;
    lua_newtable(L);
    for (uint32_t id = 0; id < table->entries.count; id++, lua_settop(L, 1)) {
        uint32_t place = table->entries.items[id].partitioner;
        sgl_push_text(L, sg_strings_get(&table->names, id));
        sgl_push_kept_value(L, place);
        if (lua_toboolean(L, -1)) lua_rawset(L, 1);
    }
    return 1;
}

/* core.set_hook_ops(name, operators or nil) */
static int set_hook_ops(lua_State *L) {
    if (!lua_istable(L, 2)) {
        sg_backend_remove_hook(&sgl_registry(L)->backends, sgl_check_text(L, 1));
        return 0;
    }
    size_t count = lua_rawlen(L, 2);
    const char **ops = lua_newuserdatauv(L, count * sizeof *ops, 0);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        ops[i] = sgl_check_text(L, -1).bytes;
    }
    const char *const *kept = sg_registry_keep_list(sgl_registry(L), ops, count);
    if (!kept) sgl_out_of_memory(L);
    add(L)->hook_ops = kept;
    return 0;
}

/* core.hook_ops(name) gives a new list, or nothing. */
static int hook_ops(lua_State *L) {
    const char *const *ops = find(L).hook_ops;
    if (!ops) return 0;
    lua_newtable(L);
    for (lua_Integer i = 0; ops[i]; i++) {
        lua_pushstring(L, ops[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

const luaL_Reg sgl_backend_functions[] = {
    {"set_partitioner", set_partitioner},
    {"partitioner", partitioner},
    {"partitioners", partitioners},
    {"set_hook_ops", set_hook_ops},
    {"hook_ops", hook_ops},
    {0},
};

/* Reads and changes the records of operators. scripts/sgengine/registry builds sg.op on it. */
#include "binding.h"
#include "registry/define.h"

static void set_string(lua_State *L, const char *key, const char *string) {
    sgl_set_text(L, key, sg_text_of(string));
}

void sgl_push_op_name(lua_State *L, const char *domain, const char *name) {
    if (strcmp(domain, sg_registry_default_domain(sgl_registry(L))) == 0)
        lua_pushstring(L, name);
    else
        lua_pushfstring(L, "%s:%s", domain, name);
}

const sg_op *sgl_find_op(lua_State *L, int index) {
    return sg_registry_find_spelled(sgl_registry(L), sgl_check_text(L, index),
                                    sg_registry_default_domain(sgl_registry(L)));
}

static void set_opsets(lua_State *L, sg_opsets opsets) {
    if (opsets.first) sgl_set_count(L, "first_opset", opsets.first);
    if (opsets.last) sgl_set_count(L, "last_opset", opsets.last);
}

static void set_names(lua_State *L, const char *key, const char *const *names) {
    lua_newtable(L);
    for (lua_Integer i = 0; names[i]; i++) {
        lua_pushstring(L, names[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, key);
}

static void set_params(lua_State *L, const sg_op *op) {
    const sg_param *params = op->params;
    lua_Integer count = 0;
    lua_newtable(L);
    for (size_t i = 0; params[i].name; i++) {
        /* A user's parameter may hide a built-in one. */
        if (op->is_provisional && sg_op_param(op, sg_text_of(params[i].name), 0) != &params[i])
            continue;
        lua_createtable(L, 0, 5);
        set_string(L, "name", params[i].name);
        set_string(L, "type", params[i].type);
        set_string(L, "default", params[i].default_text);
        set_string(L, "description", params[i].description);
        sgl_set_flag(L, "required", params[i].is_required);
        set_opsets(L, params[i].opsets);
        lua_rawseti(L, -2, ++count);
    }
    lua_setfield(L, -2, "params");
}

static void set_inputs(lua_State *L, const sg_op *op) {
    lua_newtable(L);
    for (uint32_t i = 0; op->inputs[i].name; i++) {
        lua_createtable(L, 0, 4);
        set_string(L, "name", op->inputs[i].name);
        set_string(L, "only_if", op->inputs[i].only_if);
        set_string(L, "equals", op->inputs[i].equals);
        sgl_set_flag(L, "is_optional", op->inputs[i].is_optional);
        sgl_set_flag(L, "is_variadic", op->inputs[i].is_variadic);
        set_opsets(L, op->inputs[i].opsets);
        sgl_set_flag(L, "is_state",
                     op->names_its_states ? op->inputs[i].is_state
                                          : sg_op_writes(op, (sg_attrs){0}, i));
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "inputs");
}

/* core.find_op(spelling) gives an sg.core.OpRecord, or nothing. */
static int find_op(lua_State *L) {
    const sg_op *op = sgl_find_op(L, 1);
    if (!op) return 0;
    lua_newtable(L);
    sgl_push_op_name(L, op->domain, op->name);
    lua_setfield(L, -2, "name");
    set_string(L, "output_types", op->output_types);
    set_string(L, "description", op->description);
    set_string(L, "return_type", op->return_type);
    set_string(L, "key_var_num_args", op->key_var_num_args);
    set_string(L, "outputs_vary_with", op->rule_param);
    sgl_set_flag(L, "outputs_vary", op->output_rule != NULL);
    sgl_set_flag(L, "hides_other_attrs", op->hides_other_attrs);
    sgl_set_flag(L, "is_provisional", op->is_provisional);
    sgl_set_flag(L, "is_control_flow", op->is_control_flow);
    sgl_set_count(L, "output_count", op->outputs.visible);
    if (op->removed_in) sgl_set_count(L, "removed_in", op->removed_in);
    set_names(L, "aliases", op->aliases);
    set_names(L, "groups", op->groups);
    set_params(L, op);
    set_inputs(L, op);
    return 1;
}

/* core.op_names(group or nil) lists all operators, or the members of a group such as "@reshape". */
static int op_names(lua_State *L) {
    sg_text group = sgl_to_text(L, 1);
    lua_Integer count = 0;
    size_t cursor = 0;
    lua_newtable(L);
    for (const sg_op *op; (op = sg_registry_next(sgl_registry(L), &cursor));) {
        if (group.bytes && !sg_op_matches(op, group)) continue;
        sgl_push_op_name(L, op->domain, op->name);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

/* The record, to change, of the operator that the first argument names. */
static sg_op *define(lua_State *L) {
    sg_op *op = NULL;
    sg_error err;
    if (sg_registry_define(sgl_registry(L), sgl_check_text(L, 1), &op, &err))
        sgl_fail(L, "%s", err.message);
    return op;
}

static const char *keep(lua_State *L, int index) {
    const char *kept = sg_registry_keep(sgl_registry(L), luaL_checkstring(L, index));
    if (!kept) sgl_out_of_memory(L);
    return kept;
}

/* core.define_op(name) */
static int define_op(lua_State *L) {
    define(L);
    return 0;
}

/* core.set_op_text(name, field, text) */
static int set_op_text(lua_State *L) {
    static const char *const names[] = {"description", "return_type", "key_var_num_args", NULL};
    sg_op *op = define(L);
    const char **fields[] = {&op->description, &op->return_type, &op->key_var_num_args};
    const char **field = fields[luaL_checkoption(L, 2, NULL, names)];
    *field = keep(L, 3);
    if (field == &op->key_var_num_args) op->inputs_are_exact = true;
    return 0;
}

/* core.add_op_alias(name, alias) */
static int add_op_alias(lua_State *L) {
    sg_text alias = sgl_check_text(L, 2);
    sg_error err;
    if (sg_op_add_alias(sgl_registry(L), define(L), alias, &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    return 0;
}

/* core.add_op_group(name, group) */
static int add_op_group(lua_State *L) {
    const char *group = luaL_checkstring(L, 2);
    if (!sg_op_include(sgl_registry(L), define(L), group)) sgl_out_of_memory(L);
    return 0;
}

/* core.add_op_param(name, key, type, default, description, is_required, hides_other_attrs) */
static int add_op_param(lua_State *L) {
    sg_param param = {luaL_checkstring(L, 2),     luaL_checkstring(L, 3),
                      luaL_optstring(L, 4, NULL), luaL_optstring(L, 5, NULL),
                      lua_toboolean(L, 6),        {0}};
    sg_op *op = define(L);
    if (!sg_op_add_param(sgl_registry(L), op, param)) sgl_out_of_memory(L);
    op->hides_other_attrs |= lua_toboolean(L, 7);
    return 0;
}

/* core.remove_op_group(name, group) */
static int remove_op_group(lua_State *L) {
    const char *name = luaL_checkstring(L, 2);
    sg_op *op = define(L);
    size_t count = 0;
    while (op->groups[count]) count++;
    const char **group = (const char **)sg_registry_keep_list(sgl_registry(L), op->groups, count);
    if (!group) sgl_out_of_memory(L);
    op->groups = group;
    while (*group && strcmp(*group, name) != 0) group++;
    for (; *group; group++) group[0] = group[1];
    return 0;
}

/* core.remove_op_param(name, key) is only for what was added, since the record then has a list of
 * its own. */
static int remove_op_param(lua_State *L) {
    const char *key = luaL_checkstring(L, 2);
    sg_param *param = (sg_param *)define(L)->params;
    while (param->name && (param->opsets.last || strcmp(param->name, key) != 0)) param++;
    for (; param->name; param++) param[0] = param[1];
    return 0;
}

/* core.set_op_inputs(name, inputs) takes them as core.find_op gives them. */
static int set_op_inputs(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    size_t count = lua_rawlen(L, 2);
    sg_input *inputs = lua_newuserdatauv(L, count * sizeof *inputs, 0);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        inputs[i] = (sg_input){.name = sgl_get_text(L, -1, "name").bytes};
        inputs[i].equals = sgl_get_text(L, -1, "equals").bytes;
        if (inputs[i].equals) inputs[i].only_if = sgl_get_text(L, -1, "only_if").bytes;
        inputs[i].is_state = sgl_get_flag(L, -1, "is_state");
    }
    if (!sg_op_set_inputs(sgl_registry(L), define(L), inputs, count)) sgl_out_of_memory(L);
    return 0;
}

/* core.set_op_outputs(name, count or the parameter that holds it) */
static int set_op_outputs(lua_State *L) {
    const char *counted_by = lua_type(L, 2) == LUA_TSTRING ? keep(L, 2) : NULL;
    uint32_t count = counted_by ? 0 : (uint32_t)luaL_checkinteger(L, 2);
    sg_op *op = define(L);
    op->outputs = (sg_outputs){count, count};
    op->output_rule = counted_by ? sg_outputs_counted : NULL;
    op->rule_param = counted_by;
    return 0;
}

/* core.output_types() gives them for all the operators that have them, by name. */
static int output_types(lua_State *L) {
    size_t cursor = 0;
    lua_newtable(L);
    for (const sg_op *op; (op = sg_registry_next(sgl_registry(L), &cursor));) {
        if (!op->output_types) continue;
        sgl_push_op_name(L, op->domain, op->name);
        lua_pushstring(L, op->output_types);
        lua_rawset(L, -3);
    }
    return 1;
}

/* core.reset_registry() */
static int reset_registry(lua_State *L) {
    sg_registry_reset(sgl_registry(L));
    lua_pushnil(L);
    lua_setiuservalue(L, SGL_ENGINE, SGL_ENGINE_VALUES);
    return 0;
}

const luaL_Reg sgl_operator_functions[] = {
    {"find_op", find_op},
    {"op_names", op_names},
    {"define_op", define_op},
    {"set_op_text", set_op_text},
    {"add_op_alias", add_op_alias},
    {"add_op_group", add_op_group},
    {"add_op_param", add_op_param},
    {"remove_op_group", remove_op_group},
    {"remove_op_param", remove_op_param},
    {"set_op_inputs", set_op_inputs},
    {"set_op_outputs", set_op_outputs},
    {"output_types", output_types},
    {"reset_registry", reset_registry},
    {0},
};

/* Runs a strategy whose callbacks are Lua functions. Start at sgl_run_find.
 *
 * A Lua error must not unwind through the engine. So each callback has two halves: `call_x`, which
 * the engine calls and which uses only functions that cannot raise, and `protected_x`, which runs
 * under lua_pcall and does the rest, down to making the arguments. */
#include "binding.h"

/* The stack of the three methods at the end. */
enum {
    RUN = 1,
    DESCRIPTION, /* An sg.core.Stage; the slots up to OPTIONS are its fields. */
    NAME,
    OP,
    RULES,
    TRIM,
    GROUPS,
    KERNELS,
    KERNEL_NAMES,
    OBSTACLES,
    REFUSED,
    EXPOSED,
    ON_ERROR,
    SELECT,
    SELECT_INPUT,
    SELECT_OUTPUT,
    FILTER,
    RESET,
    COST_OF,
    WEIGH,
    REVIEW,
    OPTIONS,
    GRAPH,
    RULE_FUNCTION, /* That of the rule last asked. */
    OUTCOME        /* The last reason, which the engine borrows, or else the error. */
};

static const char *const field_names[] = {
    [NAME] = "name",
    [OP] = "op",
    [RULES] = "rules",
    [TRIM] = "trim",
    [GROUPS] = "groups",
    [KERNELS] = "kernels",
    [KERNEL_NAMES] = "kernel_names",
    [OBSTACLES] = "obstacles",
    [REFUSED] = "refused",
    [EXPOSED] = "exposed",
    [ON_ERROR] = "on_error",
    [SELECT] = "select",
    [SELECT_INPUT] = "select_input",
    [SELECT_OUTPUT] = "select_output",
    [FILTER] = "filter",
    [RESET] = "reset",
    [COST_OF] = "cost_of",
    [WEIGH] = "weigh",
    [REVIEW] = "review_subgraph",
    [OPTIONS] = "options",
    [RULE_FUNCTION] = "supported_ops",
};

/* The stack of a protected half. */
enum { ARG_CALL = 1, ARG_FUNCTION, ARG_GRAPH, ARG_EXTRA };

/* The call in hand. After a failure it tells where that was. */
typedef struct {
    lua_State *L;
    uint32_t stage, scope;
    int function;             /* Its slot. */
    uint32_t node, neighbour; /* The second is SG_NONE but for offers. */
    uint32_t value, region;
    double number;
    const uint32_t *members;
    uint32_t member_count;
    bool *kept;
    sg_answer *answer;
} call;

static sg_status invoke(call *c, lua_CFunction half, int function, int extra, sg_answer *answer,
                        sg_error *err) {
    lua_State *L = c->L;
    c->function = function;
    c->answer = answer;
    lua_pushcfunction(L, half);
    lua_pushlightuserdata(L, c);
    lua_pushvalue(L, function);
    lua_pushvalue(L, GRAPH);
    lua_pushvalue(L, extra);
    int status = lua_pcall(L, ARG_EXTRA, 1, ON_ERROR);
    lua_replace(L, OUTCOME);
    if (status != LUA_OK) return SG_FAIL(err, SG_ERR_CALLBACK, "a callback failed");
    if (answer) answer->reason = sgl_to_text(L, OUTCOME);
    return SG_OK;
}

/* Calls the function with the `count` values on top of the stack, and takes its first result as
 * the answer. The second is left on top. */
static int answer_with(lua_State *L, int count) {
    const call *c = lua_touserdata(L, ARG_CALL);
    lua_pushvalue(L, ARG_FUNCTION);
    lua_insert(L, -count - 1);
    lua_call(L, count, 2);
    if (c->answer) c->answer->yes = lua_toboolean(L, -2);
    if (c->answer && lua_type(L, -2) == LUA_TSTRING)
        sgl_note_mistake(L, "answer", ARG_FUNCTION, -2);
    return 1;
}

static int protected_supports(lua_State *L) {
    const call *c = lua_touserdata(L, ARG_CALL);
    sgl_push_node(L, ARG_GRAPH, c->node);
    lua_pushvalue(L, ARG_EXTRA);
    answer_with(L, 2);
    /* In MXNet the function gives the id, and -2 for no. Taking that as true would be silent. */
    if (lua_type(L, -2) == LUA_TNUMBER)
        return luaL_error(L, "expected true or false, got a number; an id goes after true");
    /* An id after false counts too, as the node may be in a kernel. */
    if (!c->answer->yes && !lua_isinteger(L, -1)) return 1;
    if (!lua_toboolean(L, -1) || lua_type(L, -1) == LUA_TSTRING) return 1;
    int is_integer = 0;
    c->answer->id = lua_tointegerx(L, -1, &is_integer);
    c->answer->has_id = true;
    if (is_integer) return 1;
    return luaL_error(L, "expected an integer id after true, got %s",
                      lua_isnumber(L, -1) ? lua_tostring(L, -1) : luaL_typename(L, -1));
}

static sg_status call_supports(void *user, uint32_t rule, uint32_t node, sg_answer *answer,
                               sg_error *err) {
    call *c = user;
    lua_rawgeti(c->L, RULES, (lua_Integer)rule + 1);
    lua_rawgeti(c->L, -1, 2);
    lua_replace(c->L, RULE_FUNCTION);
    lua_pop(c->L, 1);
    c->node = node;
    return invoke(c, protected_supports, RULE_FUNCTION, OPTIONS, answer, err);
}

static int protected_select(lua_State *L) {
    const call *c = lua_touserdata(L, ARG_CALL);
    sgl_push_node(L, ARG_GRAPH, c->node);
    if (c->function == SELECT) return answer_with(L, 1);
    sgl_push_node(L, ARG_GRAPH, c->neighbour);
    return answer_with(L, 2);
}

static sg_status call_select(void *user, uint32_t node, sg_answer *answer, sg_error *err) {
    call *c = user;
    c->node = node;
    return invoke(c, protected_select, SELECT, OPTIONS, answer, err);
}

static sg_status offer(call *c, int function, uint32_t member, uint32_t neighbour,
                       sg_answer *answer, sg_error *err) {
    uint32_t seed = c->node;
    c->node = member;
    c->neighbour = neighbour;
    SG_TRY(invoke(c, protected_select, function, OPTIONS, answer, err));
    c->node = seed; /* A failing filter or reset is reported at the seed. */
    c->neighbour = SG_NONE;
    return SG_OK;
}

static sg_status call_select_input(void *user, uint32_t member, uint32_t neighbour,
                                   sg_answer *answer, sg_error *err) {
    return offer(user, SELECT_INPUT, member, neighbour, answer, err);
}

static sg_status call_select_output(void *user, uint32_t member, uint32_t neighbour,
                                    sg_answer *answer, sg_error *err) {
    return offer(user, SELECT_OUTPUT, member, neighbour, answer, err);
}

static int protected_filter(lua_State *L) {
    const call *c = lua_touserdata(L, ARG_CALL);
    sgl_push_list(L, ARG_GRAPH, sgl_push_node, c->members, (sg_span){0, c->member_count});
    answer_with(L, 1);
    int list = lua_absindex(L, -2);
    if (!lua_istable(L, list))
        return luaL_error(L, "expected a list of the nodes to keep, got %s",
                          luaL_typename(L, list));
    /* Not by position, since setting an entry to nil is a natural way to drop it. */
    for (lua_pushnil(L); lua_next(L, list); lua_pop(L, 1)) {
        const sgl_handle *node = sgl_test_handle(L, -1, false);
        uint32_t index = SG_NONE;
        if (node && node->owner == lua_touserdata(L, ARG_GRAPH))
            index = sg_ids_search(c->members, c->member_count, node->id);
        if (index == SG_NONE)
            return luaL_error(L, "expected only nodes that the filter was given, got %s",
                              node ? luaL_tolstring(L, -1, NULL) : luaL_typename(L, -1));
        c->kept[index] = true;
    }
    return 1;
}

static sg_status call_filter(void *user, const uint32_t *nodes, uint32_t count, bool *kept,
                             sg_answer *answer, sg_error *err) {
    call *c = user;
    c->members = nodes;
    c->member_count = count;
    c->kept = kept;
    return invoke(c, protected_filter, FILTER, OPTIONS, answer, err);
}

static int protected_reset(lua_State *L) { return answer_with(L, 0); }

static sg_status call_reset(void *user, sg_error *err) {
    return invoke(user, protected_reset, RESET, OPTIONS, NULL, err);
}

static int protected_measure(lua_State *L) {
    call *c = lua_touserdata(L, ARG_CALL);
    c->number = 0;
    if (c->function == WEIGH && !sgl_is_constant(L, ARG_GRAPH, c->value)) return 0;
    if (c->function == WEIGH)
        sgl_push_value(L, ARG_GRAPH, c->value);
    else
        sgl_push_node(L, ARG_GRAPH, c->node);
    lua_pushvalue(L, ARG_EXTRA);
    answer_with(L, 2);
    c->number = lua_type(L, -2) == LUA_TNUMBER ? lua_tonumber(L, -2) : -1;
    if (c->number >= 0 && isfinite(c->number)) return 0;
    return luaL_error(L, "expected a finite number of 0 or more, got %s",
                      luaL_tolstring(L, -2, NULL));
}

static sg_status measure(call *c, int function, uint32_t node, double *number, sg_error *err) {
    uint32_t seed = c->node;
    c->node = node;
    SG_TRY(invoke(c, protected_measure, function, OPTIONS, NULL, err));
    c->node = seed;
    *number = c->number;
    return SG_OK;
}

static sg_status call_cost_of(void *user, uint32_t node, double *cost, sg_error *err) {
    return measure(user, COST_OF, node, cost, err);
}

static sg_status call_weigh(void *user, uint32_t reader, uint32_t value, double *bytes,
                            sg_error *err) {
    ((call *)user)->value = value;
    return measure(user, WEIGH, reader, bytes, err);
}

static int protected_review(lua_State *L) {
    const call *c = lua_touserdata(L, ARG_CALL);
    sgl_push_subgraph(L, ARG_EXTRA, c->stage, c->scope, c->region);
    return answer_with(L, 1);
}

static sg_status call_review(void *user, uint32_t scope, uint32_t region, sg_answer *answer,
                             sg_error *err) {
    call *c = user;
    c->scope = scope;
    c->region = region;
    return invoke(c, protected_review, REVIEW, RUN, answer, err);
}

/* Pushes a userdata that holds the rules in `slot`. Their texts belong to the description. */
static const sg_rule *read_rules(lua_State *L, int slot, uint32_t *count) {
    *count = (uint32_t)lua_rawlen(L, slot);
    sg_rule *rules = lua_newuserdatauv(L, *count * sizeof *rules, 0);
    for (uint32_t i = 0; i < *count; i++) {
        lua_rawgeti(L, slot, (lua_Integer)i + 1);
        luaL_argexpected(L, lua_istable(L, -1), DESCRIPTION, "rules");
        lua_rawgeti(L, -1, 1);
        bool asks = lua_rawgeti(L, -2, 2) == LUA_TFUNCTION;
        rules[i].spelling = sgl_to_text(L, -2);
        rules[i].action = asks ? SG_RULE_ASK : lua_toboolean(L, -1) ? SG_RULE_TAKE : SG_RULE_LEAVE;
        lua_pop(L, 3);
    }
    return rules;
}

/* Likewise for the groups, which are one list with `false` after the nodes of each. */
static sg_lists read_groups(lua_State *L, int slot) {
    size_t length = lua_rawlen(L, slot);
    uint32_t *ids = lua_newuserdatauv(L, 2 * length * sizeof *ids, 0);
    sg_lists groups = {.ids.items = ids, .ends.items = ids + length};
    for (size_t i = 0; i < length; i++, lua_pop(L, 1)) {
        if (lua_rawgeti(L, slot, (lua_Integer)i + 1) == LUA_TBOOLEAN) {
            groups.ends.items[groups.ends.count++] = groups.ids.count;
        } else {
            const sgl_handle *node = sgl_check_node(L, -1);
            luaL_argexpected(L, node->owner == lua_touserdata(L, GRAPH), DESCRIPTION, "own nodes");
            groups.ids.items[groups.ids.count++] = node->id;
        }
    }
    return groups;
}

/* Likewise for a list of strings. It gives NULL for nil. */
static const sg_text *read_names(lua_State *L, int slot) {
    if (lua_isnil(L, slot)) return NULL;
    size_t count = lua_rawlen(L, slot);
    sg_text *names = lua_newuserdatauv(L, count * sizeof *names, 0);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, slot, (lua_Integer)i + 1);
        names[i] = sgl_to_text(L, -1);
    }
    return names;
}

/* Likewise for the obstacles, which are a node and its reason in turn. */
static sg_obstacles read_obstacles(lua_State *L, int slot) {
    uint32_t count = (uint32_t)(lua_rawlen(L, slot) / 2);
    uint32_t *nodes = lua_newuserdatauv(L, count * sizeof *nodes, 0);
    sg_text *reasons = lua_newuserdatauv(L, count * sizeof *reasons, 0);
    for (uint32_t i = 0; i < count; i++, lua_pop(L, 2)) {
        lua_rawgeti(L, slot, 2 * (lua_Integer)i + 1);
        lua_rawgeti(L, slot, 2 * (lua_Integer)i + 2);
        nodes[i] = sgl_check_node(L, -2)->id;
        reasons[i] = sgl_to_text(L, -1);
    }
    return (sg_obstacles){nodes, reasons, count};
}

static void read_bound(lua_State *L, const char *field, double *bound) {
    if (lua_getfield(L, DESCRIPTION, field) == LUA_TNUMBER) *bound = lua_tonumber(L, -1);
    lua_pop(L, 1);
}

/* Lays out the stack, and gives all of the strategy that is the same for every graph. */
static sg_strategy read_strategy(lua_State *L, call *c) {
    const sg_run *run = sgl_check_run(L, RUN)->run;
    luaL_checktype(L, DESCRIPTION, LUA_TTABLE);
    lua_settop(L, DESCRIPTION);
    luaL_checkstack(L, OUTCOME + 2 * LUA_MINSTACK, NULL);
    for (int slot = NAME; slot <= OPTIONS; slot++) lua_getfield(L, DESCRIPTION, field_names[slot]);
    lua_settop(L, OUTCOME);
    *c = (call){.L = L, .stage = run->stages.count - 1, .neighbour = SG_NONE};
    sg_strategy strategy = {
        .name = sgl_to_text(L, NAME),
        .op = sgl_to_text(L, OP),
        .dedup_inputs = sgl_get_flag(L, DESCRIPTION, "dedup_inputs"),
        .recurse = sgl_get_flag(L, DESCRIPTION, "recurse"),
        .fewest = sgl_get_flag(L, DESCRIPTION, "fewest"),
        .is_flat = sgl_get_flag(L, DESCRIPTION, "is_flat"),
        .shares_functions = sgl_get_flag(L, DESCRIPTION, "share_functions"),
        .is_compiled = sgl_get_flag(L, DESCRIPTION, "is_compiled"),
        .keeps_host_whole = sgl_get_flag(L, DESCRIPTION, "keeps_host_whole"),
        .user = c,
        .supports = call_supports,
        .bounds = SG_NO_BOUNDS,
        .cost_of = lua_isnil(L, COST_OF) ? NULL : call_cost_of,
        .weigh = lua_isnil(L, WEIGH) ? NULL : call_weigh,
        .review = lua_isnil(L, REVIEW) ? NULL : call_review,
    };
    read_bound(L, "min_cost", &strategy.bounds.min_cost);
    read_bound(L, "max_cost", &strategy.bounds.max_cost);
    read_bound(L, "max_weight_bytes", &strategy.bounds.max_weight_bytes);
    read_bound(L, "max_count", &strategy.bounds.max_count);
    strategy.rules = read_rules(L, RULES, &strategy.rule_count);
    strategy.trim = read_rules(L, TRIM, &strategy.trim_count);
    return strategy;
}

/* Gives false, the error, the callback's name, its function, and what it was called for. */
static int push_failure(lua_State *L, const call *c) {
    lua_pushboolean(L, false);
    lua_pushvalue(L, OUTCOME);
    lua_pushstring(L, field_names[c->function]);
    lua_pushvalue(L, c->function);
    if (c->function == REVIEW)
        sgl_push_subgraph(L, RUN, c->stage, c->scope, c->region);
    else
        sgl_push_node(L, GRAPH, c->node);
    if (c->neighbour == SG_NONE) return 5;
    sgl_push_node(L, GRAPH, c->neighbour);
    return 6;
}

/* Gives true, or false and a message, or what push_failure does. */
static int push_outcome(lua_State *L, const call *c, sg_status status, const sg_error *err) {
    if (status == SG_ERR_CALLBACK) return push_failure(L, c);
    lua_pushboolean(L, status == SG_OK);
    lua_pushstring(L, status == SG_OK ? NULL : err->message);
    return 2;
}

int sgl_run_begin(lua_State *L) {
    call c;
    sg_strategy strategy = read_strategy(L, &c);
    lua_getiuservalue(L, RUN, SGL_RUN_DESCRIPTIONS);
    lua_pushvalue(L, DESCRIPTION);
    lua_rawseti(L, -2, c.stage);
    sg_error err;
    return push_outcome(L, &c, sg_run_begin(sgl_check_run(L, RUN)->run, &strategy, &err), &err);
}

int sgl_run_find(lua_State *L) {
    call c;
    sg_strategy strategy = read_strategy(L, &c);
    sg_run *run = sgl_check_run(L, RUN)->run;
    sgl_push_scope_graph(L, RUN, c.stage, run->next_scope);
    lua_replace(L, GRAPH);
    const sg_selector selector = {
        .select = call_select,
        .select_input = lua_isnil(L, SELECT_INPUT) ? NULL : call_select_input,
        .select_output = lua_isnil(L, SELECT_OUTPUT) ? NULL : call_select_output,
        .filter = lua_isnil(L, FILTER) ? NULL : call_filter,
        .reset = lua_isnil(L, RESET) ? NULL : call_reset,
        .wants_no_blocked = sgl_get_flag(L, DESCRIPTION, "wants_no_blocked"),
    };
    if (!lua_isnil(L, SELECT)) strategy.selector = &selector;
    strategy.groups = read_groups(L, GROUPS);
    strategy.kernels = read_groups(L, KERNELS);
    strategy.kernel_names = read_names(L, KERNEL_NAMES);
    strategy.obstacles = read_obstacles(L, OBSTACLES);
    strategy.refused = read_obstacles(L, REFUSED);
    strategy.exposed = sgl_check_values(L, EXPOSED, lua_touserdata(L, GRAPH));
    strategy.assignment = sgl_read_assignment(L, DESCRIPTION, run);
    sg_error err;
    return push_outcome(L, &c, sg_run_find(run, &strategy, &err), &err);
}

int sgl_run_review(lua_State *L) {
    call c;
    sg_strategy strategy = read_strategy(L, &c);
    sg_error err;
    return push_outcome(L, &c, sg_run_review(sgl_check_run(L, RUN)->run, &strategy, &err), &err);
}

/* Runs a strategy whose callbacks are Lua functions. Start at sgl_run_strategy.
 *
 * A Lua error must not unwind through the engine. So each callback has two halves: `call_x`, which
 * the engine calls and which uses only functions that cannot raise, and `protected_x`, which runs
 * under lua_pcall and does the rest, down to making the arguments. */
#include "binding.h"

/* The stack of sgl_run_strategy. */
enum {
    RUN = 1,
    DESCRIPTION, /* An sg.core.Stage; the slots up to OPTIONS are its fields. */
    NAME,
    OP,
    RULES,
    ON_ERROR,
    SELECT,
    SELECT_INPUT,
    SELECT_OUTPUT,
    FILTER,
    RESET,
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
    [ON_ERROR] = "on_error",
    [SELECT] = "select",
    [SELECT_INPUT] = "select_input",
    [SELECT_OUTPUT] = "select_output",
    [FILTER] = "filter",
    [RESET] = "reset",
    [REVIEW] = "review_subgraph",
    [OPTIONS] = "options",
    [RULE_FUNCTION] = "supported_ops",
};

/* The stack of a protected half. */
enum { ARG_CALL = 1, ARG_FUNCTION, ARG_GRAPH, ARG_EXTRA };

/* The call in hand. After a failure it tells where that was. */
typedef struct {
    lua_State *L;
    uint32_t stage;
    int function;             /* Its slot. */
    uint32_t node, neighbour; /* The second is SG_NONE but for offers. */
    uint32_t region;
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
    if (!c->answer->yes) return 1;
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
        const sgl_handle *node = luaL_testudata(L, -1, SGL_NODE);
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

static int protected_review(lua_State *L) {
    const call *c = lua_touserdata(L, ARG_CALL);
    sgl_push_subgraph(L, ARG_EXTRA, c->stage, c->region);
    return answer_with(L, 1);
}

static sg_status call_review(void *user, uint32_t region, sg_answer *answer, sg_error *err) {
    call *c = user;
    c->region = region;
    return invoke(c, protected_review, REVIEW, RUN, answer, err);
}

/* Pushes a userdata that holds the rules. Their texts belong to the description. */
static void read_rules(lua_State *L, sg_strategy *strategy) {
    strategy->rule_count = (uint32_t)lua_rawlen(L, RULES);
    sg_rule *rules = lua_newuserdatauv(L, strategy->rule_count * sizeof *rules, 0);
    for (uint32_t i = 0; i < strategy->rule_count; i++) {
        lua_rawgeti(L, RULES, (lua_Integer)i + 1);
        luaL_argexpected(L, lua_istable(L, -1), DESCRIPTION, "rules");
        lua_rawgeti(L, -1, 1);
        bool asks = lua_rawgeti(L, -2, 2) == LUA_TFUNCTION;
        rules[i].spelling = sgl_to_text(L, -2);
        rules[i].action = asks ? SG_RULE_ASK : lua_toboolean(L, -1) ? SG_RULE_TAKE : SG_RULE_LEAVE;
        lua_pop(L, 3);
    }
    strategy->rules = rules;
}

/* Gives false, the error, the callback's name, its function, and what it was called for. */
static int push_failure(lua_State *L, const call *c) {
    lua_pushboolean(L, false);
    lua_pushvalue(L, OUTCOME);
    lua_pushstring(L, field_names[c->function]);
    lua_pushvalue(L, c->function);
    if (c->function == REVIEW)
        sgl_push_subgraph(L, RUN, c->stage, c->region);
    else
        sgl_push_node(L, GRAPH, c->node);
    if (c->neighbour == SG_NONE) return 5;
    sgl_push_node(L, GRAPH, c->neighbour);
    return 6;
}

int sgl_run_strategy(lua_State *L) {
    sg_run *run = sgl_check_run(L, RUN)->run;
    luaL_checktype(L, DESCRIPTION, LUA_TTABLE);
    lua_settop(L, DESCRIPTION);
    luaL_checkstack(L, OUTCOME + LUA_MINSTACK, NULL);
    for (int slot = NAME; slot <= OPTIONS; slot++) lua_getfield(L, DESCRIPTION, field_names[slot]);
    sgl_push_stage_graph(L, RUN, run->stages.count);
    lua_settop(L, OUTCOME);

    call c = {.L = L, .stage = run->stages.count, .neighbour = SG_NONE};
    const sg_selector selector = {
        .select = call_select,
        .select_input = lua_isnil(L, SELECT_INPUT) ? NULL : call_select_input,
        .select_output = lua_isnil(L, SELECT_OUTPUT) ? NULL : call_select_output,
        .filter = lua_isnil(L, FILTER) ? NULL : call_filter,
        .reset = lua_isnil(L, RESET) ? NULL : call_reset,
    };
    lua_getfield(L, DESCRIPTION, "dedup_inputs");
    sg_strategy strategy = {
        .name = sgl_to_text(L, NAME),
        .op = sgl_to_text(L, OP),
        .dedup_inputs = lua_toboolean(L, -1),
        .user = &c,
        .supports = call_supports,
        .selector = lua_isnil(L, SELECT) ? NULL : &selector,
        .review = lua_isnil(L, REVIEW) ? NULL : call_review,
    };
    if (lua_istable(L, RULES)) read_rules(L, &strategy);

    sg_error err;
    sg_status status = sg_run_strategy(run, &strategy, &err);
    if (status == SG_ERR_CALLBACK) return push_failure(L, &c);
    lua_pushboolean(L, status == SG_OK);
    lua_pushstring(L, status == SG_OK ? NULL : err.message);
    return 2;
}

/* Runs the matcher, with callbacks in Lua. The caller makes the graph read-only.
 *
 * As in run/callbacks.c, a Lua error must not unwind through the engine, so each callback does its
 * work in a protected half. */
#include "patterns/query.h"

#define SGL_MATCHES "sg.Matches"

/* A protected half has the same first two slots as the function that runs the matcher. */
enum { GRAPH = SGL_QUERY_GRAPH, QUERY = SGL_QUERY, CALL };

/* The slots of core.find_matches and core.near_miss after those two. */
enum { FOCUS = QUERY + 1, ON_ERROR, CAUGHT };

typedef struct {
    lua_State *L;
    const sg_query *query;
    uint32_t pattern, term, node;
    sg_operand operand;
    sg_match match;
    sg_scalar scalar;
    bool yes;
} call;

/* A number that a node holds goes by that node, and an absent operand is nil. */
static void push_operand(lua_State *L, sg_operand operand) {
    if (operand.value != SG_NONE)
        sgl_push_value(L, GRAPH, operand.value);
    else if (operand.holder != SG_NONE)
        sgl_push_node(L, GRAPH, operand.holder);
    else
        lua_pushnil(L);
}

static void push_match(lua_State *L, const sg_query *query, sg_match match) {
    uint32_t count = query->patterns[match.pattern].capture_count;
    lua_getfield(L, QUERY, "patterns");
    lua_rawgeti(L, -1, (lua_Integer)match.pattern + 1);
    lua_getfield(L, -1, "keys");
    lua_createtable(L, 0, (int)count + 2);
    for (uint32_t i = 0; i < count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        push_operand(L, match.captured[i]);
        lua_rawset(L, -3);
    }
    sgl_push_list(L, GRAPH, sgl_push_node, match.nodes, (sg_span){0, match.node_count});
    lua_setfield(L, -2, "nodes");
    sgl_push_value(L, GRAPH, match.root);
    lua_setfield(L, -2, "output");
    lua_replace(L, -4);
    lua_pop(L, 2);
}

static sg_status invoke(call *c, lua_CFunction half, sg_error *err) {
    lua_State *L = c->L;
    lua_pushcfunction(L, half);
    lua_pushvalue(L, GRAPH);
    lua_pushvalue(L, QUERY);
    lua_pushlightuserdata(L, c);
    if (lua_pcall(L, CALL, 0, ON_ERROR) == LUA_OK) return SG_OK;
    lua_replace(L, CAUGHT);
    return SG_FAIL(err, SG_ERR_CALLBACK, "a callback failed");
}

static int protected_read_scalar(lua_State *L) {
    call *c = lua_touserdata(L, CALL);
    lua_getfield(L, QUERY, "read_scalar");
    push_operand(L, c->operand);
    lua_call(L, 1, 2);
    c->scalar = (sg_scalar){lua_isnumber(L, -2), lua_tonumber(L, -2), lua_tonumber(L, -1)};
    return 0;
}

static sg_status call_read_scalar(void *user, sg_operand operand, sg_scalar *scalar,
                                  sg_error *err) {
    call *c = user;
    c->operand = operand;
    c->node =
        operand.value == SG_NONE ? operand.holder : sg_value_node(c->query->graph, operand.value);
    SG_TRY(invoke(c, protected_read_scalar, err));
    *scalar = c->scalar;
    return SG_OK;
}

static int protected_test(lua_State *L) {
    call *c = lua_touserdata(L, CALL);
    lua_getfield(L, QUERY, "test");
    lua_pushinteger(L, (lua_Integer)c->pattern + 1);
    lua_pushinteger(L, (lua_Integer)c->term + 1);
    sgl_push_node(L, GRAPH, c->node);
    lua_call(L, 3, 1);
    c->yes = lua_toboolean(L, -1);
    return 0;
}

static sg_status call_test(void *user, uint32_t pattern, uint32_t term, uint32_t node, bool *yes,
                           sg_error *err) {
    call *c = user;
    *c = (call){c->L, c->query, .pattern = pattern, .term = term, .node = node};
    SG_TRY(invoke(c, protected_test, err));
    *yes = c->yes;
    return SG_OK;
}

static int protected_guard(lua_State *L) {
    call *c = lua_touserdata(L, CALL);
    lua_getfield(L, QUERY, "guard");
    lua_pushinteger(L, (lua_Integer)c->match.pattern + 1);
    push_match(L, c->query, c->match);
    lua_call(L, 2, 1);
    c->yes = lua_toboolean(L, -1);
    return 0;
}

static sg_status call_guard(void *user, sg_match match, bool *yes, sg_error *err) {
    call *c = user;
    c->match = match;
    c->node = sg_value_node(c->query->graph, match.root);
    SG_TRY(invoke(c, protected_guard, err));
    *yes = c->yes;
    return SG_OK;
}

static int collect_matches(lua_State *L) {
    sg_matches_release(&((sg_near_miss *)lua_touserdata(L, 1))->attempt);
    return 0;
}

/* Lays out the stack, and gives the owner of the outcome. It serves for plain matches too. */
static sg_near_miss *begin(lua_State *L, sg_query *query, call *c) {
    lua_settop(L, FOCUS);
    lua_getfield(L, QUERY, "on_error");
    lua_pushnil(L);
    sg_near_miss *outcome = sgl_new_owner(L, SGL_MATCHES, sizeof *outcome, 0, collect_matches);
    *query = sgl_read_query(L);
    *c = (call){.L = L, .query = query};
    query->user = c;
    query->read_scalar = call_read_scalar;
    query->test = call_test;
    query->guard = call_guard;
    return outcome;
}

/* Gives nil and the pattern's position; then a message, or what on_error gave and the node. */
static int push_failure(lua_State *L, const call *c, uint32_t pattern, sg_status status,
                        const sg_error *err) {
    if (status == SG_ERR_MEMORY) sgl_raise(L, err);
    lua_pushnil(L);
    lua_pushinteger(L, (lua_Integer)pattern + 1);
    if (status != SG_ERR_CALLBACK) {
        lua_pushstring(L, err->message);
        return 3;
    }
    lua_pushvalue(L, CAUGHT);
    sgl_push_node(L, GRAPH, c->node);
    return 4;
}

/* core.find_matches(graph, query) gives the matches, and the position of each one's pattern. */
static int find_matches(lua_State *L) {
    sg_query query;
    call c;
    sg_matches *matches = &begin(L, &query, &c)->attempt;
    uint32_t culprit;
    sg_error err;
    sg_status status = sg_find_matches(&query, matches, &culprit, &err);
    if (status != SG_OK) return push_failure(L, &c, culprit, status, &err);
    lua_createtable(L, (int)matches->records.count, 0);
    lua_createtable(L, (int)matches->records.count, 0);
    for (uint32_t i = 0; i < matches->records.count; i++) {
        push_match(L, &query, sg_match_of(matches, matches->records.items[i]));
        lua_rawseti(L, -3, (lua_Integer)i + 1);
        lua_pushinteger(L, (lua_Integer)matches->records.items[i].pattern + 1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    sg_matches_release(matches);
    return 2;
}

static void push_flaw(lua_State *L, sg_flaw flaw) {
    static const char *const kinds[] = {"kind",  "extra",  "test",    "inputs", "differs",
                                        "lacks", "inside", "escapes", "guard"};
    lua_newtable(L);
    sgl_set_text(L, "kind", sg_text_of(kinds[flaw.kind]));
    if (flaw.term != SG_NONE) sgl_set_count(L, "term", flaw.term + 1);
    push_operand(L, flaw.operand);
    lua_setfield(L, -2, "operand");
    push_operand(L, flaw.other);
    lua_setfield(L, -2, "other");
}

/* core.near_miss(graph, query, node) gives a list of flaws, and the attempt if there is one. */
static int near_miss(lua_State *L) {
    const sgl_handle *focus = sgl_check_node(L, FOCUS);
    luaL_argexpected(L, focus->owner == sgl_check_graph(L, GRAPH), FOCUS, "a node of the graph");
    sg_query query;
    call c;
    sg_near_miss *miss = begin(L, &query, &c);
    sg_error err;
    sg_status status = sg_find_near_miss(&query, focus->id, miss, &err);
    if (status != SG_OK) return push_failure(L, &c, 0, status, &err);
    lua_newtable(L);
    for (uint32_t i = 0; i < miss->flaw_count; i++) {
        push_flaw(L, miss->flaws[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    if (!miss->attempt.records.count) return 1;
    push_match(L, &query, sg_match_of(&miss->attempt, miss->attempt.records.items[0]));
    return 2;
}

const luaL_Reg sgl_match_functions[] = {
    {"find_matches", find_matches}, {"near_miss", near_miss}, {0}};

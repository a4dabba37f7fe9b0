/* The fields that are inferred, and the way from the engine to the rules, which
 * scripts/sgengine/inference runs. As in run/callbacks.c, no Lua error unwinds through the engine.
 */
#include <math.h>

#include "binding.h"

typedef struct {
    lua_State *L;
    int graph_index;
} rule_caller;

typedef struct {
    sg_aspect aspect;
    uint32_t node;
    sg_rule_answer *answer;
} rule_request;

static int run_rule(lua_State *L) {
    enum { GRAPH = 1, REQUEST, NODE, ENGINE, SHARED, OUTPUTS, INPUTS, IS_REUSABLE };
    const rule_request *request = lua_touserdata(L, REQUEST);
    sgl_push_node(L, GRAPH, request->node);
    lua_getiuservalue(L, GRAPH, SGL_GRAPH_ENGINE);
    lua_getiuservalue(L, ENGINE, SGL_ENGINE_SHARED);
    lua_getfield(L, SHARED, "apply_rule");
    lua_pushvalue(L, NODE);
    lua_pushstring(L, sgl_aspect_names[request->aspect]);
    lua_call(L, 2, 3);
    const sg_graph *graph = sgl_check_graph(L, GRAPH)->editor.graph;
    const sg_node *node = sg_graph_node(graph, request->node);
    if (graph->pool->format->infers_backwards)
        sgl_check_facts(L, INPUTS, NODE, request->aspect, request->answer->inputs,
                        node->inputs.count);
    sgl_check_facts(L, OUTPUTS, NODE, request->aspect, request->answer->outputs,
                    node->outputs.count);
    request->answer->is_reusable = lua_toboolean(L, IS_REUSABLE);
    return 0;
}

/* Takes the graph, an aspect and what a rule has raised, which may be any value. */
static int keep_fault(lua_State *L) {
    sgl_push_user_table(L, 1, SGL_GRAPH_FAULTS);
    lua_insert(L, 2);
    lua_rawset(L, 2);
    return 0;
}

static sg_status apply_rule(void *user, sg_aspect aspect, uint32_t node, sg_rule_answer *answer,
                            sg_error *err) {
    const rule_caller *caller = user;
    lua_State *L = caller->L;
    int top = lua_gettop(L);
    lua_pushcfunction(L, keep_fault);
    lua_pushvalue(L, caller->graph_index);
    lua_pushinteger(L, aspect);
    lua_pushcfunction(L, run_rule);
    lua_pushvalue(L, caller->graph_index);
    lua_pushlightuserdata(L, &(rule_request){aspect, node, answer});
    sg_status status = SG_OK;
    if (lua_pcall(L, 2, 0, 0) != LUA_OK) {
        (void)SG_OUT_OF_MEMORY(err);
        bool is_kept =
            !sg_text_is(sgl_to_text(L, -1), err->message) && lua_pcall(L, 3, 0, 0) == LUA_OK;
        status = is_kept ? SG_FAIL(err, SG_ERR_CALLBACK, "a rule failed") : SG_ERR_MEMORY;
    }
    lua_settop(L, top);
    return status;
}

static sg_rules rules_for(rule_caller *caller) {
    luaL_checkstack(caller->L, LUA_MINSTACK, NULL);
    return (sg_rules){apply_rule, caller};
}

static _Noreturn void raise_fault(lua_State *L, int graph_index, sg_aspect aspect,
                                  const sg_error *err) {
    if (err->status != SG_ERR_CALLBACK) sgl_raise(L, err);
    sgl_push_user_table(L, graph_index, SGL_GRAPH_FAULTS);
    lua_rawgeti(L, -1, aspect);
    lua_error(L);
    __builtin_unreachable();
}

/* A body's facts are part of those of the graph around it. */
void sgl_infer(lua_State *L, int graph_index, sg_aspect aspect, uint32_t node) {
    sgl_graph *object = lua_touserdata(L, graph_index);
    sg_error err;
    uint32_t index = sgl_push_owner(L, graph_index);
    if (index == SG_NONE) {
        rule_caller caller = {L, graph_index};
        if (sg_infer(&object->inference, aspect, node, rules_for(&caller), &err) != SG_OK)
            raise_fault(L, graph_index, aspect, &err);
        return;
    }
    const sgl_handle *owner = lua_touserdata(L, -1);
    lua_getiuservalue(L, -1, 1);
    sgl_infer(L, lua_gettop(L), aspect, owner->id);
    if (aspect == SG_KIND &&
        sg_infer_body_kinds(&object->inference, &owner->owner->inference, owner->id, index, &err))
        sgl_raise(L, &err);
    lua_pop(L, 2);
}

/* The fact of the value in slot 1. */
static sg_fact fact_of(lua_State *L, const sgl_handle *value, sg_aspect aspect) {
    lua_getiuservalue(L, 1, 1);
    sgl_infer(L, lua_gettop(L), aspect, sg_value_node(value->owner->editor.graph, value->id));
    return sg_inferred(&value->owner->inference, aspect, value->id);
}

static int give_fact(lua_State *L, const sgl_handle *value, sg_aspect aspect) {
    sg_fact fact = fact_of(L, value, aspect);
    sgl_push_fact(L, value->owner->editor.graph->pool, aspect, fact, SGL_FOR_USERS);
    return 1;
}

/* A rule that looks about must not carry an assumption into what is written to the file, nor a
 * declaration into what is certain. */
static sg_aspect shape_aspect(const sgl_handle *value) {
    for (sg_aspect aspect = SG_FILE_SHAPE; aspect < SG_ASPECT_COUNT; aspect++)
        if (sg_inference_is_busy(&value->owner->inference, aspect)) return aspect;
    return SG_SHAPE;
}

int sgl_value_shape(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    return give_fact(L, value, shape_aspect(value));
}

int sgl_value_certain_shape(lua_State *L) {
    return give_fact(L, sgl_check_value(L, 1), SG_CERTAIN_SHAPE);
}

int sgl_value_elements(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    const sg_pool *pool = value->owner->editor.graph->pool;
    sg_fact fact = fact_of(L, value, SG_CERTAIN_SHAPE);
    sg_shape_view shape = fact ? sg_shape_open(pool, fact) : (sg_shape_view){0};
    lua_pushnil(L);
    if (shape.elements) sgl_push_sizes(L, pool, shape.elements, shape.element_count, SGL_FOR_USERS);
    return 1;
}

int sgl_value_dtype(lua_State *L) { return give_fact(L, sgl_check_value(L, 1), SG_DTYPE); }

/* It is a float if no integer could hold it. */
int sgl_value_bytes(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    sg_fact fact = fact_of(L, value, shape_aspect(value));
    sg_dtype dtype = sg_fact_dtype(fact_of(L, value, SG_DTYPE));
    double bytes = sg_fact_bytes(value->owner->editor.graph->pool, fact, dtype);
    lua_Integer whole;
    if (isnan(bytes))
        lua_pushnil(L);
    else if (lua_numbertointeger(bytes, &whole))
        lua_pushinteger(L, whole);
    else
        lua_pushnumber(L, bytes);
    return 1;
}

bool sgl_is_constant(lua_State *L, int graph_index, uint32_t value) {
    sgl_graph *owner = lua_touserdata(L, graph_index);
    sgl_infer(L, graph_index, SG_KIND, sg_value_node(owner->editor.graph, value));
    return sg_inferred(&owner->inference, SG_KIND, value) == SG_KIND_CONSTANT;
}

int sgl_value_is_constant(lua_State *L) {
    lua_pushboolean(L, fact_of(L, sgl_check_value(L, 1), SG_KIND) == SG_KIND_CONSTANT);
    return 1;
}

int sgl_node_kind(lua_State *L) {
    static const char *const names[] = {
        [SG_KIND_CONSTANT] = "constant", [SG_KIND_SHAPE] = "shape", [SG_KIND_DATA] = "data"};
    const sgl_handle *node = sgl_check_node(L, 1);
    lua_getiuservalue(L, 1, 1);
    sgl_infer(L, lua_gettop(L), SG_KIND, node->id);
    lua_pushstring(L, names[sg_inferred_node_kind(&node->owner->inference, node->id)]);
    return 1;
}

/* core.fact(value, aspect) */
static int fact(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    return give_fact(L, value, sgl_check_aspect(L, 2, value->owner->editor.graph->pool));
}

/* core.full_fact(value, aspect) gives it as rules see it. */
static int full_fact(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1);
    const sg_pool *pool = value->owner->editor.graph->pool;
    sg_aspect aspect = sgl_check_aspect(L, 2, pool);
    sgl_push_fact(L, pool, aspect, fact_of(L, value, aspect), SGL_AS_IT_STANDS);
    return 1;
}

/* core.infer(graph, aspect) raises at the first mismatch. */
static int infer_all(lua_State *L) {
    sgl_infer(L, 1, sgl_check_aspect(L, 2, sgl_check_graph(L, 1)->editor.graph->pool), SG_NONE);
    return 0;
}

/* core.standing_facts(values, aspect, only_whole) infers nothing, and so is for rules. */
static int standing_facts(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    sgl_fact_form form = lua_toboolean(L, 3) ? SGL_FOR_USERS : SGL_AS_IT_STANDS;
    lua_Integer count = (lua_Integer)lua_rawlen(L, 1);
    lua_settop(L, 3);
    lua_createtable(L, (int)count, 0);
    for (lua_Integer position = 1; position <= count; position++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, position);
        const sgl_handle *value = sgl_test_handle(L, -1, true);
        if (!value || !value->owner->editor.graph) continue;
        const sg_pool *pool = value->owner->editor.graph->pool;
        sg_aspect aspect = sgl_check_aspect(L, 2, pool);
        sgl_push_fact(L, pool, aspect, sg_inferred(&value->owner->inference, aspect, value->id),
                      form);
        lua_rawseti(L, -3, position);
    }
    return 1;
}

/* core.infer_body(body, aspect, inputs, outputs) tells a body the facts at its ends. */
static int infer_body(lua_State *L) {
    enum { BODY = 1, ASPECT, INPUTS, OUTPUTS, OWNER };
    sgl_graph *body = sgl_check_graph(L, BODY);
    const sg_graph *graph = body->editor.graph;
    sg_aspect aspect = sgl_check_aspect(L, ASPECT, graph->pool);
    lua_settop(L, OUTPUTS);
    luaL_argcheck(L, sgl_push_owner(L, BODY) != SG_NONE, BODY, "expected the body of a node");
    sg_fact *ends =
        sgl_new_array(L, (size_t)graph->inputs.count + graph->outputs.count, sizeof *ends);
    sgl_check_facts(L, INPUTS, OWNER, aspect, ends, graph->inputs.count);
    sgl_check_facts(L, OUTPUTS, OWNER, aspect, ends + graph->inputs.count, graph->outputs.count);
    rule_caller caller = {L, BODY};
    sg_error err;
    if (sg_infer_body(&body->inference, aspect, ends, rules_for(&caller), &err) != SG_OK)
        raise_fault(L, BODY, aspect, &err);
    return 0;
}

static bool contradicts(const sgl_graph *object, uint32_t value, const sg_type *declared,
                        sg_aspect aspect) {
    return sg_type_contradicts(object->editor.graph->pool, declared,
                               sg_inferred(&object->inference, SG_DTYPE, value),
                               sg_inferred(&object->inference, aspect, value));
}

static sgl_graph *infer_types_and_shapes(lua_State *L, int graph_index, int aspect_index,
                                         sg_aspect *aspect) {
    sgl_graph *object = sgl_check_graph(L, graph_index);
    *aspect = sgl_check_aspect(L, aspect_index, object->editor.graph->pool);
    sgl_infer(L, graph_index, SG_DTYPE, SG_NONE);
    sgl_infer(L, graph_index, *aspect, SG_NONE);
    return object;
}

/* core.misdeclared(graph, aspect) lists the operators' outputs that contradict their declarations.
 */
static int misdeclared(lua_State *L) {
    sg_aspect aspect;
    const sgl_graph *object = infer_types_and_shapes(L, 1, 2, &aspect);
    const sg_graph *graph = object->editor.graph;
    lua_newtable(L);
    for (uint32_t node = 0, count = 0; node < graph->nodes.count; node++) {
        sg_node record = *sg_graph_node(graph, node);
        if (record.op == SG_NONE || record.is_removed) continue;
        for (uint32_t value = record.outputs.first;
             value < record.outputs.first + record.outputs.count; value++) {
            if (graph->values.items[value].stated == SG_NONE) continue;
            sg_type declared = graph->pool->format->declared_type(graph, value);
            if (!contradicts(object, value, &declared, aspect)) continue;
            sgl_push_value(L, 1, value);
            lua_rawseti(L, -2, ++count);
        }
    }
    return 1;
}

/* core.contradicts(value, other, aspect) tells whether it contradicts the other's declaration. */
static int contradicts_other(lua_State *L) {
    const sgl_handle *value = sgl_check_value(L, 1), *other = sgl_check_value(L, 2);
    sg_aspect aspect;
    lua_getiuservalue(L, 1, 1);
    const sgl_graph *object = infer_types_and_shapes(L, lua_gettop(L), 3, &aspect);
    const sg_graph *graph = other->owner->editor.graph;
    sg_type declared = graph->pool->format->declared_type(graph, other->id);
    lua_pushboolean(L, contradicts(object, value->id, &declared, aspect));
    return 1;
}

const luaL_Reg sgl_inference_functions[] = {
    {"fact", fact},
    {"full_fact", full_fact},
    {"infer", infer_all},
    {"standing_facts", standing_facts},
    {"infer_body", infer_body},
    {"misdeclared", misdeclared},
    {"contradicts", contradicts_other},
    {0},
};

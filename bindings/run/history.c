/* The methods of sg.Run that tell what became of nodes, for scripts/sgengine/explain. */
#include "binding.h"
#include "report/traffic.h"

enum { RUN = 1, NODE, MOST_SPLITS = 8 };

static void push_traced_node(lua_State *L, sg_trace trace) {
    sgl_push_scope_graph(L, RUN, trace.stage, trace.scope);
    sgl_push_node(L, -1, trace.node);
    lua_remove(L, -2);
}

static void push_subgraph_at(lua_State *L, const sg_run *run, sg_trace member) {
    const sg_plan *plan = sg_trace_scope(run, member)->plan;
    sgl_push_subgraph(L, RUN, member.stage, member.scope, plan->verdicts[member.node].region);
}

/* Where the node in slot NODE first appears. Callers go through a graph at a time, so the search
 * starts at the scope in which the last one ended. */
static sg_trace check_trace(lua_State *L, sgl_run *object) {
    const sgl_handle *node = sgl_check_node(L, NODE);
    for (uint32_t stage = 0; stage < object->run->stages.count; stage++) {
        const sg_scopes *scopes = &object->run->stages.items[stage].scopes;
        for (uint32_t i = 0; i < scopes->count; i++) {
            uint32_t scope = (object->last_scope + i) % scopes->count;
            if (scopes->items[scope].graph != node->owner->editor.graph) continue;
            object->last_scope = scope;
            return (sg_trace){stage, scope, node->id};
        }
    }
    sgl_fail(L, "expected a node of the graph that was partitioned");
}

/* Sets the field `path` of the table on top of the stack, unless there is none. */
static void set_path(lua_State *L, sgl_run *object, sg_contraction units, sg_trace from,
                     uint32_t to) {
    object->finder.steps = 0; /* It is asked about a few nodes, which are worth the whole search. */
    if (!sg_find_cycle_path(&object->finder, units, from.node, to)) sgl_out_of_memory(L);
    const sg_ids *path = &object->finder.path;
    if (!path->count) return;
    sgl_push_scope_graph(L, RUN, from.stage, from.scope);
    sgl_push_list(L, -1, sgl_push_node, path->items, (sg_span){0, path->count});
    lua_setfield(L, -3, "path");
    lua_pop(L, 1);
}

static void push_refusal(lua_State *L, sgl_run *object, sg_trace at, bool with_path) {
    const sg_stage *stage = &object->run->stages.items[at.stage];
    sg_refusal refusal = sg_trace_refusal(object->run, at);
    lua_createtable(L, 0, 3);
    sgl_set_text(L, "strategy", sg_stage_name(stage));
    sgl_set_text(L, "reason", sg_text_of(sg_reason_name(refusal.reason)));
    sgl_set_text(L, "detail", refusal.detail);
    if (refusal.reason != SG_REASON_CYCLE || !with_path) return;
    const sg_plan *plan = sg_trace_scope(object->run, at)->plan;
    sg_contraction grown = {plan->neighbours, plan->ranks, plan->graph->nodes.count};
    set_path(L, object, grown, at, plan->verdicts[at.node].blocked_at);
}

/* Adds to the list at `list` the node as a strategy saw it, and that strategy's description. */
static void add_offer(lua_State *L, int list, sg_trace at) {
    lua_createtable(L, 0, 2);
    push_traced_node(L, at);
    lua_setfield(L, -2, "node");
    lua_getiuservalue(L, RUN, SGL_RUN_DESCRIPTIONS);
    lua_rawgeti(L, -1, at.stage);
    lua_setfield(L, -3, "description");
    lua_pop(L, 1);
    lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1);
}

/* run:fate(node, in_full) gives an sg.core.Fate. Only in full does it have paths and offers. */
static int fate(lua_State *L) {
    sgl_run *object = sgl_check_run(L, RUN);
    const sg_run *run = object->run;
    sg_trace at = check_trace(L, object);
    bool in_full = lua_toboolean(L, 3);
    if (in_full) lua_newtable(L);
    int offers = lua_gettop(L);
    lua_newtable(L);
    lua_newtable(L);
    lua_Integer count = 0;
    for (sg_trace next = at; sg_trace_advance(run, &next); at = next) {
        uint32_t made_by = sg_node_extras(sg_trace_scope(run, at)->graph, at.node)->made_by;
        if (!run->stages.items[at.stage].common || made_by == run->number) continue;
        push_refusal(L, object, at, in_full);
        lua_rawseti(L, -2, ++count);
        if (in_full) add_offer(L, offers, at);
    }
    lua_setfield(L, -2, "refusals");
    if (sg_trace_is_taken(run, &at)) {
        if (in_full) add_offer(L, offers, at);
        push_subgraph_at(L, run, at);
        lua_setfield(L, -2, "subgraph");
        const sg_stage *remover = sg_trace_remover(run, at);
        if (remover) sgl_set_text(L, "removed_by", sg_stage_name(remover));
    } else if (at.stage + 1 < run->stages.count) {
        sgl_set_text(L, "removed_by", sg_stage_name(&run->stages.items[at.stage]));
    }
    push_traced_node(L, at);
    lua_setfield(L, -2, "node");
    if (!in_full) return 1;
    lua_pushvalue(L, offers);
    lua_setfield(L, -2, "offers");
    return 1;
}

static const sg_lists *neighbours_in(lua_State *L, sgl_run *object, const sg_plan *plan) {
    if (object->listed_plan == plan) return object->neighbours;
    object->listed_plan = NULL;
    sg_lists_release(&object->neighbours[SG_BACKWARD]);
    sg_lists_release(&object->neighbours[SG_FORWARD]);
    if (!sg_plan_list_neighbours(plan, object->neighbours)) sgl_out_of_memory(L);
    object->listed_plan = plan;
    return object->neighbours;
}

/* The next graph has a node for each subgraph, so its order ranks them. */
static void push_split(lua_State *L, sgl_run *object, sg_trace member, uint32_t neighbour) {
    const sg_scope *scope = sg_trace_scope(object->run, member);
    const sg_plan *plan = scope->plan;
    sg_node_id own = plan->regions.items[plan->verdicts[member.node].region].id;
    sg_node_id other = plan->regions.items[plan->verdicts[neighbour].region].id;
    sg_trace far = {member.stage, member.scope, neighbour};
    lua_newtable(L);
    push_traced_node(L, far);
    lua_setfield(L, -2, "node");
    push_subgraph_at(L, object->run, far);
    lua_setfield(L, -2, "subgraph");
    sgl_set_flag(L, "ids_differ", own.is_set && other.is_set && own.value != other.value);
    sg_contraction units = {object->neighbours, scope->places, plan->graph->nodes.count};
    set_path(L, object, units, member, neighbour);
}

/* run:splits(node) gives an sg.core.Split for each of the first few other subgraphs of the same
 * strategy that are next to the node. */
static int splits(lua_State *L) {
    sgl_run *object = sgl_check_run(L, RUN);
    sg_trace at = sg_trace_end(object->run, check_trace(L, object));
    lua_newtable(L);
    if (!sg_trace_is_taken(object->run, &at)) return 1;
    const sg_plan *plan = sg_trace_scope(object->run, at)->plan;
    uint32_t seen[MOST_SPLITS + 1] = {plan->verdicts[at.node].region}, count = 1;
    for (int direction = SG_BACKWARD; direction <= SG_FORWARD; direction++) {
        const sg_lists *lists = &neighbours_in(L, object, plan)[direction];
        for (uint32_t i = 0, other;
             count <= MOST_SPLITS && (other = sg_lists_at(lists, at.node, i)) != SG_NONE; i++) {
            uint32_t first = 0;
            for (seen[count] = plan->verdicts[other].region; seen[first] != seen[count];) first++;
            if (first < count || !sg_plan_takes(plan, other)) continue;
            push_split(L, object, at, other);
            lua_rawseti(L, -2, count++);
        }
    }
    return 1;
}

/* run:origins(only_left_out) lists the nodes that the report does. */
static int origins(lua_State *L) {
    const sg_run *run = sgl_check_run(L, RUN)->run;
    bool only_left_out = lua_toboolean(L, 2);
    lua_Integer count = 0;
    lua_newtable(L);
    for (sg_trace cursor = {0}, start; sg_trace_start(run, &cursor, &start);) {
        if (only_left_out && sg_trace_subgraph_name(run, start).bytes) continue;
        push_traced_node(L, start);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

/* run:traffic() gives an sg.core.Traffic. */
static int traffic(lua_State *L) {
    sg_traffic counts = {0};
    if (!sg_run_traffic(sgl_check_run(L, RUN)->run, &counts)) sgl_out_of_memory(L);
    lua_createtable(L, 0, 4);
    sgl_set_count(L, "subgraphs", counts.subgraphs);
    sgl_set_count(L, "without_data", counts.without_data);
    sgl_set_count(L, "nodes", counts.nodes);
    sgl_set_count(L, "transfers", counts.transfers);
    return 1;
}

/* run:unsupported(step) gives, by operator, how many nodes that step's strategy did not support. */
static int unsupported(lua_State *L) {
    const sg_run *run = sgl_check_run(L, RUN)->run;
    const sg_stage *stage = &run->stages.items[luaL_checkinteger(L, 2) - 1];
    const sg_pool *pool = stage->graph->pool;
    uint32_t op_count = pool->ops.texts.count;
    uint32_t *counts = sgl_new_array(L, op_count, sizeof *counts);
    for (uint32_t scope = 0; scope < stage->scopes.count; scope++) {
        const sg_plan *plan = stage->scopes.items[scope].plan;
        for (uint32_t node = 0; plan && node < plan->graph->nodes.count; node++)
            if (plan->verdicts[node].reason == SG_REASON_UNSUPPORTED)
                counts[sg_graph_node(plan->graph, node)->op]++;
    }
    lua_newtable(L);
    for (uint32_t op = 0; op < op_count; op++)
        if (counts[op]) sgl_set_count(L, sg_pool_op_name(pool, op).bytes, counts[op]);
    return 1;
}

/* run:search_steps() gives the work of all its searches for cycles, for the tests. */
static int search_steps(lua_State *L) {
    const sg_run *run = sgl_check_run(L, RUN)->run;
    uint64_t steps = 0;
    for (uint32_t i = 0; i < run->stages.count; i++)
        if (run->stages.items[i].common) steps += run->stages.items[i].common->search_steps;
    lua_pushinteger(L, (lua_Integer)steps);
    return 1;
}

const luaL_Reg sgl_history_methods[] = {
    {"fate", fate},
    {"splits", splits},
    {"origins", origins},
    {"traffic", traffic},
    {"unsupported", unsupported},
    {"search_steps", search_steps},
    {0},
};

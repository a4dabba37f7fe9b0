#include "cost/choice.h"

#include "support/groups.h"

#define SGL_CHOICE "sg.Choice"

static int collect(lua_State *L) {
    sgl_choice *choice = lua_touserdata(L, 1);
    sg_flow_release(&choice->flow);
    free(choice->region_stages.items);
    sg_sink_release(&choice->words);
    return 0;
}

sgl_choice *sgl_new_choice(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    sgl_choice *choice = sgl_new_owner(L, SGL_CHOICE, sizeof *choice, 1, collect);
    choice->stage = run->stages.count - 1;
    if (!sg_flow_init(&choice->flow, sg_run_last(run)->graph)) sgl_out_of_memory(L);
    choice->labels =
        sgl_choice_allocate(L, lua_gettop(L), choice->flow.node_count, sizeof *choice->labels);
    return choice;
}

sgl_choice *sgl_check_choice(lua_State *L, int index) {
    return luaL_checkudata(L, index, SGL_CHOICE);
}

void *sgl_choice_allocate(lua_State *L, int index, size_t count, size_t size) {
    sgl_push_user_table(L, index, 1);
    void *memory = sgl_new_array(L, count, size);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    lua_pop(L, 1);
    return memory;
}

const double *sgl_choice_read(lua_State *L, int index, int table, const char *field,
                              uint32_t count) {
    double *numbers = sgl_choice_allocate(L, index, count, sizeof *numbers);
    luaL_argexpected(L, lua_getfield(L, table, field) == LUA_TTABLE, 2, field);
    for (uint32_t i = 0; i < count; i++, lua_pop(L, 1))
        numbers[i] =
            lua_rawgeti(L, -1, (lua_Integer)i + 1) == LUA_TNUMBER ? lua_tonumber(L, -1) : INFINITY;
    lua_pop(L, 1);
    return numbers;
}

const uint32_t *sgl_choice_leaders(lua_State *L, int index, int list) {
    uint32_t count = sgl_check_choice(L, index)->flow.node_count, first = SG_NONE;
    uint32_t *leaders = sgl_choice_allocate(L, index, count, sizeof *leaders);
    sg_groups_init(leaders, count);
    for (lua_Integer i = 1; lua_rawgeti(L, list, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        const sgl_handle *node = sgl_test_handle(L, -1, false);
        if (node && sg_node_is_variable(node->owner->editor.graph, node->id)) continue;
        if (node && first != SG_NONE) sg_groups_join(leaders, first, node->id);
        if (!node || first == SG_NONE) first = node ? node->id : SG_NONE;
    }
    lua_pop(L, 1);
    sg_groups_finish(leaders, count);
    return leaders;
}

uint32_t sgl_choice_follow(const sgl_choice *choice, const sg_run *run, uint32_t node,
                           uint32_t stage) {
    sg_trace at = {choice->stage, 0, node};
    while (at.stage < stage)
        if (!sg_trace_advance(run, &at)) return SG_NONE;
    return at.node;
}

static sg_text why_not_staged(void *user, uint32_t node) {
    const sgl_choice *choice = user;
    if (!choice->makes_constant[node]) return sg_text_of("it lies outside the blocks");
    return sg_text_of("it makes a constant, which counts as a weight of its readers");
}

sg_assignment sgl_read_assignment(lua_State *L, int description, const sg_run *run) {
    if (lua_getfield(L, description, "choice") == LUA_TNIL) return (sg_assignment){0};
    int index = lua_gettop(L);
    sgl_choice *choice = sgl_check_choice(L, index);
    if (!choice->board.devices)
        return (sg_assignment){choice->labels, true, why_not_staged, choice};
    lua_getfield(L, description, "device");
    choice->device = (uint32_t)lua_tointeger(L, -1);
    bool is_bounded = lua_getfield(L, description, "max_cost") != LUA_TNIL ||
                      lua_getfield(L, description, "max_weight_bytes") != LUA_TNIL;
    uint32_t count = sg_run_last(run)->graph->nodes.count;
    uint32_t *labels = sgl_choice_allocate(L, index, count, sizeof *labels);
    uint32_t *origins = sgl_choice_allocate(L, index, count, sizeof *origins);
    memset(labels, 0xff, count * sizeof *labels);
    for (uint32_t node = 0; node < choice->flow.node_count; node++) {
        uint32_t place = sgl_choice_follow(choice, run, node, run->stages.count - 1);
        if (place == SG_NONE) continue;
        origins[place] = node;
        /* The strategy's bounds give the true reason for a node that was too large to be offered.
         */
        bool is_too_large = is_bounded && isinf(choice->board.devices[choice->device].times[node]);
        if (choice->labels[node] == choice->device || is_too_large) labels[place] = 0;
    }
    choice->origins = origins;
    return (sg_assignment){labels, false, sgl_why_not_placed, choice};
}

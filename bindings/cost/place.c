/* The way to engine/cost/placement.h, for scripts/sgengine/strategy/run_placement.lua. */
#include "cost/choice.h"

enum { RUN = 1 };

/* core.screen(run) tells of each node of its first graph whether the first strategy, which must
 * only have made plans, has taken it. For one that no subgraph can hold, or that the device has
 * refused, the second list has why. */
static int screen(lua_State *L) {
    const sg_plan *plan = sg_run_scope(sgl_check_run(L, RUN)->run, 0, 0)->plan;
    luaL_argcheck(L, plan, RUN, "expected a run with a plan");
    lua_createtable(L, (int)plan->graph->nodes.count, 0);
    lua_newtable(L);
    for (uint32_t node = 0; node < plan->graph->nodes.count; node++) {
        sg_verdict verdict = plan->verdicts[node];
        lua_pushboolean(L, verdict.region != SG_NONE);
        lua_rawseti(L, -3, (lua_Integer)node + 1);
        if (verdict.reason != SG_REASON_NOT_RUNNABLE && verdict.reason != SG_REASON_DEVICE_REFUSED)
            continue;
        sgl_push_text(L, sg_strings_get(&plan->common->words, verdict.detail));
        lua_rawseti(L, -2, (lua_Integer)node + 1);
    }
    return 2;
}

static sg_device read_device(lua_State *L, int index, const sg_flow *flow, bool is_host) {
    int table = lua_gettop(L);
    sg_device device = {.times = sgl_choice_read(L, index, table, "times", flow->node_count)};
    if (is_host) return device;
    device.transfers = sgl_choice_read(L, index, table, "transfers", flow->value_count);
    lua_getfield(L, table, "launch");
    device.launch = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return device;
}

static double with_launches(const sg_board *board, const uint32_t *devices, uint32_t *levels) {
    double time = sg_placement_time(board, devices);
    for (uint32_t device = 1; device < board->device_count; device++)
        time += board->devices[device].launch *
                sg_placement_launches(board->flow, devices, device, false, levels);
    return time;
}

/* core.place(run, devices, groups, margin) gives a choice, the time of the host alone, and that
 * with each node on the first device that can run it. The host is the first of the devices. With a
 * margin, the choice is one of those two unless another is faster by that factor. */
static int place(lua_State *L) {
    enum { DEVICES = RUN + 1, GROUPS, MARGIN, CHOICE };
    lua_settop(L, MARGIN);
    sgl_choice *choice = sgl_new_choice(L);
    uint32_t count = (uint32_t)luaL_len(L, DEVICES), nodes = choice->flow.node_count;
    luaL_argcheck(L, count >= 2 && count <= SG_MOST_DEVICES, DEVICES, "expected a few devices");
    sg_device *devices = sgl_choice_allocate(L, CHOICE, count, sizeof *devices);
    for (uint32_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, DEVICES, (lua_Integer)i + 1);
        devices[i] = read_device(L, CHOICE, &choice->flow, i == SG_HOST);
    }
    choice->board =
        (sg_board){&choice->flow, devices, count, sgl_choice_leaders(L, CHOICE, GROUPS)};
    choice->is_tied = sgl_choice_allocate(L, CHOICE, nodes, sizeof *choice->is_tied);
    for (uint32_t node = 0; node < nodes; node++)
        if (choice->board.leaders[node] != node)
            choice->is_tied[node] = choice->is_tied[choice->board.leaders[node]] = true;
    uint32_t *greedy = sgl_choice_allocate(L, CHOICE, nodes, sizeof *greedy);
    uint32_t *levels = sgl_choice_allocate(L, CHOICE, nodes, sizeof *levels);
    double host_only = sg_placement_time(&choice->board, greedy);
    if (!sg_place(&choice->board, choice->labels, greedy)) sgl_out_of_memory(L);
    double all_supported = with_launches(&choice->board, greedy, levels);
    double chosen = lua_tonumber(L, MARGIN) * with_launches(&choice->board, choice->labels, levels);
    for (uint32_t node = 0; chosen > fmin(host_only, all_supported) && node < nodes; node++)
        choice->labels[node] = all_supported < host_only ? greedy[node] : SG_HOST;
    lua_pushnumber(L, host_only);
    lua_pushnumber(L, all_supported);
    return 3;
}

/* core.placed_time(run, choice) gives the time of what the devices have taken in the end, after
 * their bounds and reviews, with a launch for each subgraph. */
static int placed_time(lua_State *L) {
    const sg_run *run = sgl_check_run(L, RUN)->run;
    const sgl_choice *choice = sgl_check_choice(L, 2);
    uint32_t *devices = sgl_choice_allocate(L, 2, choice->flow.node_count, sizeof *devices);
    for (uint32_t node = 0; node < choice->flow.node_count; node++) {
        uint32_t device = choice->labels[node], stage = choice->stage + device - 1;
        uint32_t place = device == SG_HOST ? SG_NONE : sgl_choice_follow(choice, run, node, stage);
        if (place != SG_NONE && sg_plan_takes(sg_run_scope(run, stage, 0)->plan, place))
            devices[node] = device;
    }
    double time = sg_placement_time(&choice->board, devices);
    for (uint32_t device = 1; device < choice->board.device_count; device++)
        time += choice->board.devices[device].launch *
                run->stages.items[choice->stage + device - 1].common->accepted;
    lua_pushnumber(L, time);
    return 1;
}

/* Three digits, in a unit that keeps the number at 1 or more. */
static void put_time(sg_sink *sink, const char *before, double seconds) {
    static const char *const units[] = {" s", " ms", " us", " ns"};
    size_t unit = 0;
    for (; seconds > 0 && seconds < 0.9995 && unit < 3; unit++) seconds *= 1000;
    sg_sink_print(sink, before);
    sg_sink_real(sink, seconds, seconds < 999.5 ? 3 : 6);
    sg_sink_print(sink, units[unit]);
}

sg_text sgl_why_not_placed(void *user, uint32_t place) {
    sgl_choice *choice = user;
    const sg_board *board = &choice->board;
    const sg_device *here = &board->devices[choice->device];
    uint32_t node = choice->origins[place], chosen = choice->labels[node];
    sg_sink *words = &choice->words;
    words->length = 0;
    if (!isfinite(here->times[node]))
        return sg_text_of("it was not supported when nodes were placed");
    put_time(words, "it takes ", here->times[node]);
    put_time(words, " here and ", board->devices[chosen].times[node]);
    sg_sink_print(words, chosen == SG_HOST ? " on the host" : " on the device that was chosen");
    double transfers = sg_placement_extra_transfers(board, choice->labels, node, choice->device);
    if (transfers > 0) put_time(words, "; alone it would add transfers of ", transfers);
    if (here->launch > 0) put_time(words, "; a launch takes ", here->launch);
    if (choice->is_tied[node]) sg_sink_print(words, "; it goes with the rest of a kernel or group");
    return words->failure ? (sg_text){0} : sg_sink_text(words);
}

const luaL_Reg sgl_placement_functions[] = {
    {"screen", screen}, {"place", place}, {"placed_time", placed_time}, {0}};

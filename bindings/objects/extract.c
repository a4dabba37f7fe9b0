/* Makes a graph of some nodes. scripts/sgengine/handover/extract.lua then gives it its types. */
#include "edit/extract.h"

#include "binding.h"

enum { GRAPH = 1, NODES, INPUTS, NAMES, OUTPUTS };

static sg_ids check_nodes(lua_State *L, const sgl_graph *owner) {
    luaL_checktype(L, NODES, LUA_TTABLE);
    sg_ids nodes = {.count = (uint32_t)lua_rawlen(L, NODES)};
    nodes.items = lua_newuserdatauv(L, nodes.count * sizeof *nodes.items, 0);
    for (uint32_t i = 0; i < nodes.count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, NODES, (lua_Integer)i + 1);
        const sgl_handle *node = sgl_check_node(L, -1);
        luaL_argcheck(L, node->owner == owner, NODES, "expected nodes of this graph");
        nodes.items[i] = node->id;
    }
    return nodes;
}

static void check_inputs(lua_State *L, const sgl_graph *owner, sg_extraction *wanted) {
    sg_ids values = sgl_check_values(L, INPUTS, owner);
    luaL_checktype(L, NAMES, LUA_TTABLE);
    sg_wanted_input *inputs = lua_newuserdatauv(L, values.count * sizeof *inputs, 0);
    for (uint32_t i = 0; i < values.count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, NAMES, (lua_Integer)i + 1);
        inputs[i] = (sg_wanted_input){values.items[i], sgl_to_text(L, -1)};
    }
    wanted->inputs = inputs;
    wanted->input_count = values.count;
}

/* core.extract(graph, nodes, inputs, names, outputs) takes them as sg_extract does. It gives
 * the new graph, and the values that its inputs stand for. */
static int extract(lua_State *L) {
    sgl_graph *object = sgl_check_unedited(L, GRAPH);
    sg_extraction wanted = {.nodes = check_nodes(L, object)};
    check_inputs(L, object, &wanted);
    wanted.outputs = sgl_check_values(L, OUTPUTS, object);
    sg_sink *kept = sgl_new_buffer(L);
    sgl_new_graph(L, GRAPH);
    sg_ids entering = {0};
    sg_graph *made = sg_extract(&object->editor, wanted, &entering);
    sg_sink_put(kept, sg_ids_text(&entering));
    free(entering.items);
    sgl_adopt_graph(L, made);
    if (kept->failure) sgl_out_of_memory(L);
    sgl_push_list(L, GRAPH, sgl_push_value, (const uint32_t *)kept->bytes,
                  (sg_span){0, entering.count});
    sg_sink_release(kept);
    return 2;
}

const luaL_Reg sgl_extract_functions[] = {{"extract", extract}, {0}};

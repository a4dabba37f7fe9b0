/* Facts of all nodes or values of a graph at once, as plain Lua lists by their ids. An entry is
 * false where nothing is known. This makes no object for any node, which would cost more than the
 * arithmetic that scripts/sgengine/cost does with the lists. */
#include "binding.h"

#define SGL_FORM "sg.Form"

enum { GRAPH = 1 };

static const sgl_graph *infer_all(lua_State *L, sg_aspect aspect) {
    const sgl_graph *object = sgl_check_unedited(L, GRAPH);
    sgl_infer(L, GRAPH, aspect, SG_NONE);
    return object;
}

/* Sets an entry of the list on top of the stack. */
static void set_entry(lua_State *L, uint32_t id, double number) {
    if (isnan(number))
        lua_pushboolean(L, false);
    else
        lua_pushnumber(L, number);
    lua_rawseti(L, -2, (lua_Integer)id + 1);
}

static int collect_form(lua_State *L) {
    free(((sg_ids *)lua_touserdata(L, 1))->items);
    return 0;
}

/* Pushes a string that is equal for nodes with one operator, attributes and shapes. */
static void push_key(lua_State *L, const sgl_graph *object, uint32_t node, sg_ids *form) {
    const sg_graph *graph = object->editor.graph;
    const sg_node *record = sg_graph_node(graph, node);
    form->count = 0;
    if (!sg_node_add_form(graph, node, form) ||
        !SG_RESERVE(*form, (size_t)record->inputs.count + record->outputs.count))
        sgl_out_of_memory(L);
    for (uint32_t i = 0; i < record->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        if (value != SG_NONE)
            form->items[form->count++] = sg_inferred(&object->inference, SG_SHAPE, value);
    }
    for (uint32_t i = 0; i < record->outputs.count; i++)
        form->items[form->count++] =
            sg_inferred(&object->inference, SG_SHAPE, record->outputs.first + i);
    sgl_push_text(L, sg_ids_text(form));
}

/* core.all_flops(graph, flops_of). The function gives a node's FLOPs, and whether every node with
 * that operator, those attributes and those shapes has as many. */
static int all_flops(lua_State *L) {
    enum { FLOPS_OF = GRAPH + 1, FORM, KNOWN, LIST, KEY };
    lua_settop(L, FLOPS_OF);
    const sgl_graph *object = infer_all(L, SG_SHAPE);
    const sg_graph *graph = object->editor.graph;
    sg_ids *form = sgl_new_owner(L, SGL_FORM, sizeof *form, 0, collect_form);
    lua_newtable(L);
    lua_createtable(L, (int)graph->nodes.count, 0);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (sg_node_is_variable(graph, node)) {
            set_entry(L, node, 0);
            continue;
        }
        push_key(L, object, node, form);
        lua_pushvalue(L, KEY);
        if (sg_node_extras(graph, node)->bodies.count || lua_rawget(L, KNOWN) == LUA_TNIL) {
            lua_pushvalue(L, FLOPS_OF);
            sgl_push_node(L, GRAPH, node);
            lua_call(L, 1, 2);
            bool is_reusable = lua_toboolean(L, -1);
            lua_pop(L, 1);
            if (is_reusable) {
                lua_pushvalue(L, KEY);
                lua_pushvalue(L, -2);
                lua_rawset(L, KNOWN);
            }
        }
        lua_rawseti(L, LIST, (lua_Integer)node + 1);
        lua_settop(L, LIST);
    }
    return 1;
}

/* A sequence or a string has no size that a run could record, so it counts as empty. */
static double bytes_of(const sgl_graph *object, uint32_t value) {
    if (value == SG_NONE || sg_value_is_absent(object->editor.graph, value)) return 0;
    sg_dtype dtype = sg_fact_dtype(sg_inferred(&object->inference, SG_DTYPE, value));
    if (dtype && !sg_dtype_bits(dtype)) return 0;
    return sg_fact_bytes(object->editor.graph->pool,
                         sg_inferred(&object->inference, SG_SHAPE, value), dtype);
}

/* `lookups` is a filter of core.op_filter. */
static double traffic_of(const sgl_graph *object, uint32_t node, sg_text lookups) {
    const sg_graph *graph = object->editor.graph;
    const sg_node *record = sg_graph_node(graph, node);
    if (record->op == SG_NONE) return 0;
    const sg_op *op = sg_registry_find_id(object->editor.registry, graph->pool, record->op);
    bool reads_data = !op || !sg_op_matches(op, sg_text_of("@shape"));
    bool is_lookup = sg_node_is_among(graph, node, lookups);
    double written = 0, read = 0;
    for (uint32_t i = 0; i < record->outputs.count; i++)
        written += bytes_of(object, record->outputs.first + i);
    for (uint32_t i = 0; reads_data && i < record->inputs.count; i++) {
        double bytes = bytes_of(object, sg_node_input(graph, node, i).value);
        read += is_lookup && bytes > written ? written : bytes;
    }
    return read + written;
}

/* core.all_bytes(graph, lookups) gives the size of each value, and what each node reads and writes.
 */
static int all_bytes(lua_State *L) {
    sg_text lookups = sgl_to_text(L, 2);
    infer_all(L, SG_DTYPE);
    const sgl_graph *object = infer_all(L, SG_SHAPE);
    const sg_graph *graph = object->editor.graph;
    lua_createtable(L, (int)graph->values.count, 0);
    for (uint32_t value = 0; value < graph->values.count; value++)
        set_entry(L, value, bytes_of(object, value));
    lua_createtable(L, (int)graph->nodes.count, 0);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        set_entry(L, node, traffic_of(object, node, lookups));
    return 2;
}

/* core.all_constants(graph) tells of each value, and then of each node, whether it is constant. */
static int all_constants(lua_State *L) {
    const sgl_graph *object = infer_all(L, SG_KIND);
    const sg_graph *graph = object->editor.graph;
    lua_createtable(L, (int)graph->values.count, 0);
    for (uint32_t value = 0; value < graph->values.count; value++) {
        lua_pushboolean(L, sg_inferred(&object->inference, SG_KIND, value) == SG_KIND_CONSTANT);
        lua_rawseti(L, -2, (lua_Integer)value + 1);
    }
    lua_createtable(L, (int)graph->nodes.count, 0);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        lua_pushboolean(L, sg_inferred_node_kind(&object->inference, node) == SG_KIND_CONSTANT);
        lua_rawseti(L, -2, (lua_Integer)node + 1);
    }
    return 2;
}

/* core.all_seconds(graph) gives each node's recorded time. That of a variable is 0. */
static int all_seconds(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, GRAPH)->editor.graph;
    lua_createtable(L, (int)graph->nodes.count, 0);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        sg_span outputs = sg_graph_node(graph, node)->outputs;
        double seconds = NAN;
        for (uint32_t i = 0; i < outputs.count && isnan(seconds); i++)
            if (sg_value_stated(graph, outputs.first + i).has_seconds)
                seconds = sg_value_stated(graph, outputs.first + i).seconds;
        set_entry(L, node, sg_node_is_variable(graph, node) ? 0 : seconds);
    }
    return 1;
}

/* core.touched_values(graph, is_marked) tells of each value whether a marked node makes or reads
 * that value. */
static int touched_values(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, GRAPH)->editor.graph;
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_createtable(L, (int)graph->values.count, 0);
    for (uint32_t value = 0; value < graph->values.count; value++) set_entry(L, value, NAN);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        lua_rawgeti(L, 2, (lua_Integer)node + 1);
        bool is_marked = lua_toboolean(L, -1);
        lua_pop(L, 1);
        for (uint32_t i = 0; is_marked && i < record->inputs.count + record->outputs.count; i++) {
            uint32_t value = i < record->inputs.count
                                 ? sg_node_input(graph, node, i).value
                                 : record->outputs.first + i - record->inputs.count;
            if (value != SG_NONE && !sg_value_is_absent(graph, value)) set_entry(L, value, 1);
        }
    }
    return 1;
}

/* core.value_at(graph, position) gives the value at that place of the lists above. */
static int value_at(lua_State *L) {
    lua_Integer position = luaL_checkinteger(L, 2);
    uint32_t count = sgl_check_graph(L, GRAPH)->editor.graph->values.count;
    luaL_argcheck(L, position >= 1 && position <= count, 2, "expected the place of a value");
    sgl_push_value(L, GRAPH, (uint32_t)position - 1);
    return 1;
}

/* core.graph_key(graph) is equal for the objects of one graph, for as long as that lasts. */
static int graph_key(lua_State *L) {
    lua_pushlightuserdata(L, sgl_check_graph(L, GRAPH)->editor.graph);
    return 1;
}

const luaL_Reg sgl_measure_functions[] = {
    {"all_flops", all_flops},           {"all_bytes", all_bytes},
    {"all_constants", all_constants},   {"all_seconds", all_seconds},
    {"touched_values", touched_values}, {"value_at", value_at},
    {"graph_key", graph_key},           {0}};

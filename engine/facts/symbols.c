#include "facts/symbols.h"

#include "facts/shape.h"

enum { NO_SIZE = -1, AMBIGUOUS = -2 };

static const sg_symbol unknown_symbol = {NO_SIZE, NO_SIZE, false};

static sg_symbol *add_symbol(sg_pool *pool, sg_text name) {
    sg_fact_tables *tables = &pool->facts;
    uint32_t id = sg_strings_intern(&pool->strings, name);
    if (id == SG_NONE || !sg_ids_cover(&tables->symbol_of, id)) return NULL;
    if (tables->symbol_of.items[id] == SG_NONE) {
        if (!SG_PUSH(tables->symbols, unknown_symbol)) return NULL;
        tables->symbol_of.items[id] = tables->symbols.count - 1;
    }
    return &tables->symbols.items[tables->symbol_of.items[id]];
}

sg_symbol sg_symbols_find(const sg_pool *pool, sg_text name) {
    const sg_fact_tables *tables = &pool->facts;
    uint32_t id = name.length ? sg_strings_find(&pool->strings, name) : SG_NONE;
    if (id >= tables->symbol_of.count || tables->symbol_of.items[id] == SG_NONE)
        return unknown_symbol;
    return tables->symbols.items[tables->symbol_of.items[id]];
}

static void give_size(int64_t *bound, int64_t size) {
    *bound = *bound == NO_SIZE || *bound == size ? size : AMBIGUOUS;
}

bool sg_symbols_assume(sg_pool *pool, sg_text name, int64_t size) {
    sg_symbol *symbol = add_symbol(pool, name);
    if (!symbol) return false;
    give_size(&symbol->assumed, size);
    give_size(&symbol->claimed, size);
    pool->facts.has_claimed_shapes = true;
    return true;
}

static void bind(sg_symbol *symbol, const sg_pool *pool, sg_stated input, uint32_t axis) {
    sg_fact claimed = input.assumed.shape ? input.assumed.shape : input.recorded.shape;
    if (!claimed || axis >= sg_shape_open(pool, claimed).rank) return;
    int64_t size = sg_shape_open(pool, claimed).sizes[axis].number;
    give_size(&symbol->claimed, size);
    if (input.assumed.shape) give_size(&symbol->assumed, size);
}

static bool visit_inputs(const sg_graph *graph, bool binds) {
    sg_pool *pool = graph->pool;
    for (uint32_t i = 0; pool->format->has_symbolic_sizes && i < graph->inputs.count; i++) {
        sg_stated stated = sg_value_stated(graph, graph->inputs.items[i]);
        if (sg_stated_has_weight(stated)) continue;
        sg_type declared = pool->format->declared_type(graph, graph->inputs.items[i]);
        for (uint32_t axis = 0; axis < declared.shape.rank; axis++) {
            sg_text name = declared.symbols[axis];
            if (declared.shape.sizes[axis] >= 0 || !name.length || sg_text_is(name, "?")) continue;
            sg_symbol *symbol = add_symbol(pool, name);
            if (!symbol) return false;
            symbol->is_of_input = true;
            if (binds) bind(symbol, pool, stated, axis);
        }
    }
    return true;
}

bool sg_symbols_note_inputs(const sg_graph *graph) { return visit_inputs(graph, false); }

bool sg_symbols_bind_inputs(const sg_graph *graph) { return visit_inputs(graph, true); }

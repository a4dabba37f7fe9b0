#include "grouping/weight_makers.h"

typedef struct {
    uint32_t joins; /* The atom of its reader, or SG_NONE. */
    /* Once it joins: the weight that enters it, and its cost, with the makers behind it. */
    double bytes, cost;
} entry;

/* The one atom that reads this single node, if the strategy would let them share a region. */
static uint32_t only_reader(const sg_grouping *g, uint32_t atom) {
    const sg_atoms *atoms = &g->atoms;
    const sg_lists *readers = &atoms->neighbours[SG_FORWARD];
    uint32_t reader = sg_lists_at(readers, atom, 0);
    if (reader == SG_NONE || sg_atom_node(atoms, atom, 1) != SG_NONE ||
        !sg_atom_verdict(atoms, atom)->is_open || !sg_atom_verdict(atoms, reader)->is_open)
        return SG_NONE;
    for (uint32_t i = 1, other; (other = sg_lists_at(readers, atom, i)) != SG_NONE; i++)
        if (other != reader) return SG_NONE;
    sg_node_id own = sg_atom_id(g, atom), other = sg_atom_id(g, reader);
    if (own.is_set && !(other.is_set && other.value == own.value)) return SG_NONE;
    bool stays = !sg_is_trimmed(g, sg_atom_node(atoms, atom, 0)) &&
                 !sg_is_trimmed(g, sg_atom_node(atoms, reader, 0));
    return stays ? reader : SG_NONE;
}

static sg_status add_costs(sg_grouping *g, entry *entries) {
    for (uint32_t node = 0; node < g->plan->graph->nodes.count; node++) {
        double cost = 0;
        if (g->plan->verdicts[node].is_open) SG_TRY(sg_totals_cost_of(&g->totals, node, &cost));
        entries[sg_atom_of(&g->atoms, node)].cost += cost;
    }
    return SG_OK;
}

/* The atoms before it have been settled. */
static sg_status settle(sg_grouping *g, entry *entries, uint32_t atom) {
    const sg_graph *graph = g->plan->graph;
    uint32_t node = sg_atom_node(&g->atoms, atom, 0), reader = only_reader(g, atom);
    const sg_node *record = sg_graph_node(graph, node);
    entry *e = &entries[atom];
    e->joins = SG_NONE;
    if (reader == SG_NONE || !record->inputs.count || record->outputs.count != 1) return SG_OK;
    double made = 0;
    SG_TRY(sg_totals_bytes_of(&g->totals, node, record->outputs.first, &made));
    for (uint32_t i = 0; made > 0 && i < record->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        if (value == SG_NONE) continue;
        const entry *source = &entries[sg_atom_of(&g->atoms, sg_value_node(graph, value))];
        double bytes = source->bytes;
        if (source->joins != atom) SG_TRY(sg_totals_bytes_of(&g->totals, node, value, &bytes));
        e->bytes += bytes;
    }
    if (e->bytes >= made || e->cost + entries[reader].cost > g->strategy->bounds.max_cost)
        return SG_OK;
    e->joins = reader;
    entries[reader].cost += e->cost;
    return SG_OK;
}

static sg_status make_atoms(sg_grouping *g, const entry *entries) {
    uint32_t *leaders = sg_ids_new(g->plan->graph->nodes.count);
    if (!leaders) return SG_OUT_OF_MEMORY(g->err);
    for (uint32_t atom = g->atoms.count; atom-- > 0;) {
        uint32_t leader = sg_atom_node(&g->atoms, atom, 0), reader = entries[atom].joins;
        if (reader != SG_NONE) {
            uint32_t first = sg_atom_node(&g->atoms, reader, 0);
            if (g->ids) g->ids[leader] = g->ids[first];
            leader = leaders[first];
        }
        SG_FOR_EACH_NODE(node, &g->atoms, atom) leaders[node] = leader;
    }
    sg_atoms_release(&g->atoms);
    sg_status status = sg_atoms_init(&g->atoms, g->plan, leaders, g->err);
    free(leaders);
    return status;
}

sg_status sg_join_weight_makers(sg_grouping *g) {
    /* A selector decides about each node for itself. */
    if (!g->strategy->weigh || g->strategy->selector) return SG_OK;
    entry *entries = SG_ALLOCATE(entry, g->atoms.count);
    if (!entries) return SG_OUT_OF_MEMORY(g->err);
    sg_status status = add_costs(g, entries);
    bool any_joins = false;
    for (uint32_t atom = 0; status == SG_OK && atom < g->atoms.count; atom++) {
        status = settle(g, entries, atom);
        any_joins |= entries[atom].joins != SG_NONE;
    }
    if (status == SG_OK && any_joins) status = make_atoms(g, entries);
    free(entries);
    return status;
}

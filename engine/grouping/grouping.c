#include "grouping/grouping.h"

#include "graph/demands.h"
#include "graph/states.h"
#include "grouping/weight_makers.h"

/* Lists the atoms of each region. */
static bool list_regions(const sg_atoms *atoms, sg_lists *out) {
    uint32_t *regions = sg_ids_new(atoms->count);
    for (uint32_t atom = 0; regions && atom < atoms->count; atom++)
        regions[atom] = sg_atom_verdict(atoms, atom)->region;
    bool ok = regions && sg_lists_gather(regions, atoms->count, atoms->count, out);
    free(regions);
    return ok;
}

static sg_status check_region(sg_grouping *g, const uint32_t *atoms, uint32_t count,
                              double min_cost) {
    sg_totals_clear(&g->totals);
    for (uint32_t i = 0; i < count; i++) SG_TRY(sg_totals_add(&g->totals, atoms[i]));
    const char *fault = sg_totals_excess(&g->totals);
    sg_reason reason = fault ? SG_REASON_TOO_LARGE : SG_REASON_TOO_SMALL;
    if (!fault && sg_sum_total(g->totals.cost) < min_cost) fault = "its subgraph is under min_cost";
    for (uint32_t i = 0; fault && i < count; i++)
        SG_TRY(sg_atom_refuse(&g->atoms, atoms[i], reason, fault, g->err));
    return SG_OK;
}

/* Each part goes by its first atom. `firsts` has room for every entry, and for none. */
static sg_status part_by_entry(sg_grouping *g, const uint32_t *atoms, uint32_t count,
                               uint32_t *firsts) {
    const sg_graph *graph = g->plan->graph;
    for (uint32_t i = count; i-- > 0;)
        firsts[sg_node_extras(graph, sg_atom_node(&g->atoms, atoms[i], 0))->entry] = atoms[i];
    for (uint32_t i = 0; i < count; i++) {
        uint32_t entry = sg_node_extras(graph, sg_atom_node(&g->atoms, atoms[i], 0))->entry;
        for (uint32_t at = 1, node; (node = sg_atom_node(&g->atoms, atoms[i], at)) != SG_NONE; at++)
            if (sg_node_extras(graph, node)->entry != entry)
                return SG_FAIL(g->err, SG_ERR_INVALID,
                               "node '%.*s' cannot be kept together with one of another entry",
                               SG_SHOWN(sg_node_name_text(graph, node)));
        sg_atom_set_region(&g->atoms, atoms[i], firsts[entry]);
    }
    return SG_OK;
}

/* No path leads from one entry to another, so the parts of a region lie on no cycle either. */
static sg_status part_entries(sg_grouping *g) {
    uint32_t entry_count = g->plan->graph->pool->entries.count;
    if (!entry_count) return SG_OK;
    sg_lists regions = {0};
    uint32_t *firsts = sg_ids_new(entry_count + 1);
    bool ok = firsts && list_regions(&g->atoms, &regions);
    sg_status status = ok ? SG_OK : SG_OUT_OF_MEMORY(g->err);
    for (uint32_t region = 0; status == SG_OK && region < g->atoms.count; region++) {
        sg_span span = sg_lists_span(&regions, region);
        if (span.count)
            status = part_by_entry(g, &regions.ids.items[span.first], span.count, firsts);
    }
    sg_lists_release(&regions);
    free(firsts);
    return status;
}

/* Dissolves the regions that are out of bounds. One can be too large only because it has lost a
 * member that made a large constant out of a small one. */
static sg_status check_bounds(sg_grouping *g, double min_cost) {
    if (min_cost <= 0 && !g->strategy->weigh) return SG_OK;
    sg_lists regions = {0};
    sg_status status = list_regions(&g->atoms, &regions) ? SG_OK : SG_OUT_OF_MEMORY(g->err);
    for (uint32_t region = 0; status == SG_OK && region < g->atoms.count; region++) {
        sg_span span = sg_lists_span(&regions, region);
        if (span.count)
            status = check_region(g, &regions.ids.items[span.first], span.count, min_cost);
    }
    sg_lists_release(&regions);
    return status;
}

/* A selector has had its say on every edge, so only regions that share none are joined. */
static sg_status join_regions(sg_grouping *g) {
    SG_TRY(check_bounds(g, 0));
    sg_plan *plan = g->plan;
    uint32_t *leaders = sg_ids_new(plan->graph->nodes.count);
    if (!leaders) return SG_OUT_OF_MEMORY(g->err);
    for (uint32_t node = 0; node < plan->graph->nodes.count; node++) {
        sg_verdict *verdict = &plan->verdicts[node];
        verdict->is_open = verdict->region != SG_NONE;
        leaders[node] = verdict->is_open ? sg_atom_node(&g->atoms, verdict->region, 0) : node;
    }
    sg_join_host_states(g, leaders);
    sg_atoms_release(&g->atoms);
    sg_status status = sg_atoms_init(&g->atoms, plan, leaders, g->err);
    free(leaders);
    return status == SG_OK ? sg_group_fewest(g, true) : status;
}

static void sum_up_regions(const sg_grouping *g) {
    for (uint32_t id = 0; id < g->plan->regions.count; id++) {
        sg_region *region = &g->plan->regions.items[id];
        sg_sum cost = {0};
        SG_FOR_EACH(node, &g->plan->members, id) {
            sg_sum_add(&cost, g->totals.costs ? g->totals.costs[node] : 1);
            if (g->ids && g->ids[node].is_set) region->id = g->ids[node];
        }
        region->cost = sg_sum_total(cost);
    }
}

static bool number_region(sg_plan *plan, uint32_t *numbers, uint32_t region) {
    if (numbers[region] != SG_NONE) return true;
    numbers[region] = plan->regions.count;
    return SG_PUSH(plan->regions, ((sg_region){.name = SG_NONE}));
}

static bool number_regions(sg_plan *plan, const sg_ids *first) {
    uint32_t count = plan->graph->nodes.count;
    uint32_t *numbers = sg_ids_new(count), *of_node = sg_ids_new(count);
    bool ok = numbers && of_node;
    for (uint32_t i = 0; ok && i < first->count; i++)
        ok = number_region(plan, numbers, first->items[i]);
    for (uint32_t node = 0; ok && node < count; node++) {
        uint32_t *region = &plan->verdicts[node].region;
        if (*region == SG_NONE) continue;
        ok = number_region(plan, numbers, *region);
        *region = of_node[node] = numbers[*region];
    }
    ok = ok && sg_lists_gather(of_node, count, plan->regions.count, &plan->members);
    free(numbers);
    free(of_node);
    return ok;
}

static sg_status search_regions(sg_grouping *g) {
    const sg_strategy *strategy = g->strategy;
    bool grows = strategy->selector || !strategy->fewest;
    SG_TRY(sg_keep_together(g));
    if (!sg_totals_init(&g->totals, &g->atoms, strategy, g->err)) return SG_OUT_OF_MEMORY(g->err);
    SG_TRY(sg_join_weight_makers(g));
    SG_TRY(grows ? sg_grow(g) : sg_group_fewest(g, false));
    if (strategy->trim_count) SG_TRY(sg_trim(g, grows));
    if (grows && strategy->fewest) SG_TRY(join_regions(g));
    SG_TRY(part_entries(g));
    return check_bounds(g, strategy->bounds.min_cost);
}

static sg_status take_labels(sg_grouping *g) {
    SG_TRY(sg_group_by_labels(g));
    return part_entries(g); /* Each region is one atom, so this only checks. */
}

static sg_status group(sg_grouping *g) {
    if (!sg_plan_set_kernels(g->plan, g->strategy) ||
        !sg_graph_state_groups(g->plan->graph, &g->state_groups) ||
        !sg_graph_units(g->plan->graph, &g->units))
        return SG_OUT_OF_MEMORY(g->err);
    SG_TRY(sg_screen(g));
    SG_TRY(g->strategy->assignment.labels_are_regions ? take_labels(g) : search_regions(g));
    if (!number_regions(g->plan, &g->region_order)) return SG_OUT_OF_MEMORY(g->err);
    sum_up_regions(g);
    return SG_OK;
}

sg_status sg_plan_group(sg_plan *plan, const sg_strategy *strategy, const sg_plan_context *context,
                        sg_error *err) {
    sg_grouping g = {.plan = plan, .strategy = strategy, .context = context, .err = err};
    sg_status status = group(&g);
    free(g.ids);
    sg_lists_release(&g.state_groups);
    sg_lists_release(&g.units);
    free(g.region_order.items);
    sg_totals_release(&g.totals);
    sg_atoms_release(&g.atoms);
    return status;
}

#include "partition/rewrite.h"

#include "graph/control_labels.h"
#include "graph/copy.h"
#include "plan/body.h"

/* In the walk, an accepted region goes by the id of its first member. */
static uint32_t unit_of(const sg_plan *plan, uint32_t node) {
    if (node >= SG_WALK_SKIP || !sg_plan_takes(plan, node)) return node;
    return sg_lists_at(&plan->members, plan->verdicts[node].region, 0);
}

static uint32_t step(void *user, uint32_t unit, uint32_t position) {
    const sg_plan *plan = user;
    if (!sg_plan_takes(plan, unit))
        return unit_of(plan, sg_dependency_at(&plan->dependencies, unit, position));
    uint32_t region = plan->verdicts[unit].region;
    sg_span inputs = plan->regions.items[region].inputs;
    if (position >= inputs.count)
        return unit_of(plan, sg_lists_at(&plan->waits, region, position - inputs.count));
    uint32_t value = plan->inputs.items[inputs.first + position].value;
    return unit_of(plan, sg_value_node(plan->graph, value));
}

static bool order_units(sg_plan *plan, sg_walk *walk) {
    const sg_graph *graph = plan->graph;
    bool ok = sg_walk_init(walk, graph->nodes.count, step, plan);
    for (uint32_t i = 0; ok && i < graph->outputs.count; i++)
        ok = sg_walk_from(walk, unit_of(plan, sg_value_node(graph, graph->outputs.items[i])));
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++)
        ok = sg_walk_from(walk, unit_of(plan, node));
    return ok;
}

static bool cuts_control_dep(const sg_plan *plan) {
    const sg_graph *graph = plan->graph;
    for (uint32_t node = 0; graph->control_deps.count && node < graph->nodes.count; node++) {
        for (uint32_t i = 0; i < sg_node_extras(graph, node)->control_deps.count; i++) {
            uint32_t awaited = sg_node_control_dep(graph, node, i);
            if ((sg_plan_takes(plan, node) || sg_plan_takes(plan, awaited)) &&
                plan->verdicts[node].region != plan->verdicts[awaited].region)
                return true;
        }
    }
    return false;
}

/* The newest node, which stands for the region, takes over what its members wait for outside. */
static bool adopt_members(const sg_plan *plan, sg_copier *copier, uint32_t region) {
    SG_FOR_EACH(member, &plan->members, region) {
        copier->nodes[member] = copier->to->nodes.count - 1;
        for (uint32_t at = 0; at < sg_node_extras(plan->graph, member)->control_deps.count; at++) {
            uint32_t awaited = sg_node_control_dep(plan->graph, member, at);
            if (plan->verdicts[awaited].region != region &&
                !sg_graph_add_control_dep(copier->to, copier->nodes[awaited]))
                return false;
        }
    }
    /* The node waits for nothing on its own account. */
    return !sg_node_extras(copier->to, copier->to->nodes.count - 1)->control_deps.count ||
           sg_graph_add_string_attr(copier->to, SG_CONTROL_WAITS, sg_text_of(""));
}

static bool add_subgraph_node(sg_plan *plan, sg_copier *copier, uint32_t id) {
    const sg_region *region = &plan->regions.items[id];
    sg_graph *to = copier->to;
    uint32_t output_count = sg_lists_span(&plan->outputs, id).count;
    if (sg_graph_add_node(to, region->name, plan->common->op, output_count) == SG_NONE)
        return false;
    sg_graph_newest(to)->is_subgraph = true;
    sg_graph_newest(to)->is_flat = plan->common->is_flat;
    sg_extras *extras = sg_graph_own_extras(to, to->nodes.count - 1);
    if (!extras) return false;
    extras->entry = sg_node_extras(plan->graph, sg_lists_at(&plan->members, id, 0))->entry;
    extras->made_by = plan->common->run;
    extras->strategy = plan->common->label;
    extras->shares_function = plan->common->shares_functions;
    for (uint32_t i = 0, first = sg_graph_newest(to)->outputs.first; i < output_count; i++)
        if (!sg_copy_value(copier, sg_lists_at(&plan->outputs, id, i), first + i)) return false;

    sg_graph *body = sg_plan_body(plan, copier->from, id);
    bool ok = body && sg_graph_add_body(to, body);
    sg_graph_free(body);
    for (uint32_t i = 0; ok && i < region->inputs.count; i++) {
        sg_edge edge = plan->inputs.items[region->inputs.first + i];
        ok = sg_graph_add_edge(to, (sg_edge){copier->values[edge.value], edge.writes});
    }
    for (uint32_t i = 0; ok && i < region->attrs.count; i++)
        ok = sg_graph_add_attr(to, plan->attrs.items[region->attrs.first + i]);
    return ok && adopt_members(plan, copier, id);
}

static sg_graph *copy_units(sg_plan *plan, const sg_graph *source, const sg_ids *order,
                            uint32_t *places) {
    sg_copier copier;
    bool ok = sg_copier_init(&copier, source) && SG_RESERVE(copier.to->nodes, order->count);
    for (uint32_t i = 0; ok && i < order->count; i++) {
        uint32_t unit = order->items[i];
        ok = sg_plan_takes(plan, unit)
                 ? add_subgraph_node(plan, &copier, plan->verdicts[unit].region)
                 : sg_copy_node(&copier, unit);
    }
    if (ok) memcpy(places, copier.nodes, source->nodes.count * sizeof *places);
    return sg_copier_finish(&copier, ok);
}

sg_graph *sg_plan_rewrite(sg_plan *plan, uint32_t *places) {
    sg_graph *source = cuts_control_dep(plan) ? sg_graph_label_control_deps(plan->graph)
                                              : sg_graph_share(plan->graph);
    sg_walk walk = {0};
    sg_graph *next =
        source && order_units(plan, &walk) ? copy_units(plan, source, &walk.order, places) : NULL;
    sg_walk_release(&walk);
    sg_graph_free(source);
    sg_body_builder_free(plan->body_builder);
    plan->body_builder = NULL;
    return next;
}

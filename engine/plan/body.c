#include "plan/body.h"

#include "graph/copy.h"
#include "graph/inline.h"
#include "support/number.h"

struct sg_body_builder {
    sg_copier copier;     /* Its maps are overwritten for each body. */
    uint32_t next_suffix; /* For the next name in this body that needs one. */
    sg_ids bound;         /* For each input of the region so far, its value in the body. */
};

void sg_body_builder_free(sg_body_builder *builder) {
    if (!builder) return;
    sg_copier_finish(&builder->copier, false);
    free(builder->bound.items);
    free(builder);
}

static sg_body_builder *builder_new(const sg_graph *graph) {
    sg_body_builder *builder = calloc(1, sizeof *builder);
    if (builder && sg_copier_init(&builder->copier, graph)) return builder;
    sg_body_builder_free(builder);
    return NULL;
}

static bool is_used(const sg_plan_common *common, uint32_t name) {
    return name < common->used_in.count && common->used_in.items[name] == common->bodies;
}

static bool use_name(sg_plan_common *common, uint32_t name) {
    if (name == SG_NONE || !sg_ids_cover(&common->used_in, name)) return false;
    common->used_in.items[name] = common->bodies;
    return true;
}

/* A variable is called after the value that it stands for, unless that would give it the name of
 * another node in the body, or would repeat an old name that means something else. */
static uint32_t name_variable(const sg_plan *plan, uint32_t value) {
    sg_body_builder *builder = plan->body_builder;
    const sg_graph *graph = plan->graph;
    uint32_t name = sg_value_name(graph, value);
    if (name == SG_NONE) return SG_NONE;
    bool is_new = graph->values.items[value].name == SG_NONE &&
                  !sg_node_is_variable(graph, sg_value_node(graph, value));
    sg_text base = sg_graph_string(graph, name);
    for (bool clashes = is_new && sg_names_has(&plan->common->names, name);
         clashes || is_used(plan->common, name); clashes = false) {
        builder->next_suffix++;
        name = sg_names_numbered(&plan->common->names, &graph->pool->strings, base,
                                 &builder->next_suffix);
    }
    return use_name(plan->common, name) ? name : SG_NONE;
}

static bool add_variable(const sg_plan *plan, const sg_region *region) {
    sg_body_builder *builder = plan->body_builder;
    sg_graph *body = builder->copier.to;
    uint32_t value = plan->inputs.items[region->inputs.first + builder->bound.count].value;
    return sg_graph_add_node(body, name_variable(plan, value), SG_NONE, 1) != SG_NONE &&
           SG_PUSH(body->inputs, sg_graph_newest(body)->outputs.first) &&
           SG_PUSH(builder->bound, sg_graph_newest(body)->outputs.first);
}

static bool note_swap(sg_graph *body, uint32_t position) {
    sg_digits digits;
    return !position ||
           sg_graph_add_string_attr(body, SG_SWAPPED_INPUT, sg_number_text(position, &digits));
}

static bool add_member(const sg_plan *plan, uint32_t node) {
    sg_copier *copier = &plan->body_builder->copier;
    const sg_node *record = sg_graph_node(plan->graph, node);
    bool ok = sg_copy_bare_node(copier, node) && sg_copy_attrs(copier, node) &&
              note_swap(copier->to, sg_plan_position(plan, node, 0)) &&
              sg_copy_bodies(copier, node);
    for (uint32_t i = 0; ok && i < record->inputs.count; i++) {
        uint32_t position = sg_plan_position(plan, node, i);
        sg_edge edge = sg_node_input(plan->graph, node, position);
        uint32_t input = plan->input_of_edge[record->inputs.first + position];
        if (input != SG_NONE)
            edge.value = plan->body_builder->bound.items[input];
        else if (edge.value != SG_NONE)
            edge.value = copier->values[edge.value];
        ok = sg_graph_add_edge(copier->to, edge);
    }
    for (uint32_t i = 0; ok && i < sg_node_extras(plan->graph, node)->control_deps.count; i++) {
        uint32_t awaited = sg_node_control_dep(plan->graph, node, i);
        if (plan->verdicts[awaited].region == plan->verdicts[node].region)
            ok = sg_graph_add_control_dep(copier->to, copier->nodes[awaited]);
    }
    return ok;
}

static bool make_room_for(const sg_plan *plan, uint32_t node, sg_graph_sizes *sizes) {
    const sg_node *record = sg_graph_node(plan->graph, node);
    sizes->nodes++;
    sizes->values += record->outputs.count;
    sizes->edges += record->inputs.count;
    return use_name(plan->common, record->name);
}

static sg_graph *new_body(const sg_plan *plan, uint32_t region) {
    uint32_t inputs = plan->regions.items[region].inputs.count, member;
    sg_graph_sizes sizes = {inputs, inputs, 0, inputs, sg_lists_span(&plan->outputs, region).count};
    bool ok = true;
    for (uint32_t i = 0; ok && (member = sg_lists_at(&plan->members, region, i)) != SG_NONE; i++)
        ok = make_room_for(plan, member, &sizes);
    return ok ? sg_graph_new_packed(plan->graph->pool, sizes) : NULL;
}

static bool fill(const sg_plan *plan, uint32_t region) {
    const sg_copier *copier = &plan->body_builder->copier;
    sg_span layout = sg_lists_span(&plan->layouts, region);
    bool ok = true;
    for (uint32_t i = 0; ok && i < layout.count; i++) {
        uint32_t node = plan->layouts.ids.items[layout.first + i];
        ok = node == SG_NONE ? add_variable(plan, &plan->regions.items[region])
                             : add_member(plan, node);
    }
    uint32_t value;
    for (uint32_t i = 0; ok && (value = sg_lists_at(&plan->outputs, region, i)) != SG_NONE; i++)
        ok = SG_PUSH(copier->to->outputs, copier->values[value]);
    return ok;
}

sg_graph *sg_plan_body(sg_plan *plan, const sg_graph *source, uint32_t region) {
    if (!plan->body_builder) plan->body_builder = builder_new(plan->graph);
    sg_body_builder *builder = plan->body_builder;
    if (!builder) return NULL;
    plan->common->bodies++;
    builder->next_suffix = builder->bound.count = 0;
    builder->copier.from = source;
    sg_graph_free(builder->copier.to);
    builder->copier.to = new_body(plan, region);
    return builder->copier.to && fill(plan, region) ? sg_graph_share(builder->copier.to) : NULL;
}

sg_graph *sg_plan_lone_body(sg_plan *plan, uint32_t region) {
    sg_graph *body = sg_plan_body(plan, plan->graph, region);
    if (!body || sg_graph_set_own_attrs(body, sg_graph_attrs(plan->graph, plan->graph->own_attrs)))
        return body;
    sg_graph_free(body);
    return NULL;
}

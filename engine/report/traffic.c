/* The subgraphs of a strategy that is the last step are counted in its plans, which is quicker than
 * looking into each new body. All earlier ones are counted as the nodes that they have become, so
 * that whatever a pass has done to them shows. */
#include "report/traffic.h"

#include "facts/kinds.h"

typedef struct {
    sg_kind_finder finder;
    const sg_scopes *scopes;
    uint32_t run;
    sg_traffic *traffic;
} counter;

/* One graph, or one body. */
typedef struct {
    const sg_graph *graph;
    const sg_fact *kinds;
    uint32_t *counted_in; /* For each value, the last subgraph that it has entered. */
} level;

static void count_input(counter *c, level here, uint32_t value) {
    if (value == SG_NONE || here.counted_in[value] == c->traffic->subgraphs) return;
    here.counted_in[value] = c->traffic->subgraphs;
    c->traffic->transfers += here.kinds[value] != SG_KIND_CONSTANT;
}

static void count_output(counter *c, level here, uint32_t value) {
    c->traffic->transfers += here.kinds[value] != SG_KIND_CONSTANT;
}

static void count_region(counter *c, level here, const sg_plan *plan, uint32_t id) {
    bool has_data = false;
    for (uint32_t i = 0, node; !has_data && (node = sg_lists_at(&plan->members, id, i)) != SG_NONE;
         i++)
        has_data = sg_node_kind(here.graph, node, here.kinds) == SG_KIND_DATA;
    c->traffic->subgraphs++;
    c->traffic->without_data += !has_data;
    c->traffic->nodes += sg_lists_span(&plan->members, id).count;
    sg_span inputs = plan->regions.items[id].inputs;
    for (uint32_t i = 0; i < inputs.count; i++)
        count_input(c, here, plan->inputs.items[inputs.first + i].value);
    SG_FOR_EACH(value, &plan->outputs, id) count_output(c, here, value);
}

static void count_subgraph_node(counter *c, level here, uint32_t node, const sg_fact *inner_kinds) {
    const sg_node *record = sg_graph_node(here.graph, node);
    const sg_graph *body = sg_node_body(here.graph, node, 0);
    bool has_data = false;
    for (uint32_t member = 0; member < body->nodes.count; member++)
        has_data |= !sg_node_is_variable(body, member) &&
                    sg_node_kind(body, member, inner_kinds) == SG_KIND_DATA;
    c->traffic->subgraphs++;
    c->traffic->without_data += !has_data;
    c->traffic->nodes += body->nodes.count - body->inputs.count;
    for (uint32_t i = 0; i < record->inputs.count; i++)
        count_input(c, here, sg_node_input(here.graph, node, i).value);
    for (uint32_t i = 0; i < record->outputs.count; i++)
        count_output(c, here, record->outputs.first + i);
}

static bool count_graph(counter *c, const sg_graph *graph, const sg_fact *kinds, uint32_t scope);

static bool count_bodies(counter *c, level here, uint32_t node, uint32_t scope) {
    const sg_extras *extras = sg_node_extras(here.graph, node);
    bool is_own = extras->made_by == c->run, ok = true;
    if (!is_own && sg_graph_node(here.graph, node)->is_subgraph) return true;
    for (uint32_t index = 0; ok && index < extras->bodies.count; index++) {
        sg_fact *kinds = sg_body_kinds(&c->finder, here.graph, node, index, here.kinds);
        uint32_t child =
            scope == SG_NONE ? SG_NONE : sg_scopes_find_child(c->scopes, scope, node, index);
        if (kinds && is_own) count_subgraph_node(c, here, node, kinds);
        ok = kinds && count_graph(c, sg_node_body(here.graph, node, index), kinds, child);
        free(kinds);
    }
    return ok;
}

/* `scope` is SG_NONE inside a subgraph. */
static bool count_graph(counter *c, const sg_graph *graph, const sg_fact *kinds, uint32_t scope) {
    const sg_plan *plan = scope == SG_NONE ? NULL : c->scopes->items[scope].plan;
    if (!plan && !graph->bodies.count) return true;
    level here = {graph, kinds, sg_ids_new(graph->values.count)};
    bool ok = here.counted_in != NULL;
    for (uint32_t id = 0; ok && plan && id < plan->regions.count; id++)
        if (plan->regions.items[id].accepted) count_region(c, here, plan, id);
    for (uint32_t node = 0; ok && graph->bodies.count && node < graph->nodes.count; node++)
        ok = count_bodies(c, here, node, scope);
    free(here.counted_in);
    return ok;
}

bool sg_run_traffic(const sg_run *run, sg_traffic *traffic) {
    const sg_stage *stage = sg_run_last(run);
    if (!stage->common && run->stages.count > 1 && stage[-1].common) stage--;
    counter c = {{.registry = run->context.registry}, &stage->scopes, run->number, traffic};
    sg_fact *kinds = sg_model_kinds(&c.finder, stage->graph);
    bool ok = kinds && count_graph(&c, stage->graph, kinds, 0);
    free(kinds);
    sg_kind_finder_release(&c.finder);
    return ok;
}

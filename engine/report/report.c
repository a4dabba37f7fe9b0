#include "report/report.h"

#include <errno.h>

#include "report/cycle_path.h"
#include "report/trace.h"
#include "support/json_writer.h"

static void write_field(sg_sink *sink, const char *start, sg_text text) {
    sg_sink_print(sink, start);
    sg_json_write_string(sink, text);
}

static void write_id(sg_sink *sink, const sg_graph *graph, uint32_t node) {
    uint32_t id = sg_graph_node(graph, node)->file_id;
    if (id == SG_NONE)
        sg_sink_print(sink, "null");
    else
        sg_sink_number(sink, id);
}

static bool is_new_subgraph(const sg_graph *graph, uint32_t node) {
    return sg_graph_node(graph, node)->is_subgraph &&
           sg_graph_node(graph, node)->file_id == SG_NONE;
}

/* A subgraph node that is not in the file has no id, so its output is traced to the member. */
static void write_value(sg_sink *sink, uint32_t index, const sg_graph *graph, uint32_t value) {
    while (is_new_subgraph(graph, sg_value_node(graph, value))) {
        uint32_t output = sg_value_index(graph, value);
        graph = sg_node_body(graph, sg_value_node(graph, value), 0);
        value = graph->outputs.items[output];
    }
    sg_sink_print(sink, index ? ", [" : "[");
    write_id(sink, graph, sg_value_node(graph, value));
    sg_sink_print(sink, ", ");
    sg_sink_number(sink, sg_value_index(graph, value));
    sg_sink_print(sink, "]");
}

static void write_outer_nodes(sg_sink *sink, const sg_scopes *scopes, uint32_t id, bool as_bodies) {
    const sg_scope *scope = &scopes->items[id];
    if (scope->parent) {
        write_outer_nodes(sink, scopes, scope->parent, as_bodies);
        sg_sink_print(sink, ", ");
    }
    if (as_bodies)
        sg_sink_number(sink, scope->body);
    else
        write_id(sink, scopes->items[scope->parent].graph, scope->node);
}

static void write_within(sg_sink *sink, const sg_stage *stage, uint32_t scope) {
    if (!scope) return;
    sg_sink_print(sink, ", \"within\": [");
    write_outer_nodes(sink, &stage->scopes, scope, false);
    sg_sink_print(sink, "], \"bodies\": [");
    write_outer_nodes(sink, &stage->scopes, scope, true);
    sg_sink_print(sink, "]");
}

static void write_nodes(sg_sink *sink, const sg_graph *graph, const sg_lists *lists,
                        uint32_t list) {
    sg_sink_print(sink, ", \"nodes\": [");
    SG_FOR_EACH(node, lists, list) {
        if (node_at) sg_sink_print(sink, ", ");
        write_id(sink, graph, node);
    }
    sg_sink_print(sink, "]");
}

/* They are listed in the order of their last nodes. */
static void write_kernels(sg_sink *sink, const sg_plan *plan, uint32_t region) {
    uint32_t written = 0;
    sg_sink_print(sink, ", \"kernels\": [");
    SG_FOR_EACH(node, &plan->members, region) {
        uint32_t kernel = plan->kernel_of[node];
        if (kernel == SG_NONE ||
            node != sg_lists_at(&plan->kernels, kernel,
                                sg_lists_span(&plan->kernels, kernel).count - 1))
            continue;
        write_field(sink, written++ ? ", {\"name\": " : "{\"name\": ",
                    sg_strings_get(&plan->common->words, plan->kernel_names.items[kernel]));
        write_nodes(sink, plan->graph, &plan->kernels, kernel);
        sg_sink_print(sink, "}");
    }
    sg_sink_print(sink, "]");
}

static void write_if_known(sg_sink *sink, const char *start, double number) {
    if (!isfinite(number)) return;
    sg_sink_print(sink, start);
    sg_sink_real(sink, number, 17);
}

static void write_measures(sg_sink *sink, const sg_plan *plan, uint32_t region) {
    write_if_known(sink, ", \"cost\": ", plan->regions.items[region].cost);
    if (!plan->measures) return;
    write_if_known(sink, ", \"flops\": ", plan->measures[region].flops);
    write_if_known(sink, ", \"input_bytes\": ", plan->measures[region].input_bytes);
    write_if_known(sink, ", \"output_bytes\": ", plan->measures[region].output_bytes);
    write_if_known(sink, ", \"weight_bytes\": ", plan->measures[region].weight_bytes);
}

static void write_subgraph(sg_sink *sink, const sg_run *run, const sg_stage *stage,
                           const sg_plan *plan, uint32_t id) {
    const sg_region *region = &plan->regions.items[id];
    write_field(sink, "{\"name\": ", sg_graph_string(plan->graph, region->name));
    write_field(sink, ", \"strategy\": ", sg_stage_name(stage));
    write_within(sink, stage, plan->scope);
    sg_trace member = {(uint32_t)(stage - run->stages.items), plan->scope,
                       sg_lists_at(&plan->members, id, 0)};
    const sg_stage *remover = sg_trace_remover(run, member);
    if (remover) write_field(sink, ", \"removed_by\": ", sg_stage_name(remover));
    const sg_text *reasons = stage->scopes.items[plan->scope].not_compiled;
    if (reasons && reasons[id].bytes) write_field(sink, ", \"not_compiled\": ", reasons[id]);
    write_nodes(sink, plan->graph, &plan->members, id);
    if (plan->kernel_of) write_kernels(sink, plan, id);
    sg_sink_print(sink, ", \"inputs\": [");
    for (uint32_t i = 0; i < region->inputs.count; i++)
        write_value(sink, i, plan->graph, plan->inputs.items[region->inputs.first + i].value);
    sg_sink_print(sink, "], \"outputs\": [");
    SG_FOR_EACH(value, &plan->outputs, id) write_value(sink, value_at, plan->graph, value);
    sg_sink_print(sink, "]");
    write_measures(sink, plan, id);
    sg_sink_print(sink, "}");
}

static void write_subgraphs(sg_sink *sink, const sg_run *run) {
    uint32_t written = 0;
    for (const sg_stage *stage = run->stages.items; stage < sg_run_last(run); stage++) {
        for (uint32_t scope = 0; scope < stage->scopes.count; scope++) {
            const sg_plan *plan = stage->scopes.items[scope].plan;
            for (uint32_t region = 0; plan && region < plan->regions.count; region++) {
                if (!plan->regions.items[region].accepted) continue;
                sg_sink_print(sink, written++ ? ",\n" : "\n");
                write_subgraph(sink, run, stage, plan, region);
            }
        }
    }
}

/* An earlier stage's subgraph on the path is shown as the member that gives its first output. */
static void write_path(sg_sink *sink, const sg_graph *graph, const sg_ids *path) {
    for (uint32_t i = 0; i < path->count; i++) {
        const sg_graph *within = graph;
        uint32_t node = path->items[i];
        while (is_new_subgraph(within, node)) {
            within = sg_node_body(within, node, 0);
            node = sg_value_node(within, within->outputs.items[0]);
        }
        sg_sink_print(sink, i ? ", " : ", \"path\": [");
        write_id(sink, within, node);
    }
    sg_sink_print(sink, "]");
}

static void write_refusal(sg_sink *sink, const sg_run *run, sg_trace at, sg_path_finder *finder) {
    sg_refusal refusal = sg_trace_refusal(run, at);
    write_field(sink, "{\"strategy\": ", sg_stage_name(&run->stages.items[at.stage]));
    write_field(sink, ", \"reason\": ", sg_text_of(sg_reason_name(refusal.reason)));
    if (refusal.detail.bytes) write_field(sink, ", \"detail\": ", refusal.detail);
    if (refusal.reason == SG_REASON_CYCLE) {
        const sg_plan *plan = sg_trace_scope(run, at)->plan;
        sg_contraction grown = {plan->neighbours, plan->ranks, plan->graph->nodes.count};
        if (sg_find_cycle_path(finder, grown, at.node, plan->verdicts[at.node].blocked_at))
            write_path(sink, plan->graph, &finder->path);
        else
            sink->failure = ENOMEM;
        if (finder->is_abridged) sg_sink_print(sink, ", \"abridged\": true");
    }
    sg_sink_print(sink, "}");
}

static void write_refusals(sg_sink *sink, const sg_run *run, sg_trace at, sg_path_finder *finder) {
    uint32_t written = 0;
    for (sg_trace next = at; sg_trace_advance(run, &next); at = next) {
        if (!run->stages.items[at.stage].common) continue;
        if (written++) sg_sink_print(sink, ", ");
        write_refusal(sink, run, at, finder);
    }
    const sg_stage *stage = &run->stages.items[at.stage];
    if (stage == sg_run_last(run) || stage->common) return;
    if (written) sg_sink_print(sink, ", ");
    write_field(sink, "{\"strategy\": ", sg_stage_name(stage));
    sg_sink_print(sink, ", \"reason\": \"removed\"}");
}

static void write_replaced(sg_sink *sink, const sg_graph *graph, uint32_t node) {
    sg_sink_print(sink, ", \"from\": [");
    for (uint32_t i = 0, id; (id = sg_node_replaced_id(graph, node, i)) != SG_NONE; i++) {
        if (i) sg_sink_print(sink, ", ");
        sg_sink_number(sink, id);
    }
    sg_sink_print(sink, "]");
}

static void write_node(sg_sink *sink, const sg_run *run, sg_trace start, sg_path_finder *finder) {
    const sg_graph *graph = sg_trace_scope(run, start)->graph;
    const sg_node *node = sg_graph_node(graph, start.node);
    sg_sink_print(sink, "{\"id\": ");
    write_id(sink, graph, start.node);
    if (node->file_id == SG_NONE) write_replaced(sink, graph, start.node);
    write_within(sink, &run->stages.items[start.stage], start.scope);
    write_field(sink, ", \"name\": ", sg_graph_string(graph, node->name));
    write_field(sink, ", \"op\": ", sg_pool_op_name(graph->pool, node->op));
    write_field(sink, ", \"subgraph\": ", sg_trace_subgraph_name(run, start));
    sg_sink_print(sink, ", \"refusals\": [");
    write_refusals(sink, run, start, finder);
    sg_sink_print(sink, "]}");
}

void sg_report_write(const sg_run *run, sg_sink *sink) {
    sg_sink_print(sink, "{\"format\": 1,\n");
    if (run->report_members.bytes) sg_sink_put(sink, run->report_members);
    sg_sink_print(sink, "\"subgraphs\": [");
    write_subgraphs(sink, run);
    sg_sink_print(sink, "\n],\n\"nodes\": [");
    sg_path_finder finder = {0};
    sg_trace cursor = {0}, start;
    for (uint32_t written = 0; sg_trace_start(run, &cursor, &start); written++) {
        sg_sink_print(sink, written ? ",\n" : "\n");
        write_node(sink, run, start, &finder);
    }
    sg_path_finder_release(&finder);
    sg_sink_print(sink, "\n]}\n");
}

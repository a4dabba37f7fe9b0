/* Runs a partitioner whose callbacks are C functions. Start at sg_partition_with. */
#include "api/api.h"
#include "plan/body.h"
#include "report/report.h"
#include "report/trace.h"
#include "support/file.h"

/* A result is a run under its public name. */
static const sg_run *run_of(const sg_result *result) { return (const sg_run *)result; }

/* One serves all the callbacks of a strategy. */
struct sg_call {
    const sg_api_strategy *strategy;
    sg_run *run;
    sg_plan *reviewed; /* NULL outside a review. */
    sg_answer *answer;
    sg_sink reason;
    sg_status status; /* A failure of the sg_call_set functions, which `err` describes. */
    sg_error *err;
};

static sg_plan *plan_of(const sg_call *call) {
    if (call->reviewed) return call->reviewed;
    return sg_run_last(call->run)->scopes.items[call->run->next_scope].plan;
}

void sg_call_set_reason(sg_call *call, const char *reason) {
    call->reason.length = 0;
    sg_sink_print(&call->reason, reason);
    call->answer->reason = reason ? sg_sink_text(&call->reason) : (sg_text){0};
    if (call->reason.failure) call->status = SG_OUT_OF_MEMORY(call->err);
}

void sg_call_set_id(sg_call *call, int64_t id) {
    call->answer->has_id = true;
    call->answer->id = id;
}

void sg_call_set_attr(sg_call *call, const char *key, const char *value) {
    if (call->status != SG_OK) return;
    call->status =
        plan_of(call)->under_review == SG_NONE
            ? SG_FAIL(call->err, SG_ERR_INVALID, "only a review can set an attribute")
            : sg_plan_add_attr(plan_of(call), sg_text_of(key), sg_text_of(value), call->err);
}

/* Turns what the callback `name` chose about `node` into the answer. */
static sg_status conclude(sg_call *call, sg_choice choice, const char *name, uint32_t node) {
    sg_text reason = call->answer->reason.bytes ? call->answer->reason : sg_text_of("aborted");
    call->answer->yes = choice == SG_YES;
    if (call->status == SG_OK && choice != SG_YES && choice != SG_NO)
        call->status =
            SG_FAIL(call->err, SG_ERR_CALLBACK, "%.*s", (int)reason.length, reason.bytes);
    if (call->status != SG_OK)
        sg_error_prefix(call->err, "%s, at node '%s'", name,
                        sg_node_name(plan_of(call)->graph, node));
    return call->status;
}

static sg_status ask(sg_call *call, sg_node_callback *callback, const char *name, uint32_t node,
                     sg_answer *answer) {
    call->answer = answer;
    return conclude(call, callback(call, plan_of(call)->graph, node, call->strategy->select_user),
                    name, node);
}

static sg_status offer(sg_call *call, sg_edge_callback *callback, const char *name, uint32_t member,
                       uint32_t neighbour, sg_answer *answer) {
    call->answer = answer;
    return conclude(
        call, callback(call, plan_of(call)->graph, member, neighbour, call->strategy->select_user),
        name, member);
}

/* The adapters below are all given the error that the call holds already. */

static sg_status call_supports(void *user, uint32_t rule, uint32_t node, sg_answer *answer,
                               sg_error *err) {
    (void)rule, (void)err;
    sg_call *call = user;
    return ask(call, call->strategy->supports, "supported_ops", node, answer);
}

static sg_status call_select(void *user, uint32_t node, sg_answer *answer, sg_error *err) {
    (void)err;
    sg_call *call = user;
    return ask(call, call->strategy->selector.select, "select", node, answer);
}

static sg_status call_select_input(void *user, uint32_t member, uint32_t neighbour,
                                   sg_answer *answer, sg_error *err) {
    (void)err;
    sg_call *call = user;
    return offer(call, call->strategy->selector.select_input, "select_input", member, neighbour,
                 answer);
}

static sg_status call_select_output(void *user, uint32_t member, uint32_t neighbour,
                                    sg_answer *answer, sg_error *err) {
    (void)err;
    sg_call *call = user;
    return offer(call, call->strategy->selector.select_output, "select_output", member, neighbour,
                 answer);
}

static sg_status call_filter(void *user, const uint32_t *nodes, uint32_t count, bool *kept,
                             sg_answer *answer, sg_error *err) {
    sg_call *call = user;
    for (uint32_t i = 0; i < count; i++) {
        SG_TRY(ask(call, call->strategy->selector.filter, "filter", nodes[i], answer));
        kept[i] = answer->yes;
        if (!kept[i])
            SG_TRY(
                sg_plan_refuse(plan_of(call), nodes[i], SG_REASON_FILTERED, answer->reason, err));
        *answer = (sg_answer){0};
    }
    return SG_OK;
}

static sg_status call_reset(void *user, sg_error *err) {
    (void)err;
    const sg_call *call = user;
    call->strategy->selector.reset(call->strategy->select_user);
    return SG_OK;
}

static sg_status call_review(void *user, uint32_t scope, uint32_t region, sg_answer *answer,
                             sg_error *err) {
    sg_call *call = user;
    call->reviewed = sg_run_last(call->run)->scopes.items[scope].plan;
    sg_graph *body = sg_plan_lone_body(plan_of(call), region);
    if (!body) return SG_OUT_OF_MEMORY(err);
    call->answer = answer;
    sg_choice choice = call->strategy->review(call, body, call->reviewed->first_id + region,
                                              call->strategy->review_user);
    sg_graph_free(body);
    sg_status status =
        conclude(call, choice, "review", sg_lists_at(&plan_of(call)->members, region, 0));
    call->reviewed = NULL;
    return status;
}

/* Runs one strategy; `rules` is NULL unless a list says what it selects. */
static sg_status run_stage(sg_run *run, const sg_api_strategy *given, const sg_rule *rules,
                           size_t rule_count, bool dedup_inputs, sg_error *err) {
    static const sg_rule ask_about_all = {.action = SG_RULE_ASK};
    if (!rules && !given->supports && !given->selector.select)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a list, supported_ops or a selector");
    sg_call call = {.strategy = given, .run = run, .err = err};
    const sg_selector selector = {
        .select = call_select,
        .select_input = given->selector.select_input ? call_select_input : NULL,
        .select_output = given->selector.select_output ? call_select_output : NULL,
        .filter = given->selector.filter ? call_filter : NULL,
        .reset = given->selector.reset ? call_reset : NULL,
    };
    const sg_strategy strategy = {
        .name = sg_text_of(given->name),
        .op = sg_text_of(given->op),
        .dedup_inputs = dedup_inputs,
        .recurse = true,
        .is_flat = given->is_flat,
        .bounds = SG_NO_BOUNDS,
        .user = &call,
        .rules = rules ? rules : &ask_about_all,
        .rule_count = rules ? (uint32_t)rule_count : 1,
        .supports = call_supports,
        .selector = !rules && given->selector.select ? &selector : NULL,
        .review = given->review ? call_review : NULL,
    };
    sg_status status = sg_run_strategy(run, &strategy, err);
    sg_sink_release(&call.reason);
    return status;
}

static sg_status run_strategy(sg_run *run, const sg_api_strategy *strategy,
                              const sg_forced_ops *forced, sg_error *err) {
    sg_op_list list = strategy->hook_ops ? strategy->hook_ops : strategy->ops;
    if (!forced && !list) return run_stage(run, strategy, NULL, 0, true, err);
    size_t count = forced ? forced->count : 0;
    while (!forced && list[count]) count++;
    sg_rule *rules = SG_ALLOCATE(sg_rule, count);
    if (!rules) return SG_OUT_OF_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        rules[i] = (sg_rule){sg_text_of(forced ? forced->ops[i] : list[i]), SG_RULE_TAKE};
    sg_status status = run_stage(run, strategy, rules, count, !forced, err);
    free(rules);
    return status;
}

static sg_status run_strategies(const sg_partitioner *partitioner, sg_run *run,
                                const sg_forced_ops *forced, sg_error *err) {
    /* Callbacks may change the partitioner, so the run works from a copy. */
    uint32_t count = partitioner->strategies.count;
    sg_api_strategy *strategies = SG_ALLOCATE(sg_api_strategy, count);
    if (!strategies) return SG_OUT_OF_MEMORY(err);
    const sg_backend_table *backends = &partitioner->engine->registry.backends;
    sg_op_list hook_ops = sg_backend_find(backends, sg_text_of(partitioner->name)).hook_ops;
    for (uint32_t i = 0; i < count; i++) {
        strategies[i] = partitioner->strategies.items[i];
        if (hook_ops) strategies[i].hook_ops = hook_ops;
        bool wants_nodes = forced || strategies[i].hook_ops || strategies[i].op;
        strategies[i].is_flat =
            partitioner->form ? partitioner->form == SG_FORM_LABELS : !wants_nodes;
    }
    sg_status status = SG_OK;
    for (uint32_t i = 0; status == SG_OK && i < count; i++) {
        status = run_strategy(run, &strategies[i], forced, err);
        if (status != SG_OK) sg_error_prefix(err, "strategy '%s'", strategies[i].name);
    }
    free(strategies);
    return status;
}

sg_status sg_partition_with(const sg_engine *engine, const sg_graph *graph, const char *backend,
                            const sg_forced_ops *forced, sg_result **out, sg_error *err) {
    sg_partitioner *partitioner = NULL;
    SG_TRY(sg_engine_find_partitioner(engine, backend, &partitioner, err));
    /* The run changes nothing but the count of references. */
    sg_run *run = sg_run_new(&engine->registry, (sg_graph *)graph, sg_text_of(backend));
    sg_status status = run ? run_strategies(partitioner, run, forced, err) : SG_OUT_OF_MEMORY(err);
    if (status == SG_OK)
        *out = (sg_result *)run;
    else
        sg_run_free(run);
    return status;
}

sg_status sg_partition(const sg_engine *engine, const sg_graph *graph, const char *backend,
                       sg_result **out, sg_error *err) {
    return sg_partition_with(engine, graph, backend, NULL, out, err);
}

const sg_graph *sg_result_graph(const sg_result *result) {
    return sg_run_last(run_of(result))->graph;
}

const char *sg_result_subgraph_of(const sg_result *result, uint32_t node) {
    const sg_run *run = run_of(result);
    const sg_graph *given = run->stages.items[0].graph;
    if (node >= given->nodes.count || sg_node_is_variable(given, node)) return NULL;
    return sg_trace_subgraph_name(run, (sg_trace){0, 0, node}).bytes;
}

sg_status sg_result_save_report(const sg_result *result, const char *path, sg_error *err) {
    sg_file file;
    sg_status status = sg_file_open(&file, path, err);
    if (status == SG_OK) sg_report_write(run_of(result), &file.sink);
    return sg_file_close(&file, status, err);
}

void sg_result_free(sg_result *result) { sg_run_free((sg_run *)result); }

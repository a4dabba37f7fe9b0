/* The engine, its operators, and its partitioners. */
#include "api/api.h"
#include "formats/model.h"

static sg_status add_default_partitioner(sg_engine *engine, sg_error *err) {
    sg_partitioner *partitioner = NULL;
    SG_TRY(sg_engine_add_partitioner(engine, "default", &partitioner, err));
    SG_TRY(sg_partitioner_add_strategy(partitioner, "default", NULL, err));
    return sg_partitioner_set_op_list(partitioner, "default", 0, NULL, err);
}

sg_status sg_engine_new(sg_engine **out, sg_error *err) {
    sg_engine *engine = calloc(1, sizeof *engine);
    if (!engine) return SG_OUT_OF_MEMORY(err);
    sg_registry_init(&engine->registry, sg_formats);
    sg_status status = add_default_partitioner(engine, err);
    if (status == SG_OK)
        *out = engine;
    else
        sg_engine_free(engine);
    return status;
}

void sg_engine_free(sg_engine *engine) {
    if (!engine) return;
    for (uint32_t i = 0; i < engine->partitioners.count; i++) {
        free(engine->partitioners.items[i]->strategies.items);
        free(engine->partitioners.items[i]);
    }
    free(engine->partitioners.items);
    sg_registry_release(&engine->registry);
    free(engine);
}

static const sg_op *find_op(const sg_engine *engine, const char *op) {
    return sg_registry_find_spelled(&engine->registry, sg_text_of(op),
                                    sg_registry_default_domain(&engine->registry));
}

sg_status sg_engine_add_op(sg_engine *engine, const char *op, uint32_t input_count,
                           uint32_t state_count, uint32_t output_count, sg_error *err) {
    const sg_op *known = find_op(engine, op);
    /* Only a declaration makes the inputs of a provisional operator exact. */
    if (known && (!known->is_provisional || known->inputs_are_exact))
        return SG_FAIL(err, SG_ERR_INVALID, "there is an operator '%s' already", op);
    if (state_count > input_count || !output_count || output_count > SG_MOST_OUTPUTS)
        return SG_FAIL(err, SG_ERR_INVALID,
                       "operator '%s': expected no more states than inputs, and 1 to %d outputs",
                       op, SG_MOST_OUTPUTS);
    sg_input *inputs = SG_ALLOCATE(sg_input, input_count);
    if (!inputs) return SG_OUT_OF_MEMORY(err);
    for (uint32_t i = 0; i < input_count; i++)
        inputs[i] = (sg_input){.name = "input", .is_state = i >= input_count - state_count};
    sg_op *record = NULL;
    sg_status status = sg_registry_define(&engine->registry, sg_text_of(op), &record, err);
    if (status == SG_OK && !sg_op_set_inputs(&engine->registry, record, inputs, input_count))
        status = SG_OUT_OF_MEMORY(err);
    if (status == SG_OK) record->outputs = (sg_outputs){output_count, output_count};
    free(inputs);
    return status;
}

sg_status sg_engine_add_to_group(sg_engine *engine, const char *op, const char *group,
                                 sg_error *err) {
    if (!find_op(engine, op)) return SG_FAIL(err, SG_ERR_INVALID, "there is no operator '%s'", op);
    sg_op *record = NULL;
    SG_TRY(sg_registry_define(&engine->registry, sg_text_of(op), &record, err));
    if (*group == '@') group++;
    return sg_op_include(&engine->registry, record, group) ? SG_OK : SG_OUT_OF_MEMORY(err);
}

sg_status sg_engine_keep_ops(sg_engine *engine, size_t count, const char *const *ops,
                             sg_op_list *out, sg_error *err) {
    *out = sg_registry_keep_list(&engine->registry, ops, count);
    return *out ? SG_OK : SG_OUT_OF_MEMORY(err);
}

sg_status sg_engine_add_partitioner(sg_engine *engine, const char *name, sg_partitioner **out,
                                    sg_error *err) {
    const char *kept = sg_registry_keep(&engine->registry, name);
    sg_backend *backend = sg_backend_add(&engine->registry.backends, sg_text_of(name));
    sg_partitioner *partitioner =
        kept && backend && SG_RESERVE(engine->partitioners, 1) ? malloc(sizeof *partitioner) : NULL;
    if (!partitioner) return SG_OUT_OF_MEMORY(err);
    *partitioner = (sg_partitioner){.engine = engine, .name = kept};
    backend->partitioner = engine->partitioners.count++;
    *out = engine->partitioners.items[backend->partitioner] = partitioner;
    return SG_OK;
}

sg_status sg_engine_find_partitioner(const sg_engine *engine, const char *name,
                                     sg_partitioner **out, sg_error *err) {
    uint32_t place = sg_backend_find(&engine->registry.backends, sg_text_of(name)).partitioner;
    if (place == SG_NONE)
        return SG_FAIL(err, SG_ERR_INVALID, "no partitioner is called '%s'", name);
    *out = engine->partitioners.items[place];
    return SG_OK;
}

static sg_status find_strategy(const sg_partitioner *partitioner, const char *name,
                               sg_api_strategy **out, sg_error *err) {
    for (uint32_t i = 0; i < partitioner->strategies.count; i++) {
        if (strcmp(partitioner->strategies.items[i].name, name) != 0) continue;
        *out = &partitioner->strategies.items[i];
        return SG_OK;
    }
    return SG_FAIL(err, SG_ERR_INVALID, "partitioner '%s' has no strategy '%s'", partitioner->name,
                   name);
}

sg_status sg_partitioner_set_form(sg_partitioner *partitioner, const char *form, sg_error *err) {
    if (form && strcmp(form, "labels") != 0 && strcmp(form, "functions") != 0)
        return SG_FAIL(err, SG_ERR_INVALID, "expected the form 'functions' or 'labels', got '%s'",
                       form);
    partitioner->form = SG_FORM_DEFAULT;
    if (form) partitioner->form = strcmp(form, "labels") == 0 ? SG_FORM_LABELS : SG_FORM_FUNCTIONS;
    return SG_OK;
}

sg_status sg_partitioner_add_strategy(sg_partitioner *partitioner, const char *strategy,
                                      const char *op, sg_error *err) {
    sg_registry *registry = &partitioner->engine->registry;
    sg_api_strategy *old, added = {.name = sg_registry_keep(registry, strategy)};
    sg_error not_found;
    if (find_strategy(partitioner, strategy, &old, &not_found) == SG_OK)
        return SG_FAIL(err, SG_ERR_INVALID, "partitioner '%s' has a strategy '%s' already",
                       partitioner->name, strategy);
    if (op) added.op = sg_registry_keep(registry, op);
    bool ok = added.name && (added.op || !op) && SG_PUSH(partitioner->strategies, added);
    return ok ? SG_OK : SG_OUT_OF_MEMORY(err);
}

/* `selection` has only the fields that say what a strategy selects. */
static sg_status set_selection(sg_partitioner *partitioner, const char *name,
                               sg_api_strategy selection, sg_error *err) {
    sg_api_strategy *strategy = NULL;
    SG_TRY(find_strategy(partitioner, name, &strategy, err));
    strategy->ops = selection.ops;
    strategy->supports = selection.supports;
    strategy->selector = selection.selector;
    strategy->select_user = selection.select_user;
    return SG_OK;
}

sg_status sg_partitioner_set_op_list(sg_partitioner *partitioner, const char *strategy,
                                     size_t count, const char *const *ops, sg_error *err) {
    sg_api_strategy selection = {0};
    SG_TRY(sg_engine_keep_ops(partitioner->engine, count, ops, &selection.ops, err));
    return set_selection(partitioner, strategy, selection, err);
}

sg_status sg_partitioner_set_supported_ops(sg_partitioner *partitioner, const char *strategy,
                                           sg_node_callback *supports, void *user, sg_error *err) {
    return set_selection(partitioner, strategy,
                         (sg_api_strategy){.supports = supports, .select_user = user}, err);
}

sg_status sg_partitioner_set_selector(sg_partitioner *partitioner, const char *strategy,
                                      const sg_selector_callbacks *selector, void *user,
                                      sg_error *err) {
    if (!selector || !selector->select)
        return SG_FAIL(err, SG_ERR_INVALID, "strategy '%s': expected a selector with a select",
                       strategy);
    return set_selection(partitioner, strategy,
                         (sg_api_strategy){.selector = *selector, .select_user = user}, err);
}

sg_status sg_partitioner_set_review_subgraph(sg_partitioner *partitioner, const char *strategy,
                                             sg_review_callback *review, void *user,
                                             sg_error *err) {
    sg_api_strategy *found = NULL;
    SG_TRY(find_strategy(partitioner, strategy, &found, err));
    found->review = review;
    found->review_user = user;
    return SG_OK;
}

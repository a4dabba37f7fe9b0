/* Asks for the rule of a node. Models repeat their layers, so the pool remembers each reusable
 * answer under its question, and most nodes cost no call. */
#include "facts/column.h"

static bool add_facts(sg_column *column, uint32_t node) {
    const sg_graph *graph = sg_column_graph(column);
    const sg_node *record = sg_graph_node(graph, node);
    sg_ids *question = &column->question;
    if (!SG_RESERVE(*question, (size_t)record->inputs.count + record->outputs.count)) return false;
    for (uint32_t i = 0; i < record->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        question->items[question->count++] = value == SG_NONE ? 0 : column->facts.items[value];
    }
    for (uint32_t i = 0; column->is_two_way && i < record->outputs.count; i++)
        question->items[question->count++] = column->facts.items[record->outputs.first + i];
    return true;
}

/* A graph's own attributes may say how its operators are meant. */
static bool add_context(sg_column *column) {
    const sg_graph *graph = sg_column_graph(column);
    sg_attrs attrs = sg_graph_attrs(graph, graph->own_attrs);
    for (uint32_t i = 0; i < attrs.count; i++)
        if (!SG_PUSH(column->question, attrs.items[i].key) ||
            !SG_PUSH(column->question, attrs.items[i].value))
            return false;
    /* Rules say less where only what is certain counts. */
    return SG_PUSH(column->question, column->aspect == SG_FILE_SHAPE ? SG_SHAPE : column->aspect);
}

static bool put_question(sg_column *column, uint32_t node) {
    column->question.count = 0;
    return sg_node_add_form(sg_column_graph(column), node, &column->question) &&
           add_facts(column, node) && add_context(column);
}

static void forget_stale_answers(sg_fact_tables *tables, uint32_t version) {
    if (tables->answers_version == version) return;
    sg_strings_release(&tables->questions);
    tables->answers.ids.count = tables->answers.ends.count = 0;
    tables->answers_version = version;
}

static bool recall(const sg_fact_tables *tables, sg_column *column) {
    uint32_t id = sg_strings_find(&tables->questions, sg_ids_text(&column->question));
    if (id == SG_NONE) return false;
    for (uint32_t i = 0; i < column->answer.count; i++)
        column->answer.items[i] = sg_lists_at(&tables->answers, id, i);
    return true;
}

/* A rule that asks about another graph may have had the same question answered there. */
static bool remember(sg_fact_tables *tables, const sg_column *column) {
    sg_lists *answers = &tables->answers;
    if (!SG_RESERVE(answers->ids, column->answer.count) || !SG_RESERVE(answers->ends, 1))
        return false;
    uint32_t id = sg_strings_intern(&tables->questions, sg_ids_text(&column->question));
    if (id != answers->ends.count) return id != SG_NONE;
    for (uint32_t i = 0; i < column->answer.count; i++)
        sg_lists_add(answers, column->answer.items[i]);
    return sg_lists_close(answers);
}

static bool clear_answer(sg_column *column, const sg_node *node, sg_rule_answer *answer) {
    sg_ids *facts = &column->answer;
    size_t count = (size_t)node->outputs.count + node->inputs.count;
    facts->count = 0;
    if (!SG_RESERVE(*facts, count + 1)) return false;
    facts->count = (uint32_t)count;
    memset(facts->items, 0, count * sizeof *facts->items);
    *answer = (sg_rule_answer){facts->items, facts->items + node->outputs.count, false};
    return true;
}

sg_status sg_ask_rule(sg_column *column, uint32_t node, sg_rule_answer *answer) {
    const sg_graph *graph = sg_column_graph(column);
    const sg_registry *registry = column->editor->registry;
    sg_error *err = column->err;
    if (!clear_answer(column, sg_graph_node(graph, node), answer)) return SG_OUT_OF_MEMORY(err);
    if (column->aspect == SG_KIND) {
        bool ok = sg_find_output_kinds(&column->finder, graph, node, column->facts.items,
                                       answer->outputs);
        return ok ? SG_OK : SG_OUT_OF_MEMORY(err);
    }
    if (sg_node_extras(graph, node)->bodies.count) /* A question does not hold them. */
        return column->rules.apply(column->rules.user, column->aspect, node, answer, err);

    sg_fact_tables *tables = &graph->pool->facts;
    uint32_t version = registry->version;
    forget_stale_answers(tables, version);
    if (!put_question(column, node)) return SG_OUT_OF_MEMORY(err);
    if (recall(tables, column)) return SG_OK;
    SG_TRY(column->rules.apply(column->rules.user, column->aspect, node, answer, err));
    if (!answer->is_reusable || registry->version != version) return SG_OK;
    return remember(tables, column) ? SG_OK : SG_OUT_OF_MEMORY(err);
}

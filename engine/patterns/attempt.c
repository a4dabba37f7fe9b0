/* Goes through every way in which a pattern fits at one root, by backtracking. Start at the end.
 *
 * Each function is given the *goals* that remain after its own, as a list on the stack. It calls
 * `go_on` with them for each way in which it succeeds, and undoes its changes before it returns.
 * So the depth of the recursion follows the size of the pattern, and not that of the graph. */
#include "patterns/matcher.h"

/* An operand of a sum or a product in the graph that no item of the bag has matched yet. */
typedef struct leaf {
    sg_operand operand;
    bool is_inverted;
    const struct leaf *next;
} leaf;

typedef struct goal {
    enum { OPERAND, INPUTS, BAG } kind;
    uint32_t term;
    sg_operand operand;      /* For a bag, the value of the whole. */
    uint32_t node, position; /* The inputs from this position on remain. */
    const leaf *leaves;
    uint32_t leaf_count;
    uint64_t used_items;
    const struct goal *next;
} goal;

static void go_on(sg_matcher *m, const goal *next);
static void match_term(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next);

static const sg_term *term_at(const sg_matcher *m, uint32_t term) {
    return &m->query->patterns[m->pattern].terms[term];
}

static uint32_t operand_at(const sg_matcher *m, uint32_t term, uint32_t position) {
    return m->query->patterns[m->pattern].operands[term_at(m, term)->operands.first + position];
}

/* Only the search for a near miss goes on past a flaw. */
static void go_past(sg_matcher *m, sg_flaw flaw, const goal *next) {
    if (m->flaw_count == m->most_flaws) return;
    m->flaws[m->flaw_count++] = flaw;
    go_on(m, next);
    m->flaw_count--;
}

static void go_on_if(sg_matcher *m, bool holds, sg_flaw flaw, const goal *next) {
    if (holds)
        go_on(m, next);
    else
        go_past(m, flaw, next);
}

static sg_flaw flaw_at(sg_flaw_kind kind, uint32_t term, sg_operand operand) {
    return (sg_flaw){kind, term, operand, SG_NO_OPERAND};
}

/* If this gives true, `leave` must follow. */
static bool enter(sg_matcher *m, uint32_t node) {
    if (m->owners && m->owners[node] != SG_NONE) return false;
    if (!m->holds[node] && !SG_PUSH(m->members, node))
        return sg_matcher_check(m, SG_OUT_OF_MEMORY(m->err));
    m->holds[node]++;
    return true;
}

static void leave(sg_matcher *m, uint32_t node) {
    if (!--m->holds[node]) m->members.count--;
}

static uint32_t input_count(const sg_matcher *m, uint32_t node) {
    return sg_graph_node(m->graph, node)->inputs.count - sg_node_captures(m->graph, node);
}

static sg_operand input_at(const sg_matcher *m, uint32_t node, uint32_t position) {
    if (position >= input_count(m, node)) return SG_NO_OPERAND;
    return (sg_operand){sg_node_input(m->graph, node, position).value, SG_NONE};
}

/* The node whose first output the operand is, if the term may stand for that; or SG_NONE. */
static uint32_t node_for(const sg_matcher *m, uint32_t term, sg_operand operand) {
    if (operand.value == SG_NONE || sg_value_index(m->graph, operand.value)) return SG_NONE;
    uint32_t node = sg_value_node(m->graph, operand.value);
    return sg_matcher_op_fits(m, m->pattern, term, node) ? node : SG_NONE;
}

/* A quick look that rules out most alternatives. A near miss needs them all. */
static bool may_match(const sg_matcher *m, uint32_t term, sg_operand operand) {
    const sg_term_state *state = &m->patterns[m->pattern].terms[term];
    if (m->most_flaws) return true;
    return state->is_possible && (!state->needs_node || node_for(m, term, operand) != SG_NONE);
}

/* One operation of arithmetic in the graph. */
typedef struct {
    uint32_t node; /* SG_NONE if the operand is no such thing. */
    sg_operand sides[2];
    bool inverts; /* It subtracts its right side, or divides by it. */
} operation;

static operation operation_for(const sg_matcher *m, uint32_t term, sg_operand operand) {
    uint32_t node = node_for(m, term, operand);
    if (node == SG_NONE) return (operation){.node = SG_NONE};
    const sg_op_state *op = &m->ops[sg_graph_node(m->graph, node)->op];
    const sg_arithmetic *how = op->arithmetic;
    if (how->group.bytes && !sg_op_admits(op->record, sg_node_attrs(m->graph, node), how->group))
        return (operation){.node = SG_NONE};
    if (input_count(m, node) != (how->held == SG_NONE ? 2 : 1)) return (operation){.node = SG_NONE};
    operation found = {.node = node, .inverts = sg_arithmetic_inverts(how)};
    for (uint32_t side = 0, position = 0; side < 2; side++)
        found.sides[side] =
            side == how->held ? (sg_operand){SG_NONE, node} : input_at(m, node, position++);
    return found;
}

/* How many leaves the operand could give to a bag, up to `enough`. */
static uint32_t count_leaves(const sg_matcher *m, uint32_t term, sg_operand operand,
                             uint32_t enough) {
    operation inner = enough > 1 ? operation_for(m, term, operand) : (operation){.node = SG_NONE};
    if (inner.node == SG_NONE) return 1;
    uint32_t left = count_leaves(m, term, inner.sides[0], enough - 1);
    return left + count_leaves(m, term, inner.sides[1], enough - left);
}

/* Puts the two sides of the bag's first leaf in its place. */
static void open_leaf(sg_matcher *m, const goal *bag) {
    const sg_term *term = term_at(m, bag->term);
    const leaf *first = bag->leaves;
    operation inner = operation_for(m, bag->term, first->operand);
    if (inner.node == SG_NONE || !enter(m, inner.node)) return;
    const leaf right = {inner.sides[1], first->is_inverted != inner.inverts, first->next};
    const leaf left = {inner.sides[0], first->is_inverted, &right};
    goal rest = *bag;
    rest.leaves = &left;
    rest.leaf_count++;
    bool needs_test = inner.inverts && term->has_test;
    go_on_if(m, !needs_test || sg_matcher_passes(m, bag->term, inner.node),
             flaw_at(SG_FLAW_TEST, bag->term, first->operand), &rest);
    leave(m, inner.node);
}

/* Gives the bag's first leaf to each item that is left. */
static void take_leaf(sg_matcher *m, const goal *bag) {
    const sg_term *term = term_at(m, bag->term);
    goal rest = *bag;
    rest.leaves = bag->leaves->next;
    rest.leaf_count--;
    for (uint32_t item = 0; item < term->operands.count && !m->is_over; item++) {
        rest.used_items = bag->used_items | (uint64_t)1 << item;
        uint32_t wanted = operand_at(m, bag->term, item);
        if (rest.used_items != bag->used_items &&
            bag->leaves->is_inverted == (item >= term->first_inverted) &&
            may_match(m, wanted, bag->leaves->operand))
            match_term(m, wanted, bag->leaves->operand, &rest);
    }
}

static void go_past_unused_item(sg_matcher *m, const goal *bag) {
    uint32_t item = (uint32_t)__builtin_ctzll(~bag->used_items);
    goal rest = *bag;
    rest.used_items |= (uint64_t)1 << item;
    go_past(m, flaw_at(SG_FLAW_LACKS, operand_at(m, bag->term, item), bag->operand), &rest);
}

static void continue_bag(sg_matcher *m, const goal *bag) {
    uint32_t items_left =
        term_at(m, bag->term)->operands.count - (uint32_t)__builtin_popcountll(bag->used_items);
    if (!items_left) {
        go_on(m, bag->next);
    } else if (!bag->leaves) {
        go_past_unused_item(m, bag);
    } else {
        if (bag->leaf_count < items_left) open_leaf(m, bag);
        /* The last leaf must get the last item. */
        if (bag->leaf_count > 1 || items_left == 1 || m->most_flaws) take_leaf(m, bag);
    }
}

static void match_bag(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next) {
    uint32_t items = term_at(m, term)->operands.count;
    bool has_too_few = !m->most_flaws && count_leaves(m, term, operand, items) < items;
    if (has_too_few) return;
    const leaf whole = {operand, false, NULL};
    open_leaf(m, &(goal){BAG, term, operand, .leaves = &whole, .leaf_count = 1, .next = next});
    go_past(m, flaw_at(SG_FLAW_KIND, term, operand), next);
}

static void match_pair(sg_matcher *m, uint32_t term, sg_operand first, sg_operand second,
                       const goal *next) {
    match_term(m, operand_at(m, term, 0), first,
               &(goal){OPERAND, operand_at(m, term, 1), second, .next = next});
}

static void match_power(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next) {
    operation power = operation_for(m, term, operand);
    if (power.node == SG_NONE) {
        go_past(m, flaw_at(SG_FLAW_KIND, term, operand), next);
    } else if (enter(m, power.node)) {
        match_pair(m, term, power.sides[0], power.sides[1], next);
        leave(m, power.node);
    }
}

static void continue_inputs(sg_matcher *m, const goal *inputs) {
    uint32_t node = inputs->node, position = inputs->position;
    uint32_t count = term_at(m, inputs->term)->operands.count;
    if (position == count) {
        go_on(m, inputs->next);
        return;
    }
    goal rest = *inputs;
    rest.position++;
    match_term(m, operand_at(m, inputs->term, position), input_at(m, node, position), &rest);
    if (!position && count == 2 && input_count(m, node) == 2 &&
        m->ops[sg_graph_node(m->graph, node)->op].is_commutative)
        match_pair(m, inputs->term, input_at(m, node, 1), input_at(m, node, 0), inputs->next);
}

/* Inputs after those that a call names are settings or weights, unless they are more of a list. */
static bool has_longer_list(const sg_matcher *m, uint32_t node, uint32_t named) {
    const sg_op *op = m->ops[sg_graph_node(m->graph, node)->op].record;
    if (!op || input_count(m, node) <= named) return false;
    for (uint32_t position = 0; position <= named; position++) {
        const sg_input *input = sg_op_input(op, sg_node_attrs(m->graph, node), position);
        if (input && input->is_variadic) return true;
    }
    return op->key_var_num_args;
}

static void match_call(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next) {
    const sg_term *call = term_at(m, term);
    uint32_t node = node_for(m, term, operand);
    if (node == SG_NONE || !sg_op_admits(m->ops[sg_graph_node(m->graph, node)->op].record,
                                         sg_node_attrs(m->graph, node), call->op)) {
        go_past(m, flaw_at(SG_FLAW_KIND, term, operand), next);
        return;
    }
    if (!enter(m, node)) return;
    const goal inputs = {INPUTS, term, .node = node, .next = next};
    if (has_longer_list(m, node, call->operands.count))
        go_past(m, flaw_at(SG_FLAW_INPUTS, term, operand), &inputs);
    else
        go_on_if(m, !call->has_test || sg_matcher_passes(m, term, node),
                 flaw_at(SG_FLAW_TEST, term, operand), &inputs);
    leave(m, node);
}

static void match_output(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next) {
    uint32_t index = term_at(m, term)->output;
    if (operand.value != SG_NONE && sg_value_index(m->graph, operand.value) == index)
        match_term(m, operand_at(m, term, 0), (sg_operand){operand.value - index, SG_NONE}, next);
    else
        go_past(m, flaw_at(SG_FLAW_KIND, term, operand), next);
}

static void match_number(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next) {
    bool is_equal = sg_matcher_is_number(m, operand, term_at(m, term)->number);
    m->numbers += is_equal;
    go_on_if(m, is_equal, flaw_at(SG_FLAW_KIND, term, operand), next);
    m->numbers -= is_equal;
}

static bool is_absent(sg_operand operand) {
    return operand.value == SG_NONE && operand.holder == SG_NONE;
}

static void match_by_kind(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next) {
    sg_term_kind kind = term_at(m, term)->kind;
    switch (kind) {
    case SG_TERM_VARIABLE:
    case SG_TERM_ABSENT:
        go_on_if(m, is_absent(operand) == (kind == SG_TERM_ABSENT),
                 flaw_at(SG_FLAW_KIND, term, operand), next);
        break;
    case SG_TERM_NUMBER:
        match_number(m, term, operand, next);
        break;
    case SG_TERM_CALL:
        match_call(m, term, operand, next);
        break;
    case SG_TERM_OUTPUT:
        match_output(m, term, operand, next);
        break;
    case SG_TERM_CHOICE:
        /* Of equal near misses the first counts, and this one names every alternative. */
        go_past(m, flaw_at(SG_FLAW_KIND, term, operand), next);
        for (uint32_t i = 0; i < term_at(m, term)->operands.count; i++)
            if (may_match(m, operand_at(m, term, i), operand))
                match_term(m, operand_at(m, term, i), operand, next);
        break;
    case SG_TERM_POWER:
        match_power(m, term, operand, next);
        break;
    default:
        match_bag(m, term, operand, next);
    }
}

/* Two nodes that hold the same number count as one constant. */
static bool is_same(sg_matcher *m, sg_operand a, sg_operand b) {
    if (a.value != b.value || a.holder == b.holder) return a.value == b.value;
    return !is_absent(a) && !is_absent(b) && sg_matcher_hold_same(m, a, b);
}

/* A stray Cast or Reshape is a common cause of a near miss, so that search looks behind a node. */
static void go_behind(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next) {
    if (m->flaw_count == m->most_flaws || operand.value == SG_NONE || operand.value == m->root ||
        term_at(m, term)->kind == SG_TERM_CHOICE || !term_at(m, term)->operands.count)
        return;
    sg_operand behind = input_at(m, sg_value_node(m->graph, operand.value), 0);
    if (node_for(m, term, behind) != SG_NONE)
        go_past(m, flaw_at(SG_FLAW_EXTRA, term, operand),
                &(goal){OPERAND, term, behind, .next = next});
}

static bool take_step(sg_matcher *m) {
    m->is_over |= ++m->steps > m->most_steps;
    return !m->is_over;
}

static void match_term(sg_matcher *m, uint32_t term, sg_operand operand, const goal *next) {
    if (!take_step(m)) return;
    sg_operand *bound = &m->patterns[m->pattern].terms[term].bound;
    if (!is_absent(*bound)) {
        go_on_if(m, is_same(m, *bound, operand), (sg_flaw){SG_FLAW_DIFFERS, term, operand, *bound},
                 next);
        return;
    }
    if (term_at(m, term)->is_bound) *bound = operand;
    match_by_kind(m, term, operand, next);
    *bound = SG_NO_OPERAND;
    go_behind(m, term, operand, next);
}

static void go_on(sg_matcher *m, const goal *next) {
    if (m->is_over) return;
    if (!next)
        m->on_complete(m);
    else if (next->kind == OPERAND)
        match_term(m, next->term, next->operand, next->next);
    else if (next->kind == INPUTS)
        continue_inputs(m, next);
    else if (take_step(m))
        continue_bag(m, next);
}

void sg_attempt(sg_matcher *m, uint32_t pattern, uint32_t root) {
    m->pattern = pattern;
    m->root = root;
    m->steps = 0;
    m->is_over = m->status != SG_OK;
    match_term(m, m->query->patterns[pattern].term_count - 1, (sg_operand){root, SG_NONE}, NULL);
}

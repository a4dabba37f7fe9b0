#include "grouping/atoms.h"

#include "support/sink.h"

enum { MOST_NAMES = 4 };

/* Until they are sorted, groups go by the ids of their leaders. */
typedef struct {
    const sg_graph *graph;
    sg_lists members, inputs;
    sg_walk walk;
    sg_sink cycle; /* The first that the walk met, in words. */
} contraction;

static void describe_group(contraction *c, uint32_t leader) {
    sg_span members = sg_lists_span(&c->members, leader);
    if (members.count > 1) sg_sink_print(&c->cycle, "{");
    for (uint32_t i = 0; i < members.count && i <= MOST_NAMES; i++) {
        sg_text name = sg_node_name_text(c->graph, c->members.ids.items[members.first + i]);
        if (i) sg_sink_print(&c->cycle, ", ");
        sg_sink_put(&c->cycle, i < MOST_NAMES ? name : sg_text_of("..."));
    }
    if (members.count > 1) sg_sink_print(&c->cycle, "}");
}

/* The walk goes against the data, so the cycle runs down its stack. Of a row of single nodes, the
 * first stands for all. */
static void describe_cycle(contraction *c) {
    bool follows_group = true;
    for (uint32_t depth = c->walk.stack.count, leader = SG_NONE; leader != c->walk.cycle;) {
        leader = c->walk.stack.items[--depth].item;
        bool is_group = sg_lists_span(&c->members, leader).count > 1;
        if (is_group || follows_group) {
            describe_group(c, leader);
            sg_sink_print(&c->cycle, " -> ");
        }
        follows_group = is_group;
    }
    describe_group(c, c->walk.stack.items[c->walk.stack.count - 1].item);
}

static uint32_t step(void *user, uint32_t leader, uint32_t position) {
    contraction *c = user;
    if (c->walk.cycle != SG_NONE && !c->cycle.length) describe_cycle(c);
    return sg_lists_at(&c->inputs, leader, position);
}

/* Lists, for each list of `nodes`, the names in `group_of` of the other groups that feed it. */
static bool list_inputs(const sg_plan *plan, const sg_lists *nodes, const uint32_t *group_of,
                        sg_lists *inputs) {
    for (uint32_t group = 0; group < nodes->ends.count; group++) {
        SG_FOR_EACH(node, nodes, group)
            SG_FOR_EACH(input, &plan->neighbours[SG_BACKWARD], node)
                if (group_of[input] != group && !sg_lists_add(inputs, group_of[input]))
                    return false;
        if (!sg_lists_close(inputs)) return false;
    }
    return true;
}

static bool sort_groups(contraction *c, const sg_plan *plan, const uint32_t *leaders) {
    uint32_t count = plan->graph->nodes.count;
    bool ok = sg_lists_gather(leaders, count, count, &c->members) &&
              list_inputs(plan, &c->members, leaders, &c->inputs) &&
              sg_walk_init(&c->walk, count, step, c);
    for (uint32_t node = 0; ok && node < count; node++) ok = sg_walk_from(&c->walk, leaders[node]);
    return ok && !c->cycle.failure;
}

static bool number_atoms(sg_atoms *atoms, const contraction *c) {
    atoms->count = c->walk.order.count;
    atoms->neighbours = atoms->own_neighbours;
    atoms->of_node = sg_ids_new(c->graph->nodes.count);
    if (!atoms->of_node) return false;
    for (uint32_t atom = 0; atom < atoms->count; atom++)
        SG_FOR_EACH(node, &c->members, c->walk.order.items[atom]) atoms->of_node[node] = atom;
    sg_lists *inputs = &atoms->own_neighbours[SG_BACKWARD];
    return sg_lists_gather(atoms->of_node, c->graph->nodes.count, atoms->count, &atoms->nodes) &&
           list_inputs(atoms->plan, &atoms->nodes, atoms->of_node, inputs) &&
           sg_lists_invert(inputs, atoms->count, &atoms->own_neighbours[SG_FORWARD]);
}

sg_status sg_atoms_init(sg_atoms *atoms, sg_plan *plan, const uint32_t *leaders, sg_error *err) {
    *atoms = (sg_atoms){plan, plan->graph->nodes.count, .neighbours = plan->neighbours};
    if (!leaders) return SG_OK;
    contraction c = {.graph = plan->graph};
    bool ok = sort_groups(&c, plan, leaders) && (c.cycle.length || number_atoms(atoms, &c));
    sg_status status = ok ? SG_OK : SG_OUT_OF_MEMORY(err);
    if (ok && c.cycle.length)
        status =
            SG_FAIL(err, SG_ERR_INVALID, "the groups of keep_together would lie on a cycle: %.*s",
                    (int)c.cycle.length, c.cycle.bytes);
    sg_lists_release(&c.members);
    sg_lists_release(&c.inputs);
    sg_walk_release(&c.walk);
    sg_sink_release(&c.cycle);
    return status;
}

void sg_atoms_release(sg_atoms *atoms) {
    free(atoms->of_node);
    sg_lists_release(&atoms->nodes);
    sg_lists_release(&atoms->own_neighbours[SG_BACKWARD]);
    sg_lists_release(&atoms->own_neighbours[SG_FORWARD]);
    *atoms = (sg_atoms){0};
}

sg_status sg_atom_refuse(const sg_atoms *atoms, uint32_t atom, sg_reason reason, const char *detail,
                         sg_error *err) {
    SG_FOR_EACH_NODE(node, atoms, atom) {
        atoms->plan->verdicts[node].region = SG_NONE;
        atoms->plan->verdicts[node].is_open = false;
        SG_TRY(sg_plan_refuse(atoms->plan, node, reason, sg_text_of(detail), err));
    }
    return SG_OK;
}

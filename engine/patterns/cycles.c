/* A match whose inner value is read outside may feed itself, directly or through other matches. So
 * may one whose nodes wait for others without reading them. This walks the graph with each match as
 * one item, which goes by the id of its first node. */
#include "graph/dependencies.h"
#include "patterns/matcher.h"

/* Which dependency of which member comes next. */
typedef struct {
    uint32_t member, position;
} cursor;

typedef struct {
    const sg_matches *matches;
    const uint32_t *owners;
    bool *is_marked, *has_side_exit;
    cursor *cursors; /* By match. */
    sg_dependencies dependencies;
    sg_walk walk;
} contraction;

static uint32_t item_of(const contraction *c, uint32_t node) {
    if (node >= SG_WALK_SKIP || c->owners[node] == SG_NONE) return node;
    return c->matches->nodes.items[c->matches->records.items[c->owners[node]].nodes.first];
}

/* The cycle runs down the walk's stack. One marked match on it is enough to open it. */
static void mark_cycle(contraction *c) {
    uint32_t last = SG_NONE;
    bool is_open = false;
    for (uint32_t depth = c->walk.stack.count, item = SG_NONE; !is_open && item != c->walk.cycle;) {
        item = c->walk.stack.items[--depth].item;
        uint32_t match = c->owners[item];
        if (match == SG_NONE) continue;
        is_open = c->is_marked[match];
        /* A match without a side exit is on a cycle only because another has one. */
        if (c->has_side_exit[match] && (last == SG_NONE || match > last)) last = match;
    }
    if (!is_open && last != SG_NONE) c->is_marked[last] = true;
    c->walk.cycle = SG_NONE;
}

static uint32_t step(void *user, uint32_t item, uint32_t position) {
    contraction *c = user;
    if (c->walk.cycle != SG_NONE) mark_cycle(c);
    uint32_t match = c->owners[item];
    if (match == SG_NONE) return item_of(c, sg_dependency_at(&c->dependencies, item, position));
    sg_span members = c->matches->records.items[match].nodes;
    cursor *at = &c->cursors[match];
    if (at->member == members.count) return SG_NONE;
    uint32_t member = c->matches->nodes.items[members.first + at->member];
    uint32_t next = item_of(c, sg_dependency_at(&c->dependencies, member, at->position++));
    if (next == SG_NONE) *at = (cursor){at->member + 1, 0};
    return next == SG_NONE || next == item ? SG_WALK_SKIP : next;
}

/* Notes the matches on whose inner nodes an outside node depends, and gives whether there is any.
 */
static bool find_side_exits(contraction *c, const sg_graph *graph) {
    bool has_any = false;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (sg_graph_node(graph, node)->is_removed) continue;
        uint32_t other;
        for (uint32_t i = 0; (other = sg_dependency_at(&c->dependencies, node, i)) != SG_NONE;
             i++) {
            uint32_t match = other == SG_WALK_SKIP ? SG_NONE : c->owners[other];
            if (match != SG_NONE && match != c->owners[node] &&
                other != sg_value_node(graph, c->matches->records.items[match].root))
                has_any = c->has_side_exit[match] = true;
        }
    }
    return has_any;
}

static bool walk_all(contraction *c, const sg_graph *graph) {
    bool ok = sg_walk_init(&c->walk, graph->nodes.count, step, c);
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++)
        if (c->owners[node] != SG_NONE) ok = sg_walk_from(&c->walk, item_of(c, node));
    return ok;
}

bool sg_mark_cycles(const sg_query *query, const sg_matches *matches, const uint32_t *owners,
                    bool *is_marked) {
    contraction c = {.matches = matches,
                     .owners = owners,
                     .has_side_exit = SG_ALLOCATE(bool, matches->records.count),
                     .cursors = SG_ALLOCATE(cursor, matches->records.count),
                     .dependencies.graph = query->graph};
    c.is_marked = is_marked;
    /* The ids of an edited graph do not tell in which order its nodes touch a state. */
    bool ok = c.has_side_exit && c.cursors &&
              (query->is_edited || sg_dependencies_init(&c.dependencies, query->graph));
    if (ok && find_side_exits(&c, query->graph)) ok = walk_all(&c, query->graph);
    sg_walk_release(&c.walk);
    sg_dependencies_release(&c.dependencies);
    free(c.has_side_exit);
    free(c.cursors);
    return ok;
}

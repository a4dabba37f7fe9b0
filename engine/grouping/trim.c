/* A member is at the edge of its region if no other member feeds it, or none reads it. It could run
 * before the rest or after them, so taking it out cannot make a cycle. */
#include "grouping/grouping.h"

typedef struct {
    uint32_t inner_edges[2]; /* By direction. */
    uint32_t new_region;
    bool is_listed;
    bool has_lost; /* The region that goes by this id has lost a member. */
} entry;

typedef struct {
    sg_grouping *g;
    entry *entries;
    sg_ids queue; /* It has room for every atom. */
} trimming;

static uint32_t region_of(const trimming *t, uint32_t atom) {
    return sg_atom_verdict(&t->g->atoms, atom)->region;
}

static uint32_t neighbour_at(const trimming *t, int direction, uint32_t atom, uint32_t index) {
    return sg_lists_at(&t->g->atoms.neighbours[direction], atom, index);
}

bool sg_is_trimmed(const sg_grouping *g, uint32_t node) {
    const sg_graph *graph = g->plan->graph;
    const sg_op *known =
        sg_registry_find_id(g->context->registry, graph->pool, sg_graph_node(graph, node)->op);
    for (uint32_t i = 0; i < g->strategy->trim_count; i++)
        if (sg_node_answers_to(graph, node, known, g->strategy->trim[i].spelling)) return true;
    return false;
}

static void enqueue_if_at_edge(trimming *t, uint32_t atom) {
    entry *e = &t->entries[atom];
    if (!e->is_listed || (e->inner_edges[SG_BACKWARD] && e->inner_edges[SG_FORWARD])) return;
    e->is_listed = false;
    t->queue.items[t->queue.count++] = atom;
}

static void prepare_atom(trimming *t, uint32_t atom) {
    entry *e = &t->entries[atom];
    e->new_region = SG_NONE;
    e->is_listed = region_of(t, atom) != SG_NONE;
    SG_FOR_EACH_NODE(node, &t->g->atoms, atom)
        e->is_listed = e->is_listed && sg_is_trimmed(t->g, node);
    for (int direction = 0; e->is_listed && direction < 2; direction++)
        for (uint32_t i = 0, other; (other = neighbour_at(t, direction, atom, i)) != SG_NONE; i++)
            e->inner_edges[direction] += region_of(t, other) == region_of(t, atom);
    enqueue_if_at_edge(t, atom);
}

static sg_status take_out(trimming *t, uint32_t atom) {
    uint32_t region = region_of(t, atom);
    t->entries[region].has_lost = true;
    for (int direction = 0; direction < 2; direction++) {
        for (uint32_t i = 0, other; (other = neighbour_at(t, direction, atom, i)) != SG_NONE; i++) {
            if (region_of(t, other) != region || !t->entries[other].is_listed) continue;
            t->entries[other].inner_edges[!direction]--;
            enqueue_if_at_edge(t, other);
        }
    }
    return sg_atom_refuse(&t->g->atoms, atom, SG_REASON_TRIMMED, NULL, t->g->err);
}

/* Makes a new region of all the members that are connected to `seed`. */
static void flood(trimming *t, uint32_t seed) {
    t->queue.count = 0;
    t->entries[seed].new_region = t->queue.items[t->queue.count++] = seed;
    for (uint32_t at = 0; at < t->queue.count; at++)
        for (int direction = 0; direction < 2; direction++)
            for (uint32_t i = 0, other;
                 (other = neighbour_at(t, direction, t->queue.items[at], i)) != SG_NONE; i++)
                if (region_of(t, other) == region_of(t, seed) &&
                    t->entries[other].new_region == SG_NONE) {
                    t->entries[other].new_region = seed;
                    t->queue.items[t->queue.count++] = other;
                }
}

static void split_severed(trimming *t) {
    const sg_atoms *atoms = &t->g->atoms;
    for (uint32_t atom = 0; atom < atoms->count; atom++)
        if (region_of(t, atom) != SG_NONE && t->entries[region_of(t, atom)].has_lost &&
            t->entries[atom].new_region == SG_NONE)
            flood(t, atom);
    for (uint32_t atom = 0; atom < atoms->count; atom++)
        if (t->entries[atom].new_region != SG_NONE)
            sg_atom_set_region(atoms, atom, t->entries[atom].new_region);
}

sg_status sg_trim(sg_grouping *g, bool connected) {
    trimming t = {.g = g, .entries = SG_ALLOCATE(entry, g->atoms.count)};
    bool ok = t.entries && SG_RESERVE(t.queue, (size_t)g->atoms.count + 1);
    sg_status status = ok ? SG_OK : SG_OUT_OF_MEMORY(g->err);
    for (uint32_t atom = 0; ok && atom < g->atoms.count; atom++) prepare_atom(&t, atom);
    for (uint32_t i = 0; status == SG_OK && i < t.queue.count; i++)
        status = take_out(&t, t.queue.items[i]);
    if (status == SG_OK && connected) split_severed(&t);
    free(t.entries);
    free(t.queue.items);
    return status;
}

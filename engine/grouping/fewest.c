/* Runs the graph in thought, with the host and one region after another taking turns. Each goes on
 * for as long as it has an atom whose inputs are done. So every region is a stretch of a
 * topological order, and none can lie on a cycle. Without ids and bounds their number is the least
 * possible: some path goes through them all, and leaves each for the host. */
#include "grouping/grouping.h"

/* The stacks of ready atoms. Each id has one of its own after these. */
enum { HOST, ANY_REGION, FIRST_ID };

/* How far down a stack a region that is nearly full looks for an atom that fits. */
enum { MOST_MISFITS = 16 };

typedef struct {
    /* Its edges from atoms that are not done, and 1 until its entry has its turn. */
    uint32_t unmet;
    uint32_t stack, below;
} entry;

typedef struct {
    sg_grouping *g;
    entry *entries;
    sg_ids tops;
    sg_ids stocked; /* The stacks of ids, each time that one ceased to be empty. */
    sg_ids members;
    uint32_t own_stack; /* That of the region's id, or else ANY_REGION. */
} schedule;

static void push(schedule *s, uint32_t atom) {
    entry *e = &s->entries[atom];
    e->below = s->tops.items[e->stack];
    s->tops.items[e->stack] = atom;
    if (e->below == SG_NONE && e->stack >= FIRST_ID)
        s->stocked.items[s->stocked.count++] = e->stack;
}

/* The last is pushed first, so that atoms come off their stacks in the graph's order. */
static void finish_atom(schedule *s, uint32_t atom) {
    const sg_lists *outputs = &s->g->atoms.neighbours[SG_FORWARD];
    sg_span span = sg_lists_span(outputs, atom);
    for (uint32_t i = span.count; i-- > 0;)
        if (--s->entries[outputs->ids.items[span.first + i]].unmet == 0)
            push(s, outputs->ids.items[span.first + i]);
}

static uint32_t model_entry_of(const sg_grouping *g, uint32_t atom) {
    if (!g->plan->graph->pool->entries.count) return 0;
    return sg_node_extras(g->plan->graph, sg_atom_node(&g->atoms, atom, 0))->entry;
}

static bool prepare(schedule *s) {
    const sg_atoms *atoms = &s->g->atoms;
    sg_strings numbers = {0};
    s->entries = SG_ALLOCATE(entry, atoms->count);
    bool ok = s->entries && SG_RESERVE(s->stocked, atoms->count) &&
              SG_RESERVE(s->members, atoms->count) && sg_ids_cover(&s->tops, ANY_REGION);
    for (uint32_t atom = atoms->count; ok && atom-- > 0;) {
        entry *e = &s->entries[atom];
        sg_node_id id = sg_atom_id(s->g, atom);
        e->unmet = sg_lists_span(&atoms->neighbours[SG_BACKWARD], atom).count;
        e->unmet += model_entry_of(s->g, atom) > 0;
        e->stack = sg_atom_verdict(atoms, atom)->is_open ? ANY_REGION : HOST;
        if (e->stack != HOST && id.is_set) {
            sg_text bytes = {(const char *)&id.value, sizeof id.value};
            uint32_t number = sg_strings_intern(&numbers, bytes);
            e->stack = FIRST_ID + number;
            ok = number != SG_NONE && sg_ids_cover(&s->tops, e->stack);
        }
        if (ok && !e->unmet) push(s, atom);
    }
    sg_strings_release(&numbers);
    return ok;
}

/* Takes an atom that fits off the stack, if there is one near its top. */
static sg_status take_from(schedule *s, uint32_t stack, uint32_t *taken) {
    uint32_t *link = &s->tops.items[stack];
    for (uint32_t misfits = 0; *taken == SG_NONE && *link != SG_NONE && misfits < MOST_MISFITS;) {
        uint32_t atom = *link;
        const char *excess;
        SG_TRY(sg_totals_try(&s->g->totals, atom, &excess));
        if (excess && s->members.count) {
            link = &s->entries[atom].below;
            misfits++;
            continue;
        }
        *link = s->entries[atom].below;
        if (excess) {
            s->entries[atom].stack = HOST;
            push(s, atom);
            SG_TRY(sg_atom_refuse(&s->g->atoms, atom, SG_REASON_TOO_LARGE, excess, s->g->err));
        } else {
            *taken = atom;
        }
    }
    return SG_OK;
}

/* Some id that has a ready atom, or else ANY_REGION. */
static uint32_t stocked_stack(schedule *s) {
    while (s->stocked.count && s->tops.items[s->stocked.items[s->stocked.count - 1]] == SG_NONE)
        s->stocked.count--;
    return s->stocked.count ? s->stocked.items[s->stocked.count - 1] : ANY_REGION;
}

/* A region chooses its id as late as it can. */
static sg_status take_next(schedule *s, uint32_t *atom) {
    *atom = SG_NONE;
    SG_TRY(take_from(s, s->own_stack, atom));
    if (*atom != SG_NONE) return SG_OK;
    if (s->own_stack != ANY_REGION) return take_from(s, ANY_REGION, atom);
    s->own_stack = stocked_stack(s);
    return s->own_stack == ANY_REGION ? SG_OK : take_from(s, s->own_stack, atom);
}

static sg_status run_region(schedule *s, bool apart) {
    s->members.count = 0;
    s->own_stack = ANY_REGION;
    sg_totals_clear(&s->g->totals);
    for (;;) {
        uint32_t atom;
        SG_TRY(take_next(s, &atom));
        if (atom == SG_NONE) break;
        s->members.items[s->members.count++] = atom;
        sg_atom_set_region(&s->g->atoms, atom, s->members.items[0]);
        SG_TRY(sg_totals_add(&s->g->totals, atom));
        if (!apart) finish_atom(s, atom);
    }
    for (uint32_t i = s->members.count; apart && i-- > 0;) finish_atom(s, s->members.items[i]);
    return SG_OK;
}

static sg_status run_all(schedule *s, bool apart) {
    for (;;) {
        for (uint32_t atom; (atom = s->tops.items[HOST]) != SG_NONE;) {
            s->tops.items[HOST] = s->entries[atom].below;
            finish_atom(s, atom);
        }
        if (s->tops.items[stocked_stack(s)] == SG_NONE) return SG_OK;
        SG_TRY(run_region(s, apart));
    }
}

/* The model's entries run one after another, so that no region has nodes of two. */
static sg_status run_entries(schedule *s, bool apart) {
    SG_TRY(run_all(s, apart));
    for (uint32_t turn = 1; turn <= s->g->plan->graph->pool->entries.count; turn++) {
        for (uint32_t atom = s->g->atoms.count; atom-- > 0;)
            if (model_entry_of(s->g, atom) == turn && --s->entries[atom].unmet == 0) push(s, atom);
        SG_TRY(run_all(s, apart));
    }
    return SG_OK;
}

sg_status sg_group_fewest(sg_grouping *g, bool apart) {
    schedule s = {.g = g};
    sg_status status = prepare(&s) ? run_entries(&s, apart) : SG_OUT_OF_MEMORY(g->err);
    free(s.entries);
    free(s.tops.items);
    free(s.stocked.items);
    free(s.members.items);
    return status;
}

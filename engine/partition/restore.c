/* The outermost labels of a graph's nodes become the regions of a plan, which is rewritten like a
 * strategy's. The bodies of the new graph then get their turn. Start at `restore`. Another program
 * may have edited the file, so nothing is taken on trust. */
#include "partition/restore.h"

#include "graph/copy.h"
#include "graph/labels.h"
#include "partition/rewrite.h"

/* What the graphs of one model share. */
typedef struct {
    sg_plan_common common;
    uint32_t dropped;
    sg_text first_dropped;
    const char *first_cause;
} restorer;

/* The subgraph that a node's outermost labels name. Without such labels it has no texts. */
typedef struct {
    uint32_t level;
    sg_text name, strategy;
} holder;

static holder holder_of(const sg_graph *graph, uint32_t node) {
    holder found = {0};
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_label label = sg_label_read(graph->pool, attrs.items[i]);
        if (label.kind == SG_SUBGRAPH_LABEL && label.level >= found.level)
            found = (holder){label.level, label.value, {0}};
    }
    /* A compiled node has only the name of the subgraph that it once was. */
    if (found.name.bytes)
        found.strategy = sg_node_label(graph, node, SG_STRATEGY_LABEL, found.level);
    return found.strategy.bytes ? found : (holder){0};
}

/* A function that the file defines is saved as it is, and may serve many calls. */
static bool has_labels(const sg_graph *graph) {
    if (graph->defines != SG_NONE) return false;
    for (uint32_t i = 0; i < graph->attrs.count; i++)
        if (graph->attrs.items[i].type == SG_ATTR_FOREIGN &&
            sg_label_read(graph->pool, graph->attrs.items[i]).kind == SG_SUBGRAPH_LABEL)
            return true;
    for (uint32_t i = 0; i < graph->bodies.count; i++)
        if (has_labels(graph->bodies.items[i])) return true;
    return false;
}

static void drop(restorer *r, sg_plan *plan, uint32_t id, const char *cause) {
    sg_region *region = &plan->regions.items[id];
    if (region->accepted && !r->dropped++) {
        r->first_dropped = sg_graph_string(plan->graph, region->name);
        r->first_cause = cause;
    }
    region->accepted = false;
}

static int compare_keys(const void *left, const void *right) {
    const sg_attr *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* Appends to the plan's attributes, in one order, those that the node's labels give its holder. */
static bool list_attributes(sg_plan *plan, uint32_t node, uint32_t level, sg_span *listed) {
    sg_pool *pool = plan->graph->pool;
    sg_attrs attrs = sg_node_attrs(plan->graph, node);
    *listed = (sg_span){plan->attrs.count, 0};
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_label label = sg_label_read(pool, attrs.items[i]);
        if (label.kind != SG_ATTRIBUTE_LABEL || label.level != level) continue;
        sg_attr attr = {.key = sg_strings_intern(&pool->strings, label.attribute)};
        attr.value = sg_strings_intern(&pool->strings, label.value);
        if (attr.key == SG_NONE || attr.value == SG_NONE || !SG_PUSH(plan->attrs, attr))
            return false;
        listed->count++;
    }
    if (listed->count)
        qsort(&plan->attrs.items[listed->first], listed->count, sizeof(sg_attr), compare_keys);
    return true;
}

static bool have_same_attributes(const sg_plan *plan, sg_span a, sg_span b) {
    return a.count == b.count &&
           (!a.count || !memcmp(&plan->attrs.items[a.first], &plan->attrs.items[b.first],
                                a.count * sizeof(sg_attr)));
}

/* The regions of one graph, while they are being found. */
typedef struct {
    sg_plan *plan;
    sg_strings names; /* Their ids are those of the regions. */
    sg_ids strategies;
} regions;

static bool add_member(restorer *r, regions *found, uint32_t node, holder held) {
    sg_plan *plan = found->plan;
    sg_strings *strings = &plan->graph->pool->strings;
    uint32_t id = sg_strings_intern(&found->names, held.name);
    uint32_t strategy = sg_strings_intern(strings, held.strategy);
    sg_span attrs;
    if (id == SG_NONE || strategy == SG_NONE || !list_attributes(plan, node, held.level, &attrs))
        return false;
    plan->verdicts[node].region = id;
    if (id == plan->regions.count) {
        sg_region region = {
            .name = sg_strings_intern(strings, held.name), .accepted = true, .attrs = attrs};
        return region.name != SG_NONE && SG_PUSH(plan->regions, region) &&
               SG_PUSH(found->strategies, strategy);
    }
    if (strategy != found->strategies.items[id] ||
        !have_same_attributes(plan, attrs, plan->regions.items[id].attrs))
        drop(r, plan, id, "its nodes differ in their strategy or attributes");
    plan->attrs.count = attrs.first;
    return true;
}

static bool find_regions(restorer *r, regions *found) {
    sg_plan *plan = found->plan;
    uint32_t count = plan->graph->nodes.count, *region_of = sg_ids_new(count);
    plan->verdicts = SG_ALLOCATE(sg_verdict, count);
    bool ok = region_of && plan->verdicts;
    for (uint32_t node = 0; ok && node < count; node++) {
        holder held = holder_of(plan->graph, node);
        plan->verdicts[node].region = SG_NONE;
        ok = !held.name.bytes || add_member(r, found, node, held);
        region_of[node] = plan->verdicts[node].region;
    }
    ok = ok && sg_lists_gather(region_of, count, plan->regions.count, &plan->members);
    free(region_of);
    return ok;
}

/* A walk over the nodes, and after them an item for each region, which leads to and from each of
 * its members. So a region is on a cycle if its item can reach, and be reached by, any other. */
typedef struct {
    const sg_plan *plan;
    sg_direction direction;
} cycle_walk;

static uint32_t step(void *user, uint32_t item, uint32_t position) {
    const cycle_walk *walk = user;
    const sg_plan *plan = walk->plan;
    uint32_t count = plan->graph->nodes.count;
    if (item >= count) return sg_lists_at(&plan->members, item - count, position);
    if (position) return sg_lists_at(&plan->neighbours[walk->direction], item, position - 1);
    return sg_plan_takes(plan, item) ? count + plan->verdicts[item].region : SG_WALK_SKIP;
}

static void drop_if_more_than_a_region(restorer *r, sg_plan *plan, const uint32_t *items,
                                       uint32_t size) {
    uint32_t count = plan->graph->nodes.count;
    for (uint32_t i = 0; i < size; i++)
        if (items[i] >= count && size != sg_lists_span(&plan->members, items[i] - count).count + 1)
            drop(r, plan, items[i] - count, "a path leaves it and comes back");
}

static bool drop_cyclic(restorer *r, sg_plan *plan) {
    cycle_walk backward = {plan, SG_BACKWARD}, forward = {plan, SG_FORWARD};
    sg_lists cycles = {0};
    bool ok = sg_find_cycles(plan->graph->nodes.count + plan->regions.count, step, &backward,
                             &forward, &cycles);
    for (uint32_t i = 0; ok && i < cycles.ends.count; i++) {
        sg_span span = sg_lists_span(&cycles, i);
        drop_if_more_than_a_region(r, plan, &cycles.ids.items[span.first], span.count);
    }
    sg_lists_release(&cycles);
    return ok;
}

static bool keep_valid_regions(restorer *r, sg_plan *plan, unsigned depth) {
    if (!sg_dependencies_init(&plan->dependencies, plan->graph) ||
        !sg_plan_list_neighbours(plan, plan->neighbours) || !drop_cyclic(r, plan) ||
        !sg_plan_find_boundaries(plan, &(sg_strategy){.dedup_inputs = true}))
        return false;
    for (uint32_t id = 0; id < plan->regions.count; id++) {
        if (!sg_lists_span(&plan->outputs, id).count) drop(r, plan, id, "it has no output");
        if (depth >= SG_MOST_BODY_DEPTH) drop(r, plan, id, "it is nested too deep");
    }
    return true;
}

/* Which labels to take off. */
typedef struct {
    sg_text name;  /* Those of the nodes whose outermost subgraph this is... */
    bool is_whole; /* ...and perhaps their labels for the subgraphs within it too. */
} removal;

static sg_graph *body_without(const sg_graph *body, removal what);

/* The nodes in a member's loop or branch have the member's labels too. */
static bool copy_without(sg_copier *copier, uint32_t node, removal what) {
    const sg_graph *from = copier->from;
    holder held = holder_of(from, node);
    if (!sg_text_equal(held.name, what.name)) return sg_copy_node(copier, node);
    bool ok = sg_copy_bare_node(copier, node) && sg_copy_inputs(copier, node) &&
              sg_copy_control_deps(copier, node);
    sg_attrs attrs = sg_node_attrs(from, node);
    for (uint32_t i = 0; ok && i < attrs.count; i++) {
        sg_label label = sg_label_read(from->pool, attrs.items[i]);
        bool goes = label.kind && (what.is_whole || label.level >= held.level);
        ok = goes || sg_graph_add_attr(copier->to, attrs.items[i]);
    }
    if (sg_graph_node(from, node)->is_subgraph) return ok && sg_copy_bodies(copier, node);
    for (uint32_t i = 0; ok && i < sg_node_extras(from, node)->bodies.count; i++) {
        sg_graph *body = body_without(sg_node_body(from, node, i), what);
        ok = body && sg_graph_add_body(copier->to, body);
        sg_graph_free(body);
    }
    return ok;
}

static sg_graph *body_without(const sg_graph *body, removal what) {
    sg_copier copier;
    bool ok = sg_copier_init(&copier, body);
    for (uint32_t node = 0; ok && node < body->nodes.count; node++)
        ok = copy_without(&copier, node, what);
    return sg_copier_finish(&copier, ok);
}

/* A copy of the plan's graph, with the same ids. */
static sg_graph *without_region_labels(const sg_plan *plan) {
    sg_copier copier;
    bool ok = sg_copier_init(&copier, plan->graph);
    for (uint32_t node = 0; ok && node < plan->graph->nodes.count; node++) {
        uint32_t id = plan->verdicts[node].region;
        removal what = {0};
        if (id != SG_NONE)
            what = (removal){sg_graph_string(plan->graph, plan->regions.items[id].name),
                             !plan->regions.items[id].accepted};
        ok = copy_without(&copier, node, what);
    }
    return sg_copier_finish(&copier, ok);
}

static sg_graph *rewrite(regions *found) {
    sg_plan *plan = found->plan;
    uint32_t *places = sg_ids_new(plan->graph->nodes.count);
    sg_graph *plain = places ? without_region_labels(plan) : NULL;
    sg_graph *next = NULL;
    if (plain) {
        plan->graph = plain;
        next = plan->regions.count ? sg_plan_rewrite(plan, places) : sg_graph_share(plain);
    }
    for (uint32_t id = 0; next && id < found->strategies.count; id++) {
        if (!plan->regions.items[id].accepted) continue;
        uint32_t node = places[sg_lists_at(&plan->members, id, 0)];
        sg_graph_own_extras(next, node)->strategy = found->strategies.items[id]; /* It has some. */
    }
    sg_graph_free(plain);
    free(places);
    return next;
}

/* Gives a graph that is not shared yet, or NULL if memory runs out. */
static sg_graph *restore_top_level(restorer *r, sg_graph *graph, unsigned depth) {
    regions found = {.plan = sg_plan_new(graph, &r->common, 0)};
    bool ok = found.plan && find_regions(r, &found) && keep_valid_regions(r, found.plan, depth);
    sg_graph *next = ok ? rewrite(&found) : NULL;
    sg_plan_free(found.plan);
    sg_strings_release(&found.names);
    free(found.strategies.items);
    return next;
}

static sg_graph *restore(restorer *r, sg_graph *graph, unsigned depth) {
    if (!has_labels(graph)) return sg_graph_share(graph);
    sg_graph *next = restore_top_level(r, graph, depth);
    for (uint32_t node = 0; next && node < next->nodes.count; node++) {
        sg_span span = sg_node_extras(next, node)->bodies;
        for (uint32_t i = span.first; i < span.first + span.count; i++) {
            sg_graph *body =
                restore(r, next->bodies.items[i], depth + sg_graph_node(next, node)->is_flat);
            if (!body) {
                sg_graph_free(next);
                return NULL;
            }
            sg_graph_free(next->bodies.items[i]);
            next->bodies.items[i] = body;
        }
    }
    return next;
}

static bool note_dropped(const restorer *r, sg_pool *pool) {
    sg_error words;
    sg_error_set(&words, SG_OK, "the labels of the subgraph '%.*s' were dropped, as %s",
                 SG_SHOWN(r->first_dropped), r->first_cause);
    if (r->dropped > 1) sg_error_prefix(&words, "%u subgraphs are no longer valid", r->dropped);
    pool->warning = sg_strings_get(&pool->strings,
                                   sg_strings_intern(&pool->strings, sg_text_of(words.message)));
    return pool->warning.bytes != NULL;
}

sg_status sg_restore_subgraphs(const sg_registry *registry, sg_graph *graph, sg_graph **out,
                               sg_error *err) {
    if (!has_labels(graph)) {
        *out = sg_graph_share(graph);
        return SG_OK;
    }
    graph->pool->restoring_run = ++graph->pool->runs;
    restorer r = {.common.run = graph->pool->restoring_run};
    const sg_strategy any = {.name = sg_text_of(""), .is_flat = true};
    sg_status status = sg_plan_common_init(&r.common, graph, &any, registry, err);
    sg_graph *restored = status == SG_OK ? restore(&r, graph, 0) : NULL;
    sg_plan_common_release(&r.common);
    if (restored && (!r.dropped || note_dropped(&r, graph->pool))) {
        *out = restored;
        return SG_OK;
    }
    sg_graph_free(restored);
    return status == SG_OK ? SG_OUT_OF_MEMORY(err) : status;
}

#include "cost/bundles.h"

#include "support/walk.h"

/* For each set, the union of its members' lists. `names` renames their ids, unless it is NULL. */
static bool merge_lists(const sg_lists *members, const sg_lists *lists, const uint32_t *names,
                        uint32_t id_count, sg_lists *out) {
    uint32_t *last_sets = sg_ids_new(id_count);
    bool ok = last_sets != NULL;
    for (uint32_t set = 0; ok && set < members->ends.count; set++) {
        if (names) last_sets[set] = set; /* No set is its own neighbour. */
        SG_FOR_EACH(member, members, set) {
            SG_FOR_EACH(id, lists, member) {
                uint32_t name = names ? names[id] : id;
                if (last_sets[name] != set) ok = ok && sg_lists_add(out, name);
                last_sets[name] = set;
            }
        }
        ok = ok && sg_lists_close(out);
    }
    free(last_sets);
    return ok;
}

static bool contract(const sg_flow *flow, const uint32_t *sets, uint32_t count, sg_flow *out) {
    sg_lists members = {0};
    *out = (sg_flow){NULL, count, flow->value_count,
                     .is_at_host = SG_ALLOCATE(bool, flow->value_count)};
    bool ok = out->is_at_host && sg_lists_gather(sets, flow->node_count, count, &members) &&
              merge_lists(&members, &flow->before, sets, count, &out->before) &&
              sg_lists_invert(&out->before, count, &out->after) &&
              merge_lists(&members, &flow->values, NULL, flow->value_count, &out->values) &&
              sg_lists_invert(&out->values, flow->value_count, &out->pins);
    if (ok) memcpy(out->is_at_host, flow->is_at_host, flow->value_count * sizeof *out->is_at_host);
    sg_lists_release(&members);
    return ok;
}

static uint32_t step(void *edges, uint32_t node, uint32_t position) {
    return sg_lists_at(edges, node, position);
}

/* Kosaraju's method. The nodes of a cycle get one number, and no edge leads to a lower one. */
static bool number_cycles(sg_flow *flow, uint32_t *numbers) {
    uint32_t count = flow->node_count;
    sg_walk forth = {0}, back = {0};
    bool ok = sg_walk_init(&forth, count, step, &flow->after) &&
              sg_walk_init(&back, count, step, &flow->before);
    for (uint32_t node = count; ok && node-- > 0;) ok = sg_walk_from(&forth, node);
    for (uint32_t number = 0, done = 0; ok && number < count; number++) {
        ok = sg_walk_from(&back, forth.order.items[count - 1 - number]);
        for (; done < back.order.count; done++) numbers[back.order.items[done]] = number;
    }
    sg_walk_release(&forth);
    sg_walk_release(&back);
    return ok;
}

bool sg_bundles_init(sg_bundles *bundles, const sg_flow *flow, const uint32_t *leaders) {
    uint32_t count = flow->node_count, *numbers = sg_ids_new(count);
    sg_flow by_leader = {0};
    bundles->of_node = sg_ids_new(count);
    bool ok = numbers && bundles->of_node && contract(flow, leaders, count, &by_leader) &&
              number_cycles(&by_leader, numbers);
    for (uint32_t node = 0; ok && node < count; node++)
        bundles->of_node[node] = numbers[leaders[node]];
    sg_flow_release(&by_leader);
    free(numbers);
    return ok && contract(flow, bundles->of_node, count, &bundles->flow);
}

void sg_bundles_release(sg_bundles *bundles) {
    sg_flow_release(&bundles->flow);
    free(bundles->of_node);
}

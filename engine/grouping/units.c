#include "grouping/units.h"

static void make_free(sg_units *units, uint32_t node) {
    units->nodes[node] = (sg_membership){.unit = node, .older = SG_NONE, .newest = node};
}

bool sg_units_init(sg_units *units, const sg_lists neighbours[2], uint32_t count) {
    *units = (sg_units){.neighbours = neighbours, .nodes = SG_ALLOCATE(sg_membership, count)};
    if (!units->nodes) return false;
    for (uint32_t node = 0; node < count; node++) make_free(units, node);
    return sg_order_init(&units->order, count);
}

void sg_units_release(sg_units *units) {
    free(units->nodes);
    free(units->order.entries);
    *units = (sg_units){0};
}

static void add_member(sg_units *units, uint32_t unit, uint32_t node) {
    units->nodes[node].unit = unit;
    units->nodes[node].older = units->nodes[unit].newest;
    units->nodes[unit].newest = node;
}

void sg_units_join(sg_units *units, uint32_t unit, uint32_t node) {
    sg_order_remove(&units->order, node);
    add_member(units, unit, node);
}

/* Members are laid out again in layers: freed ones in the even layers, kept ones in the odd. */
typedef struct {
    uint32_t layer, node;
} layered_member;

static int compare_layers(const void *left, const void *right) {
    const layered_member *a = left, *b = right;
    if (a->layer != b->layer) return a->layer < b->layer ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

/* Each member goes in the first layer of its kind that is not before any of its inputs'. */
static void assign_layers(const sg_units *units, const uint32_t *members, const bool *kept,
                          uint32_t count, layered_member *layered) {
    const sg_lists *inputs = &units->neighbours[SG_BACKWARD];
    for (uint32_t i = 0; i < count; i++) {
        uint32_t layer = 0;
        SG_FOR_EACH(input, inputs, members[i]) {
            uint32_t index = sg_ids_search(members, i, input);
            if (index != SG_NONE && layered[index].layer > layer) layer = layered[index].layer;
        }
        layered[i] = (layered_member){layer + (layer % 2 != kept[i]), members[i]};
    }
}

bool sg_units_split(sg_units *units, const uint32_t *members, const bool *kept, uint32_t count) {
    layered_member *layered = SG_ALLOCATE(layered_member, count);
    if (!layered) return false;
    assign_layers(units, members, kept, count, layered);
    qsort(layered, count, sizeof *layered, compare_layers);

    uint32_t old_unit = sg_unit_of(units, members[0]);
    uint32_t anchor = units->order.entries[old_unit].previous, last = anchor, linked = 0;
    sg_order_remove(&units->order, old_unit);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = layered[i].node;
        make_free(units, node);
        if (i && layered[i].layer % 2 && layered[i].layer == layered[i - 1].layer) {
            add_member(units, last, node);
        } else {
            sg_order_link(&units->order, last, node);
            last = node;
            linked++;
        }
    }
    sg_order_relabel(&units->order, anchor, linked);
    free(layered);
    return true;
}

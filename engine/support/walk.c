#include "support/walk.h"

enum { UNREACHED, ON_STACK, LISTED };

/* Most subgraphs are small; this spares their walks a run of tiny reallocations. */
enum { FIRST_STACK_SIZE = 16 };

bool sg_walk_init(sg_walk *walk, uint32_t count, sg_walk_step *step, void *user) {
    *walk = (sg_walk){.cycle = SG_NONE, .step = step, .user = user};
    walk->states = SG_ALLOCATE(uint8_t, count);
    return walk->states && SG_RESERVE(walk->order, count) &&
           SG_RESERVE(walk->stack, FIRST_STACK_SIZE);
}

static bool enter(sg_walk *walk, uint32_t item) {
    if (walk->states[item] == ON_STACK) walk->cycle = item;
    if (walk->states[item] != UNREACHED) return true;
    walk->states[item] = ON_STACK;
    return SG_PUSH(walk->stack, ((sg_walk_frame){item, 0}));
}

bool sg_walk_from(sg_walk *walk, uint32_t root) {
    if (!enter(walk, root)) return false;
    while (walk->stack.count) {
        sg_walk_frame *top = &walk->stack.items[walk->stack.count - 1];
        uint32_t next = walk->step(walk->user, top->item, top->position++);
        if (next == SG_NONE) {
            walk->states[top->item] = LISTED;
            if (!SG_PUSH(walk->order, top->item)) return false;
            walk->stack.count--;
        } else if (next != SG_WALK_SKIP && !enter(walk, next)) {
            return false;
        }
    }
    return true;
}

void sg_walk_release(sg_walk *walk) {
    free(walk->order.items);
    free(walk->states);
    free(walk->stack.items);
    *walk = (sg_walk){0};
}

/* These are Kosaraju's two walks. */
bool sg_find_cycles(uint32_t count, sg_walk_step *step, void *backward, void *forward,
                    sg_lists *out) {
    sg_walk back = {0}, forth = {0};
    bool ok =
        sg_walk_init(&back, count, step, backward) && sg_walk_init(&forth, count, step, forward);
    for (uint32_t item = 0; ok && item < count; item++) ok = sg_walk_from(&back, item);
    for (uint32_t i = back.order.count; ok && i-- > 0;) {
        uint32_t first = forth.order.count;
        ok = sg_walk_from(&forth, back.order.items[i]);
        if (forth.order.count - first < 2) continue;
        for (uint32_t at = first; ok && at < forth.order.count; at++)
            ok = sg_lists_add(out, forth.order.items[at]);
        ok = ok && sg_lists_close(out);
    }
    sg_walk_release(&back);
    sg_walk_release(&forth);
    return ok;
}

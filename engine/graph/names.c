#include "graph/names.h"

#include "support/number.h"

bool sg_names_add(sg_names *names, uint32_t name) {
    if (name == SG_NONE || !sg_ids_cover(&names->next_suffix, name)) return false;
    if (!sg_names_has(names, name)) names->next_suffix.items[name] = 1;
    return true;
}

bool sg_names_add_graph(sg_names *names, const sg_graph *graph) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < graph->nodes.count; i++)
        ok = sg_names_add(names, graph->nodes.items[i].name);
    for (uint32_t i = 0; ok && i < graph->values.count; i++)
        if (graph->values.items[i].name != SG_NONE)
            ok = sg_names_add(names, graph->values.items[i].name);
    for (uint32_t i = 0; ok && i < graph->bodies.count; i++)
        ok = sg_names_add_graph(names, graph->bodies.items[i]);
    return ok;
}

uint32_t sg_names_numbered(const sg_names *names, sg_strings *strings, sg_text base,
                           uint32_t *number) {
    for (;; ++*number) {
        sg_digits digits;
        uint32_t name =
            sg_strings_join(strings, base, sg_text_of("_"), sg_number_text(*number, &digits));
        if (!sg_names_has(names, name)) return name;
    }
}

uint32_t sg_names_claim(sg_names *names, sg_strings *strings, uint32_t wanted) {
    uint32_t name = wanted;
    if (sg_names_has(names, wanted))
        name = sg_names_numbered(names, strings, sg_strings_get(strings, wanted),
                                 &names->next_suffix.items[wanted]);
    return sg_names_add(names, name) ? name : SG_NONE;
}

void sg_names_release(sg_names *names) {
    free(names->next_suffix.items);
    *names = (sg_names){0};
}

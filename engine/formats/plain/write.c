/* Writes a graph with a line for each input and node. The functions call each other once for each
 * level of bodies, and leave any failure in the sink. Start at the end. */
#include <errno.h>

#include "formats/plain/file.h"
#include "graph/dependencies.h"
#include "graph/names.h"
#include "support/json_writer.h"

/* A file tells nodes and values apart by their names, which an edit may have made equal. */
typedef struct {
    sg_strings strings;
    sg_names taken;
    sg_text *texts; /* For each node or value. */
} naming;

typedef struct {
    sg_sink *sink;
    const sg_graph *graph;
    naming nodes, values;
    uint32_t outer_count; /* For a body, how many inputs its node has. */
} writer;

static void write_graph(sg_sink *sink, const sg_graph *graph, uint32_t outer_count);

static bool claim(naming *names, uint32_t index, sg_text wanted) {
    if (!wanted.bytes) return false;
    uint32_t id = sg_strings_intern(&names->strings, wanted.length ? wanted : sg_text_of("_"));
    if (id != SG_NONE) id = sg_names_claim(&names->taken, &names->strings, id);
    names->texts[index] = sg_strings_get(&names->strings, id);
    return id != SG_NONE;
}

static bool choose_names(writer *w) {
    const sg_graph *graph = w->graph;
    bool ok = (w->nodes.texts = SG_ALLOCATE(sg_text, graph->nodes.count)) &&
              (w->values.texts = SG_ALLOCATE(sg_text, graph->values.count));
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++)
        ok = sg_node_is_variable(graph, node) ||
             claim(&w->nodes, node, sg_node_name_text(graph, node));
    for (uint32_t value = 0; ok && value < graph->values.count; value++)
        ok = claim(&w->values, value, sg_graph_string(graph, sg_value_name(graph, value)));
    return ok;
}

static void release_naming(naming *names) {
    sg_strings_release(&names->strings);
    sg_names_release(&names->taken);
    free(names->texts);
}

static void write_name(const writer *w, const naming *names, uint32_t index) {
    sg_json_write_string(w->sink, index == SG_NONE ? (sg_text){0} : names->texts[index]);
}

/* Goes before each entry of a list or an object that is left out when it is empty. */
static void start_entry(const writer *w, const char *opening, uint32_t *count) {
    sg_sink_print(w->sink, (*count)++ ? ", " : opening);
}

static void end_entries(const writer *w, const char *closing, uint32_t count) {
    if (count) sg_sink_print(w->sink, closing);
}

static void write_part(const writer *w, const char *key, sg_text declaration, sg_plain_part part) {
    sg_text atom = sg_plain_part_of(declaration, part);
    if (!atom.length) return;
    sg_sink_print(w->sink, key);
    sg_atom_write_json(w->sink, atom);
}

static void write_type(const writer *w, sg_text declaration) {
    write_part(w, ", \"dtype\": ", declaration, SG_PLAIN_DTYPE);
    write_part(w, ", \"shape\": ", declaration, SG_PLAIN_SHAPE);
}

/* Only an edit gives a variable a tensor. */
static void write_tensor(const writer *w, sg_tensor *weight) {
    sg_sink atom = {0};
    sg_tensor *fetched = NULL;
    sg_plain_encode_type(&(sg_type){weight->dtype, true, .shape = weight->shape}, (sg_text){0},
                         &atom);
    if (!atom.failure) write_type(w, sg_sink_text(&atom));
    atom.length = 0;
    sg_status status = sg_tensor_fetch(weight, &fetched, &(sg_error){0});
    if (status == SG_OK) sg_atom_put_elements(&atom, fetched);
    sg_sink_print(w->sink, ", \"elements\": ");
    if (atom.failure || status != SG_OK)
        w->sink->failure = status == SG_OK || status == SG_ERR_MEMORY ? ENOMEM : EIO;
    else
        sg_atom_write_json(w->sink, sg_sink_text(&atom));
    sg_tensor_free(fetched);
    sg_sink_release(&atom);
}

static void write_value(const writer *w, uint32_t value, bool is_input) {
    sg_stated stated = sg_value_stated(w->graph, value);
    sg_text declaration = stated.declaration;
    sg_sink_print(w->sink, "{\"name\": ");
    write_name(w, &w->values, value);
    if (is_input && stated.weight) {
        write_tensor(w, stated.weight);
    } else if (is_input && stated.stored_weight.bytes) {
        write_type(w, stated.stored_weight);
        write_part(w, ", \"elements\": ", stated.stored_weight, SG_PLAIN_ELEMENTS);
    } else {
        write_type(w, declaration);
    }
    if (is_input && sg_stated_has_weight(stated)) sg_sink_print(w->sink, ", \"constant\": true");
    if (is_input && sg_number_read(sg_plain_part_of(declaration, SG_PLAIN_OUTER)) < w->outer_count)
        write_part(w, ", \"outer\": ", declaration, SG_PLAIN_OUTER);
    write_part(w, ", \"quantization\": {\"scales\": ", declaration, SG_PLAIN_SCALES);
    write_part(w, ", \"zero_points\": ", declaration, SG_PLAIN_ZERO_POINTS);
    write_part(w, ", \"axis\": ", declaration, SG_PLAIN_AXIS);
    write_part(w, ", \"block_size\": ", declaration, SG_PLAIN_BLOCK_SIZE);
    sg_sink_print(w->sink, sg_plain_part_of(declaration, SG_PLAIN_SCALES).length ? "}}" : "}");
}

static void write_inputs(const writer *w, uint32_t node) {
    uint32_t input_count = sg_graph_node(w->graph, node)->inputs.count, count = 0;
    while (count < input_count) {
        uint32_t value = sg_node_input(w->graph, node, count).value;
        start_entry(w, ", \"inputs\": [", &count);
        write_name(w, &w->values, value);
    }
    end_entries(w, "]", count);
    sg_text roles = sg_atom_entries(sg_plain_roles(sg_node_attrs(w->graph, node)));
    for (count = 0; roles.length && count < input_count;) {
        start_entry(w, ", \"roles\": [", &count);
        sg_atom_write_json(w->sink, sg_atom_next(&roles));
    }
    end_entries(w, "]", count);
}

static void write_key(const writer *w, sg_text key) {
    sg_json_write_string(w->sink, key);
    sg_sink_print(w->sink, ": ");
}

static void write_attrs(const writer *w, sg_attrs attrs) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_text key = sg_strings_get(attrs.strings, attrs.items[i].key);
        sg_text value = sg_strings_get(attrs.strings, attrs.items[i].value);
        if (attrs.items[i].type == SG_ATTR_FOREIGN || sg_plain_is_reserved(key)) continue;
        start_entry(w, ", \"attrs\": {", &count);
        write_key(w, key);
        if (attrs.items[i].type == SG_ATTR_STRING)
            sg_json_write_string(w->sink, value);
        else
            sg_atom_write_json(w->sink, value);
    }
    end_entries(w, "}", count);
}

static void write_metadata(const writer *w, sg_attrs attrs) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_text key, value, field = sg_strings_get(attrs.strings, attrs.items[i].value);
        if (attrs.items[i].type != SG_ATTR_FOREIGN || !sg_plain_metadata.read(field, &key, &value))
            continue;
        start_entry(w, ", \"metadata\": {", &count);
        write_key(w, key);
        sg_json_write_string(w->sink, value);
    }
    end_entries(w, "}", count);
}

static void write_outputs(const writer *w, sg_span outputs) {
    uint32_t count = 0;
    bool has_effect = false;
    for (uint32_t value = outputs.first; value < outputs.first + outputs.count; value++) {
        start_entry(w, ", \"outputs\": [", &count);
        write_value(w, value, false);
        has_effect |= sg_value_stated(w->graph, value).has_effect;
    }
    end_entries(w, has_effect ? "], \"effect\": true" : "]", count);
}

static void write_after(const writer *w, uint32_t node) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < sg_node_extras(w->graph, node)->control_deps.count; i++) {
        uint32_t awaited = sg_node_control_dep(w->graph, node, i);
        if (sg_node_is_variable(w->graph, awaited)) continue;
        start_entry(w, ", \"after\": [", &count);
        write_name(w, &w->nodes, awaited);
    }
    end_entries(w, "]", count);
}

static void write_node(const writer *w, uint32_t node) {
    const sg_node *record = sg_graph_node(w->graph, node);
    sg_sink_print(w->sink, "{\"name\": ");
    write_name(w, &w->nodes, node);
    sg_sink_print(w->sink, ", \"op\": ");
    sg_json_write_string(w->sink, sg_pool_op_name(w->graph->pool, record->op));
    write_inputs(w, node);
    write_attrs(w, sg_node_attrs(w->graph, node));
    write_outputs(w, record->outputs);
    write_after(w, node);
    write_metadata(w, sg_node_attrs(w->graph, node));
    uint32_t body_count = sg_node_extras(w->graph, node)->bodies.count;
    for (uint32_t i = 0; i < body_count; i++) {
        sg_sink_print(w->sink, i ? "}, {" : ", \"bodies\": [{");
        write_graph(w->sink, sg_node_body(w->graph, node, i), record->inputs.count);
    }
    sg_sink_print(w->sink, body_count ? "}]}" : "}");
}

static void write_lists(const writer *w) {
    const sg_graph *graph = w->graph;
    sg_sink_print(w->sink, "\n\"inputs\": [");
    for (uint32_t i = 0; i < graph->inputs.count; i++) {
        sg_sink_print(w->sink, i ? ",\n " : "\n ");
        write_value(w, graph->inputs.items[i], true);
    }
    sg_sink_print(w->sink, "],\n\"nodes\": [");
    for (uint32_t node = 0, count = 0; node < graph->nodes.count; node++) {
        if (sg_node_is_variable(graph, node)) continue;
        sg_sink_print(w->sink, count++ ? ",\n " : "\n ");
        write_node(w, node);
    }
    sg_sink_print(w->sink, "],\n\"outputs\": [");
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        if (i) sg_sink_print(w->sink, ", ");
        write_name(w, &w->values, graph->outputs.items[i]);
    }
    sg_sink_print(w->sink, "]");
}

/* It writes the keys of a graph, without the braces around them. */
static void write_graph(sg_sink *sink, const sg_graph *graph, uint32_t outer_count) {
    sg_graph *ordered = sg_graph_in_file_order(graph);
    writer w = {sink, ordered, .outer_count = outer_count};
    if (ordered && choose_names(&w))
        write_lists(&w);
    else if (!sink->failure)
        sink->failure = ENOMEM;
    release_naming(&w.nodes);
    release_naming(&w.values);
    sg_graph_free(ordered);
}

static sg_status check_node(const sg_registry *registry, const sg_graph *graph, uint32_t node,
                            sg_error *err) {
    const sg_node *record = sg_graph_node(graph, node);
    if (record->is_subgraph)
        return SG_FAIL(err, SG_ERR_INVALID, "a plain graph has subgraphs only as labels");
    if (record->op == SG_NONE) return SG_OK;
    return sg_plain_check_domain(registry, sg_pool_op_domain(graph->pool, record->op), err);
}

static sg_status check_graph(const sg_registry *registry, const sg_graph *graph, sg_error *err) {
    SG_TRY(sg_graph_check_outputs(graph, err));
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (check_node(registry, graph, node, err) == SG_OK) continue;
        sg_error_prefix(err, "node '%.*s'", SG_SHOWN(sg_node_name_text(graph, node)));
        return SG_ERR_INVALID;
    }
    for (uint32_t i = 0; i < graph->bodies.count; i++)
        SG_TRY(check_graph(registry, graph->bodies.items[i], err));
    return SG_OK;
}

sg_status sg_plain_write(const sg_registry *registry, sg_graph *graph, sg_destination to,
                         sg_error *err) {
    SG_TRY(check_graph(registry, graph, err));
    sg_sink_print(to.sink, "{\"format\": " SG_PLAIN_VERSION ",");
    write_graph(to.sink, graph, 0);
    sg_sink_print(to.sink, "}\n");
    return SG_OK;
}

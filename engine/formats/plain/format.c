#include "formats/plain/file.h"
#include "graph/control_labels.h"
#include "graph/inline.h"
#include "graph/sources.h"

extern const sg_catalog sg_plain_catalog;

/* Takes what lies up to the end of the next string off *rest, and gives the inside of that string.
 * *depth follows the brackets on the way. */
static sg_text next_string(sg_text *rest, long *depth) {
    size_t start = 0;
    for (; start < rest->length && rest->bytes[start] != '"'; start++) {
        char mark = rest->bytes[start];
        *depth += (mark == '{' || mark == '[') - (mark == '}' || mark == ']');
    }
    size_t end = start + 1;
    while (end < rest->length && rest->bytes[end] != '"') end += rest->bytes[end] == '\\' ? 2 : 1;
    if (end >= rest->length) return (sg_text){0};
    sg_text string = {rest->bytes + start + 1, end - start - 1};
    *rest = sg_text_after(*rest, end + 1);
    return string;
}

/* A symbol file is JSON with "nodes" too. It has "heads", and nearly always starts with a variable,
 * so the search is short for either. It parses nothing, and so sends a file with wrong syntax, or
 * without its "format", to the reader that can say so. */
static bool recognizes(sg_text content, const char *name) {
    enum { IN_FILE = 1, IN_NODE = 3 };
    (void)name;
    content = sg_text_after_byte_order_mark(content);
    if (!sg_text_starts_with(sg_text_after_spaces(content), "{")) return false;
    bool has_outputs = false;
    long depth = 0;
    for (sg_text string, last = {0}; (string = next_string(&content, &depth)).bytes;
         last = string) {
        if (depth == IN_NODE && sg_text_is(last, "op") && sg_text_is(string, "null")) return false;
        if (depth != IN_FILE || !sg_text_starts_with(sg_text_after_spaces(content), ":")) continue;
        if (sg_text_is(string, "format")) return true;
        if (sg_text_is(string, "heads")) return false;
        has_outputs |= sg_text_is(string, "outputs");
    }
    return has_outputs;
}

static void write_empty(uint32_t opset, sg_sink *sink) {
    (void)opset;
    sg_sink_print(sink, "{\"format\": " SG_PLAIN_VERSION ", \"nodes\": [], \"outputs\": []}");
}

sg_text sg_plain_roles(sg_attrs attrs) {
    for (uint32_t i = 0; i < attrs.count; i++)
        if (attrs.items[i].type == SG_ATTR_FOREIGN &&
            sg_text_is(sg_strings_get(attrs.strings, attrs.items[i].key), SG_PLAIN_ROLES))
            return sg_strings_get(attrs.strings, attrs.items[i].value);
    return (sg_text){0};
}

static bool find_input(sg_attrs attrs, sg_text role, uint32_t *position) {
    sg_text roles = sg_plain_roles(attrs), rest = sg_atom_entries(roles);
    for (uint32_t at = 0; rest.length && *position == SG_NONE; at++) {
        sg_item item;
        sg_atom_read(sg_atom_next(&rest), &item);
        if (sg_text_equal(item.text, role)) *position = at;
    }
    return roles.bytes != NULL;
}

bool sg_plain_is_reserved(sg_text key) {
    return sg_text_is(key, SG_CONTROL_LABEL) || sg_text_is(key, SG_CONTROL_WAITS) ||
           sg_text_is(key, SG_SWAPPED_INPUT);
}

sg_status sg_plain_check_domain(const sg_registry *registry, sg_text domain, sg_error *err) {
    if (sg_text_is(domain, sg_plain_format.name) || sg_registry_is_free_domain(registry, domain))
        return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "a plain graph cannot have operators of the domain '%.*s'",
                   SG_SHOWN(domain));
}

static bool find_sources(const sg_graph *graph, uint32_t node, uint32_t index, sg_source *sources) {
    const sg_graph *body = sg_node_body(graph, node, index);
    for (uint32_t i = 0; i < body->inputs.count; i++) {
        sg_text declaration = sg_value_stated(body, body->inputs.items[i]).declaration;
        sources[i].position = sg_number_read(sg_plain_part_of(declaration, SG_PLAIN_OUTER));
    }
    return true;
}

static sg_type declared_type(const sg_graph *graph, uint32_t value) {
    return sg_plain_type_of(sg_value_stated(graph, value).declaration);
}

const sg_format sg_plain_format = {
    .name = "plain",
    .catalogs = (const sg_catalog *const[]){&sg_plain_catalog, NULL},
    .variable_op = "null",
    .subgraph_op = "Subgraph",
    .subgraph_domain = "sgengine",
    .recognizes = recognizes,
    .read = sg_plain_read,
    .write = sg_plain_write,
    .write_empty = write_empty,
    .typed_attrs = &sg_plain_typed_attrs,
    .node_metadata = &sg_plain_metadata,
    .labels = &sg_plain_metadata,
    .stored_tensors = &sg_plain_stored_tensors,
    .quantization = &sg_plain_quantization,
    .inputs_may_be_absent = true,
    .why_no_passes = "a pass cannot edit a plain graph, as that only describes a program; "
                     "change the program, and describe it again",
    .find_input = find_input,
    .find_sources = find_sources,
    .declared_type = declared_type,
    .encode_type = sg_plain_encode_type,
    .enforces_declarations = true,
    .has_certain_declarations = true,
    .has_symbolic_sizes = true,
};

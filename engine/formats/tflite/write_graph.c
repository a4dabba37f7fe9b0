/* Builds the subgraphs of an edited model or of a piece. In a whole model each keeps its index, as
 * an operator that we do not know may name it. Start at the end. */
#include "formats/tflite/writer.h"
#include "graph/dependencies.h"

/* What one subgraph is made of: a body, a piece, or an entry of the model. */
typedef struct {
    sg_tflite_tensors tensors;
    uint32_t index;
    uint32_t source;        /* The file's subgraph, or SG_NONE. */
    uint32_t entry;         /* Its place among several, or SG_NONE. */
    bool is_entry;          /* Of a whole model. */
    uint32_t *operator_of;  /* By node; borrowed. */
    sg_ids inputs, outputs; /* Values... */
    sg_ids ends;            /* ...and the tensors of both. */
    sg_flat_refs operators;
} part;

static sg_status add_body(sg_tflite_writer *writer, const sg_graph *body, bool runs_once,
                          uint32_t *index);

static bool holds(const part *p, uint32_t node) {
    return p->entry == SG_NONE || sg_tflite_entry_of(p->tensors.graph, node) == p->entry;
}

static const sg_tflite_subgraph *source_of(const part *p) {
    return &p->tensors.writer->file->subgraphs.items[p->source];
}

/* The id of the file's tensor that an end stands for, or SG_NONE. */
static uint32_t source_of_end(const part *p, uint32_t position) {
    const sg_graph *graph = p->tensors.graph;
    bool is_input = position < p->inputs.count;
    if (!is_input) position -= p->inputs.count;
    sg_flat_vector old = sg_flat_list(source_of(p)->table, TFL_SUBGRAPH_OUTPUTS);
    if (!is_input && !graph->has_new_outputs && old.count == p->outputs.count && old.items)
        return source_of(p)->tensors.first + (uint32_t)sg_flat_int_at(old, position);
    uint32_t value = (is_input ? p->inputs : p->outputs).items[position];
    return sg_tflite_open_tensor(sg_value_stated(graph, value).declaration).id;
}

/* Callers know the ends of an entry by the names that its file has, whatever we have called them.
 */
static sg_text name_of_end(const part *p, uint32_t position, uint32_t value) {
    const sg_tflite_file *file = p->tensors.writer->file;
    const sg_graph *graph = p->tensors.graph;
    uint32_t id = p->is_entry ? source_of_end(p, position) : SG_NONE;
    bool stands_in = position >= p->inputs.count && !graph->has_new_outputs;
    if (id == SG_NONE || (!stands_in && sg_value_name(graph, value) != file->names.items[id]))
        return (sg_text){0};
    sg_text name = sg_flat_text(file->tensors.items[id].table, TFL_TENSOR_NAME);
    return name.length ? name : sg_graph_string(graph, file->names.items[id]);
}

static sg_status add_ends(part *p) {
    const sg_graph *graph = p->tensors.graph;
    bool ok = true;
    for (uint32_t i = 0; ok && i < graph->inputs.count; i++) {
        uint32_t value = graph->inputs.items[i];
        sg_stated stated = sg_value_stated(graph, value);
        bool is_listed =
            !sg_stated_has_weight(stated) || (stated.binding == SG_LISTED && p->source != SG_NONE);
        ok = !is_listed || !holds(p, sg_value_node(graph, value)) || SG_PUSH(p->inputs, value);
    }
    for (uint32_t i = 0; ok && i < graph->outputs.count; i++)
        ok = !holds(p, sg_value_node(graph, graph->outputs.items[i])) ||
             SG_PUSH(p->outputs, graph->outputs.items[i]);
    if (!ok || !sg_ids_cover(&p->ends, p->inputs.count + p->outputs.count))
        return SG_OUT_OF_MEMORY(p->tensors.writer->err);
    for (uint32_t i = 0; i < p->inputs.count + p->outputs.count; i++) {
        uint32_t value =
            i < p->inputs.count ? p->inputs.items[i] : p->outputs.items[i - p->inputs.count];
        SG_TRY(
            sg_tflite_add_value(&p->tensors, value, name_of_end(p, i, value), &p->ends.items[i]));
    }
    return SG_OK;
}

static sg_status add_bodies(const part *p, uint32_t node, sg_ids *indices) {
    const sg_graph *graph = p->tensors.graph;
    const sg_extras *extras = sg_node_extras(graph, node);
    sg_error *err = p->tensors.writer->err;
    if (sg_graph_node(graph, node)->is_subgraph)
        return SG_FAIL(err, SG_ERR_INVALID, "a TFLite file has subgraphs only as labels");
    for (uint32_t i = 0, index; i < extras->bodies.count; i++) {
        SG_TRY(add_body(p->tensors.writer, sg_node_body(graph, node, i),
                        extras->state == SG_SETS_UP_STATES, &index));
        if (!SG_PUSH(*indices, index)) return SG_OUT_OF_MEMORY(err);
    }
    return SG_OK;
}

static sg_status add_operator(part *p, uint32_t node) {
    sg_tflite_writer *writer = p->tensors.writer;
    const sg_graph *graph = p->tensors.graph;
    sg_tflite_place place = {.subgraph = p->index, .index = p->operators.count};
    sg_ids bodies = {0};
    sg_flat_ref table = 0;
    sg_status status = add_bodies(p, node, &bodies);
    if (status == SG_OK) status = sg_tflite_put_operator(&p->tensors, node, place, &bodies, &table);
    free(bodies.items);
    if (status == SG_ERR_INVALID)
        sg_error_prefix(writer->err, "node '%.*s'", SG_SHOWN(sg_node_name_text(graph, node)));
    SG_TRY(status);
    sg_ids *order = &writer->subgraphs.items[p->index].order;
    bool ok = SG_PUSH(p->operators, table);
    p->operator_of[node] = place.index;
    for (uint32_t i = 0; ok && i < sg_node_extras(graph, node)->control_deps.count; i++) {
        uint32_t awaited = p->operator_of[sg_node_control_dep(graph, node, i)];
        ok = awaited == SG_NONE || (SG_PUSH(*order, awaited) && SG_PUSH(*order, place.index));
    }
    return ok ? SG_OK : SG_OUT_OF_MEMORY(writer->err);
}

static void add_map(sg_tflite_writer *writer, sg_flat_refs *maps, sg_text name, uint32_t tensor) {
    sg_flat_draft draft = {.layout = &sg_tflite_TensorMap};
    sg_flat_set(&draft, TFL_MAP_NAME, sg_flat_put_string(&writer->builder, name));
    sg_flat_set(&draft, TFL_MAP_TENSOR, tensor);
    sg_flat_ref table = sg_flat_put_table(&writer->builder, &draft);
    sg_tflite_note(writer, SG_PUSH(*maps, table));
}

static bool has_end(const part *p, uint32_t slot, uint32_t id) {
    sg_flat_vector old = sg_flat_list(source_of(p)->table, slot);
    for (uint32_t i = 0; i < old.count; i++)
        if (source_of(p)->tensors.first + (uint32_t)sg_flat_int_at(old, i) == id) return true;
    return false;
}

/* The ends that are left keep their names in a signature, and new ones get their values'. */
static sg_flat_ref put_maps(const part *p, const char *signature, uint32_t slot) {
    sg_tflite_writer *writer = p->tensors.writer;
    bool are_inputs = slot == TFL_SIGNATURE_INPUTS;
    const sg_ids *values = are_inputs ? &p->inputs : &p->outputs;
    uint32_t first = are_inputs ? 0 : p->inputs.count;
    sg_flat_vector old = sg_flat_list(signature, slot);
    sg_flat_refs maps = {0};
    for (uint32_t i = 0; i < old.count; i++) {
        const char *map = sg_flat_table_at(old, i);
        int64_t id =
            source_of(p)->tensors.first + sg_flat_whole(map, &sg_tflite_TensorMap, TFL_MAP_TENSOR);
        uint32_t at = 0;
        while (at < values->count && source_of_end(p, first + at) != id) at++;
        if (at < values->count)
            add_map(writer, &maps, sg_flat_text(map, TFL_MAP_NAME), p->ends.items[first + at]);
    }
    for (uint32_t i = 0; i < values->count; i++)
        if (!has_end(p, are_inputs ? TFL_SUBGRAPH_INPUTS : TFL_SUBGRAPH_OUTPUTS,
                     source_of_end(p, first + i)))
            add_map(writer, &maps,
                    sg_graph_string(p->tensors.graph,
                                    sg_value_name(p->tensors.graph, values->items[i])),
                    p->ends.items[first + i]);
    sg_flat_ref list = sg_flat_put_tables(&writer->builder, &maps);
    free(maps.items);
    return list;
}

static void put_signatures(const part *p) {
    sg_tflite_writer *writer = p->tensors.writer;
    sg_flat_vector signatures = sg_flat_list(writer->file->model, TFL_MODEL_SIGNATURES);
    for (uint32_t i = 0; i < writer->signatures.count; i++) {
        const char *old = sg_flat_table_at(signatures, i);
        if (sg_flat_whole(old, &sg_tflite_SignatureDef, TFL_SIGNATURE_SUBGRAPH) != p->source)
            continue;
        sg_flat_draft draft =
            sg_flat_copy_fields(&writer->builder, old, &sg_tflite_SignatureDef,
                                TFL_SLOT(TFL_SIGNATURE_INPUTS) | TFL_SLOT(TFL_SIGNATURE_OUTPUTS));
        for (uint32_t slot = TFL_SIGNATURE_INPUTS; slot <= TFL_SIGNATURE_OUTPUTS; slot++)
            sg_flat_set(&draft, slot, put_maps(p, old, slot));
        writer->signatures.items[i] = sg_flat_put_table(&writer->builder, &draft);
    }
}

static void put_subgraph(const part *p) {
    sg_tflite_writer *writer = p->tensors.writer;
    sg_flat_builder *builder = &writer->builder;
    uint32_t kept =
        TFL_SLOT(TFL_SUBGRAPH_NAME) | (writer->is_piece ? 0 : TFL_SLOT(TFL_SUBGRAPH_DEBUG_INDEX));
    sg_flat_draft draft = sg_flat_copy_fields(
        builder, p->source == SG_NONE ? NULL : source_of(p)->table, &sg_tflite_SubGraph, ~kept);
    const uint32_t *ends = p->ends.items;
    sg_flat_set(&draft, TFL_SUBGRAPH_TENSORS, sg_flat_put_tables(builder, &p->tensors.tables));
    sg_flat_set(&draft, TFL_SUBGRAPH_OPERATORS, sg_flat_put_tables(builder, &p->operators));
    sg_flat_set(&draft, TFL_SUBGRAPH_INPUTS,
                sg_flat_put_vector(builder, ends, p->inputs.count, sizeof *ends));
    sg_flat_set(&draft, TFL_SUBGRAPH_OUTPUTS,
                sg_flat_put_vector(builder, ends ? ends + p->inputs.count : NULL, p->outputs.count,
                                   sizeof *ends));
    writer->subgraphs.items[p->index].table = sg_flat_put_table(builder, &draft);
}

static sg_status write_part(part p) {
    const sg_graph *graph = p.tensors.graph;
    sg_status status = add_ends(&p);
    for (uint32_t node = 0; status == SG_OK && node < graph->nodes.count; node++)
        if (!sg_node_is_variable(graph, node) && holds(&p, node)) status = add_operator(&p, node);
    if (status == SG_OK) put_subgraph(&p);
    if (status == SG_OK && p.is_entry) put_signatures(&p);
    sg_tflite_release_tensors(&p.tensors);
    free(p.inputs.items);
    free(p.outputs.items);
    free(p.ends.items);
    free(p.operators.items);
    return status;
}

/* `p` has the fields that are the same for all the parts of the graph. */
static sg_status write_graph(sg_tflite_writer *writer, const sg_graph *graph, part p) {
    const sg_ids *entries = &writer->file->entries;
    sg_graph *ordered = sg_graph_in_file_order(graph);
    p.tensors = (sg_tflite_tensors){writer, ordered, .index_of = sg_ids_new(graph->values.count)};
    p.operator_of = sg_ids_new(graph->nodes.count);
    sg_status status =
        ordered && p.tensors.index_of && p.operator_of ? SG_OK : SG_OUT_OF_MEMORY(writer->err);
    for (uint32_t i = 0; status == SG_OK && i < (p.is_entry ? entries->count : 1); i++) {
        if (p.is_entry) p.index = p.source = entries->items[p.entry = i];
        status = write_part(p);
    }
    sg_graph_free(ordered);
    free(p.tensors.index_of);
    free(p.operator_of);
    return status;
}

/* A runtime knows by its index whether what CALL_ONCE runs has run, so that is never doubled. */
static sg_status add_body(sg_tflite_writer *writer, const sg_graph *body, bool runs_once,
                          uint32_t *index) {
    uint32_t source = sg_tflite_source(body);
    const void *key = runs_once && source != SG_NONE ? (const void *)body->source.bytes : body;
    uint32_t id = sg_strings_intern(&writer->body_keys, (sg_text){(const char *)&key, sizeof key});
    if (id == SG_NONE || !sg_ids_cover(&writer->body_indices, id))
        return SG_OUT_OF_MEMORY(writer->err);
    if ((*index = writer->body_indices.items[id]) != SG_NONE) return SG_OK;
    bool keeps_index =
        !writer->is_piece && source != SG_NONE && !writer->subgraphs.items[source].is_taken;
    *index = writer->body_indices.items[id] = keeps_index ? source : writer->subgraphs.count;
    if (!keeps_index && !SG_PUSH(writer->subgraphs, (sg_tflite_new_subgraph){0}))
        return SG_OUT_OF_MEMORY(writer->err);
    writer->subgraphs.items[*index].is_taken = true;
    return write_graph(writer, body, (part){.index = *index, .source = source, .entry = SG_NONE});
}

sg_status sg_tflite_write_entries(sg_tflite_writer *writer) {
    const sg_tflite_file *file = writer->file;
    bool ok = true, is_whole = !writer->is_piece;
    for (uint32_t i = 0; ok && i < (is_whole ? file->subgraphs.count : 1); i++)
        ok = SG_PUSH(writer->subgraphs, (sg_tflite_new_subgraph){0});
    for (uint32_t i = 0; ok && is_whole && i < file->entries.count; i++)
        writer->subgraphs.items[file->entries.items[i]].is_taken = true;
    for (uint32_t i = 0;
         ok && is_whole && i < sg_flat_list(file->model, TFL_MODEL_SIGNATURES).count; i++)
        ok = SG_PUSH(writer->signatures, 0);
    if (!ok) return SG_OUT_OF_MEMORY(writer->err);
    SG_TRY(write_graph(writer, writer->model,
                       (part){.source = SG_NONE, .entry = SG_NONE, .is_entry = is_whole}));
    /* The body of a node that has gone leaves an empty subgraph. */
    for (uint32_t i = 0; i < writer->subgraphs.count; i++)
        if (!writer->subgraphs.items[i].table)
            put_subgraph(&(part){.tensors.writer = writer, .index = i, .source = SG_NONE});
    return SG_OK;
}

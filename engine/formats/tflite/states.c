/* A state has no edges in a TFLite file: operators find a variable or a hash table by its name, and
 * run in the order of the file. This finds the operators that share one, and what each must await.
 *
 * Operators, tensors and subgraphs are all *items* of one row, which are joined into groups. */
#include "formats/tflite/reader.h"
#include "support/groups.h"

typedef struct {
    sg_tflite_reader *reader;
    const sg_tflite_file *file;
    uint32_t *leaders;
    bool *has_state; /* By item. */
    sg_strings names;
    sg_ids holders; /* By name, an operator that has it. */
} finder;

/* An operator's item is its id. */
static uint32_t tensor_item(const finder *f, uint32_t id) { return f->file->operator_count + id; }

static uint32_t subgraph_item(const finder *f, uint32_t index) {
    return tensor_item(f, f->file->tensors.count) + index;
}

static void join(finder *f, uint32_t a, uint32_t b) {
    f->has_state[a] = f->has_state[b] = true;
    sg_groups_join(f->leaders, a, b);
}

static bool is_resource(const char *tensor) {
    return sg_flat_whole(tensor, &sg_tflite_Tensor, TFL_TENSOR_TYPE) == TFL_RESOURCE_TYPE;
}

/* Gives whether one of them is a resource. */
static bool join_tensors(finder *f, const sg_tflite_subgraph *subgraph, uint32_t id,
                         sg_flat_vector tensors) {
    bool has_resource = false;
    for (uint32_t i = 0; i < tensors.count; i++) {
        if (sg_flat_int_at(tensors, i) < 0) continue;
        const sg_tflite_tensor *tensor =
            &f->file->tensors.items[subgraph->tensors.first + (uint32_t)sg_flat_int_at(tensors, i)];
        has_resource |= is_resource(tensor->table);
        if (is_resource(tensor->table) || sg_tflite_is_variable(tensor->table))
            join(f, id, tensor_item(f, tensor->id));
    }
    return has_resource;
}

static bool join_name(finder *f, uint32_t id, sg_text start, const char *kind, sg_text end) {
    uint32_t name = sg_strings_join(&f->names, start.bytes ? start : sg_text_of(""),
                                    sg_text_of(kind), end.bytes ? end : sg_text_of(""));
    if (name == SG_NONE || (name == f->holders.count && !SG_PUSH(f->holders, id))) return false;
    join(f, id, f->holders.items[name]);
    return true;
}

static bool join_operator(finder *f, const sg_tflite_subgraph *subgraph, uint32_t index) {
    const char *op = sg_flat_table_at(subgraph->operators, index);
    uint32_t id = subgraph->first_operator + index;
    sg_tflite_options options = sg_tflite_options_of(op);
    int32_t code = sg_tflite_code_of(f->file, op);
    bool has_resource = join_tensors(f, subgraph, id, sg_flat_list(op, TFL_OPERATOR_INPUTS));
    join_tensors(f, subgraph, id, sg_flat_list(op, TFL_OPERATOR_OUTPUTS));
    /* An operator without outputs is there for its effect. */
    if (!sg_flat_list(op, TFL_OPERATOR_OUTPUTS).count) f->has_state[id] = true;
    if (options.layout == &sg_tflite_VarHandleOptions)
        return join_name(f, id, sg_flat_text(options.table, TFL_HANDLE_CONTAINER), " variable ",
                         sg_flat_text(options.table, TFL_HANDLE_NAME));
    sg_digits digits;
    if (options.layout == &sg_tflite_HashtableOptions) {
        uint32_t table = (uint32_t)sg_flat_whole(options.table, options.layout, TFL_HASHTABLE_ID);
        return join_name(f, id, (sg_text){0}, "table ", sg_number_text(table, &digits));
    }
    /* The oldest files find a variable by a plain number, which may be computed. */
    bool goes_by_number =
        !has_resource && (code == TFL_READ_VARIABLE || code == TFL_ASSIGN_VARIABLE);
    return !goes_by_number || join_name(f, id, (sg_text){0}, "numbered", (sg_text){0});
}

static bool sets_up(const finder *f, const char *op) {
    return sg_tflite_code_of(f->file, op) == TFL_CALL_ONCE;
}

/* An operator with a body uses all that the body does. What only CALL_ONCE runs stays apart, or
 * else it would join all the variables that it sets. It gives whether a further operator has a
 * state. */
static bool join_bodies(finder *f, uint32_t index, bool *is_body) {
    const sg_tflite_subgraph *subgraph = &f->file->subgraphs.items[index];
    bool has_grown = false;
    for (uint32_t i = 0; i < subgraph->operators.count; i++) {
        const char *op = sg_flat_table_at(subgraph->operators, i);
        uint32_t id = subgraph->first_operator + i;
        sg_tflite_options options = sg_tflite_options_of(op);
        for (uint32_t at = 0, body; (body = sg_tflite_body_at(options, at)) != SG_NONE; at++) {
            if (sets_up(f, op)) continue;
            has_grown |= !is_body[body];
            is_body[body] = true;
            if (f->has_state[subgraph_item(f, body)]) join(f, id, subgraph_item(f, body));
        }
        if (!is_body[index] || !f->has_state[id]) continue;
        has_grown |= !f->has_state[subgraph_item(f, index)];
        join(f, id, subgraph_item(f, index));
    }
    return has_grown;
}

static bool join_all(finder *f) {
    const sg_tflite_file *file = f->file;
    bool *is_body = SG_ALLOCATE(bool, file->subgraphs.count);
    bool ok = is_body != NULL;
    for (uint32_t index = 0; index < file->subgraphs.count; index++)
        for (uint32_t i = 0; ok && i < file->subgraphs.items[index].operators.count; i++)
            ok = join_operator(f, &file->subgraphs.items[index], i);
    /* Each round gets through a level of nesting, and deeper files are refused. */
    bool has_grown = ok && file->subgraphs.count > 1;
    for (unsigned round = 0; has_grown && round <= SG_MOST_BODY_DEPTH + 1; round++) {
        has_grown = false;
        for (uint32_t index = 0; index < file->subgraphs.count; index++)
            has_grown |= join_bodies(f, index, is_body);
    }
    free(is_body);
    return ok;
}

/* A state that several entries use, or that is an end of one, can go into no piece. */
static void find_shared(finder *f, uint32_t *entry_of, bool *is_shared) {
    for (uint32_t entry = 0; entry < f->file->entries.count; entry++) {
        const sg_tflite_subgraph *subgraph =
            &f->file->subgraphs.items[f->file->entries.items[entry]];
        for (uint32_t i = 0; i < subgraph->operators.count; i++) {
            uint32_t leader = f->leaders[subgraph->first_operator + i];
            is_shared[leader] |= entry_of[leader] != SG_NONE && entry_of[leader] != entry;
            entry_of[leader] = entry;
        }
        for (uint32_t slot = TFL_SUBGRAPH_INPUTS; slot <= TFL_SUBGRAPH_OUTPUTS; slot++) {
            sg_flat_vector ends = sg_flat_list(subgraph->table, slot);
            for (uint32_t i = 0; i < ends.count; i++) {
                uint32_t id = subgraph->tensors.first + (uint32_t)sg_flat_int_at(ends, i);
                is_shared[f->leaders[tensor_item(f, id)]] = true;
            }
        }
    }
}

static bool number_states(finder *f, uint32_t item_count) {
    uint32_t *entry_of = sg_ids_new(item_count);
    bool *is_shared = SG_ALLOCATE(bool, item_count);
    bool ok = entry_of && is_shared;
    if (ok) find_shared(f, entry_of, is_shared);
    for (uint32_t index = 0; ok && index < f->file->subgraphs.count; index++) {
        const sg_tflite_subgraph *subgraph = &f->file->subgraphs.items[index];
        for (uint32_t i = 0; i < subgraph->operators.count; i++) {
            uint32_t id = subgraph->first_operator + i, leader = f->leaders[id];
            if (!f->has_state[id]) continue;
            f->reader->states[id] =
                is_shared[leader] || subgraph->callers > subgraph->set_up_callers ? SG_SHARED_STATE
                                                                                  : leader + 1;
            if (sets_up(f, sg_flat_table_at(subgraph->operators, i)))
                f->reader->states[id] = SG_SETS_UP_STATES;
        }
    }
    free(entry_of);
    free(is_shared);
    return ok;
}

/* The users of each state, as far as the walk through one subgraph has come. */
typedef struct {
    uint32_t *last_user; /* By leader, an id. */
    sg_ids since_set_up; /* The indices of the last CALL_ONCE, and of all users after it. */
    bool has_set_up;
} progress;

static bool await_users(finder *f, progress *p, const sg_tflite_subgraph *subgraph,
                        uint32_t index) {
    sg_lists *awaited = &f->reader->awaited;
    uint32_t id = subgraph->first_operator + index, *last = &p->last_user[f->leaders[id]];
    bool ok = true;
    if (f->reader->states[id] == SG_SETS_UP_STATES) {
        for (uint32_t i = 0; ok && i < p->since_set_up.count; i++)
            ok = sg_lists_add(awaited, p->since_set_up.items[i]);
        p->since_set_up.count = 0;
        p->has_set_up = true;
        return ok && SG_PUSH(p->since_set_up, index);
    }
    uint32_t before = *last != SG_NONE && *last >= subgraph->first_operator
                          ? *last - subgraph->first_operator
                          : SG_NONE;
    if (p->has_set_up && (before == SG_NONE || before < p->since_set_up.items[0]))
        before = p->since_set_up.items[0];
    *last = id;
    return (before == SG_NONE || sg_lists_add(awaited, before)) && SG_PUSH(p->since_set_up, index);
}

static bool list_awaited(finder *f, uint32_t item_count, const sg_lists *stated) {
    sg_lists *awaited = &f->reader->awaited;
    progress p = {.last_user = sg_ids_new(item_count)};
    bool ok = p.last_user != NULL;
    for (uint32_t index = 0; index < f->file->subgraphs.count; index++) {
        const sg_tflite_subgraph *subgraph = &f->file->subgraphs.items[index];
        p.since_set_up.count = 0;
        p.has_set_up = false;
        for (uint32_t i = 0; ok && i < subgraph->operators.count; i++) {
            uint32_t id = subgraph->first_operator + i, other;
            for (uint32_t at = 0; ok && (other = sg_lists_at(stated, id, at)) != SG_NONE; at++)
                ok = sg_lists_add(awaited, other);
            ok = ok && (!f->has_state[id] || await_users(f, &p, subgraph, i)) &&
                 sg_lists_close(awaited);
        }
    }
    free(p.last_user);
    free(p.since_set_up.items);
    return ok;
}

bool sg_tflite_find_states(sg_tflite_reader *reader) {
    finder f = {.reader = reader, .file = reader->file};
    uint32_t count = subgraph_item(&f, f.file->subgraphs.count);
    sg_lists stated = {0};
    f.leaders = sg_ids_new(count);
    f.has_state = SG_ALLOCATE(bool, count);
    reader->states = SG_ALLOCATE(uint32_t, f.file->operator_count);
    bool ok = f.leaders && f.has_state && reader->states;
    if (ok) sg_groups_init(f.leaders, count);
    ok = ok && join_all(&f);
    if (ok) sg_groups_finish(f.leaders, count);
    ok = ok && number_states(&f, count) && sg_tflite_read_order(f.file, &stated) &&
         list_awaited(&f, count, &stated);
    free(f.leaders);
    free(f.has_state);
    free(f.holders.items);
    sg_strings_release(&f.names);
    sg_lists_release(&stated);
    return ok;
}

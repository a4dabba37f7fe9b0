#include "facts/column.h"

sg_column *sg_column_new(sg_editor *editor, sg_aspect aspect) {
    sg_column *column = malloc(sizeof *column);
    if (!column) return NULL;
    *column = (sg_column){
        .aspect = aspect,
        .editor = editor,
        .is_two_way = aspect != SG_KIND && editor->graph->pool->format->infers_backwards,
        .version = editor->registry->version,
        .seen_changes = editor->changes.count,
        .finder.registry = editor->registry,
    };
    if (sg_column_make_room(column)) return column;
    sg_column_free(column);
    return NULL;
}

void sg_column_free(sg_column *column) {
    if (!column) return;
    free(column->fault);
    free(column->facts.items);
    free(column->origins.items);
    free(column->flags.items);
    free(column->ranks.items);
    free(column->stale.items);
    free(column->stack.items);
    free(column->growing.items);
    free(column->untyped.items);
    free(column->question.items);
    free(column->answer.items);
    free(column->ends.items);
    free(column->placeholders.items);
    sg_kind_finder_release(&column->finder);
    free(column->reads.items);
    free(column);
}

/* Returns false from the function if memory runs out. There is always room for one more, so that
 * the items are never NULL. */
#define COVER(array, wanted, filler)                                                               \
    do {                                                                                           \
        if (!SG_RESERVE(array, (size_t)(wanted) - (array).count + 1)) return false;                \
        while ((array).count < (wanted)) (array).items[(array).count++] = (filler);                \
    } while (0)

bool sg_column_make_room(sg_column *column) {
    const sg_graph *graph = sg_column_graph(column);
    COVER(column->facts, graph->values.count, 0);
    COVER(column->flags, graph->nodes.count, 0);
    COVER(column->ranks, graph->nodes.count, 0);
    if (column->is_two_way) COVER(column->origins, graph->values.count, ((sg_origin){SG_NONE, 0}));
    if (column->aspect == SG_KIND) COVER(column->reads, graph->edges.count, 0);
    return true;
}

bool sg_column_is_whole(const sg_column *column, sg_fact fact) {
    if (!fact || column->aspect == SG_KIND || column->aspect == SG_DTYPE) return fact != 0;
    const sg_pool *pool = sg_column_graph(column)->pool;
    return sg_shape_is_whole(pool, sg_shape_open(pool, fact));
}

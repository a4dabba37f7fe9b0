/* Slicing takes time in the square of the blocks. So a long order is divided into windows of equal
 * time, of equal memory and of equal count, and may be cut only at the narrowest place of each. */
#include "cost/splitter.h"

enum { WINDOWS = 400 };
enum { COUNT, TIME, MEMORY, MEASURES };

/* One position of the order. */
typedef struct {
    double width; /* The transfers that a cut before it would cost. */
    double sizes[MEASURES];
    bool starts_block;
} place;

static void measure_value(const sg_pipeline *pipeline, uint32_t value, const uint32_t *positions,
                          place *places) {
    uint32_t first = SG_NONE, last = 0;
    SG_FOR_EACH(pin, &pipeline->flow->pins, value) {
        if (!pipeline->is_staged[pin]) continue;
        if (positions[pin] < first) first = positions[pin];
        if (positions[pin] > last) last = positions[pin];
    }
    if (first == SG_NONE) return;
    places[first].sizes[MEMORY] += pipeline->weights[value];
    places[first + 1].width += pipeline->transfers[value];
    places[last + 1].width -= pipeline->transfers[value];
}

static void measure(const sg_pipeline *pipeline, const sg_ids *order, const uint32_t *positions,
                    place *places) {
    for (uint32_t at = 0; at < order->count; at++) {
        uint32_t node = order->items[at];
        places[at] = (place){.sizes = {1, pipeline->times[node], pipeline->memories[node]}};
    }
    for (uint32_t value = 0; value < pipeline->flow->value_count; value++)
        measure_value(pipeline, value, positions, places);
    for (uint32_t at = 1; at < order->count; at++) places[at].width += places[at - 1].width;
}

/* A node that fills a window alone is worth a cut on either side. */
static void mark_narrowest(place *places, uint32_t count, int measure) {
    double total = 0, filled = 0;
    for (uint32_t at = 0; at < count; at++) total += places[at].sizes[measure];
    for (uint32_t at = 0, narrowest = 0; total > 0 && at < count; at++) {
        if (places[at].width <= places[narrowest].width) narrowest = at;
        filled += places[at].sizes[measure];
        if (filled < total / WINDOWS) continue;
        places[narrowest].starts_block = true;
        if (places[at].sizes[measure] >= 4 * total / WINDOWS)
            places[at].starts_block = places[at + 1].starts_block = true;
        narrowest = at + 1;
        filled = 0;
    }
}

bool sg_pipeline_blocks(const sg_pipeline *pipeline, const sg_ids *order, uint32_t *blocks,
                        uint32_t *block_count) {
    *block_count = order->count;
    for (uint32_t at = 0; at < order->count; at++) blocks[order->items[at]] = at;
    if (order->count <= WINDOWS * MEASURES) return true;
    place *places = SG_ALLOCATE(place, (size_t)order->count + 1); /* The last is the end. */
    if (!places) return false;
    measure(pipeline, order, blocks, places);
    for (int i = 0; i < MEASURES; i++) mark_narrowest(places, order->count, i);
    *block_count = 0;
    for (uint32_t at = 0; at < order->count; at++) {
        *block_count += !at || places[at].starts_block;
        blocks[order->items[at]] = *block_count - 1;
    }
    free(places);
    return true;
}

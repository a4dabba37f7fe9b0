/* The metadata entry with control dependencies. It is a row of numbers, seven bits to a byte: the
 * version, the count of subgraphs, and for each a count of pairs and those pairs of operators. An
 * operator's index is doubled, as a negative one would be odd. */
#include "formats/tflite/writer.h"

enum { ORDER_VERSION = 1, DIGIT_BITS = 7, GOES_ON = 1 << DIGIT_BITS };

/* Gives SG_NONE at the end. */
static uint32_t next_number(sg_text *rest) {
    uint32_t number = 0;
    for (unsigned shift = 0; rest->length && shift < 32; shift += DIGIT_BITS) {
        uint8_t byte = (uint8_t)*rest->bytes;
        *rest = sg_text_after(*rest, 1);
        number |= (uint32_t)(byte % GOES_ON) << shift;
        if (byte < GOES_ON) return number;
    }
    return SG_NONE;
}

/* The order of the file counts, so a pair that goes against it says nothing. */
static bool read_pairs(sg_text *rest, const sg_tflite_subgraph *subgraph, sg_ids *earlier,
                       sg_ids *later) {
    for (uint32_t count = next_number(rest); count && rest->length; count--) {
        uint32_t first = next_number(rest) / 2, second = next_number(rest) / 2;
        if (first < second && second < subgraph->operators.count &&
            !(SG_PUSH(*earlier, first) && SG_PUSH(*later, subgraph->first_operator + second)))
            return false;
    }
    return true;
}

bool sg_tflite_read_order(const sg_tflite_file *file, sg_lists *awaited) {
    sg_text rest = sg_tflite_metadata(file, SG_TFLITE_ORDER);
    if (next_number(&rest) != ORDER_VERSION) return true;
    sg_ids earlier = {0}, later = {0};
    uint32_t count = next_number(&rest);
    bool ok = true;
    for (uint32_t i = 0; ok && i < count && i < file->subgraphs.count; i++)
        ok = read_pairs(&rest, &file->subgraphs.items[i], &earlier, &later);
    ok = ok && sg_lists_gather(later.items, later.count, file->operator_count, awaited);
    for (uint32_t i = 0; ok && earlier.items && i < awaited->ids.count; i++)
        awaited->ids.items[i] = earlier.items[awaited->ids.items[i]];
    free(earlier.items);
    free(later.items);
    return ok;
}

static void put_number(sg_sink *sink, uint32_t number) {
    do {
        char byte = (char)(number % GOES_ON + (number >= GOES_ON ? GOES_ON : 0));
        sg_sink_put(sink, (sg_text){&byte, 1});
    } while (number >>= DIGIT_BITS);
}

void sg_tflite_write_order(const sg_tflite_writer *writer, sg_sink *sink) {
    put_number(sink, ORDER_VERSION);
    put_number(sink, writer->subgraphs.count);
    for (uint32_t index = 0; index < writer->subgraphs.count; index++) {
        const sg_ids *pairs = &writer->subgraphs.items[index].order;
        put_number(sink, pairs->count / 2);
        for (uint32_t i = 0; i < pairs->count; i++) put_number(sink, 2 * pairs->items[i]);
    }
}

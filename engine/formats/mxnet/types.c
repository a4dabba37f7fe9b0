/* What a symbol file declares of a variable, in its attributes __shape__ and __dtype__. */
#include "formats/mxnet/mxnet.h"

bool sg_mxnet_is_numpy(const sg_graph *graph) {
    sg_attrs attrs = sg_graph_attrs(graph, graph->own_attrs);
    return sg_text_is(sg_attrs_get(attrs, "is_np_shape"), "[\"int\",1]");
}

static bool is_separator(char c) { return c && strchr("()[], \t\r\n", c); }

/* Takes the next word of a tuple out of `text`. It is empty at the end. */
static sg_text next_word(sg_text *text) {
    while (text->length && is_separator(*text->bytes)) *text = sg_text_after(*text, 1);
    sg_text word = {text->bytes, 0};
    while (word.length < text->length && !is_separator(word.bytes[word.length])) word.length++;
    *text = sg_text_after(*text, word.length);
    return word;
}

/* Gives false for a word that is no size. One that stands for an unknown size gives -1. */
static bool read_size(sg_text word, int64_t *size) {
    bool is_unknown = sg_text_starts_with(word, "-") || sg_text_is(word, "None");
    *size = is_unknown ? -1 : 0;
    if (sg_text_ends_with(word, "L")) word.length--;
    for (size_t i = 0; !is_unknown && i < word.length; i++) {
        if (!sg_is_digit(word.bytes[i]) || *size >= INT64_MAX / 10) return false;
        *size = *size * 10 + (word.bytes[i] - '0');
    }
    return word.length > 0;
}

/* Outside numpy mode, 0 is an unknown size too, and () an unknown shape. */
static bool read_shape(sg_text text, bool is_numpy, sg_shape *shape) {
    if (sg_text_is(text, "None")) return false;
    for (sg_text word; (word = next_word(&text)).length;) {
        int64_t size;
        if (shape->rank == SG_MOST_RANK || !read_size(word, &size)) return false;
        shape->sizes[shape->rank++] = size || is_numpy ? size : -1;
    }
    return shape->rank || is_numpy;
}

/* It is a number, or a name. */
static sg_dtype read_dtype(sg_text text) {
    sg_dtype named = sg_dtype_find(text);
    if (sg_dtype_fits_tensor(named) && sg_dtype_bits(named) >= 8) return named;
    return sg_format_dtype(&sg_mxnet_format, sg_number_read(text));
}

sg_type sg_mxnet_declared_type(const sg_graph *graph, uint32_t value) {
    sg_type type = {0};
    uint32_t node = sg_value_node(graph, value);
    if (!sg_node_is_variable(graph, node)) return type;
    sg_attrs attrs = sg_node_attrs(graph, node);
    sg_text shape = sg_attrs_get(attrs, "__shape__"), dtype = sg_attrs_get(attrs, "__dtype__");
    if (shape.bytes) type.has_shape = read_shape(shape, sg_mxnet_is_numpy(graph), &type.shape);
    if (dtype.bytes) type.dtype = read_dtype(dtype);
    return type;
}

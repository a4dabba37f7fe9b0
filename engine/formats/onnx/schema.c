#include "formats/onnx/schema.h"

enum { MOST_INNER_FIELDS = 6 };

static const struct {
    uint32_t tag;
    sg_message_kind kind;
} inner_fields[SG_LEAF + 1][MOST_INNER_FIELDS + 1] = {
    [SG_MODEL] = {{MODEL_GRAPH, SG_GRAPH},
                  {MODEL_IMPORT, SG_LEAF},
                  {MODEL_TRAINING, SG_TRAINING},
                  {MODEL_FUNCTION, SG_FUNCTION}},
    [SG_TRAINING] = {{TRAINING_START, SG_GRAPH}, {TRAINING_STEP, SG_GRAPH}},
    [SG_FUNCTION] = {{FUNCTION_NODE, SG_NODE},
                     {FUNCTION_IMPORT, SG_LEAF},
                     {FUNCTION_DEFAULT, SG_ATTRIBUTE},
                     {FUNCTION_VALUE_INFO, SG_LEAF}},
    [SG_GRAPH] = {{GRAPH_NODE, SG_NODE},
                  {GRAPH_INITIALIZER, SG_TENSOR},
                  {GRAPH_SPARSE_INITIALIZER, SG_SPARSE},
                  {GRAPH_INPUT, SG_LEAF},
                  {GRAPH_OUTPUT, SG_LEAF},
                  {GRAPH_VALUE_INFO, SG_LEAF}},
    [SG_NODE] = {{NODE_ATTRIBUTE, SG_ATTRIBUTE}},
    [SG_ATTRIBUTE] = {{ATTRIBUTE_TENSOR, SG_TENSOR},
                      {ATTRIBUTE_TENSORS, SG_TENSOR},
                      {ATTRIBUTE_GRAPH, SG_GRAPH},
                      {ATTRIBUTE_GRAPHS, SG_GRAPH},
                      {ATTRIBUTE_SPARSE, SG_SPARSE},
                      {ATTRIBUTE_SPARSES, SG_SPARSE}},
    [SG_SPARSE] = {{SPARSE_VALUES, SG_TENSOR}, {SPARSE_INDICES, SG_TENSOR}},
    [SG_TENSOR] = {{TENSOR_EXTERNAL, SG_LEAF}},
};

sg_message_kind sg_onnx_inner_kind(sg_message_kind outer, uint32_t tag) {
    size_t i = 0;
    while (inner_fields[outer][i].tag && inner_fields[outer][i].tag != tag) i++;
    return inner_fields[outer][i].kind;
}

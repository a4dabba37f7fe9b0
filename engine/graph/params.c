#include "graph/params.h"

void sg_params_release(sg_params *params) {
    for (uint32_t i = 0; i < params->arrays.count; i++)
        sg_tensor_free(params->arrays.items[i].tensor);
    free(params->arrays.items);
    sg_graph_free(params->graph);
    sg_storage_free(params->file);
    *params = (sg_params){0};
}

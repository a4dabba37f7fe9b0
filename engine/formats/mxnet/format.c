#include "formats/mxnet/mxnet.h"

extern const sg_catalog sg_mxnet_catalog;

static const sg_dtype dtypes_by_code[] = {SG_FLOAT32, SG_FLOAT64, SG_FLOAT16, SG_UINT8, SG_INT32,
                                          SG_INT8,    SG_INT64,   SG_BOOL,    SG_INT16, SG_UINT16,
                                          SG_UINT32,  SG_UINT64,  SG_BFLOAT16};

static void write_empty(uint32_t opset, sg_sink *sink) {
    (void)opset;
    sg_sink_print(sink, "{\"nodes\":[],\"heads\":[]}");
}

const sg_format sg_mxnet_format = {
    .name = "mxnet",
    .catalogs = (const sg_catalog *const[]){&sg_mxnet_catalog, NULL},
    .variable_op = "null",
    .subgraph_op = "_CachedOp",
    .read = sg_mxnet_read,
    .write = sg_mxnet_write,
    .write_empty = write_empty,
    .params_files = &sg_mxnet_params_files,
    .labels = &sg_mxnet_labels,
    .drops_unread_inputs = true,
    .extra_inputs_attr = "__ext_extra_inputs__",
    .find_sources = sg_mxnet_find_sources,
    .dtypes_by_code = dtypes_by_code,
    .dtype_code_count = sizeof dtypes_by_code / sizeof *dtypes_by_code,
    .declared_type = sg_mxnet_declared_type,
    .infers_backwards = true,
    .default_dtype = SG_FLOAT32,
};

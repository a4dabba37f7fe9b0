/* TFLite's schema. scripts/generate/tflite writes the layouts and the codes from operators.json.
 * The slots here are those that the reader and the writer look at; a slot never changes. */
#ifndef SG_TFLITE_SCHEMA_H
#define SG_TFLITE_SCHEMA_H

#include "formats/tflite/flat.h"

#define SG_TFLITE_IDENTIFIER "TFL3"
enum { SG_TFLITE_VERSION = 3 };

extern const sg_flat_layout sg_tflite_Model, sg_tflite_OperatorCode, sg_tflite_SubGraph,
    sg_tflite_Tensor, sg_tflite_QuantizationParameters, sg_tflite_BlockwiseQuantization,
    sg_tflite_MultiAxisQuantization, sg_tflite_Operator, sg_tflite_Buffer, sg_tflite_Metadata,
    sg_tflite_SignatureDef, sg_tflite_TensorMap, sg_tflite_HashtableOptions,
    sg_tflite_VarHandleOptions;

typedef struct {
    const char *name;
    const sg_flat_layout *options; /* NULL if it has none. */
} sg_tflite_code;

extern const sg_tflite_code sg_tflite_codes[];
extern const uint32_t sg_tflite_code_count;

enum {
    TFL_CUSTOM = 32,
    TFL_LAST_SHORT_CODE = 127,
    TFL_CALL_ONCE = 129,
    TFL_READ_VARIABLE = 143,
    TFL_ASSIGN_VARIABLE = 144
};

enum { TFL_RESOURCE_TYPE = 13 };

enum {
    TFL_MODEL_VERSION,
    TFL_MODEL_CODES,
    TFL_MODEL_SUBGRAPHS,
    TFL_MODEL_DESCRIPTION,
    TFL_MODEL_BUFFERS,
    TFL_MODEL_METADATA_BUFFERS,
    TFL_MODEL_METADATA,
    TFL_MODEL_SIGNATURES
};

enum { TFL_CODE_SHORT, TFL_CODE_CUSTOM, TFL_CODE_VERSION, TFL_CODE_BUILTIN };

enum {
    TFL_SUBGRAPH_TENSORS,
    TFL_SUBGRAPH_INPUTS,
    TFL_SUBGRAPH_OUTPUTS,
    TFL_SUBGRAPH_OPERATORS,
    TFL_SUBGRAPH_NAME,
    TFL_SUBGRAPH_DEBUG_INDEX
};

enum {
    TFL_TENSOR_SHAPE,
    TFL_TENSOR_TYPE,
    TFL_TENSOR_BUFFER,
    TFL_TENSOR_NAME,
    TFL_TENSOR_QUANTIZATION,
    TFL_TENSOR_IS_VARIABLE,
    TFL_TENSOR_SPARSITY,
    TFL_TENSOR_SIGNATURE,
    TFL_TENSOR_HAS_RANK,
    TFL_TENSOR_VARIANTS,
    TFL_TENSOR_EXTERNAL_BUFFER
};

enum {
    TFL_QUANTIZATION_SCALE = 2,
    TFL_QUANTIZATION_ZERO_POINT,
    TFL_QUANTIZATION_DETAILS_TAG,
    TFL_QUANTIZATION_DETAILS,
    TFL_QUANTIZATION_AXIS
};

/* Of BlockwiseQuantization and of MultiAxisQuantization alike. The first two name tensors. */
enum { TFL_BLOCKS_SCALES, TFL_BLOCKS_ZERO_POINTS, TFL_BLOCKS_SIZE, TFL_BLOCKS_SHAPE };

enum {
    TFL_OPERATOR_CODE,
    TFL_OPERATOR_INPUTS,
    TFL_OPERATOR_OUTPUTS,
    TFL_OPERATOR_OPTIONS_TAG,
    TFL_OPERATOR_OPTIONS,
    TFL_OPERATOR_CUSTOM_OPTIONS,
    TFL_OPERATOR_CUSTOM_FORMAT,
    TFL_OPERATOR_MUTATED_INPUTS,
    TFL_OPERATOR_INTERMEDIATES,
    TFL_OPERATOR_LARGE_OFFSET,
    TFL_OPERATOR_LARGE_SIZE,
    TFL_OPERATOR_OPTIONS_2_TAG,
    TFL_OPERATOR_OPTIONS_2,
    TFL_OPERATOR_DEBUG_INDEX
};

enum { TFL_BUFFER_DATA, TFL_BUFFER_OFFSET, TFL_BUFFER_SIZE };
enum { TFL_METADATA_NAME, TFL_METADATA_BUFFER };
enum { TFL_SIGNATURE_INPUTS, TFL_SIGNATURE_OUTPUTS, TFL_SIGNATURE_KEY, TFL_SIGNATURE_SUBGRAPH = 4 };
enum { TFL_MAP_NAME, TFL_MAP_TENSOR };
enum { TFL_HANDLE_CONTAINER, TFL_HANDLE_NAME };
enum { TFL_HASHTABLE_ID };

#define TFL_SLOT(slot) (1U << (slot))

#endif

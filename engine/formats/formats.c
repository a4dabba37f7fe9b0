/* The one place that names every format. */
#include "formats/model.h"
#include "formats/mxnet/mxnet.h"
#include "formats/onnx/onnx.h"
#include "formats/plain/plain.h"
#include "formats/tflite/tflite.h"

const sg_format *const sg_formats[] = {&sg_mxnet_format, &sg_onnx_format, &sg_plain_format,
                                       &sg_tflite_format, NULL};

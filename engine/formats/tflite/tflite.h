/* TFLite files. Start at read.c and write.c; file.h has what they share. */
#ifndef SG_TFLITE_H
#define SG_TFLITE_H

#include "graph/format.h"

extern const sg_format sg_tflite_format;

#endif

-- One sentence on each of TFLite's operators. Those that come from StableHLO share one.
local descriptions = require("sgengine.util.glossary")([[
ABS: Drops the sign of each element.
ADD ADD_N: Adds, element by element.
ARG_MAX: Finds where the largest is along an axis.
ARG_MIN: Finds where the smallest is along an axis.
ASSIGN_VARIABLE: Stores a tensor in a variable, where it lasts from run to run.
ATAN2: Finds the angle of each point.
AVERAGE_POOL_2D: Averages each window.
BATCH_MATMUL: Multiplies matrices.
BATCH_TO_SPACE_ND: Moves blocks from the batch to the spatial axes.
BIDIRECTIONAL_SEQUENCE_LSTM: Runs an LSTM over a sequence in both directions.
BIDIRECTIONAL_SEQUENCE_RNN: Runs a plain recurrent layer over a sequence in both directions.
BITCAST: Reads the same bits as another type.
BITWISE_XOR: Sets the bits that differ.
BROADCAST_ARGS: Gives the shape to which two shapes broadcast.
BROADCAST_TO: Repeats a tensor up to a shape.
BUCKETIZE: Finds between which boundaries each element lies.
CALL: Runs a body.
CALL_ONCE: Runs a body in the first run only, to set up variables and tables.
CAST: Converts to another type.
CEIL: Rounds up.
COMPLEX_ABS: Gives the magnitude of complex numbers.
CONCATENATION: Joins tensors along an axis.
CONCAT_EMBEDDINGS: Looks up several embeddings and joins them.
CONV_2D CONV_3D: Convolves with a weight.
CONV_3D_TRANSPOSE TRANSPOSE_CONV: Spreads each element over a window, as the reverse of a convolution.
COS: Takes the cosine.
CUMSUM: Gives the running sums along an axis.
CUSTOM: Runs a kernel that the application registers.
DELEGATE: Stands for nodes that a delegate has taken.
DENSIFY: Unpacks a sparse weight.
DEPTHWISE_CONV_2D: Convolves each channel by itself.
DEPTH_TO_SPACE: Moves blocks of channels to the spatial axes.
DEQUANTIZE: Turns quantized or float16 numbers into float32.
DILATE: Puts a value between the elements.
DIV: Divides, element by element.
DYNAMIC_UPDATE_SLICE: Writes a block into a copy of a tensor.
ELU: Keeps positive elements, and bends the others towards -1.
EMBEDDING_LOOKUP: Picks rows of a table.
EMBEDDING_LOOKUP_SPARSE: Picks rows of a table, and combines them with weights.
EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL: Compares, element by element.
EXP: Raises e to each element.
EXPAND_DIMS: Adds an axis of size 1.
FAKE_QUANT: Rounds floats as quantizing them would.
FILL: Makes a tensor of one value.
FLOOR: Rounds down.
FLOOR_DIV: Divides and rounds down.
FLOOR_MOD: Gives the remainder, with the sign of the divisor.
FULLY_CONNECTED: Multiplies by a weight, and adds any bias.
GATHER: Picks slices along an axis.
GATHER_ND: Picks slices by their coordinates.
GELU: Scales each element by the normal distribution's share below it.
HARD_SWISH: Approximates swish with straight pieces.
HASHTABLE: Gives the handle of a table.
HASHTABLE_FIND HASHTABLE_LOOKUP: Looks up keys in a table.
HASHTABLE_IMPORT: Fills a table.
HASHTABLE_SIZE: Counts the keys of a table.
IF: Runs one of two bodies.
IMAG REAL: Takes one part of complex numbers.
L2_NORMALIZATION: Scales each row to length 1.
L2_POOL_2D: Gives the root of the mean square of each window.
LEAKY_RELU PRELU: Scales the negative elements.
LOCAL_RESPONSE_NORMALIZATION: Divides by the strength of neighbouring channels.
LOG: Takes the natural logarithm.
LOGICAL_AND LOGICAL_NOT LOGICAL_OR: Combines truths, element by element.
LOGISTIC: Takes the sigmoid.
LOG_SOFTMAX: Takes the logarithm of the softmax.
LSH_PROJECTION: Hashes its input so that near ones often agree.
LSTM: Does one step of an LSTM.
MATRIX_DIAG: Makes diagonal matrices.
MATRIX_SET_DIAG: Replaces the diagonals of matrices.
MAXIMUM: Picks the larger, element by element.
MAX_POOL_2D: Picks the largest of each window.
MEAN: Averages along axes.
MINIMUM: Picks the smaller, element by element.
MIRROR_PAD: Pads with a mirror image.
MUL: Multiplies, element by element.
MULTINOMIAL: Draws classes by their scores.
NEG: Flips each sign.
NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5: Keeps the best of the boxes that overlap.
ONE_HOT: Turns each index into a row with one mark.
PACK: Stacks tensors along a new axis.
PAD PADV2: Pads with a constant.
PLACEHOLDER_FOR_GREATER_OP_CODES: Marks a code that does not fit in the older field.
POW: Raises to a power, element by element.
QUANTIZE: Rounds to the scale and the type of its output.
RANDOM_STANDARD_NORMAL RANDOM_UNIFORM: Draws random numbers.
RANGE: Counts from a start to a limit.
RANK: Gives the number of axes.
READ_VARIABLE: Gives what a variable holds.
REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM: Combines the elements along axes.
REDUCE_WINDOW: Combines the elements of each window.
RELU: Sets the negative elements to 0.
RELU6 RELU_0_TO_1 RELU_N1_TO_1: Clips each element to the range in its name.
RESHAPE: Gives the same elements another shape.
RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR: Gives images another height and width.
REVERSE_SEQUENCE: Reverses each sequence up to its length.
REVERSE_V2: Reverses along axes.
RFFT2D: Applies the Fourier transform to real images.
RIGHT_SHIFT: Shifts bits to the right.
RNN: Does one step of a plain recurrent layer.
ROUND: Rounds to the nearest whole number.
RSQRT: Takes the reciprocal of the square root.
SCATTER_ND SPARSE_TO_DENSE: Puts values at their coordinates in a new tensor.
SEGMENT_SUM UNSORTED_SEGMENT_SUM: Adds up the rows of each id.
UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN UNSORTED_SEGMENT_PROD: Combines the rows of each id.
SELECT SELECT_V2: Picks from one of two tensors by a condition.
SHAPE: Gives the sizes of its input.
SIGN: Gives the sign of each element.
SIN: Takes the sine.
SKIP_GRAM: Lists the groups of words in a text.
SLICE STRIDED_SLICE: Takes a part of a tensor.
SOFTMAX: Turns each row of scores into shares that add up to 1.
SPACE_TO_BATCH_ND: Moves blocks from the spatial axes to the batch.
SPACE_TO_DEPTH: Moves blocks from the spatial axes to the channels.
SPLIT SPLIT_V: Cuts a tensor along an axis.
SQRT: Takes the square root.
SQUARE: Squares each element.
SQUARED_DIFFERENCE: Squares the difference, element by element.
SQUEEZE: Drops axes of size 1.
STABLEHLO_COMPOSITE: Names a body that a delegate may replace as a whole.
SUB: Subtracts, element by element.
SVDF: Filters a stream with a weight of low rank.
TANH: Takes the hyperbolic tangent.
TILE: Repeats a tensor along its axes.
TOPK_V2: Finds the largest few of each row.
TRANSPOSE: Reorders the axes.
UNIDIRECTIONAL_SEQUENCE_LSTM: Runs an LSTM over a sequence.
UNIDIRECTIONAL_SEQUENCE_RNN: Runs a plain recurrent layer over a sequence.
UNIQUE: Lists the distinct elements.
UNPACK: Takes a tensor apart along an axis.
VAR_HANDLE: Gives the handle of a variable, by its name.
WHERE: Lists the coordinates of the true elements.
WHILE: Runs a body for as long as another says so.
ZEROS_LIKE: Makes zeros of the same shape.
]])

return setmetatable(descriptions, {
  __index = function(_, name)
    local own = name:match("^STABLEHLO_(.*)")
    return own and ("Does what StableHLO's %s does."):format(own:lower())
  end,
})

"""What making inputs and judging outputs must know of each format's operators."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto


class Use(Enum):
    """What a node does with one of its inputs."""

    SIZE = auto()  # It decides how large an output is, or how long a loop runs.
    LENGTH = auto()  # It says how much of a sequence counts.
    MASK = auto()
    POSITIVE = auto()
    WEIGHT = auto()


@dataclass(frozen=True)
class Operators:
    layout: frozenset[str]  # They only move or pick the elements of their first input...
    joins: frozenset[str]  # ...or of all their inputs.
    casts: frozenset[str]
    offsets: frozenset[str]  # An index may pass through these on its way to a table.
    masking: frozenset[str]  # A mask meets these once it has been cast.
    control_flow: frozenset[str]  # Their inputs decide what runs.
    sizes_only: frozenset[str]  # They ignore the elements of their input.
    deciding: frozenset[str]  # They give truths or positions, which carry no rounding on.
    ordering: frozenset[str]  # Runtimes break their ties in different ways.
    foldable: frozenset[str]  # A pass may fold them into the node before, whose value then keeps its name.
    quantizers: frozenset[str]  # Their first output is their input, rounded to steps of a fixed size...
    dynamic_quantizers: frozenset[str]  # ...or of a size that they choose.
    quantized: frozenset[str]  # They compute, and round as a quantizer does.
    dequantizers: frozenset[str]  # Their second input is the size of a step.
    clamps: frozenset[str]  # They may stand between a unit's operator and its quantizer.
    uses: Mapping[tuple[str, int], Use]  # By operator and position.


def names(text: str) -> frozenset[str]:
    """A dot in front stands for the domain of ONNX Runtime."""
    return frozenset("com.microsoft:" + word[1:] if word[0] == "." else word for word in text.split())


def uses(**places: str) -> dict[tuple[str, int], Use]:
    """Each place is like "Slice:1,2"."""
    entries = ((Use[use], place.rpartition(":")) for use, text in places.items() for place in names(text))
    return {(op, int(position)): use for use, (op, _, positions) in entries for position in positions.split(",")}


ONNX = Operators(
    layout=names("Identity Reshape Flatten Squeeze Unsqueeze Transpose Slice Split Expand Tile Gather MaxPool"),
    joins=names("Concat"),
    casts=names("Cast CastLike"),
    offsets=names("Add Where Clip Abs Mod Min Max"),
    masking=names("Mul Sub Not And Or Where Equal"),
    control_flow=names("If Loop"),
    sizes_only=names("Shape Size"),
    deciding=names("Equal Greater GreaterOrEqual Less LessOrEqual IsNaN IsInf ArgMax ArgMin NonZero"),
    ordering=names("TopK NonMaxSuppression"),
    foldable=names("BatchNormalization"),
    quantizers=names("QuantizeLinear .QuantizeLinear"),
    quantized=names(
        """QLinearConv QLinearMatMul .QGemm .QLinearAdd .QLinearMul .QLinearConv
        .QLinearAveragePool .QLinearGlobalAveragePool .QLinearConcat .QLinearLeakyRelu
        .QLinearSigmoid .QLinearSoftmax"""
    ),
    dynamic_quantizers=names("DynamicQuantizeLinear"),
    dequantizers=names("DequantizeLinear .DequantizeLinear"),
    clamps=names("Relu Clip"),
    uses=uses(
        SIZE="""Resize:1,2,3 Upsample:1 Range:0,1,2 Expand:1 ConstantOfShape:0 Tile:1 Reshape:1 Pad:1 OneHot:1 TopK:1
            Loop:0 AffineGrid:1 CenterCropPad:1 Col2Im:1,2 DFT:1 STFT:1,3 HannWindow:0 HammingWindow:0
            BlackmanWindow:0 MelWeightMatrix:0,1,2,3,4""",
        LENGTH="LSTM:4 GRU:4 RNN:4 ReverseSequence:1 Attention:6 .GroupQueryAttention:5,6",
        MASK=".Attention:3 .MultiHeadAttention:4 .EmbedLayerNormalization:7 .QAttention:5",
        POSITIVE="""BatchNormalization:4 Dropout:1 QuantizeLinear:1 DequantizeLinear:1 QLinearConv:1,4,6
            QLinearMatMul:1,4,6""",
    ),
)

MXNET = Operators(
    layout=names("Reshape Flatten transpose SwapAxis expand_dims squeeze slice slice_axis SliceChannel _copy"),
    joins=names("Concat stack"),
    casts=names("Cast amp_cast"),
    offsets=names("_plus_scalar clip"),
    masking=frozenset(),
    control_flow=names("_cond _while_loop"),
    sizes_only=names("shape_array size_array zeros_like ones_like _contrib_arange_like"),
    deciding=names(
        """argmax argmin _equal _greater _lesser _equal_scalar _greater_scalar _lesser_scalar
        broadcast_equal broadcast_greater broadcast_lesser"""
    ),
    ordering=names("topk argsort _contrib_box_nms"),
    foldable=names("BatchNorm"),
    quantizers=names("_contrib_quantize _contrib_requantize"),
    dynamic_quantizers=names("_contrib_quantize_v2"),
    quantized=frozenset(),
    dequantizers=frozenset(),
    clamps=names("relu clip Activation"),
    uses=uses(
        LENGTH="SequenceMask:1 SequenceLast:1 SequenceReverse:1 softmax:1",
        MASK="where:0",
        POSITIVE="BatchNorm:1,4 BatchNorm_v1:1,4 LayerNorm:1 InstanceNorm:1 GroupNorm:1",
        WEIGHT="""Convolution:1,2 Deconvolution:1,2 FullyConnected:1,2 Embedding:1 RNN:1 BatchNorm:2,3 BatchNorm_v1:2,3
            LayerNorm:2 InstanceNorm:2 GroupNorm:2""",
    ),
)

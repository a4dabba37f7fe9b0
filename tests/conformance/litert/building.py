"""Builds TFLite models with LiteRT's own objects."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unpack(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes())


def options_of(name, **fields):
    return getattr(schema, f"{name}OptionsT")(**fields)


class Graph:
    def __init__(self, model, name):
        self.model, self.index = model, len(model.objects.subgraphs)
        self.own = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=name)
        model.objects.subgraphs.append(self.own)

    def tensor(self, shape, dtype="float32", name=None, scale=None, zero_point=0, axis=0, **fields):
        code = getattr(schema.TensorType, dtype.upper())
        name = f"t{self.index}_{len(self.own.tensors)}" if name is None else name
        tensor = schema.TensorT(shape=[abs(size) for size in shape], type=code, name=name, hasRank=True, **fields)
        if -1 in shape:
            tensor.shapeSignature = list(shape)
        if scale is not None:
            scales = np.ravel(scale).tolist()
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[zero_point] * len(scales), quantizedDimension=axis
            )
        self.own.tensors.append(tensor)
        return len(self.own.tensors) - 1

    def input(self, *arguments, **fields):
        self.own.inputs.append(self.tensor(*arguments, **fields))
        return self.own.inputs[-1]

    def weight(self, numbers, dtype="float32", **fields):
        array = np.asarray(numbers, dtype)
        return self.tensor(array.shape, dtype, buffer=self.model.buffer(array.tobytes()), **fields)

    def like(self, tensor, shape=None):
        old = self.own.tensors[tensor]
        index = self.tensor(old.shapeSignature or old.shape if shape is None else shape)
        self.own.tensors[index].type, self.own.tensors[index].quantization = old.type, old.quantization
        return index

    def add(self, op, inputs, outputs=None, options=None, version=1, **fields):
        """Gives its first output, which by default is like its first input."""
        outputs = [self.like(inputs[0])] if outputs is None else outputs
        operator = schema.OperatorT(self.model.code(op, version), list(inputs), list(outputs), **fields)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
            operator.builtinOptions = options
        self.own.operators.append(operator)
        return outputs[0] if outputs else None

    def gives(self, *outputs, signature=None):
        self.own.outputs = list(outputs)
        if signature:
            inputs = [schema.TensorMapT(f"in{at}", each) for at, each in enumerate(self.own.inputs)]
            maps = [schema.TensorMapT(f"out{at}", each) for at, each in enumerate(outputs)]
            self.model.objects.signatureDefs.append(schema.SignatureDefT(inputs, maps, signature, self.index))
        return self

    def handle(self, name):
        return self.add(
            "VAR_HANDLE", [], [self.tensor([], "resource")], options_of("VarHandle", container="", sharedName=name)
        )


class Model:
    def __init__(self):
        self.objects = schema.ModelT(3, [], [], buffers=[schema.BufferT()], metadata=[], signatureDefs=[])
        self.codes = {}

    def graph(self, name="main"):
        return Graph(self, name)

    def buffer(self, data):
        self.objects.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
        return len(self.objects.buffers) - 1

    def metadata(self, name, data):
        self.objects.metadata.append(schema.MetadataT(name, self.buffer(data)))

    def code(self, op, version):
        """`op` is a builtin's name or number, or else a custom operator's name."""
        if (op, version) not in self.codes:
            code = op if isinstance(op, int) else getattr(schema.BuiltinOperator, op, schema.BuiltinOperator.CUSTOM)
            custom = op if code == schema.BuiltinOperator.CUSTOM else None
            self.codes[op, version] = len(self.objects.operatorCodes)
            self.objects.operatorCodes.append(schema.OperatorCodeT(min(code, 127), custom, version, code))
        return self.codes[op, version]

    def save(self, path):
        path.write_bytes(pack(self.objects))
        return path

"""Small models, each with a trait that a writer could break. Each function gives a Model."""

import numpy as np
from building import Model, options_of

RANDOM = np.random.default_rng(0)
SAME, VALID, RELU6 = 0, 1, 3


def convolution(g, x, channels, kernel=3, stride=1, depthwise=False, **fields):
    """With SAME padding, and in the type of x."""
    tensor = g.own.tensors[x]
    batch, height, width, given = tensor.shapeSignature or tensor.shape
    shape = (1, kernel, kernel, channels) if depthwise else (channels, kernel, kernel, given)
    random = np.random.default_rng(len(g.own.tensors))
    if tensor.quantization:
        scales = random.uniform(0.5, 1, channels) / (64 * np.sqrt(np.prod(shape) / channels))
        weight = g.weight(random.integers(-127, 128, shape), "int8", scale=scales, axis=3 * depthwise)
        bias = g.weight(
            random.integers(-99, 99, channels), "int32", scale=np.float32(scales) * tensor.quantization.scale[0]
        )
    else:
        weight, bias = g.weight(random.normal(0, 0.2, shape)), g.weight(random.normal(0, 0.2, channels))
    own = {"depthMultiplier": channels // given} if depthwise else {}
    options = options_of("DepthwiseConv2D" if depthwise else "Conv2D", strideW=stride, strideH=stride, **own, **fields)
    output = g.like(x, [batch, -(-height // stride), -(-width // stride), channels])
    return g.add("DEPTHWISE_CONV_2D" if depthwise else "CONV_2D", [x, weight, bias], [output], options, 3)


def mobilenet(quantized=False, batch=1):
    model = Model()
    g = model.graph()
    x = g.input([batch, 32, 32, 3], name="image")
    if quantized:
        x = g.add("QUANTIZE", [x], [g.tensor([batch, 32, 32, 3], "int8", scale=0.03, zero_point=-5)])
    x = convolution(g, x, 8, stride=2, fusedActivationFunction=RELU6)
    for kernel in (3, 5):
        y = convolution(g, convolution(g, x, 16, 1, fusedActivationFunction=RELU6), 16, kernel, depthwise=True)
        x = g.add("ADD", [x, convolution(g, y, 8, 1)], options=options_of("Add"), version=2)
    x = convolution(g, x, 10, stride=4)
    x = g.add("MEAN", [x, g.weight([1, 2], "int32")], [g.like(x, [batch, 10])], options_of("Reducer"), 2)
    if quantized:
        x = g.add("DEQUANTIZE", [x], [g.tensor([batch, 10])], version=2)
    g.gives(
        g.add("SOFTMAX", [x], [g.tensor([batch, 10], name="scores")], options_of("Softmax", beta=1)),
        signature="classify",
    )
    return model


def int8_mobilenet():
    return mobilenet(True)


def open_batch():
    return mobilenet(batch=-1)


def half_weights():
    model = Model()
    g = model.graph()
    weight = g.add("DEQUANTIZE", [g.weight(RANDOM.normal(size=(8, 8)), "float16")], [g.tensor([8, 8])], version=3)
    x = g.add("FULLY_CONNECTED", [g.input([1, 8]), weight, -1], options=options_of("FullyConnected"))
    g.gives(g.add("FULLY_CONNECTED", [g.add("SIN", [x]), weight, -1], options=options_of("FullyConnected")))
    return model


def streaming():
    """Two variables, each with several handles. The second is read after it is written."""
    model = Model()
    g, start = model.graph(), model.graph("start")
    for name in "ab":
        start.add("ASSIGN_VARIABLE", [start.handle(name), start.weight([1, 2, 3])], [])
    x = g.input([3])
    g.add("CALL_ONCE", [], [], options_of("CallOnce", initSubgraphIndex=1))
    total = g.add("ADD", [g.add("SIN", [x]), g.add("READ_VARIABLE", [g.handle("a")], [g.like(x)])])
    g.add("ASSIGN_VARIABLE", [g.handle("a"), g.add("TANH", [total])], [])
    old = g.add("READ_VARIABLE", [g.handle("b")], [g.like(x)])
    g.add("ASSIGN_VARIABLE", [g.handle("b"), g.add("MUL", [old, g.add("COS", [total])])], [])
    new = g.add("READ_VARIABLE", [g.handle("b")], [g.like(x)])
    g.gives(g.add("ADD", [new, g.add("NEG", [old])]))
    return model


def variable_tensor():
    model = Model()
    g = model.graph()
    x, state = g.input([1, 4]), g.tensor([1, 4], isVariable=True)
    for _ in range(2):
        weights = [g.weight(RANDOM.normal(size=shape)) for shape in ((4, 4), (4, 4), 4)]
        x = g.add("SIN", [g.add("RNN", [x, *weights, state], options=options_of("RNN", fusedActivationFunction=4))])
    g.gives(x)
    return model


def branch():
    """Both of its IF nodes have the same bodies."""
    model = Model()
    g = model.graph()
    for op in ("SIN", "COS"):
        body = model.graph(op)
        body.gives(body.add("ADD", [body.add(op, [body.input([3])]), body.weight([1, 2, 3])]))
    x = g.input([3])
    for limit in (1.5, 6):
        total = g.add("SUM", [x, g.weight([0], "int32")], [g.tensor([])], options_of("Reducer"))
        condition = g.add("LESS", [total, g.weight(limit)], [g.tensor([], "bool")])
        x = g.add("IF", [condition, x], [g.like(x)], options_of("If", thenSubgraphIndex=1, elseSubgraphIndex=2))
    g.gives(g.add("TANH", [x]))
    return model


def loop():
    """Its body counts the rounds in a variable, which the main graph reads."""
    model = Model()
    g, test, body, start = (model.graph(name) for name in ("main", "test", "body", "start"))
    start.add("ASSIGN_VARIABLE", [start.handle("rounds"), start.weight([0])], [])
    count, _ = test.input([], "int32"), test.input([3])
    test.gives(test.add("LESS", [count, test.weight(3, "int32")], [test.tensor([], "bool")]))
    count, x = body.input([], "int32"), body.input([3])
    rounds = body.add("READ_VARIABLE", [body.handle("rounds")], [body.tensor([1])])
    body.add("ASSIGN_VARIABLE", [body.handle("rounds"), body.add("ADD", [rounds, body.weight([1])])], [])
    body.gives(body.add("ADD", [count, body.weight(1, "int32")]), body.add("SIN", [body.add("ADD", [x, x])]))
    x = g.add("COS", [g.input([3])])
    g.add("CALL_ONCE", [], [], options_of("CallOnce", initSubgraphIndex=3))
    ends = [g.tensor([], "int32"), g.like(x)]
    g.add("WHILE", [g.weight(0, "int32"), x], ends, options_of("While", condSubgraphIndex=1, bodySubgraphIndex=2))
    rounds = g.add("READ_VARIABLE", [g.handle("rounds")], [g.tensor([1])])
    g.gives(g.add("SIN", [ends[1]]), g.add("NEG", [rounds]))
    return model


def signatures():
    """They share a weight's buffer, and the names of their tensors."""
    model = Model()
    data = model.buffer(np.float32([1, 2, 3]).tobytes())
    for key, op in (("first", "ADD"), ("second", "MUL")):
        g = model.graph(key)
        x = g.add(op, [g.add("SIN", [g.input([3], name="x")]), g.tensor([3], name="w", buffer=data)])
        g.gives(g.add("COS", [x], [g.tensor([3], name="y")]), signature=key)
    return model


def odd_ends():
    """Its tensors have no names. Among its outputs are an input, a weight, and one value twice."""
    model = Model()
    g = model.graph()
    x = g.input([3])
    y = g.add("ADD", [g.add("SIN", [x]), g.input([3])])
    g.gives(y, x, g.weight([4, 5]), y)
    for tensor in g.own.tensors:
        tensor.name = None
    return model


ALL = [
    mobilenet,
    int8_mobilenet,
    open_batch,
    half_weights,
    streaming,
    variable_tensor,
    branch,
    loop,
    signatures,
    odd_ends,
]

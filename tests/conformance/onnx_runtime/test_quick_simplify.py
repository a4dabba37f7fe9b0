"""Each rewrite of `simplify`, and each guard, on a case where it acts and on a near miss.

ONNX Runtime must give the same bits for the result as for the original, with its default options and without its
optimizer, which could hide a fault by making the same rewrite.
"""

import re
from dataclasses import dataclass, field

import numpy as np
import onnx
import pytest
from judge import infer, is_bit_equal, open_session, passes_checker, sgengine

WEIGHTS = {
    "zero": "float {0}",
    "minus_zero": "float {-0.0}",
    "one": "float {1}",
    "two": "float {2}",
    "half": "float {0.5}",
    "tenth": "float {0.1}",
    "hundred": "float {100}",
    "tiny": "float {1e-30}",
    "ones": "float[3] {1, 1, 1}",
    "mixed": "float[3] {1, 2, 1}",
    "column": "float[2, 1, 1] {1, 1}",
    "square": "float[2, 2] {1, 2, 3, 4}",
    "yes": "bool {1}",
    "no": "bool {0}",
    "nought": "int64 {0}",
    "thrice": "int64 {3}",
    "point": "uint8 {128}",
    "million": "int32[1] {1000000}",
    "small": "int32[1] {0}",
    "end": "int64[1] {9223372036854775807}",
    "start": "int64[1] {-9223372036854775807}",
    "huge": "int64[1] {4503599627370496}",
    "far": "int64[1] {3000000000}",
}


@dataclass
class Case:
    nodes: str
    """They give y, and perhaps z. A name such as i2_m1 is the int64 weight (2, -1)."""
    left: str
    """The operators of the result, sorted, with those in bodies."""
    inputs: str = "float[2, 3] x"
    runs: list[dict] = field(default_factory=lambda: [{}])
    """For each run, the sizes of symbols, and the shapes or values of inputs."""
    flags: str = ""
    opset: int = 18
    functions: str = ""


def weights_of(nodes):
    for name in sorted(set(re.findall(r"\w+", nodes))):
        if name in WEIGHTS:
            yield WEIGHTS[name].replace(" {", f" {name} = {{")
        elif re.fullmatch(r"im?\d+(_m?\d+)*", name):
            numbers = name[1:].replace("m", "-").split("_")
            yield f"int64[{len(numbers)}] {name} = {{{', '.join(numbers)}}}"


def write(case, folder):
    """The outputs have no types, so that the runtime infers them."""
    outputs = ", ".join(f"float {name}" for name in "yz" if re.search(rf"\b{name}\b", case.nodes))
    imports = f'["": {case.opset}, "local": 1]'
    weights = ", ".join(weights_of(case.nodes))
    model = onnx.parser.parse_model(
        f"<ir_version: 9, opset_import: {imports}> g ({case.inputs}) => ({outputs})"
        f" {weights and f'<{weights}>'} {{ {case.nodes} }} {case.functions}"
    )
    for output in model.graph.output:
        output.ClearField("type")
    onnx.save(model, folder / "model.onnx")
    return model


def feed_of(model, run):
    """Floats are all different, and the first is -0.0."""
    feed = {}
    for each in model.graph.input:
        tensor, given = each.type.tensor_type, run.get(each.name)
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if given is None:
            given = tuple(run[dim.dim_param] if dim.dim_param else dim.dim_value for dim in tensor.shape.dim)
        if isinstance(given, tuple):
            count = np.arange(np.prod(given), dtype=float).reshape(given)
            given = count % 2 if dtype.kind == "b" else count * -1.3
        feed[each.name] = np.asarray(given).astype(dtype)
    return feed


def ops_of(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from ops_of(attribute.g)


def branches(then, otherwise="q = Abs(x)", condition="c"):
    return f"""If({condition}) <then_branch = t () => (float[] p) {{ {then} }},
        else_branch = e () => (float[] q) {{ {otherwise} }}>"""


def function(nodes):
    return f'<domain: "local", opset_import: ["": 18]> f (i) => (o) {{ {nodes} }}'


def alone(node, stays, **settings):
    """A node between two others, so that it is next to no input or output."""
    return Case(f"a = Neg(x) b = {node} y = Neg(b)", f"Neg Neg {node.split('(')[0].split('<')[0] * stays}", **settings)


def logic(node, stays):
    return Case(f"a = Not(x) b = {node} y = Not(b)", f"Not Not {node.split('(')[0] * stays}", "bool[2, 3] x")


def signed(node, stays):
    """The division shows the sign of a zero."""
    return Case(f"b = {node} y = Div(one, b)", f"Div {node.split('(')[0] * stays}")


CUBE = "float[2, 2, 2] x"
OPEN = {"inputs": "float[n, m] x", "runs": [{"n": 2, "m": 1}, {"n": 1, "m": 3}, {"n": 0, "m": 3}]}
FLAGGED = {"inputs": "float[2, 3] x, bool c", "runs": [{"c": True}, {"c": False}]}
INTEGERS = {"inputs": "int64[2] x", "runs": [{"x": [3, 2**53 + 1]}]}
ROUND = "r = QuantizeLinear(t, half, point) y = DequantizeLinear(r, half, point)"
ROUNDS = "DequantizeLinear QuantizeLinear"

IDLE = {
    "Identity": alone("Identity(a)", False),
    "Identity from an input to an output": Case("y = Identity(x)", "Identity"),
    "Identity between outputs": Case("y = Neg(x) z = Identity(y)", "Identity Neg"),
    "Identity before an output": Case("a = Neg(x) y = Identity(a)", "Neg"),
    "Concat of one": alone("Concat<axis = 0>(a)", False),
    "Concat of two": alone("Concat<axis = 0>(a, a)", True),
    "Sum of one": alone("Sum(a)", False),
    "Sum of two": alone("Sum(a, a)", True),
    "Split into one": alone("Split<num_outputs = 1>(a)", False),
    "Split into two": Case("a = Neg(x) b, c = Split<num_outputs = 2>(a) y = Sub(b, c)", "Neg Split Sub"),
    "Reshape to the same": alone("Reshape(a, i2_m1)", False),
    "Reshape to another": alone("Reshape(a, i3_m1)", True),
    "Reshape of unknown sizes": Case(
        "s = Shape(w) r = Reshape(x, s) y = Neg(r)",
        "Neg Reshape Shape",
        "float[?, ?] x, float[?, ?] w",
        [{"x": (2, 3), "w": (3, 2)}],
    ),
    "Flatten to the same": alone("Flatten(a)", False),
    "Flatten to another": alone("Flatten<axis = 0>(a)", True),
    "Tile once": alone("Tile(a, i1_1)", False),
    "Tile twice": alone("Tile(a, i1_2)", True),
    "x * 1": alone("Mul(a, one)", False),
    "1 * x": alone("Mul(ones, a)", False),
    "x * 1, of unknown sizes": alone("Mul(a, one)", False, inputs="float[?, ?] x", runs=[{"x": (2, 3)}]),
    "x * mostly 1": alone("Mul(a, mixed)", True),
    "x * 1 of a higher rank": alone("Mul(a, column)", True),
    "x * 1 that may be wider": alone("Mul(a, ones)", True, **OPEN),
    "x / 1": alone("Div(a, one)", False),
    "1 / x": alone("Div(one, a)", True),
    "x / 2": alone("Div(a, two)", True),
    "x ** 1": alone("Pow(a, one)", False),
    "1 ** x": alone("Pow(one, a)", True),
    "x ** 1 in int64": alone("Pow(a, i1)", True, **INTEGERS),
    "x + -0.0": signed("Add(x, minus_zero)", False),
    "-0.0 + x": signed("Add(minus_zero, x)", False),
    "x + 0.0": signed("Add(x, zero)", True),
    "x + tiny": signed("Add(x, tiny)", True),
    "x + 0 in integers": alone("Add(a, i0)", False, **INTEGERS),
    "x - 0.0": signed("Sub(x, zero)", False),
    "x - -0.0": signed("Sub(x, minus_zero)", True),
    "0 - x": alone("Sub(zero, a)", True),
    "true and x": logic("And(yes, a)", False),
    "false and x": logic("And(no, a)", True),
    "false or x": logic("Or(no, a)", False),
    "true or x": logic("Or(yes, a)", True),
    "Cast to the same": alone("Cast<to = 1>(a)", False),
    "Cast to another": alone("Cast<to = 6>(a)", True),
    "CastLike the same": alone("CastLike(a, one)", False),
    "CastLike another": alone("CastLike(a, nought)", True),
    "Expand by ones": alone("Expand(a, i1_1)", False, **OPEN),
    "Expand to its own shape": Case("s = Shape(x) e = Expand(x, s) y = Neg(e)", "Neg", **OPEN),
    "Expand that may widen": alone("Expand(a, i1_3)", True, **OPEN),
    "Expand to a higher rank": alone("Expand(a, i1_1_1)", True),
    "Slice of all": alone("Slice(a, i0, end, i1, i1)", False, **OPEN),
    "Slice of a part": alone("Slice(a, i1, end, i1)", True),
    "Slice that may be a part": alone("Slice(a, i0, i2, i1)", True, **OPEN),
    "Slice backwards": alone("Slice(a, im1, start, i1, im1)", True),
    "Pad by nothing": alone("Pad(a, i0_0_0_0)", False),
    "Pad that shifts": alone("Pad(a, i0_1_0_m1)", True),
    "Transpose in order": alone("Transpose<perm = [0, 1, 2]>(a)", False, inputs=CUBE),
    "Transpose of equal sizes": alone("Transpose<perm = [0, 2, 1]>(a)", True, inputs=CUBE),
    "Transpose by default": alone("Transpose(a)", True, inputs=CUBE),
    "Dropout": alone("Dropout(a, half)", False),
    "Dropout that is off": alone("Dropout(a, half, no)", False),
    "Dropout that is on": alone("Dropout<seed = 1>(a, half, yes)", True),
    "Dropout whose mask is read": Case("a, m = Dropout(x) y = Where(m, a, one)", "Dropout Where"),
}

BATCH = {"inputs": "float[n, m, 6] x", "runs": [{"n": 2, "m": 3}, {"n": 0, "m": 3}, {"n": 2, "m": 0}]}

SHORTER = {
    "two Transposes": Case("a = Transpose<perm = [1, 0, 2]>(x) y = Transpose<perm = [0, 2, 1]>(a)", "Transpose", CUBE),
    "two Transposes that cancel": Case(
        "a = Transpose<perm = [1, 2, 0]>(x) b = Transpose<perm = [2, 0, 1]>(a) y = Neg(b)", "Neg", CUBE
    ),
    "two Transposes, one by default": Case("a = Transpose(x) y = Transpose<perm = [0, 2, 1]>(a)", "Transpose", CUBE),
    "Reshape that keeps open sizes": Case(
        "s = Shape<end = 2>(x) k = Concat<axis = 0>(s, i2_3) y = Reshape(x, k)", "Reshape", **BATCH
    ),
    "Reshape with allowzero": Case(
        "s = Shape<end = 2>(x) k = Concat<axis = 0>(s, i2_3) y = Reshape<allowzero = 1>(x, k)", "Reshape", **BATCH
    ),
    "Reshape with one open size": Case(
        "s = Size(x) k = Reshape(s, i1) y = Reshape<allowzero = 1>(x, k)", "Reshape", **BATCH
    ),
    "Reshape whose rest would stand beside a 0": Case(
        """s = Shape<end = 1>(x) t = Shape<start = 1, end = 2>(x) k = Concat<axis = 0>(s, i6, t)
        y = Reshape<allowzero = 1>(x, k)""",
        "Concat Reshape Shape Shape",
        **BATCH,
    ),
    "Reshape after Unsqueeze": Case("a = Unsqueeze(x, i0) y = Reshape(a, i3_2)", "Reshape"),
    "Reshape that keeps a size of the Unsqueeze": Case(
        "a = Unsqueeze(x, i0) y = Reshape(a, i0_0_0_2_3)", "Reshape Unsqueeze", **BATCH
    ),
    "Reshape after Transpose": Case("a = Transpose(x) y = Reshape(a, i6)", "Reshape Transpose"),
}

MERGED = {
    "twins": Case("a = Elu<alpha = 2.0>(x) b = Elu<alpha = 2.0>(x) y = Add(a, b)", "Add Elu"),
    "other attributes": Case("a = Elu<alpha = 2.0>(x) b = Elu<alpha = 2.000001>(x) y = Sub(a, b)", "Elu Elu Sub"),
    "other operators": Case("a = Sin(x) b = Cos(x) y = Add(a, b)", "Add Cos Sin"),
    "swapped inputs": Case("a = Sub(x, two) b = Sub(two, x) y = Add(a, b)", "Add Sub Sub"),
    "equal weights": Case("k = Add(one, one) a = Mul(x, two) b = Mul(x, k) y = Add(a, b)", "Add Mul"),
    "weights of other shapes": Case(
        "k = Reshape(two, i1_1_1) a = Mul(x, two) b = Mul(x, k) y = Neg(a) z = Neg(b)", "Mul Mul Neg Neg"
    ),
    "other outputs": Case(
        "a, b = Split<axis = 1>(x) c, d, e = Split<axis = 1>(x) y = Neg(a) z = Abs(c)",
        "Abs Neg Split Split",
        "float[2, 6] x",
        opset=13,
    ),
    "twins that are both outputs": Case("y = Neg(x) z = Neg(x)", "Neg Neg"),
    "random twins": Case(
        "a = RandomUniformLike(x) b = RandomUniformLike(x) e = Equal(a, b) y = Not(e)",
        "Equal Not RandomUniformLike RandomUniformLike",
    ),
    "twins that train": Case(
        "n = Exp(x) a = Dropout(n, half, yes) b = Dropout(n, half, yes) d = Sub(a, b) e = Abs(d) m = ReduceMax(e) "
        "y = Greater(m, zero)",
        "Abs Dropout Dropout Exp Greater ReduceMax Sub",
        "float[64] x",
        [{"x": [0] * 64}],
    ),
    "quantizing twins": Case(
        "a = DequantizeLinear(x, half) b = DequantizeLinear(x, half) y = Add(a, b)",
        "Add DequantizeLinear DequantizeLinear",
        "int8[3] x",
    ),
}

FOLDED = {
    "constants": Case("k = Sub(one, two) y = Mul(x, k)", "Mul"),
    "a fixed size": Case("s = Shape(x) y = Gather(s, i2)", "", **BATCH),
    "an open size": Case("s = Shape(x) y = Gather(s, i1)", "Gather Shape", **BATCH),
    "an assumed size": Case("s = Shape(x) y = Gather(s, i0)", "", "float[n, 3] x", [{"n": 2}], "--dim n=2"),
    "a weight that is an input too": Case(
        "k = Neg(two) y = Mul(x, k)", "Mul Neg", "float[2, 3] x, float two", [{"two": 5}]
    ),
    "too large a result": Case("k = Expand(two, i400_400) y = Mul(x, k)", "Expand Mul", "float[1] x"),
    "more results than the budget holds": Case(
        " ".join(f"k{rows} = Expand(two, i{rows}_128) s{rows} = Mul(x, k{rows})" for rows in range(120, 125))
        + " y = Concat<axis = 0>(s120, s121, s122, s123, s124)",
        "Concat Expand Mul Mul Mul Mul Mul",
        "float[128] x",
    ),
    "an exact power before a Cast": Case("k = Pow(two, two) y = Cast<to = 7>(k)", ""),
    "a root": Case("k = Sqrt(two) y = Mul(x, k)", "Mul"),
    "a sine that is compared with data": Case(
        "k = Range(zero, hundred, one) a = Sin(k) b = Sin(x) y = Equal(a, b)",
        "Equal Sin Sin",
        "float[100] x",
        [{"x": list(range(100))}],
    ),
    "a root in a function": Case("k = local.f(two) y = Mul(x, k)", "Mul", functions=function("o = Sqrt(i)")),
    "a sine in a function": Case("r = Range(zero, hundred, one) y = local.f(r)", "f", functions=function("o = Sin(i)")),
    "float16 that is rounded on the way": Case(
        "h = Cast<to = 10>(i2048) k = Cast<to = 10>(one) a = Add(h, k) d = Sub(a, h) y = Mul(x, d)",
        "Add Mul Sub",
        "float16[2] x",
    ),
    "a logarithm before a Cast": Case(
        "r = Range(one, hundred, one) l = Log(r) e = Exp(l) y = Cast<to = 7>(e)", "Cast Exp Log"
    ),
    "a logarithm before a branch that rounds": Case(
        f"r = Range(one, hundred, one) l = Log(r) e = Exp(l) y = {branches('p = Floor(e)', 'q = Ceil(e)')}",
        "Ceil Exp Floor If Log",
        **FLAGGED,
    ),
    "float16": Case("h = Cast<to = 10>(hundred) m = Mul(h, h) d = Div(m, h) y = Add(x, d)", "Add", "float16[2] x"),
    "float16 that overflows on the way": Case(
        "h = Cast<to = 10>(hundred) m = Mul(h, h) k = Mul(m, h) d = Div(k, m) y = Add(x, d)",
        "Add Div Mul",
        "float16[1] x",
    ),
    "indices of OneHot": Case("i = Neg(i1_m1) y = OneHot(i, i3, x)", "OneHot", "float[2] x", opset=11),
    "indices of an old OneHot": Case("i = Neg(im1_m2) y = OneHot(i, i3, x)", "Neg OneHot", "float[2] x", opset=9),
}

BODIES = {
    "a true condition": Case(f"y = {branches('p = Neg(x)', condition='yes')}", "Neg"),
    "a false condition": Case(f"y = {branches('p = Neg(x)', condition='no')}", "Abs"),
    "an open condition": Case(f"y = {branches('p = Neg(x)')}", "Abs If Neg", **FLAGGED),
    "work in a branch": Case(
        f"y = {branches('k = Sub(one, two) i = Identity(x) dead = Sin(x) p = Mul(i, k)')}",
        "Abs Constant If Mul",
        **FLAGGED,
    ),
    "integers in a branch before opset 9": Case(
        f"y = {branches('s = Size(x) k = Cast<to = 1>(s) p = Mul(x, k)', 'q = Neg(x)')}",
        "Cast If Mul Neg Size",
        opset=8,
        **FLAGGED,
    ),
    "a value that only a dead node of a branch reads": Case(
        f"a = Sin(x) y = {branches('dead = Cos(a) p = Neg(x)')}", "Abs If Neg", **FLAGGED
    ),
    "a value that the other branch reads": Case(
        f"a = Sin(x) y = {branches('dead = Cos(a) p = Neg(x)', 'q = Abs(a)')}", "Abs If Neg Sin", **FLAGGED
    ),
    **{
        f"a loop's state that {name}": Case(
            f"""last, y = Loop(thrice, yes, x) <body = b (int64 i, bool c, float[2, 3] s)
                => (bool d, float[?, 3] t, int64[2] k) {{ d = And(c, c) t = {step} k = Shape(s) }}>""",
            left,
        )
        for name, step, left in [
            ("stays", "Neg(s)", "And Constant Loop Neg"),
            ("grows", "Concat<axis = 0>(s, s)", "And Concat Loop Shape"),
        ]
    },
}

EMPTY = {"inputs": "float[1, 3] x, float[n, 3] w, bool c", "runs": [{"n": 0, "c": True}], "flags": "--dim n=0"}
EMPTIES = "Constant Constant Expand Slice"
TRANSPOSES = function("o = Transpose<perm = [1, 0]>(i)")

RUNTIME_FAULTS = {
    "an Expand to 0": Case("s = Shape(w) e = Expand(x, s) y = Neg(e)", f"{EMPTIES} Neg", **EMPTY),
    "an Expand of an open size to 0": Case(
        "s = Shape(w) e = Expand(x, s) y = Neg(e)",
        f"{EMPTIES} Neg",
        "float[m, 3] x, float[n, 3] w",
        [{"n": 0, "m": 1}],
        "--dim n=0",
    ),
    "an Expand to 0 that also widens": Case(
        "s = Shape(w) e = Expand(x, s) y = Neg(e)", "Expand Neg", **EMPTY | {"inputs": "float[1, 1] x, float[n, 3] w"}
    ),
    "an Expand to 0 in a branch": Case(
        f"s = Shape(w) y = {branches('r = Relu(x) e = Expand(r, s) p = Concat<axis = 0>(e, x)')}",
        f"Abs Concat {EMPTIES} If Relu",
        **EMPTY,
    ),
    "an Expand to 0 in a function": Case(
        "y = local.f(x, w)",
        "f",
        **EMPTY,
        functions=function("s = Shape(j) e = Expand(i, s) o = Neg(e)").replace("(i)", "(i, j)"),
    ),
    "an output before a quantizer": Case(
        f"z = Sigmoid(x) s = Sum(z) t = Transpose(s) {ROUND}", f"{ROUNDS} Sigmoid Sum Transpose"
    ),
    "no output before a quantizer": Case(
        f"a = Sigmoid(x) s = Identity(a) t = Transpose(s) {ROUND}", f"{ROUNDS} Sigmoid Transpose"
    ),
    "an output before a call and a quantizer": Case(
        f"z = Sigmoid(x) s = Sum(z) t = local.f(s) {ROUND}",
        f"{ROUNDS} Sigmoid f",
        functions=TRANSPOSES,
    ),
    "an output before a call that quantizes": Case(
        "z = Sigmoid(x) s = Sum(z) y = local.f(s, half, point)",
        "Sigmoid f",
        functions=function(f"t = Transpose(i) {ROUND.replace('y =', 'o =')}").replace("(i) =>", "(i, half, point) =>"),
    ),
    "no output before a call and a quantizer": Case(
        f"a = Sigmoid(x) s = Identity(a) t = local.f(s) {ROUND}", f"{ROUNDS} Sigmoid f", functions=TRANSPOSES
    ),
    "a branch behind a dequantizer": Case(
        f"t = Neg(x) {ROUND.replace('y =', 'd =')} s = Sum(d) w = Reshape(s, i6) "
        f"y = {branches('p = Neg(w)', 'q = Abs(w)')}",
        f"Abs If Neg Neg Reshape Sum {ROUNDS}",
        **FLAGGED,
    ),
    "no branch behind a dequantizer": Case(
        f"t = Neg(x) {ROUND.replace('y =', 'd =')} s = Identity(d) w = Reshape(s, i6) y = Neg(w)",
        f"Neg Neg Reshape {ROUNDS}",
    ),
}

COARSE = "u = QuantizeLinear(x, two, point) d = DequantizeLinear(u, two, point)"
FINE = "r = QuantizeLinear(t, tenth, point) y = DequantizeLinear(r, tenth, point)"
ONE_ROW = {"inputs": "float[n, 3] x", "runs": [{"n": 1}], "flags": "--dim n=1"}
DIVIDED = {"inputs": "int64[n] w, int64[3] x", "runs": [{"n": 1, "x": [2, -1, 1]}], "flags": "--dim n=1"}


def rounded_twice(nodes, left, **settings):
    """The runtime would merge the two roundings if they were neighbours."""
    return Case(f"{COARSE} {nodes} {FINE}", f"{ROUNDS} {ROUNDS} {left}", **settings)


NEIGHBOURS = {
    "a Reshape between quantizers": rounded_twice("t = Reshape(d, i2_3)", "Reshape"),
    "a Concat between quantizers": rounded_twice("t = Concat<axis = 0>(d)", "Concat"),
    "two Transposes kept apart between quantizers": rounded_twice(
        "a = Transpose<perm = [1, 0]>(d) b = Flatten(a) t = Transpose<perm = [1, 0]>(b)", "Flatten Transpose Transpose"
    ),
    "an Expand between quantizers that sizes make idle": rounded_twice(
        "s = Shape(x) t = Expand(d, s)", "Sum", **ONE_ROW
    ),
    "a branch between quantizers that sizes decide": rounded_twice(
        f"s = Size(x) c = Equal(s, thrice) t = {branches('p = Identity(d)')}", "Identity Sum Sum", **ONE_ROW
    ),
    "a Reshape away from quantizers": rounded_twice("a = Neg(d) b = Reshape(a, i2_3) t = Abs(b)", "Abs Neg"),
    "a Flatten between a quantized weight and its MatMul": Case(
        "e = Expand(i3_m70, i32_2) w = Cast<to = 3>(e) d = DequantizeLinear(w, tenth) f = Flatten(d) y = MatMul(x, f)",
        "DequantizeLinear Flatten MatMul",
        "float[4, 32] x",
    ),
    "an integer reciprocal before a product": Case(
        "a = Div(i1, x) b = Reshape(a, i3) y = Mul(b, x)", "Constant Div Div Mul", **DIVIDED
    ),
    "an integer reciprocal that sizes make": Case(
        "s = Shape(w) a = Div(s, x) y = Mul(a, x)", "Constant Div Div Mul", **DIVIDED
    ),
    "another quotient before a product": Case("a = Div(i3, x) b = Reshape(a, i3) y = Mul(b, x)", "Div Mul", **DIVIDED),
}


def difference(nodes, is_known, inputs, *runs):
    """`nodes` give two sizes, a and b, which seem equal. A run has them differ, unless they are known."""
    rest = re.findall(r"= ([A-Z]\w+)", nodes)
    return Case(f"{nodes} y = Sub(a, b)", "" if is_known else " ".join([*rest, "Sub"]), inputs, list(runs))


def sizes_named(first, second, is_known):
    nodes = "a = Shape<end = 1>(x) b = Shape<end = 1>(w)"
    inputs = f'float["{first}", "{second}"] x, float["{first}"] w'
    return difference(nodes, is_known, inputs, {"x": (2, 4), "w": (2 if is_known else 3,)})


ROWS = "s = Shape<end = 1>(x)"
TWO_ROWS = ("float[n, m] x", {"n": 2, "m": 6}, {"n": 4, "m": 6})
PAST = "c = Concat<axis = 0>(w, x) a = Shape<start = 1>(c) b = Shape<start = 1>(w)"

SIZES = {
    "a real name": sizes_named("batch", "seq", True),
    "a name in another alphabet": sizes_named("批", "seq", True),
    "a numbered unknown": sizes_named("unk__1", "seq", True),
    **{f"the name {name}": sizes_named(name, "seq", False) for name in ("-1", "*", "None", "unk", "Dynamic")},
    "a name that one input has twice": sizes_named("n", "n", False),
    "a placeholder that another input's shape fixes": Case(
        "y = Shape(w)", "Shape", "float[None] x, float[None] w", [{"x": (2,), "w": (3,)}], "--shape x=2"
    ),
    **{
        f"the placeholder {name}, given a size": Case(
            "y = Shape(x)", "", f'float["{name}", "{name}"] x', [{name: 2}], f"--dim={name}=2"
        )
        for name in ("-1", "*", "None", "n")
    },
    **{
        f"a Reshape that swaps two sizes called {name}": Case(
            f"{ROWS} t = Shape<start = 1>(x) k = Concat<axis = 0>(t, s) r = Reshape(x, k) y = Neg(r)",
            "Concat Neg Reshape Shape Shape",
            f"float[{name}, {name}] x",
            [{"x": (2, 3)}],
        )
        for name in ("None", "n")
    },
    "a Reshape to its own rows": difference(
        "b = Shape<end = 1>(x) k = Concat<axis = 0>(b, i2_m1) r = Reshape(x, k) a = Shape<end = 1>(r)", True, *TWO_ROWS
    ),
    "a Reshape to what may be 0": difference(
        f"{ROWS} d = Sub(s, i2) b = Max(d, i0) k = Concat<axis = 0>(b, im1) r = Reshape(x, k) a = Shape<end = 1>(r)",
        False,
        *TWO_ROWS,
    ),
    "a Reshape to what may be -1": difference(
        f"{ROWS} b = Sub(s, i3) t = Shape<start = 1>(x) k = Concat<axis = 0>(b, t) r = Reshape<allowzero = 1>(x, k) "
        "a = Shape<end = 1>(r)",
        False,
        "float[n, m] x",
        {"n": 2, "m": 6},
    ),
    "a Concat with a full operand": difference(PAST, True, "float[2, 3] w, float[n, m] x", {"n": 0, "m": 5}),
    "a Concat with an empty operand": Case(
        "c = Concat<axis = 0>(w, x) y = Shape<start = 1>(c)",
        "Concat Shape",
        "float[n, 3] w, float[2, m] x",
        [{"n": 0, "m": 5}],
    ),
    "a difference that fits": Case(f"{ROWS} d = Sub(s, i2) y = Less(d, s)", "", **OPEN),
    "a product that wraps in int64": Case(
        f"{ROWS} p = Mul(s, huge) y = Less(p, i0)", "Less Mul Shape", "float[n] x", [{"n": 3000}]
    ),
    "a capped size in int32": Case(
        f"{ROWS} k = Min(s, i100) c = Cast<to = 6>(k) p = Mul(c, million) y = Less(p, small)",
        "",
        "float[n] x",
        [{"n": 3000}],
    ),
    "a product that wraps in int32": Case(
        f"{ROWS} k = Min(s, i5000) c = Cast<to = 6>(k) p = Mul(c, million) y = Less(p, small)",
        "Cast Less Min Mul Shape",
        "float[n] x",
        [{"n": 3000}],
    ),
    "a size that wraps in int32": Case(
        f"{ROWS} c = Cast<to = 6>(s) y = Less(c, small)", "Cast Less Shape", "float[n, 0] x", [{"n": 2**31}]
    ),
    "a Slice to a far end": difference(
        "r = Slice(x, i0, far) a = Shape<end = 1>(r) b = Shape<end = 1>(x)", False, "float[n, 0] x", {"n": 2**32}
    ),
    "a pool whose window always fits": Case(
        "p = MaxPool<kernel_shape = [3], strides = [2], pads = [2, 2]>(x) a = Shape<start = 2>(p) y = Less(a, i1)",
        "",
        "float[1, 1, n] x",
        [{"n": 1}],
    ),
    "a pool that may give nothing": Case(
        "p = MaxPool<kernel_shape = [3], strides = [2]>(x) a = Shape<start = 2>(p) y = Less(a, i1)",
        "Less MaxPool Shape",
        "float[1, 1, n] x",
        [{"n": 1}, {"n": 2}],
    ),
    "a Resize that rounds its size": difference(
        "r = Resize(x, , ones) a = Shape<end = 1>(r) b = Shape<end = 1>(x)", False, "float[n, 0, 1] x", {"n": 2**24 + 1}
    ),
    "a slope that widens": Case(
        "r = PRelu(x, mixed) s = Shape(x) t = Shape(r) y = Sub(t, s)", "Shape Sub", "float[n] x", [{"n": 1}]
    ),
    "the type of LayerNormalization": Case(
        "n = LayerNormalization(x, w) h = Cast<to = 10>(n) y = Neg(h)",
        "LayerNormalization Neg",
        "float16[2, 3] x, float16[3] w",
        opset=17,
    ),
    "the type of an old LayerNormalization": Case(
        "n = LayerNormalization(x, w) h = Cast<to = 10>(n) y = Neg(h)",
        "Cast LayerNormalization Neg",
        "float16[2, 3] x, float[3] w",
        opset=12,
    ),
}

CASES = IDLE | SHORTER | MERGED | FOLDED | BODIES | RUNTIME_FAULTS | NEIGHBOURS | SIZES


def simplify(folder, flags, status=0):
    arguments = ["run", "-q", "simplify", folder / "model.onnx", "-o", folder / "simple.onnx", *flags.split()]
    return sgengine(*arguments, status=status)


def run_both(folder, feed, optimized):
    """A weight that is an input too is fed as well."""
    return [open_session(folder / name, optimized).run(None, feed) for name in ("model.onnx", "simple.onnx")]


@pytest.mark.parametrize("name", CASES)
def test_the_result_computes_the_same(name, tmp_path):
    case = CASES[name]
    model = write(case, tmp_path)
    simplify(tmp_path, case.flags)
    for run in case.runs:
        for optimized in (True, False):
            assert is_bit_equal(*run_both(tmp_path, feed_of(model, run), optimized)), (run, optimized)
    assert sorted(ops_of(onnx.load(tmp_path / "simple.onnx").graph)) == sorted(case.left.split())


PRODUCT = f"y = {branches('p = MatMul(x, square)')}"
# Each has its nodes and inputs, a size that fits, one that does not, and the operator that the error names.
MISFITS = {
    "a branch": (PRODUCT, "float[2, n] x, bool c", 2, 3, "MatMul"),
    "an index": ("y = Gather<axis = 1>(x, i0_m3)", "float[2, n] x", 3, 2, "Gather"),
    "many indices": ("k = Expand(i1_2, i50_2) y = GatherND(x, k)", "float[2, n] x", 3, 2, "GatherND"),
    "a Squeeze": ("y = Squeeze(x, i1)", "float[2, n] x", 1, 2, "Squeeze"),
    "a Split": ("y, z = Split<axis = 1>(x, i1_2)", "float[2, n] x", 3, 4, "Split"),
    "a Reshape": ("y = Reshape(x, i4_m1)", "float[2, n] x", 2, 3, "Reshape"),
    "a TopK": ("y, z = TopK(x, i3)", "float[2, n] x", 3, 2, "TopK"),
    "a Scan": (
        "y = Scan<num_scan_inputs = 1, body = b (float[3] r) => (float[3] o) { o = Neg(r) }>(x)",
        "float[2, n] x",
        3,
        4,
        "Scan",
    ),
    "a pool without channels": ("y = MaxPool<kernel_shape = [1, 1]>(x)", "float[0, n, 2, 2] x", 1, 0, "MaxPool"),
    "an empty pool": (
        "y = MaxPool<kernel_shape = [3], strides = [2], ceil_mode = 1>(x)",
        "float[1, 1, n] x",
        3,
        1,
        "MaxPool",
    ),
}


@pytest.mark.parametrize("name", MISFITS)
def test_fixing_sizes_gives_a_model_that_runs_or_names_the_node(name, tmp_path):
    nodes, inputs, fitting, other, op = MISFITS[name]
    model = write(Case(nodes, "", inputs), tmp_path)
    message = simplify(tmp_path, f"--dim n={other}", status=1).stderr
    assert f"({op})" in message and ".lua" not in message
    assert not (tmp_path / "simple.onnx").exists()
    simplify(tmp_path, f"--dim n={fitting}")
    assert is_bit_equal(*run_both(tmp_path, feed_of(model, {"n": fitting, "c": True}), True))


TRANSPOSED = 'y = ConvTranspose<auto_pad = "SAME_UPPER", output_padding = [1], strides = [2]>(x, w)'
RESIZED = 'y = Resize<axes = [AXES], keep_aspect_ratio_policy = "not_larger">(x, , , i4_9)'
DISPUTED = {
    "ConvTranspose": [Case(TRANSPOSED, "", "float[1, 1, n] x, float[1, 1, 2] w", opset=opset) for opset in (8, 9)],
    "Resize": [Case(RESIZED.replace("AXES", axes), "", "float[1, 1, n, 3] x") for axes in ("-2, -1", "2, 3")],
}


@pytest.mark.parametrize("op", DISPUTED)
def test_it_fixes_no_sizes_from_which_onnx_would_infer_false_ones(op, tmp_path):
    refused, taken = DISPUTED[op]
    write(refused, tmp_path)
    assert f"({op})" in simplify(tmp_path, "--dim n=2", status=1).stderr
    model = write(taken, tmp_path)
    simplify(tmp_path, "--dim n=2")
    assert is_bit_equal(*run_both(tmp_path, feed_of(model, {"n": 2}), True))


def test_it_shows_the_runtime_no_branch_that_cannot_be_loaded(tmp_path):
    nodes = "s = Shape<start = 1>(w) u = Max(s, i1) k = Concat<axis = 0>(im1, u) x = Reshape(w, k) " + PRODUCT
    model = write(Case(nodes, "", "float[n, 3] w, bool c"), tmp_path)
    assert infer(model, feed_of(model, {"n": 2, "c": False}), True)["y"].shape == (2, 3)
    assert "(MatMul)" in simplify(tmp_path, "", status=1).stderr


def test_it_fixes_no_size_that_onnx_would_pass_through_a_cast_to_bool(tmp_path):
    nodes = "s = Shape(i) b = Cast<to = 9>(s) k = Cast<to = 7>(b) o = Expand(j, k)"
    functions = function(nodes).replace("f (i)", "f (i, j)")
    model = write(Case("y = local.f(x, w)", "", "float[n] x, float[2] w", functions=functions), tmp_path)
    assert "(Cast)" in simplify(tmp_path, "--dim n=3", status=1).stderr
    simplify(tmp_path, "--dim n=1")
    assert is_bit_equal(*run_both(tmp_path, feed_of(model, {"n": 1}), True))


def test_check_finds_an_index_that_sizes_put_out_of_range(tmp_path):
    write(Case(MISFITS["many indices"][0], "", "float[2, n] x"), tmp_path)
    sgengine("check", tmp_path / "model.onnx", "--dim", "n=3")
    assert "out of range" in sgengine("check", tmp_path / "model.onnx", "--dim", "n=2", status=1).stderr


def test_the_checker_meets_no_declared_size_of_minus_one(tmp_path):
    text = """<ir_version: 9, opset_import: ["": 18]> g (float[1, 8] x) => (float[1, -1, 2, 4] y)
        <int64[3] rest = {-1, 2, 4}, float[1, -1, 2, 4] r> {
        s = Shape<end = 1>(x) k = Concat<axis = 0>(s, rest) r = Reshape(x, k) y = Neg(r) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    simplify(tmp_path, "")
    assert passes_checker(tmp_path / "model.onnx", True) and passes_checker(tmp_path / "simple.onnx", True)

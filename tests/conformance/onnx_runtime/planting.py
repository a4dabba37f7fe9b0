"""Plants faults of many kinds in the exported models, and judges with ONNX Runtime alone whether each shows.

`planting.py COUNT` tries that many of each kind in each model, and prints what `verify` made of them."""

import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from exported import MODELS, SIZES
from judge import all_values, is_close, open_session
from onnx import helper, numpy_helper
from verifying import facts_of

OPERATORS = {
    **{"Add": "Sub", "Sub": "Add", "Mul": "Add", "Div": "Mul", "Erf": "Tanh", "Tanh": "Sigmoid", "Sigmoid": "Tanh"},
    **{"Softmax": "LogSoftmax", "Sqrt": "Abs", "Neg": "Abs", "Sin": "Cos", "Cos": "Sin", "ReduceMean": "ReduceMax"},
    **{"And": "Or", "LessOrEqual": "Less", "GreaterOrEqual": "Greater", "Equal": "Greater", "Reciprocal": "Sqrt"},
}
ORDERED = ("Sub", "Div", "Pow", "MatMul", "Concat", "Where", "LessOrEqual", "GreaterOrEqual", "Attention")
JUDGES_SIZES = [*SIZES, {"batch": 2, "seq": 6, "past": 3, "total": 9}, {"batch": 4, "seq": 8, "past": 1, "total": 9}]
VOCABULARY = 50
ADDED = "planted"  # The name of a node that a fault adds.


def judges_feeds(path):
    """Masks are padded on either side, and floats have three magnitudes."""
    rng, feeds = np.random.default_rng(1), []
    for number, symbols in enumerate(JUDGES_SIZES * 2):
        feeds.append({})
        for each in onnx.load(path).graph.input:
            shape = [dim.dim_value or symbols[dim.dim_param] for dim in each.type.tensor_type.shape.dim]
            if "mask" in each.name:
                mask = np.arange(shape[1]) < rng.integers(1, shape[1] + 1, (shape[0], 1))
                array = mask[:, :: rng.choice([1, -1])]
            elif "ids" in each.name:
                array = rng.integers(0, 12 if "position" in each.name else VOCABULARY, shape)
            else:
                array = rng.standard_normal(shape) * (1, 5, 0.1)[number % 3]
            feeds[-1][each.name] = array.astype(helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type))
    return feeds


@dataclass
class Site:
    """A node of a copy of a model, with the values of one run."""

    graph: onnx.GraphProto
    position: int
    values: dict
    rng: random.Random

    @property
    def node(self):
        return self.graph.node[self.position]

    @property
    def output(self):
        return self.values[self.node.output[0]]

    def is_like_output(self, name):
        return name in self.values and (self.values[name].shape, self.values[name].dtype) == (
            self.output.shape,
            self.output.dtype,
        )

    def constant(self, array):
        name = f"{ADDED}_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def change_constant(self, suits, change):
        """The node gets a copy of its own."""
        fixed = {each.name for each in self.graph.initializer}
        fixed |= {each.output[0] for each in self.graph.node if each.op_type == "Constant"}
        places = [at for at, name in enumerate(self.node.input) if name in fixed and suits(self.values[name])]
        if places:
            at = self.rng.choice(places)
            old = self.values[self.node.input[at]]
            self.node.input[at] = self.constant(np.asarray(change(old.copy()), old.dtype))
        return bool(places)

    def become(self, op, *inputs):
        self.node.CopyFrom(helper.make_node(op, inputs, self.node.output[:1], self.node.name))
        return True

    def then(self, op, *constants):
        """Adds a node behind its first output."""
        if self.output.dtype != np.float32 or self.node.op_type == "Constant":
            return False
        value, self.node.output[0] = self.node.output[0], ADDED
        inputs = [ADDED, *(self.constant(np.float32(each)) for each in constants)]
        self.graph.node.insert(self.position + 1, helper.make_node(op, inputs, [value], ADDED))
        return True


def operator(site):
    if site.node.op_type in OPERATORS:
        site.node.op_type = OPERATORS[site.node.op_type]
        return True


def attribute(site):
    own = [
        each for each in site.node.attribute if each.name in ("axis", "perm", "epsilon", "scale", "alpha", "is_causal")
    ]
    if own:
        each = site.rng.choice(own)
        if each.type == each.INTS:
            each.ints[-2:] = each.ints[-2:][::-1]
        elif each.type == each.FLOAT:
            each.f *= 100 if each.name == "epsilon" else 1.1
        else:
            each.i -= 1
        return True


def constant(site):
    factor = site.rng.choice([-1, 0, 1.05, 2])
    return site.change_constant(lambda each: each.dtype.kind == "f" and each.size == 1, lambda each: each * factor)


def off_by_one(site):
    return site.change_constant(lambda each: each.dtype.kind == "i" and each.size == 1, lambda each: each + 1)


def weight(site):
    """The last column is lost, as at the end of a tile."""
    return site.change_constant(
        lambda each: each.dtype.kind == "f" and each.size > 8, lambda each: each * (np.arange(each.shape[-1])[::-1] > 0)
    )


def layout(site):
    return site.change_constant(
        lambda each: each.dtype.kind == "f" and each.ndim == 2, lambda each: each.T.reshape(each.shape)
    )


def wiring(site):
    if site.node.input and site.node.input[0] in site.values:
        old, earlier = site.values[site.node.input[0]], (each.output[0] for each in site.graph.node[: site.position])
        others = [
            name for name in earlier if (site.values[name].shape, site.values[name].dtype) == (old.shape, old.dtype)
        ]
        if others:
            site.node.input[0] = site.rng.choice(others[-6:])
            return True


def order(site):
    if site.node.op_type in ORDERED and len(site.node.input) > 1:
        at = int(site.node.op_type in ("Where", "Attention"))
        site.node.input[at], site.node.input[at + 1] = site.node.input[at + 1], site.node.input[at]
        return True


def mask(site):
    """One reader gets ones in place of the mask."""
    if "attention_mask" in site.node.input and site.node.op_type != "Shape":
        site.node.input[list(site.node.input).index("attention_mask")] = ADDED
        site.graph.node.insert(
            site.position, helper.make_node("Max", ["attention_mask", site.constant(1)], [ADDED], ADDED)
        )
        return True


def skipped(site):
    alike = list(filter(site.is_like_output, site.node.input))
    return alike and len(site.node.output) == 1 and site.become("Identity", site.rng.choice(alike))


def frozen_size(site):
    return site.node.op_type == "Shape" and site.become("Identity", site.constant(site.output))


def gain(site):
    return site.then("Mul", 1.02)


def offset(site):
    return site.then("Add", 0.01)


def saturation(site):
    return site.then("Clip", -site.rng.choice([0, 1, 6]), 6)


def not_a_number(site):
    return site.then("Sqrt")


KINDS = [operator, attribute, constant, off_by_one, weight, layout, wiring, order, mask, skipped, frozen_size]
KINDS += [gain, offset, saturation, not_a_number]


class Planter:
    def __init__(self, path):
        self.path, self.feeds, session = path, judges_feeds(path), open_session(path)
        self.rights = [session.run(None, feed) for feed in self.feeds]
        self.values = {each.name: numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer}
        self.values |= all_values(path, self.feeds[3])

    def shows(self, model):
        """A model that does not load, or fails on every input, has no fault worth the name."""
        outcomes = []
        try:
            session = open_session(model)
        except Exception:
            return False
        for feed, right in zip(self.feeds, self.rights):
            try:
                outcomes.append(is_close(right, session.run(None, feed), 1e-3))
            except Exception:
                outcomes.append(None)
        return not all(outcomes) and set(outcomes) != {None}

    def faults(self, kind, count):
        """Gives each faulty model with the name of its node."""
        rng, original = random.Random(f"{self.path.name} {kind.__name__}"), onnx.load(self.path)
        del original.graph.value_info[:]
        model = onnx.ModelProto()
        model.CopyFrom(original)
        for position in rng.sample(range(len(original.graph.node)), len(original.graph.node)):
            if count and kind(Site(model.graph, position, self.values, rng)):
                if self.shows(model):
                    count -= 1
                    yield model, original.graph.node[position].name
                model.CopyFrom(original)


def outcomes(path, count, folder, verify=facts_of):
    """For each fault: its kind and node, whether `verify` finds it, and whether that names the node first."""
    planter = Planter(path)
    for kind in KINDS:
        for model, node in planter.faults(kind, count):
            onnx.save(model, folder / "faulty.onnx")
            facts = verify(path, folder / "faulty.onnx")
            yield f"{kind.__name__} at {node}", bool(facts["differences"]), facts["node"] in (node, ADDED)


def main(count, verify=facts_of):
    totals = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for path in MODELS:
            for fault, is_found, is_named in outcomes(path, count, Path(folder), verify):
                totals.update(planted=1, found=is_found, named=is_named)
                if not is_named:
                    print(f"{path.name}: {fault} was not {'named' if is_found else 'found'}", flush=True)
    print(dict(totals))


if __name__ == "__main__":
    main(int(sys.argv[1]))

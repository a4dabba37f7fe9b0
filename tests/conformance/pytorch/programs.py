"""Seeded programs on 4 by 4 tensors, with views, writes in place and random nodes."""

import io
import random
from pathlib import Path

import torch

STRATEGY = Path(__file__).with_name("random.lua")
BACKENDS = ["connected", "fewest", "two", "reviewed"]

PURE = [
    "{a} + {b}",
    "{a} * {b} * 0.5",
    "torch.sin({a})",
    "torch.tanh({a}) - {b}",
    "torch.relu({a})",
    "{a}.clone()",
    "torch.cos({a} @ {b})",
    "torch.max({a}, 0, keepdim=True)[0] + {b}",
    "torch.cat([{a}, {b}]).sum(0) + {a}",
    "torch.sort({a}, 1)[0]",
]
VIEWS = [
    "{a}.t()",
    "{a}.reshape(16).reshape(4, 4)",
    "{a}.contiguous()",
    "{a}.to(torch.float32)",
    "{a}.type_as({b})",
    "{a}.unsqueeze(0).unbind(0)[0]",
    "{a}.split(4)[0]",
    "{a}[None][0]",
    "{a}.detach()",
    "F.dropout({a}, 0.5, False)",
    "torch.einsum('ij->ji', {a})",
    "torch.broadcast_tensors({a}, {b})[0]",
]
WRITES = [
    "{a}.add_({b} * 0.25)",
    "{a}.mul_(0.5)",
    "{a}.tanh_()",
    "F.relu({a}, inplace=True)",
    "{a}.copy_({b} + 1)",
    "{a}[1].neg_() + {b}",
    "{a}.chunk(2, 1)[1].fill_(2).sum() + {b}",
    "{a}.masked_fill_({b} > 0, 0.25)",
    "F.batch_norm({a}, self.mean, self.variance, training=True) + self.mean",
]
RANDOM = ["torch.rand_like({a})", "F.dropout({a}, 0.5, True)", "{a}.normal_(0.5, 2.0)"]


class Program(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("state", torch.linspace(-1, 1, 16).reshape(4, 4))
        self.register_buffer("mean", torch.zeros(4))
        self.register_buffer("variance", torch.ones(4))


def source_of(seed, writes=True):
    dice = random.Random(seed)
    kinds = [PURE, VIEWS, WRITES, RANDOM]
    lines, names = ["def forward(self, x, y):", "s = self.state", "z = x.new_ones(4, 4)"], ["x", "y", "s", "z"]
    for number in range(dice.randint(8, 22)):
        step = dice.choice(dice.choices(kinds, [5, 3, 3, 0.6] if writes else [5, 2, 0, 0])[0])
        lines.append(f"v{number} = " + step.format(a=dice.choice(names[-8:] + names[:3]), b=dice.choice(names)))
        names.append(f"v{number}")
    return "\n    ".join([*lines, f"return {', '.join(dice.sample(names[2:], 4))}, {names[-1]} + 0"])


def program(seed, writes=True):
    scope = {"torch": torch, "F": torch.nn.functional}
    exec(source_of(seed, writes), scope)
    return type("Seeded", (Program,), {"forward": scope["forward"]})()


def inputs(shared=False):
    """A shared one keeps its strides, since export drops each `contiguous` that its example does not need."""
    x, y = torch.randn(2, 4, 4, generator=torch.Generator().manual_seed(1)).unbind()
    x = x.clone()
    return x, x.view(4, 4) if shared else y.clone()


def reloaded(exported):
    file = io.BytesIO()
    torch.export.save(exported, file)
    return torch.export.load(io.BytesIO(file.getvalue()))


def traced(module):
    """It has torch's functions and methods in place of ATen's operators, and no types."""
    tracer = torch.fx.Tracer()
    tracer.proxy_buffer_attributes = True
    return torch.fx.GraphModule(module, tracer.trace(module))


def exported(module):
    return torch.export.export(module, inputs())


def trace_of(module, shared=False):
    """All that a caller can see of three calls: the results, the inputs afterwards, and the next random number."""
    torch.manual_seed(2)
    seen = []
    for _ in range(3):
        given = inputs(shared)
        seen += [each.clone() for each in (*module(*given), *given)]
    return [each.contiguous().view(torch.int32).tolist() for each in (*seen, torch.rand(1))]

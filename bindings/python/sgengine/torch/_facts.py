"""Spells a node's types, sizes, settings and origin as a plain graph has them."""

import math
import re
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.fx import Node

from sgengine.torch._calls import SCALARS, example_of

Entry = dict[str, Any]

SAME_NAMES = """bool bfloat16 float16 float32 float64 complex64 complex128 int2 int4 int8 int16 int32 int64 uint2 uint4
    uint8 uint16 uint32 uint64"""
DTYPES = {getattr(torch, name): name for name in SAME_NAMES.split()} | {
    torch.float8_e4m3fn: "float8e4m3fn",
    torch.float8_e4m3fnuz: "float8e4m3fnuz",
    torch.float8_e5m2: "float8e5m2",
    torch.float8_e5m2fnuz: "float8e5m2fnuz",
    torch.float8_e8m0fnu: "float8e8m0",
    torch.qint8: "int8",
    torch.quint8: "uint8",
    torch.qint32: "int32",
}
MOST_RANK = 32
FRAME = re.compile(r'File "(.*)", line (\d+), in .*(?:\n +(?!File ")(.*))?')
TORCH_FOLDER = re.compile(rf"{re.escape(torch.__path__[0])}/|.*-packages[/\\]torch[/\\]")


@lru_cache(maxsize=4096)
def size_of_expression(expression: Any) -> int | str:
    if expression.is_Integer:
        return int(expression)
    text = str(expression).replace("Max(", "max(").replace("Min(", "min(")
    return re.sub(r"(\w+)\*\*([2-9])\b", lambda power: f"({'*'.join([power[1]] * int(power[2]))})", text)


def size_of(size: Any) -> int | str:
    return size if isinstance(size, int) else size_of_expression(size.node.expr)


def type_of(example: object) -> Entry:
    if isinstance(example, SCALARS):
        return {"dtype": "scalar", "shape": []}
    if not isinstance(example, torch.Tensor):
        return {}
    entry: Entry = {"dtype": DTYPES[example.dtype]} if example.dtype in DTYPES else {}
    if not example.is_nested and example.dim() <= MOST_RANK:
        entry["shape"] = [size_of(each) for each in example.shape]
    return entry


def single_of(setting: object) -> object:
    if isinstance(setting, Node):
        example = example_of(setting)
        return single_of(example) if isinstance(example, SCALARS) else setting.name
    if isinstance(setting, torch.SymInt | torch.SymFloat | torch.SymBool):
        return size_of(setting)
    if isinstance(setting, float) and math.isnan(setting):
        return "nan"
    if setting is None or isinstance(setting, int | float | str):
        return setting
    if isinstance(setting, torch.dtype | torch.layout | torch.memory_format):
        return DTYPES.get(setting) or str(setting).removeprefix("torch.")
    is_told = isinstance(setting, torch.device | torch._ops.OperatorBase | complex | slice | list | tuple)
    return str(setting) if is_told else type(setting).__name__  # The text of others may have an address.


def attr_of(setting: object) -> object:
    return [single_of(each) for each in setting] if isinstance(setting, list | tuple) else single_of(setting)


def elements_of(tensor: object) -> list[object] | None:
    """None if they are not at hand, or of a type that no tensor of the engine has."""
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or is_fake(tensor):
        return None
    assert isinstance(tensor, torch.Tensor)
    if tensor.is_meta or tensor.is_quantized or tensor.layout != torch.strided:
        return None
    is_common = re.fullmatch(r"bool|b?float(16|32|64)|u?int(8|16|32|64)", DTYPES.get(tensor.dtype, ""))
    return [single_of(each) for each in tensor.detach().flatten().tolist()] if is_common else None


def number_entry(number: float, result: object) -> Entry:
    """A constant for a number among an operator's operands. Kernels hold a real one in float32, or else in float64."""
    if isinstance(number, float):
        dtype = "float64" if getattr(result, "dtype", None) == torch.float64 else "float32"
    else:
        dtype = "bool" if isinstance(number, bool) else "int64" if number < 2**63 else "uint64"
    return {"name": f"{number}:{dtype}", "dtype": dtype, "shape": [], "constant": True, "elements": [single_of(number)]}


@lru_cache(maxsize=4096)
def lines_of(stack_trace: str) -> dict[str, str]:
    """The innermost frames are mostly torch's own. No folder is named, as a description may be passed on."""
    frames = FRAME.findall(stack_trace)
    frames = [each for each in frames if not TORCH_FOLDER.match(each[0])] or frames
    places = [f"{PureWindowsPath(path).name}:{line}" for path, line, _ in frames]
    return {"source": f"{places[-1]}: {frames[-1][2]}".rstrip(": "), "stack": " ".join(places)} if frames else {}


def origin_of(node: Node) -> dict[str, str]:
    origin = lines_of(node.meta.get("stack_trace") or "")
    if node.op == "call_module":
        return origin | {"module": node.target}
    if not (modules := node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")):
        return origin.copy()
    path, kind = next(reversed(modules.values()))
    path = path.removeprefix("L['self']").removeprefix(".")
    return origin | {"module": path, "module_class": getattr(kind, "__name__", str(kind).rpartition(".")[2])}

"""Writes engine/formats/plain/operators.json from the schemas of PyTorch's ATen operators.

python scripts/generate/plain/schemas.py > engine/formats/plain/operators.json
"""

import json
import re
from collections import defaultdict
from typing import Any

import torch

# No exported graph has the kernels of one library or layout, nor most private operators.
LEFT_OUT = re.compile(r"^_|mkldnn|cudnn|miopen|mps|sparse|nested|fbgemm|quantized_|thnn|slow_|^q_|col_indices|row_ind")
PRIVATE_BUT_COMMON = re.compile(
    r"__i?(and|or|xor)__|_assert_|_native_batch_norm|_scaled_dot_product_(flash|efficient)_attention|_unsafe_(view|index)"
    r"|_(log_)?softmax|_safe_softmax|_adaptive_avg_pool|_embedding_bag$|_print$|_weight_norm$|_int_mm$|_fft_"
)
# An operator's inputs are those of the first of these overloads that it has.
USUAL_OVERLOADS = ["Tensor", "self", "Tensor_Tensor", "dim_IntList", "dim", "int", "vec", "default"]
TYPES = {
    "int": "int",
    "float": "float",
    "bool": "boolean",
    "number": "number",
    "List[int]": "ints",
    "List[float]": "floats",
}
TAGS = ["pointwise", "reduction", "nondeterministic_seeded", "dynamic_output_shape"]


def overloads_by_name() -> dict[str, list[Any]]:
    found = defaultdict(list)
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, name = schema.name.partition("::")
        in_dispatcher = torch._C._dispatch_has_kernel(f"{schema.name}.{schema.overload_name}".rstrip("."))
        if namespace == "aten" and in_dispatcher and not any(each.is_out for each in schema.arguments):
            found[name].append(getattr(getattr(torch.ops.aten, name), schema.overload_name or "default"))
    return found


def preference(overload: Any) -> tuple[int, str]:
    name = overload._overloadname
    return USUAL_OVERLOADS.index(name) if name in USUAL_OVERLOADS else len(USUAL_OVERLOADS), name


def spell_input(argument: Any) -> str:
    kind = str(argument.type)
    return argument.name + ("..." if "List" in kind else "?" if "Optional" in kind else "")


def spell_param(argument: Any) -> str:
    kind = re.sub(r"^Optional\[(.*)\]$", r"\1", str(argument.type))
    is_named = re.search("ScalarType|Layout|MemoryFormat", str(argument.real_type))
    words = f"{argument.name}:{'string' if is_named else TYPES.get(kind, 'list' if 'List' in kind else 'string')}"
    if not argument.has_default_value() or is_named and argument.default_value is not None:
        return words
    return f"{words}={str(argument.default_value).replace(' ', '')}"


def entry_of(name: str, overloads: list[Any]) -> dict[str, str]:
    overloads.sort(key=preference)
    usual = overloads[0]._schema
    params: dict[str, str] = {}
    for argument in (each for overload in overloads for each in overload._schema.arguments):
        if "Tensor" not in str(argument.type):
            params.setdefault(argument.name, spell_param(argument))
    tags = [tag.name for tag in overloads[0].tags if tag.name in TAGS]
    if usual.is_mutable or any(each.alias_info for each in usual.returns):
        tags.append("in_place" if usual.is_mutable else "view")
    inputs = [spell_input(each) for each in usual.arguments if "Tensor" in str(each.type)]
    entry = {
        "name": name,
        "inputs": " ".join(inputs),
        "params": " ".join(params.values()),
        "tags": " ".join(sorted(tags)),
    }
    return {key: words for key, words in entry.items() if words}


def is_kept(name: str, overloads: list[Any]) -> bool:
    is_core = any(torch.Tag.core in each.tags for each in overloads)
    return bool(is_core or PRIVATE_BUT_COMMON.match(name) or not LEFT_OUT.search(name))


lines = [json.dumps(entry_of(*each)) for each in sorted(overloads_by_name().items()) if is_kept(*each)]
print(f'{{"source": "PyTorch {torch.__version__}, BSD 3-Clause License",\n"operators": [')
print(",\n".join(lines) + "]}")

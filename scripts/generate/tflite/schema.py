"""Writes engine/formats/tflite/operators.json from LiteRT's wheel, whose generated Python is its only schema.

python scripts/generate/tflite/schema.py > engine/formats/tflite/operators.json
"""

import inspect
import json
import re
from importlib.metadata import version
from typing import Any

from ai_edge_litert import schema_py_generated as schema

Entry = dict[str, Any]

# The generated code has plain numbers where the schema names a type.
UNIONS = {
    "builtin_options": "BuiltinOptions",
    "builtin_options_2": "BuiltinOptions2",
    "details": "QuantizationDetails",
    "array_segments": "SparseIndexVector",
    "array_indices": "SparseIndexVector",
}
ENUMS = {
    "ActivationFunctionType": "fused_activation_function",
    "CombinerType": "combiner",
    "FullyConnectedOptionsWeightsFormat": "weights_format",
    "LSHProjectionType": "type",
    "LSTMKernelType": "kernel_type",
    "MirrorPadMode": "mode",
    "Padding": "padding",
    "ReduceWindowFunction": "reduce_function",
    "RngAlgorithm": "algorithm",
    "StablehloComparisonDirection": "comparison_direction",
    "StablehloComparisonType": "compare_type",
    "TensorType": "quantized_bias_type in_data_type out_data_type output_type out_type idx_out_type "
    "key_dtype value_dtype",
}
NAMES_SUBGRAPHS = re.compile(r"subgraph$|.*_subgraph_ind(ex|ices)$|called_computations$")

# Any other operator has the options of its own name, or none.
SHARED_OPTIONS = {
    "Conv3DOptions": "CONV_3D_TRANSPOSE",
    "L2NormOptions": "L2_NORMALIZATION",
    "MaximumMinimumOptions": "MAXIMUM MINIMUM",
    "Pool2DOptions": "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D",
    "RandomOptions": "MULTINOMIAL RANDOM_STANDARD_NORMAL RANDOM_UNIFORM",
    "ReducerOptions": "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM",
    "SequenceRNNOptions": "UNIDIRECTIONAL_SEQUENCE_RNN",
}


def by_number(enumeration: str) -> list[str]:
    numbers = {name: number for name, number in vars(getattr(schema, enumeration)).items() if name[0] != "_"}
    assert sorted(numbers.values()) == list(range(len(numbers))), enumeration
    return sorted(numbers, key=numbers.__getitem__)


def owner_of(name: str, members: dict[str, str]) -> str | None:
    return next((owner for owner, names in members.items() if name in names.split()), None)


def schema_name(accessor: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", accessor).lower().replace("options2", "options_2")


def type_of(getter: str, name: str) -> Entry:
    if "_tab.String(" in getter:
        return {"type": "string"}
    if "_tab.Union(" in getter:
        return {"type": "union", "of": UNIONS[name]}
    if table := re.search(r"obj = (\w+)\(\)", getter):
        return {"type": "table", "of": table[1]}
    return {"type": re.findall(r"_tab\.Get\(flatbuffers\.number_types\.(\w+)Flags", getter)[0].lower()}


def describe_field(table: str, accessor: str) -> Entry:
    adder = inspect.getsource(getattr(schema, f"{table}Add{accessor}"))
    getter, name = inspect.getsource(getattr(getattr(schema, table), accessor)), schema_name(accessor)
    slot, default = re.findall(r"Slot\((\d+), .*, (\S+)\)$", adder, re.MULTILINE)[0]
    field = {"name": name, "slot": int(slot), **type_of(getter, name), "default": int(float(default))}
    is_vector, is_option = "(self, j)" in getter, table.endswith("Options")
    notes = {
        "is_vector": is_vector,
        "enum": is_option and not is_vector and owner_of(name, ENUMS),
        "names_subgraphs": is_option and bool(NAMES_SUBGRAPHS.match(name)),
    }
    return field | {key: note for key, note in notes.items() if note}


def describe_table(name: str) -> Entry:
    accessors = [each.removeprefix(f"{name}Add") for each in vars(schema) if each.startswith(f"{name}Add")]
    return {"name": name, "fields": [describe_field(name, each) for each in accessors]}


def describe_operator(code: int, name: str, tables: list[str]) -> Entry:
    namesake = next((each for each in tables if each.upper() == name.replace("_", "") + "OPTIONS"), None)
    return {"name": name, "code": code} | (
        {"options": found} if (found := namesake or owner_of(name, SHARED_OPTIONS)) else {}
    )


def main() -> None:
    tables = [name for name, each in vars(schema).items() if hasattr(each, "GetRootAs")]
    parts = {
        "enums": [{"name": name, "members": by_number(name)} for name in ENUMS],
        "unions": [{"name": name, "members": by_number(name)[1:]} for name in dict.fromkeys(UNIONS.values())],
        "tables": [describe_table(name) for name in tables],
        "operators": [describe_operator(code, name, tables) for code, name in enumerate(by_number("BuiltinOperator"))],
    }
    print(f'{{"source": "ai-edge-litert {version("ai-edge-litert")}, Apache License 2.0"', end="")
    for key, entries in parts.items():
        print(f',\n"{key}": [', ",\n".join(map(json.dumps, entries)), "]", sep="\n", end="")
    print("}")


if __name__ == "__main__":
    main()

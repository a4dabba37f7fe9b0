"""Writes the facts of ONNX's operators, without their prose: python schemas.py > operators.json

An attribute or an input has one entry for each stretch of opsets in which it stayed the same.
"""

import json
from collections import defaultdict
from typing import Any

import onnx
from onnx.defs import OpSchema

DOMAINS = {"": "onnx", "ai.onnx.ml": "ai.onnx.ml"}
TYPE_NAMES = {"float": "float32", "double": "float64"}
Option = OpSchema.FormalParameterOption
Entry = dict[str, Any]


def spell(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(spell, value))})"
    return value.decode() if isinstance(value, bytes) else repr(value)


def attributes(schema: OpSchema) -> dict[str, Entry]:
    entries = {}
    for name, attribute in schema.attributes.items():
        entries[name] = {"name": name, "type": attribute.type.name.lower(), "required": attribute.required}
        if attribute.default_value.type:
            entries[name]["default"] = spell(onnx.helper.get_attribute_value(attribute.default_value))
    return entries


def inputs(schema: OpSchema) -> dict[int, Entry]:
    return {
        position: {
            "name": formal.name,
            "optional": formal.option == Option.Optional or position >= schema.min_input,
            "variadic": formal.option == Option.Variadic,
        }
        for position, formal in enumerate(schema.inputs)
    }


def stretches(versions: list[tuple[int, dict[Any, Entry]]]) -> list[Entry]:
    by_key: dict[Any, list[Entry]] = defaultdict(list)
    before: dict[Any, Entry] = {}
    for opset, now in versions:
        for key in before.keys() | now.keys():
            if key in before and before[key] != now.get(key):
                by_key[key][-1]["last"] = opset - 1
            if key in now and now[key] != before.get(key):
                by_key[key].append({**now[key], "first": opset})
        before = now
    return [entry for key in sorted(by_key) for entry in by_key[key]]


def output_type(schema: OpSchema, formal: OpSchema.FormalParameter) -> str:
    """An element type, the position from 1 of an input of the same type, or "?"."""
    if len(formal.types) == 1 and (only := next(iter(formal.types))).startswith("tensor("):
        name = only.removeprefix("tensor(").removesuffix(")")
        return TYPE_NAMES.get(name, name)
    for position, other in enumerate(schema.inputs, 1):
        if other.type_str == formal.type_str and other.is_homogeneous and formal.is_homogeneous:
            return str(position)
    return "?"


def describe(schemas: list[OpSchema]) -> Entry:
    schemas.sort(key=lambda schema: schema.since_version)
    newest = schemas[-1]
    return {
        "domain": DOMAINS[newest.domain],
        "name": newest.name,
        "parameters": stretches([(schema.since_version, attributes(schema)) for schema in schemas]),
        "inputs": stretches([(schema.since_version, inputs(schema)) for schema in schemas]),
        "output_count": max(1, newest.min_output),
        "output_types": [output_type(newest, formal) for formal in newest.outputs],
        **({"removed": newest.since_version} if newest.deprecated else {}),
    }


def main() -> None:
    by_name = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain in DOMAINS:
            by_name[schema.domain, schema.name].append(schema)
    lines = ",\n".join(json.dumps(describe(by_name[key])) for key in sorted(by_name))
    print(f'{{"source": "onnx {onnx.__version__}, Apache License 2.0", "operators": [\n{lines}\n]}}')


if __name__ == "__main__":
    main()

"""Runs TFLite models in LiteRT."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from sgengine._formats import Runtime, Values, tflite_edits, tflite_graph


class Session:
    """All the entries of one model. Its states last from run to run."""

    def __init__(self, model: Any, path: Path | None, runtime: Runtime) -> None:
        """`path` is the file that the model is from, unless it has been edited."""
        kinds = OpResolverType
        resolver = kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES if runtime.is_plain else kinds.AUTO
        source = {"model_path": str(path)} if path else {"model_content": tflite_edits.pack(model)}
        self.model, self.interpreter = model, Interpreter(**source, experimental_op_resolver_type=resolver)
        self.shapes: dict[int, tuple[int, ...]] | None = None  # Those for which the first entry is allocated.

    def allocate(self, arrays: Mapping[int, Any]) -> None:
        shapes = {index: array.shape for index, array in arrays.items()}
        if shapes == self.shapes:
            return
        for detail in self.interpreter.get_input_details():
            if shapes.get(detail["index"], tuple(detail["shape"])) != tuple(detail["shape"]):
                self.interpreter.resize_tensor_input(detail["index"], shapes[detail["index"]])
        self.shapes = None
        self.interpreter.allocate_tensors()
        self.shapes = shapes

    def output(self, index: int) -> Any:
        """LiteRT has no data for an empty tensor."""
        try:
            return self.interpreter.get_tensor(index)
        except ValueError:
            detail = next(each for each in self.interpreter.get_output_details() if each["index"] == index)
            if all(detail["shape"]):
                raise
            return np.zeros(detail["shape"], detail["dtype"])

    def run_first(self, feed: Mapping[str, Any]) -> Values:
        graph = self.model.subgraphs[0]
        tensors = {index: graph.tensors[index] for index in graph.inputs}
        fed = {index: each for index, each in tensors.items() if tflite_graph.data_of(self.model, each) is None}
        arrays = {index: np.asarray(feed[each.name], order="C") for index, each in fed.items()}
        self.allocate(arrays)
        for index, array in arrays.items():
            if array.size:
                self.interpreter.set_tensor(index, array)
        self.interpreter.invoke()
        return {graph.tensors[index].name: self.output(index) for index in graph.outputs}

    def run_signature(self, signature: Any, feed: Mapping[str, Any]) -> Values:
        tensors, text_of = self.model.subgraphs[signature.subgraphIndex].tensors, tflite_graph.text_of
        runner = self.interpreter.get_signature_runner(text_of(signature.signatureKey))
        outputs = runner(
            **{text_of(each.name): feed[tensors[each.tensorIndex].name] for each in signature.inputs or []}
        )
        return {tensors[each.tensorIndex].name: outputs[text_of(each.name)] for each in signature.outputs or []}

    def run(self, feed: Mapping[str, Any]) -> Values:
        values = self.run_first(feed)
        for signature in filter(None, tflite_graph.entries_of(self.model).values()):
            values |= self.run_signature(signature, feed)
        return values

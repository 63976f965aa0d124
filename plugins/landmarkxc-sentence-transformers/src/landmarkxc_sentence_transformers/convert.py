"""Converts a model to an 8-bit ONNX graph, and checks the graph against the model."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from tokenizers import Tokenizer

from landmarkxc.contracts import Context

from .files import ModelFiles
from .graph import GRAPH_FILE, TOKENISER_FILE, Graph, NotConvertible
from .network import load

_OPSET = 17
# Processors without VNNI add pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_LEAST_COSINE = 0.98  # faithful graphs reach 0.99 on every trial text
_TRIAL_TEXTS = (
    "Bread",
    "Soil erosion in dry lands",
    "Wie lange hält sich Käse im Kühlschrank?",
    "The committee met in March to review the budget, and asked for 3 more reports. " * 40,
)


class _Unpadded(torch.nn.Module):
    """A whole model, from tokens to pooled vectors, for texts of equal length."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        features = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        return self.model(features)["sentence_embedding"]


def convert(files: ModelFiles, max_tokens: int, folder: Path) -> Graph:
    """Write the graph and its tokeniser into `folder`."""
    model = load(files, max_tokens, "cpu", attention="eager")
    if model.default_prompt_name:
        raise NotConvertible("it has a prompt of its own")
    expected = model.encode(list(_TRIAL_TEXTS), normalize_embeddings=True, show_progress_bar=False)
    tokens = [model.preprocess([text])["input_ids"].ravel().tolist() for text in _TRIAL_TEXTS]
    try:
        _export(model, torch.tensor([tokens[1]] * 2), folder)
        del model
        onnx.save(_quantised(onnx.load(folder / GRAPH_FILE)), folder / GRAPH_FILE)
        graph = Graph(folder)
        found = graph.encode(_TRIAL_TEXTS, Context())
    except OSError:
        raise
    except Exception as error:
        raise NotConvertible(f"ONNX cannot express it ({type(error).__name__})") from error
    if list(map(graph.tokens, _TRIAL_TEXTS)) != tokens:
        raise NotConvertible("it prepares texts in a way of its own")
    cosine = ((found * expected).sum(axis=1) / np.linalg.norm(found, axis=1)).min()
    if not cosine >= _LEAST_COSINE:
        raise NotConvertible(f"8 bits would change its vectors (cosine {cosine:.3f})")
    return graph


def _export(model: Any, example: torch.Tensor, folder: Path) -> None:
    tokeniser = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokeniser.no_padding()
    tokeniser.enable_truncation(model.max_seq_length)
    tokeniser.save(str(folder / TOKENISER_FILE), pretty=False)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer's doubts, which the trial texts settle
        torch.onnx.export(
            _Unpadded(model).eval(),
            (example,),
            str(folder / GRAPH_FILE),
            input_names=["tokens"],
            dynamic_axes={"tokens": {0: "texts", 1: "length"}},
            opset_version=_OPSET,
            dynamo=False,
        )


def _quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    """Do each product with a weight matrix in integers, and halve the tables of embeddings.

    Each token gets a scale of its own. ONNX Runtime's quantiser gives a whole batch one scale,
    which is less exact and makes a text's vector depend on the texts beside it.
    """
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes: list[onnx.NodeProto] = []
    made: set[str] = set()

    def constant(name: str, value: Any) -> str:
        stored[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def step(operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        if output not in made:  # a layer's queries, keys and values share their input
            made.add(output)
            nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def is_matrix(name: str) -> bool:
        tensor = stored.get(name)
        return tensor is not None and len(tensor.dims) == 2 and tensor.data_type == tensor.FLOAT

    one, zero = constant("8bit/one", np.float32(1)), constant("8bit/zero", np.uint8(128))
    unit, tiny = (
        constant("8bit/unit", np.float32(1 / 127)),
        constant("8bit/tiny", np.float32(1e-20)),
    )
    for node in model.graph.node:
        if node.op_type == "MatMul" and is_matrix(node.input[1]):
            (x, w), y = node.input, node.output[0]
            largest = step("ReduceMax", [step("Abs", [x], f"{x}/abs")], f"{x}/max", axes=[-1])
            scale = step("Max", [step("Mul", [largest, unit], f"{x}/unit"), tiny], f"{x}/scale")
            scaled = step("Div", [x, scale], f"{x}/scaled")
            weights = numpy_helper.to_array(stored[w])
            units = np.abs(weights).max(axis=0).clip(min=1e-20) / np.float32(_LARGEST_WEIGHT)
            factors = [
                step("QuantizeLinear", [scaled, one, zero], f"{x}/8bit"),
                constant(f"{w}/8bit", np.rint(weights / units).astype(np.int8)),
                one,
                constant(f"{w}/units", units),
                zero,
            ]
            product = step("MatMulIntegerToFloat", factors, f"{y}/scaled", domain="com.microsoft")
            step("Mul", [product, scale], y)
        elif node.op_type == "Gather" and is_matrix(node.input[0]):
            (table, ids), y = node.input, node.output[0]
            halved = constant(f"{table}/16bit", numpy_helper.to_array(stored[table]).astype("f2"))
            axis = {each.name: each.i for each in node.attribute}
            step(
                "Cast",
                [step("Gather", [halved, ids], f"{y}/16bit", **axis)],
                y,
                to=onnx.TensorProto.FLOAT,
            )
        else:
            nodes.append(node)

    used = {name for node in nodes for name in node.input}
    weights = [tensor for name, tensor in stored.items() if name in used]
    graph = helper.make_graph(nodes, "encoder", model.graph.input, model.graph.output, weights)
    opsets = [*model.opset_import, helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version)

"""Make any ONNX image network a frozen base: 8-bit pixels in, one pooled vector out."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from papflow.networks.convnext import load_convnext
from papflow.networks.graph import Builder
from papflow.networks.pooling import pool
from papflow.networks.weights import locate, unusable
from papflow.runtime.network import CPU, Network
from papflow.specs.errors import PapflowError, suggestion
from papflow.specs.settings import NetworkSettings


def make_base(network: NetworkSettings, size: int) -> bytes:
    name = network.backbone
    try:
        load = onnx.load if name.endswith(".onnx") else load_convnext
        return _cut(load(locate(name)), network, size)
    except PapflowError:
        raise
    except Exception as error:  # the hub, protobuf and ONNX Runtime each have their own
        raise unusable(name, error) from error


def _cut(model: onnx.ModelProto, network: NetworkSettings, size: int) -> bytes:
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    source = next(value for value in graph.input if value.name not in weights)
    dims = [dim.dim_value for dim in source.type.tensor_type.shape.dim]  # 0 where it is free
    channels_first = dims[-1] != 3
    if (side := dims[2]) not in (0, size):
        raise PapflowError(f"{network.backbone} takes {side} px images. Set sizes to [{side}].")
    ends = list(network.outputs) or [_default_end(graph)]
    made = [name for node in graph.node for name in node.output]
    for end in ends:
        if end not in made:
            raise PapflowError(f"The backbone has no tensor '{end}'. {suggestion(end, made)}")

    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    add, scaling = Builder("papflow", opset), network.pixels
    assert scaling, "the settings demand it of such a backbone"
    pixels = add("Cast", "papflow/pixels", to=TensorProto.FLOAT)
    # One matrix scales the channels and orders them.
    scale = np.diag(1 / np.array(scaling.sd, float))[:, :: -1 if scaling.bgr else 1]
    values = add("Sub", add("MatMul", pixels, scale), np.array(scaling.mean) @ scale)
    add("Transpose", values, out=source.name, perm=[0, 3, 1, 2] if channels_first else [0, 1, 2, 3])
    add.nodes += _needed(graph, ends)
    used = {name for node in add.nodes for name in node.input}
    stored = [tensor for tensor in graph.initializer if tensor.name in used]
    shape = [dims[0] or "batch", size, size, 3]
    start = helper.make_tensor_value_info("papflow/pixels", TensorProto.UINT8, shape)

    def serialised(outputs: list[str]) -> bytes:
        infos = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        whole = helper.make_model(
            helper.make_graph(add.nodes, "base", [start], infos, stored + add.constants),
            opset_imports=model.opset_import,
            ir_version=max(model.ir_version, 4),
            functions=model.functions,
        )
        return bytes(whole.SerializeToString())

    # Running it is the surest way to learn the outputs' shapes.
    blank = np.zeros((1, size, size, 3), np.uint8)
    results = []
    for end, example in zip(ends, Network(serialised(ends), CPU).outputs(blank), strict=True):
        if example.ndim == 4 and channels_first:
            end, example = add("Transpose", end, perm=[0, 2, 3, 1]), np.moveaxis(example, 1, 3)
        if example.ndim > 2:
            results += [pool(add, p, end, example.shape[1:], pixels, size) for p in network.pool]
        else:
            results.append(end)
    base = serialised([add("Concat", *results, axis=1)])
    Network(base, CPU)(blank.repeat(2, axis=0))
    return base


def _default_end(graph: onnx.GraphProto) -> str:
    """For a classifier, what goes into its last layer; for any other network, its first output."""
    if graph.node[-1].op_type == "Softmax":
        last = [node for node in graph.node if node.op_type in ("Gemm", "MatMul", "Conv")][-1]
        return str(last.input[0])
    return str(graph.output[0].name)


def _needed(graph: onnx.GraphProto, ends: list[str]) -> list[onnx.NodeProto]:
    wanted, kept = set(ends), []
    for node in reversed(graph.node):
        if wanted & set(node.output):
            wanted |= set(node.input)
            kept.append(node)
    return kept[::-1]

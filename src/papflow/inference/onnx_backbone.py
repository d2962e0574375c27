"""Make any ONNX image network a frozen trunk: 8-bit pixels in, one pooled vector out."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from papflow.arrays import Array
from papflow.errors import PapflowError, suggestion
from papflow.files import user_path
from papflow.inference.runtime import Stage
from papflow.params import Params


def locate(name: str) -> Path:
    if not name.startswith("hf://"):
        return user_path(name)
    from huggingface_hub import hf_hub_download

    owner, repository, file = name.removeprefix("hf://").split("/", 2)
    return Path(hf_hub_download(f"{owner}/{repository}", file))


def make_trunk(network: Params, size: int) -> bytes:
    name = network["backbone"]
    try:
        trunk = _graft(onnx.load(locate(name)), network, size)
        Stage(trunk, threads=1)(np.zeros((2, size, size, 3), np.uint8))
    except PapflowError:
        raise
    except Exception as error:  # the hub, protobuf and ONNX Runtime each have their own
        raise PapflowError(
            f"Cannot use the backbone '{name}' at {size} px: {' '.join(str(error).split())[:300]} "
            "Check its name and input size, or download the file and give its path."
        ) from error
    return trunk


def _graft(model: onnx.ModelProto, network: Params, size: int) -> bytes:
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    source = next(value for value in graph.input if value.name not in weights)
    dims = [dim.dim_value for dim in source.type.tensor_type.shape.dim]  # 0 where it is free
    channels_first = dims[-1] != 3
    if (side := dims[2]) not in (0, size):
        raise PapflowError(f"{network['backbone']} takes {side} px images. Set sizes to [{side}].")
    ends = network["outputs"] or [_default_end(graph)]
    made = [name for node in graph.node for name in node.output]
    for end in ends:
        if end not in made:
            raise PapflowError(f"The backbone has no tensor '{end}'. {suggestion(end, made)}")

    pixels = network["pixels"]
    order = [2, 1, 0] if pixels["bgr"] else [0, 1, 2]
    constants: dict[str, Array] = {
        name: np.array(pixels[name], np.float32) for name in ("mean", "sd")
    }
    constants["order"] = np.array(order, np.int64)
    nodes = [
        helper.make_node("Cast", ["papflow/pixels"], ["papflow/0"], to=TensorProto.FLOAT),
        helper.make_node("Sub", ["papflow/0", "papflow/mean"], ["papflow/1"]),
        helper.make_node("Div", ["papflow/1", "papflow/sd"], ["papflow/2"]),
        helper.make_node("Gather", ["papflow/2", "papflow/order"], ["papflow/3"], axis=3),
        helper.make_node(
            "Transpose",
            ["papflow/3"],
            [source.name],
            perm=[0, 3, 1, 2] if channels_first else [0, 1, 2, 3],
        ),
        *_needed(graph, ends),
    ]
    used = {name for node in nodes for name in node.input}
    stored = [tensor for tensor in graph.initializer if tensor.name in used]
    stored += [numpy_helper.from_array(v, f"papflow/{k}") for k, v in constants.items()]
    shape = [dims[0] or "batch", size, size, 3]
    start = helper.make_tensor_value_info("papflow/pixels", TensorProto.UINT8, shape)

    def serialised(outputs: list[str]) -> bytes:
        infos = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        whole = helper.make_model(
            helper.make_graph(nodes, "trunk", [start], infos, stored),
            opset_imports=model.opset_import,
            ir_version=max(model.ir_version, 4),
            functions=model.functions,
        )
        return bytes(whole.SerializeToString())

    # Running it is the surest way to learn the outputs' ranks.
    examples = Stage(serialised(ends), 1).outputs(np.zeros((1, size, size, 3), np.uint8))
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    pooled = []
    for end, example in zip(ends, examples, strict=True):
        axes = {4: [2, 3] if channels_first else [1, 2], 3: [1]}.get(example.ndim)
        for how in network["pool"] if axes else []:
            pooled.append(result := f"papflow/{how}/{end}")
            node = helper.make_node(f"Reduce{how.title()}", [end], [result], keepdims=0)
            if opset < 18:  # the axes then moved from an attribute to an input
                node.attribute.append(helper.make_attribute("axes", axes))
            else:
                node.input.append(f"{result}/axes")
                stored.append(numpy_helper.from_array(np.array(axes, np.int64), node.input[1]))
            nodes.append(node)
        pooled += [] if axes else [end]
    nodes.append(helper.make_node("Concat", pooled, ["papflow/features"], axis=1))
    return serialised(["papflow/features"])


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

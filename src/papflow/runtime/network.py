"""The one runtime: every exported network runs here, on ONNX Runtime, on a card or the CPU."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import metadata
from pathlib import Path

import numpy as np
import onnxruntime

from papflow.io.arrays import Array
from papflow.runtime.cards import USE_CPU, Card
from papflow.specs.errors import PapflowError

Forward = Callable[[Array], Array]
CUDA = "CUDAExecutionProvider"
_ON_CARD = threading.Semaphore(2)  # batches at once, so that its memory does not go with the cores


@dataclass(frozen=True)
class Device:
    threads: int = 1
    card: Card | None = None

    def workers(self, size: int) -> int:
        """How many threads should call a network at once.

        Small images go a quarter faster with a core each. Large ones share, which saves memory.
        A card has one batch to work on while the next is read.
        """
        if self.card:
            return min(2, self.threads)
        return self.threads if size <= 256 else 1

    def shared_by(self, workers: int) -> Device:
        return replace(self, threads=self.threads // workers)

    def batch(self, example: Array) -> int:
        """How many such inputs to pass at once: on the CPU, what fits its cache."""
        if self.card:
            return int(np.clip(8_000_000 // example.size, 1, 128))
        return int(
            np.clip((100_000 if example.dtype == np.uint8 else 10**6) // example.size, 1, 32)
        )


CPU = Device()


class Network:
    """One ONNX graph with one input."""

    def __init__(self, graph: Path | bytes, device: Device) -> None:
        self.card = device.card
        if self.card:
            check_card(self.card)
        self.session = _session(graph, device)
        self.input = self.session.get_inputs()[0]

    def outputs(self, values: Array) -> list[Array]:
        values = values if values.dtype == np.uint8 else values.astype(np.float32)
        feed = {self.input.name: np.ascontiguousarray(values)}
        if not self.card:
            return list(self.session.run(None, feed))
        try:
            with _ON_CARD:
                return list(self.session.run(None, feed))
        except Exception as error:  # ONNX Runtime has a class for each status
            raise card_failure(self.card, error) from error

    def __call__(self, values: Array) -> Array:
        if self.input.shape[0] == 1:  # exported for one image at a time
            return np.concatenate([self.outputs(one[None])[0] for one in values])
        return self.outputs(values)[0]


def _session(graph: Path | bytes, device: Device) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = device.threads
    options.log_severity_level = 3
    # Idle threads would otherwise spin, and take the cores from the next network.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not (card := device.card):
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    cuda = {
        "device_id": card.number,
        "use_tf32": 0,  # float32 must mean float32, so that a model answers alike everywhere
        "cudnn_conv_algo_search": "HEURISTIC",  # or each new shape of batch would be timed first
    }
    try:
        session = onnxruntime.InferenceSession(graph, options, [(CUDA, cuda)], enable_fallback=0)
    except Exception as error:
        raise card_failure(card, error) from error
    if CUDA not in session.get_providers():  # it takes the CPU by itself if a library is missing
        raise card_failure(card, "ONNX Runtime cannot load CUDA")
    return session


def has_cuda() -> bool:
    """Whether the gpu extra is installed."""
    return any(metadata.distributions(name="nvidia-cudnn-cu12"))


@cache
def check_card(card: Card) -> None:
    if has_cuda():
        onnxruntime.preload_dlls(directory="")  # from the environment, where pip puts them
    check_convolution(card, partial(_convolve, Device(1, card)))


def check_convolution(card: Card, convolve: Callable[[Array, Array], Array]) -> None:
    """`convolve` takes images and a kernel, both with channels first, and runs on the card."""
    rng = np.random.default_rng(0)
    images, kernel = (rng.normal(size=(8, 16, side, side)).astype(np.float32) for side in (24, 3))
    expected = _convolve(CPU, images, kernel)
    try:
        error = np.abs(convolve(images, kernel) - expected).max() / np.abs(expected).max()
    except PapflowError:
        raise
    except Exception as failure:  # each library has its own
        raise card_failure(card, failure) from failure
    if not error < 1e-3:
        raise card_failure(card, f"a small convolution differs from the CPU's by {error:.1%}")


def _convolve(device: Device, images: Array, kernel: Array) -> Array:
    import onnx  # slow to import, and the CPU needs no check

    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 13]>
        check (float[N, C, H, W] images) => (float[N, K, Y, X] maps) { maps = Conv(images, kernel) }
    """)
    model.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "kernel"))
    return np.asarray(_session(model.SerializeToString(), device).run(None, {"images": images})[0])


def card_failure(card: Card, cause: object) -> PapflowError:
    text = " ".join(str(cause).split())
    remedy = (
        "Close what else uses the card, or choose smaller sizes"
        if re.search(r"allocate memory|out.of.memory|\bOOM\b|RESOURCE_EXHAUSTED", text, re.I)
        else "Install the CUDA libraries with 'uv sync --extra gpu', and check that the NVIDIA "
        "driver supports CUDA 12.9"
    )
    shown = text if len(text) < 300 else f"{text[:100]} ... {text[-200:]}"
    return PapflowError(f"The {card.name} cannot be used ({shown}). {remedy}. {USE_CPU}.")


def halve(values: Array) -> Array:
    """A base's activations are stored as float16, so a top reads them so in prediction too."""
    limit = np.finfo(np.float16).max
    return np.asarray(np.clip(values, -limit, limit).astype(np.float16))


def turned(images: Array, view: int) -> Array:
    """One of the eight flips and turns. The first two differ most, and so do the first four."""
    images = np.rot90(images, (0, 3, 2, 1, 1, 2, 3, 0)[view], (1, 2))
    return images[:, :, ::-1] if view % 2 else images


def through(networks: Sequence[Forward], batch: Array, views: int = 1) -> Array:
    """Pass a batch through one network after another, and average over so many views of it."""

    def forward(values: Array) -> Array:
        values = networks[0](values)
        for network in networks[1:]:
            values = network(halve(values))
        return values

    if views == 1:
        return forward(batch)
    return np.asarray(np.mean([forward(turned(batch, view)) for view in range(views)], axis=0))

"""Run exported networks on ONNX Runtime, for evaluation and prediction alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from papflow.arrays import Array
from papflow.parallel import in_threads

Forward = Callable[[Array], Array]


class Stage:
    """One ONNX graph with one input."""

    def __init__(self, graph: Path | bytes, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle threads would otherwise spin, and take the cores from the next stage.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.input = self.session.get_inputs()[0].name

    def outputs(self, values: Array) -> list[Array]:
        values = values if values.dtype == np.uint8 else values.astype(np.float32)
        return list(self.session.run(None, {self.input: np.ascontiguousarray(values)}))

    def __call__(self, values: Array) -> Array:
        if self.session.get_inputs()[0].shape[0] == 1:  # exported for one image at a time
            return np.concatenate([self.outputs(one[None])[0] for one in values])
        return self.outputs(values)[0]


def halve(values: Array) -> Array:
    """A trunk's output is stored as float16, so a top reads it so in prediction too."""
    limit = np.finfo(np.float16).max
    return np.clip(values, -limit, limit).astype(np.float16)


def turned(images: Array, view: int) -> Array:
    """One of the eight flips and turns. The first two differ most, and so do the first four."""
    images = np.rot90(images, (0, 3, 2, 1, 1, 2, 3, 0)[view], (1, 2))
    return images[:, :, ::-1] if view % 2 else images


def workers_for(size: int, threads: int) -> int:
    """Small images go a quarter faster with a core each. Large ones share, which saves memory."""
    return threads if size <= 256 else 1


def in_chunks(
    stages: Sequence[Forward], values: Array, views: int = 1, workers: int = 1
) -> Iterator[Array]:
    """Pass rows through the stages, a few at a time, and average over so many views of each."""
    cached = values.dtype == np.uint8 and isinstance(stages[0], Stage)  # fit the CPU's cache
    count = int(np.clip((100_000 if cached else 1_000_000) // math.prod(values.shape[1:]), 1, 32))

    def forward(chunk: Array) -> Array:
        chunk = stages[0](chunk)
        for stage in stages[1:]:
            chunk = stage(halve(chunk))
        return chunk

    def averaged(start: int) -> Array:
        chunk = np.asarray(values[start : start + count])
        if views == 1:
            return forward(chunk)
        return np.asarray(np.mean([forward(turned(chunk, view)) for view in range(views)], axis=0))

    starts = range(0, len(values), count)
    return in_threads(averaged, starts, workers=workers) if workers > 1 else map(averaged, starts)

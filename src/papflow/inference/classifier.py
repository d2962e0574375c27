"""One run's networks, head and gate, put together to classify images that it has not seen."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from papflow.arrays import Array, Floats, Pixels
from papflow.classify.gate import refusals
from papflow.classify.head import probabilities, project
from papflow.imaging.measure import colour_statistics, quality
from papflow.imaging.prepare import prepare
from papflow.imaging.resize import resize
from papflow.inference.runtime import Forward, Stage, in_chunks, workers_for
from papflow.parallel import in_threads

T = TypeVar("T")
Loaded = tuple[list[Array], list[Array], tuple[float, float]]
BATCH = 4


class Extractors:
    """From an image to a feature vector, in two steps: one image by image, one in batches."""

    def __init__(self, specs: list[dict[str, Any]], folder: Path, threads: int) -> None:
        self.specs = specs
        self.stages: list[list[Forward]] = [
            [Stage(folder / name, threads) for name in spec.get("stages", [])]
            or [colour_statistics if spec["measure"] == "colour" else np.asarray]
            for spec in specs
        ]

    def inputs(self, image: Pixels, mpp: float | None = None) -> list[Array]:
        made: dict[str, Array] = {}
        for spec in self.specs:
            if spec.get("measure") == "cells":
                from papflow.segment.features import cell_features  # slow to import

                made[_view(spec)] = cell_features(image, spec["mpp"] and (mpp or spec["mpp"]))
            elif _view(spec) not in made:
                made[_view(spec)] = resize(prepare(image, spec["prepare"]), spec["size"])
        return [made[_view(spec)] for spec in self.specs]

    def features(self, inputs: Sequence[list[Array]]) -> Floats:
        columns = zip(self.specs, self.stages, zip(*inputs, strict=True), strict=True)
        parts = [
            np.concatenate([*in_chunks(stages, np.stack(column), spec.get("views", 1))])
            for spec, stages, column in columns
        ]
        return np.hstack(parts)


def _view(spec: dict[str, Any]) -> str:
    return str([spec.get("prepare"), spec.get("size")])


class Classifier:
    def __init__(
        self, recipe: dict[str, Any], folder: Path, threads: int, workers: int | None = None
    ) -> None:
        size = max(spec.get("size", 0) for spec in recipe["extractors"])
        self.threads, self.workers = threads, workers or workers_for(size, threads)
        threads //= self.workers
        self.extractors = Extractors(recipe["extractors"], folder, threads)
        self.gate_extractors = Extractors(recipe["gate_extractors"], folder, threads)
        self.projection, self.head, self.gate = (
            dict(np.load(folder / recipe[part])) for part in ("projection", "head", "gate")
        )

    def probabilities(self, features: Floats) -> Floats:
        return probabilities(self.head, project(self.projection, features))["vote"]

    def assess(
        self,
        items: Iterable[T],
        read: Callable[[T], tuple[Pixels, float | None] | str],
        gated: bool = True,
    ) -> Iterator[tuple[Floats | None, str]]:
        """Each item's probabilities and reason for refusal; or None and `read`'s excuse.

        `read` gives an item's pixels and, if it is known, their size in microns.
        """
        gate = self.gate_extractors

        def load(item: T) -> Loaded | str:
            if isinstance(image := read(item), str):
                return image
            return self.extractors.inputs(*image), gate.inputs(*image), quality(image[0])

        def answer(batch: list[Loaded | str]) -> list[tuple[Floats | None, str]]:
            answers: Iterator[tuple[Floats, str]] = iter(())
            if good := [one for one in batch if not isinstance(one, str)]:
                own, seen, measured = zip(*good, strict=True)
                reasons = [""] * len(good)
                if gated:
                    reasons = refusals(self.gate, gate.features(seen), np.array(measured))
                p = self.probabilities(self.extractors.features(own))
                answers = zip(p, reasons, strict=True)
            return [(None, one) if isinstance(one, str) else next(answers) for one in batch]

        loaded = in_threads(load, items, workers=self.threads)
        batches = iter(lambda: list(itertools.islice(loaded, BATCH)), [])
        return itertools.chain.from_iterable(in_threads(answer, batches, workers=self.workers))

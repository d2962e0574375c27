"""One run's networks, head and gate, put together to classify images that it has not seen."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from papflow.arrays import Floats, Pixels
from papflow.classify.gate import refusals
from papflow.classify.head import probabilities, project
from papflow.imaging.batches import ahead
from papflow.imaging.measure import MEASURES, quality
from papflow.imaging.resize import resize
from papflow.inference.runtime import Forward, Stage, in_chunks

T = TypeVar("T")
Extractors = list[tuple[int, list[Forward]]]
Sized = dict[int, Pixels]  # one image at each size that is needed
BATCH = 32


class Classifier:
    def __init__(self, recipe: dict[str, Any], folder: Path, threads: int) -> None:
        self.recipe, self.folder, self.threads = recipe, folder, threads
        self.extractors = self._load(recipe["extractors"])
        self.projection, self.head, self.gate = (
            dict(np.load(folder / recipe[part])) for part in ("projection", "head", "gate")
        )
        self.sizes = {one["size"] for one in recipe["extractors"] + recipe["gate_extractors"]}

    @cached_property
    def gate_extractors(self) -> Extractors:
        return self._load(self.recipe["gate_extractors"])

    def _load(self, specs: list[dict[str, Any]]) -> Extractors:
        return [
            (spec["size"], [Stage(self.folder / name, self.threads) for name in spec["stages"]])
            if "stages" in spec
            else (spec["size"], [MEASURES[spec["measure"]]])
            for spec in specs
        ]

    def probabilities(self, images: Sequence[Sized]) -> Floats:
        features = _features(self.extractors, images)
        return probabilities(self.head, project(self.projection, features))["vote"]

    def assess(
        self, items: Iterable[T], read: Callable[[T], Pixels | str]
    ) -> Iterator[tuple[Floats | None, str]]:
        """Each item's probabilities and reason for refusal; or None and `read`'s excuse."""

        def prepare(item: T) -> tuple[Sized, tuple[float, float]] | str:
            image = read(item)
            if isinstance(image, str):
                return image
            return {size: resize(image, size) for size in self.sizes}, quality(image)

        prepared = ahead(prepare, items, self.threads)
        while batch := list(itertools.islice(prepared, BATCH)):
            answers: Iterator[tuple[Floats, str]] = iter(())
            if good := [one for one in batch if not isinstance(one, str)]:
                images, measured = zip(*good, strict=True)
                seen = _features(self.gate_extractors, images)
                reasons = refusals(self.gate, seen, np.array(measured))
                answers = zip(self.probabilities(images), reasons, strict=True)
            yield from ((None, one) if isinstance(one, str) else next(answers) for one in batch)


def _features(extractors: Extractors, images: Sequence[Sized]) -> Floats:
    return np.hstack(
        [
            np.concatenate(list(in_chunks(stages, np.stack([image[size] for image in images]))))
            for size, stages in extractors
        ]
    )

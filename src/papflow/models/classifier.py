"""One run's networks, head and refusal limits, put together to classify new images."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from papflow.classify.head import probabilities, project
from papflow.classify.refusal import refusals
from papflow.features.extract import Extraction, Loader
from papflow.imaging.measure import quality
from papflow.io.arrays import Array, Floats, Pixels
from papflow.runtime.network import Device, Network
from papflow.runtime.parallel import in_threads
from papflow.specs.recipes import ClassifierRecipe


class Image(NamedTuple):
    pixels: Pixels
    mpp: float | None


class Answer(NamedTuple):
    p: Floats | None  # none if the image could not be read
    reason: str  # why it could not, or why it is refused


class _Loaded(NamedTuple):
    inputs: list[Array]
    refusal_inputs: list[Array]
    quality: tuple[float, float]


class Classifier:
    def __init__(
        self,
        recipe: ClassifierRecipe,
        device: Device,
        refusing: bool = True,
        load: Loader = Network,
    ) -> None:
        self.device, self.refusing = device, refusing
        self.workers = device.workers(max(one.size for one in recipe.extractors))
        share = device.shared_by(self.workers)
        self.extraction = Extraction(recipe.extractors, share, load)
        self.refusal_extraction = Extraction(recipe.refusal_extractors * refusing, share, load)
        self.projection, self.head, self.limits = (
            dict(np.load(path)) for path in (recipe.projection, recipe.head, recipe.refusal_limits)
        )

    def probabilities(self, features: Floats) -> Floats:
        return probabilities(self.head, project(self.projection, features))["vote"]

    def assess[T](self, items: Iterable[T], read: Callable[[T], Image | str]) -> Iterator[Answer]:
        """`read` gives an item's image, or the reason why it has none."""

        def load(item: T) -> _Loaded | str:
            if isinstance(image := read(item), str):
                return image
            own, other = self.extraction.inputs(*image), self.refusal_extraction.inputs(*image)
            return _Loaded(own, other, quality(image.pixels))

        loaded = in_threads(load, items, workers=self.device.threads)
        size = 64 if self.device.card else 4
        batches = iter(lambda: list(itertools.islice(loaded, size)), [])
        answers = in_threads(self._answer, batches, workers=self.workers)
        return itertools.chain.from_iterable(answers)

    def _answer(self, batch: list[_Loaded | str]) -> list[Answer]:
        answers: Iterator[Answer] = iter(())
        if good := [one for one in batch if not isinstance(one, str)]:
            reasons = [""] * len(good)
            if self.refusing:
                features = self.refusal_extraction.features([one.refusal_inputs for one in good])
                reasons = refusals(self.limits, features, np.array([one.quality for one in good]))
            p = self.probabilities(self.extraction.features([one.inputs for one in good]))
            answers = map(Answer, p, reasons, strict=True)
        return [Answer(None, one) if isinstance(one, str) else next(answers) for one in batch]

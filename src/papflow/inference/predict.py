"""Classify new images with a model folder. This needs no network and no TensorFlow."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from papflow.classify.refusal import REASONS
from papflow.data.inputs import GivenScale
from papflow.io.arrays import Floats, Pixels
from papflow.io.images.read import open_image
from papflow.io.images.scan import UnreadableError
from papflow.models.classifier import Classifier, Image
from papflow.models.formats import read_classifier
from papflow.runtime import hardware
from papflow.runtime.device import choose_device
from papflow.specs.errors import PapflowError

PathOrPixels = str | os.PathLike[str] | Pixels


@dataclass(frozen=True)
class Prediction:
    """An image that cannot be assessed or read has no class and no probabilities."""

    status: Literal["ok", "uncertain", "cannot assess", "unreadable"]
    predicted: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str = ""


class Model:
    def __init__(
        self, folder: str | os.PathLike[str], threads: int | None = None, device: str = "auto"
    ) -> None:
        """`device` is "auto", for a GPU if there is one, or "cpu"."""
        self._model = read_classifier(Path(folder))
        self.classes, self.abnormal = self._model.classes, self._model.abnormal
        self.case_share = self._model.case_share
        chosen = choose_device(device, threads or hardware.cores())
        self._classifier = Classifier(self._model.recipe, chosen)

    def predict(
        self, images: Iterable[PathOrPixels], mpp: float | None = None, force_mpp: bool = False
    ) -> list[Prediction]:
        """One prediction for each file or RGB array, in the same order."""
        return list(self.stream(images, mpp, force_mpp))

    def stream(
        self, images: Iterable[PathOrPixels], mpp: float | None = None, force_mpp: bool = False
    ) -> Iterator[Prediction]:
        """Like `predict`, but yields each prediction when it is ready."""
        if isinstance(images, str | os.PathLike) or getattr(images, "ndim", 0) == 3:
            raise PapflowError("Give a list of images, even for one: model.predict([image]).")
        scale = GivenScale(mpp, force_mpp)
        return self.scaled((image, scale) for image in images)

    def scaled(self, images: Iterable[tuple[PathOrPixels, GivenScale]]) -> Iterator[Prediction]:
        answers = self._classifier.assess(images, lambda pair: _read(*pair))
        return (self._decide(*answer) for answer in answers)

    def _decide(self, p: Floats | None, reason: str) -> Prediction:
        if p is None:
            return Prediction("unreadable", reason=reason)
        if reason:
            return Prediction("cannot assess", reason=REASONS[reason])
        first, second = (self.classes[i] for i in np.argsort(-p, kind="stable")[:2])
        named = dict(zip(self.classes, p.tolist(), strict=True))
        if p.max() < self._model.uncertain_below:
            return Prediction("uncertain", first, named, f"close call between {first} and {second}")
        return Prediction("ok", first, named)


def _read(image: PathOrPixels, scale: GivenScale) -> Image | str:
    if isinstance(image, np.ndarray):
        usable = image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size
        if not usable:
            return "an array must be uint8 RGB, shaped height × width × 3"
        return Image(image, scale.mpp)
    try:
        scan = open_image(Path(image))
        return Image(scan.whole(), scale.of(scan))
    except UnreadableError as error:
        return str(error)

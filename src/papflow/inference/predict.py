"""Classify new images with a model folder. This needs no network and no TensorFlow."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from papflow import hardware
from papflow.arrays import Floats, Pixels
from papflow.classify.gate import REASONS
from papflow.errors import PapflowError
from papflow.imaging.base import UnreadableError
from papflow.imaging.read import open_image
from papflow.inference.classifier import Classifier
from papflow.inference.folder import read_model
from papflow.inference.inputs import GivenScale

Source = str | os.PathLike[str] | Pixels


@dataclass(frozen=True)
class Prediction:
    """An image that cannot be assessed or read has no class and no probabilities."""

    status: Literal["ok", "uncertain", "cannot assess", "unreadable"]
    predicted: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str = ""


class Model:
    def __init__(self, folder: str | os.PathLike[str], threads: int | None = None) -> None:
        self._manifest = read_model(Path(folder), "classifier")
        self.classes: list[str] = self._manifest["classes"]
        self.abnormal: list[str] = self._manifest["abnormal"]
        recipe = self._manifest["recipe"]
        self._classifier = Classifier(recipe, Path(folder), threads or hardware.cores())

    def predict(
        self, images: Iterable[Source], mpp: float | None = None, force_mpp: bool = False
    ) -> list[Prediction]:
        """One prediction for each file or RGB array, in the same order."""
        return list(self.stream(images, mpp, force_mpp))

    def stream(
        self, images: Iterable[Source], mpp: float | None = None, force_mpp: bool = False
    ) -> Iterator[Prediction]:
        """Like `predict`, but yields each prediction when it is ready."""
        if isinstance(images, str | os.PathLike) or getattr(images, "ndim", 0) == 3:
            raise PapflowError("Give a list of images, even for one: model.predict([image]).")
        scale = GivenScale(mpp, force_mpp)
        answers = self._classifier.assess(images, lambda image: _read(image, scale))
        return (self._decide(*answer) for answer in answers)

    def _decide(self, p: Floats | None, reason: str) -> Prediction:
        if p is None:
            return Prediction("unreadable", reason=reason)
        if reason:
            return Prediction("cannot assess", reason=REASONS[reason])
        first, second = (self.classes[i] for i in np.argsort(-p, kind="stable")[:2])
        named = dict(zip(self.classes, p.tolist(), strict=True))
        if p.max() < self._manifest["uncertain_below"]:
            return Prediction("uncertain", first, named, f"close call between {first} and {second}")
        return Prediction("ok", first, named)


def _read(image: Source, scale: GivenScale) -> tuple[Pixels, float | None] | str:
    if isinstance(image, np.ndarray):
        usable = image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size
        if not usable:
            return "an array must be uint8 RGB, shaped height × width × 3"
        return image, scale.mpp
    try:
        scan = open_image(Path(image))
        return scan.whole(), scale.of(scan)
    except UnreadableError as error:
        return str(error)

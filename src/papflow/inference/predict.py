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
from papflow.data.listing import companion, find_masks
from papflow.errors import PapflowError
from papflow.files import walk
from papflow.imaging.read import UnreadableError, read_image
from papflow.inference.classifier import Classifier
from papflow.inference.folder import read_model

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
        self._manifest = read_model(Path(folder))
        self.classes: list[str] = self._manifest["classes"]
        self.abnormal: list[str] = self._manifest["abnormal"]
        recipe = self._manifest["recipe"]
        self._classifier = Classifier(recipe, Path(folder), threads or hardware.cores())

    def predict(self, images: Iterable[Source]) -> list[Prediction]:
        """One prediction for each file or RGB array, in the same order."""
        return list(self.stream(images))

    def stream(self, images: Iterable[Source]) -> Iterator[Prediction]:
        """Like `predict`, but yields each prediction when it is ready."""
        if isinstance(images, str | os.PathLike) or getattr(images, "ndim", 0) == 3:
            raise PapflowError("Give a list of images, even for one: model.predict([image]).")
        return (self._decide(*answer) for answer in self._classifier.assess(images, _read))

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


def _read(image: Source) -> Pixels | str:
    if isinstance(image, np.ndarray):
        usable = image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size
        return image if usable else "an array must be uint8 RGB, shaped height × width × 3"
    try:
        return read_image(Path(image))
    except UnreadableError as error:
        return str(error)


def find_images(inputs: Iterable[Path]) -> tuple[list[Path], int]:
    """Named files and those in named folders, and a count of masks and companions passed over."""
    files: list[Path] = []
    skipped = 0
    for given in inputs:
        if not given.is_dir():
            files.append(given)
            continue
        found = [file.relative_to(given) for file in walk(given)]
        kept = [path for path in found if not companion(path)]
        masks = find_masks(list(kept))
        files += [given / path for path in kept if path not in masks]
        skipped += len(found) - len(kept) + len(masks)
    return list(dict.fromkeys(files)), skipped

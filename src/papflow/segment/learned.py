"""Segment a cell with an exported U-Net."""

from pathlib import Path

import cv2
import numpy as np

from papflow.arrays import Pixels
from papflow.classify.head import softmax
from papflow.imaging.resize import resize
from papflow.inference.runtime import Stage
from papflow.segment.scheme import tidy


class UNet:
    def __init__(self, path: Path, threads: int) -> None:
        self.stage = Stage(path, threads)
        self.size: int = self.stage.session.get_inputs()[0].shape[1]

    def __call__(self, image: Pixels) -> Pixels:
        """A cell has no up or left, so four mirror images are scored and averaged."""
        flips = [(), (0,), (1,), (0, 1)]
        small = resize(image, self.size)
        views = self.stage(np.stack([np.flip(small, axes) for axes in flips]))
        scores = np.mean([np.flip(view, axes) for view, axes in zip(views, flips, strict=True)], 0)
        p = softmax(scores.reshape(-1, 3)).reshape(scores.shape)
        p = np.asarray(cv2.resize(p, image.shape[1::-1], interpolation=cv2.INTER_LINEAR))
        return tidy(p[..., 0] < 0.5, p[..., 2] > 0.5)
